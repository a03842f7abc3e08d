package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// report writes a table with a column for each result.
func report(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 12, 0, 2, ' ', tabwriter.AlignRight)
	row := func(label, format string, cell func(result) float64) {
		fmt.Fprintf(table, "%-26s\t", label)
		for _, r := range results {
			fmt.Fprintf(table, format+"\t", cell(r))
		}
		fmt.Fprintln(table)
	}
	if results[0].label != "" {
		fmt.Fprintf(table, "%-26s\t", "")
		for _, r := range results {
			fmt.Fprintf(table, "%s\t", r.label)
		}
		fmt.Fprintln(table)
	}
	row("callers", "%.0f", func(r result) float64 { return float64(r.callers) })
	row("runs/s", "%.0f", result.rate)
	row("median, ms", "%.2f", func(r result) float64 { return r.percentile(50) })
	row("p99, ms", "%.2f", func(r result) float64 { return r.percentile(99) })
	if first := results[0]; len(first.rates) > 0 {
		row("runs/s, slowest round", "%.0f", func(r result) float64 { return r.rates[0] })
		row("runs/s, fastest round", "%.0f", func(r result) float64 { return r.rates[len(r.rates)-1] })
		row(first.label+"'s rate over this", "%.2f", func(r result) float64 { return first.rate() / r.rate() })
		row(first.label+"'s median over this", "%.2f", func(r result) float64 { return first.percentile(50) / r.percentile(50) })
	}

	if programs := slices.Sorted(maps.Keys(results[0].cpu)); len(programs) > 0 {
		row("CPU per run, ms", "%.3f", func(r result) float64 { return r.cpuPerRun(programs...) })
		for _, name := range programs {
			row("  "+name, "%.3f", func(r result) float64 { return r.cpuPerRun(name) })
		}
	}
	return table.Flush()
}

// reportAdded prints a row for each result, with what it adds to the first one's median.
func reportAdded(results []result) error {
	table := tabwriter.NewWriter(os.Stdout, 12, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%-26s\tsamples\tmedian, ms\tp99, ms\tadded, ms\t\n", "")
	for _, r := range results {
		median := r.percentile(50)
		fmt.Fprintf(table, "%-26s\t%.0f\t%.2f\t%.2f\t%.2f\t\n", r.label, r.runs(), median, r.percentile(99), median-results[0].percentile(50))
	}
	return table.Flush()
}

func (r result) runs() float64 { return float64(len(r.latencies)) }

// rate returns the runs a second, in the median round if there were rounds.
func (r result) rate() float64 {
	if n := len(r.rates); n > 0 {
		return (r.rates[(n-1)/2] + r.rates[n/2]) / 2
	}
	return r.runs() / r.elapsed.Seconds()
}

// percentile returns, in milliseconds, the least latency that p in 100 runs kept within.
func (r result) percentile(p int) float64 {
	rank := (len(r.latencies)*p + 99) / 100
	return float64(r.latencies[rank-1]) / float64(time.Millisecond)
}

func (r result) cpuPerRun(programs ...string) (milliseconds float64) {
	for _, name := range programs {
		milliseconds += r.cpu[name] * 1000 / r.runs()
	}
	return milliseconds
}

// reportCPU prints what each program spent on one step, where a run has so many.
func reportCPU(step string, stepsPerRun float64, r result) error {
	table := tabwriter.NewWriter(os.Stdout, 12, 0, 2, ' ', tabwriter.AlignRight)
	programs := slices.Sorted(maps.Keys(r.cpu))
	fmt.Fprintf(table, "%-26s\t%.3f\t\n", "CPU per "+step+", ms", r.cpuPerRun(programs...)/stepsPerRun)
	for _, name := range programs {
		fmt.Fprintf(table, "  %-24s\t%.3f\t\n", name, r.cpuPerRun(name)/stepsPerRun)
	}
	return table.Flush()
}
