package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/render"
	"jr2.local/machine/load"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
)

func newTest() *cobra.Command {
	return &cobra.Command{
		Use: "test [workflow...]", Short: "Run the scenarios in workflows/*.test.yaml, offline",
		RunE: func(cmd *cobra.Command, workflows []string) error {
			plan, problems, err := compileHere(cmd)
			if err != nil {
				return err
			}
			if err := reportProblems(cmd.ErrOrStderr(), withoutWarnings(problems)); err != nil {
				return err
			}
			files, err := scenarioFiles(plan, workflows)
			if err != nil {
				return err
			}
			return runScenarios(cmd, plan, files)
		},
	}
}

// scenarioFiles lists the scenario files of some Workflows, or with none named, of all.
func scenarioFiles(plan *compile.Plan, workflows []string) (files []string, err error) {
	tested := map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(plan.Scenarios)) {
		name := strings.TrimSuffix(load.Name(file), ".test")
		if tested[name] = true; len(workflows) == 0 || slices.Contains(workflows, name) {
			files = append(files, file)
		}
	}
	for _, name := range workflows {
		switch {
		case tested[name]:
		case plan.Assembly.Machines[name] != nil:
			return nil, fmt.Errorf("%s has no scenarios: write them in workflows/%[1]s.test.yaml", name)
		default:
			hint := source.Suggest(name, slices.Collect(maps.Keys(plan.Assembly.Machines)))
			return nil, usagef("%s", strings.TrimSuffix(fmt.Sprintf("unknown Workflow %q; %s", name, hint), "; "))
		}
	}
	return files, nil
}

func runScenarios(cmd *cobra.Command, plan *compile.Plan, files []string) error {
	var (
		out            = cmd.OutOrStdout()
		passed, failed int
		problems       source.Problems
	)
	for _, file := range files {
		results, found := scenario.Run(plan.Assembly, file, plan.Scenarios[file])
		problems = append(problems, found...)
		for _, result := range results {
			title := render.Text(strings.TrimSuffix(load.Name(file), ".test") + ": " + result.Name)
			if result.Failure == nil {
				passed++
				fmt.Fprintln(out, "ok  ", title)
			} else {
				failed++
				fmt.Fprintf(out, "FAIL %s\n%s\n", title, result.Failure)
			}
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed\n", passed, failed)
	if len(files) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "There are no scenarios: write some in workflows/<name>.test.yaml.")
	}
	if err := reportProblems(cmd.ErrOrStderr(), problems); err != nil || failed > 0 {
		return errReported
	}
	return nil
}
