package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

// verdicts has a row for each target that has been judged.
var verdicts []string

// atLeast and atMost set a figure against its target. A miss is no failure: it says as much about
// the machine as about jr2.
func atLeast(what string, figure, target float64) {
	judge(what, figure, fmt.Sprint("at least ", target), figure >= target)
}

func atMost(what string, figure, target float64) {
	judge(what, figure, fmt.Sprint("at most ", target), figure <= target)
}

func judge(what string, figure float64, target string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	verdicts = append(verdicts, fmt.Sprintf("%s\t%.2f\t%s\t%s", what, figure, target, verdict))
}

func reportTargets() {
	if len(verdicts) == 0 {
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nMeasure\tFigure\tTarget\tVerdict")
	for _, row := range verdicts {
		fmt.Fprintln(table, row)
	}
	table.Flush()
}
