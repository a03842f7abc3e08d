package command

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
)

func newCheck() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Find every problem in the Instance's files, offline", Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, problems, err := compileHere()
			if err != nil {
				return err
			}
			for file, data := range plan.Scenarios {
				scenario.Check(plan.Assembly, file, data, &problems)
			}
			out := cmd.ErrOrStderr()
			if err := reportProblems(out, problems); err != nil {
				return err
			}
			for _, name := range plan.Config.SecretNames() {
				for _, use := range plan.Uses[name] {
					fmt.Fprintf(out, "secret %s goes to the %s: %s\n", name, use.Service, use.Purpose)
				}
			}
			fmt.Fprintf(out, "ok: %s, Assembly %s\n", count(len(plan.Assembly.Workflows), "Workflow"), plan.Assembly.Hash())
			return nil
		},
	}
}

// compileHere compiles the Instance that the working folder is in.
func compileHere() (*compile.Plan, source.Problems, error) {
	root, err := instance.Find(".")
	if err != nil {
		return nil, nil, err
	}
	inst, problems := instance.Load(root)
	plan, more := compile.Compile(inst)
	return plan, append(problems, more...), nil
}

// reportProblems prints problems in order, and returns errReported if any is an error.
func reportProblems(out io.Writer, problems source.Problems) error {
	problems.Sort()
	for _, problem := range problems {
		fmt.Fprintln(out, problem)
	}
	if errs := withoutWarnings(problems); len(errs) > 0 {
		fmt.Fprintln(out, count(len(errs), "problem"))
		return errReported
	}
	return nil
}

func withoutWarnings(problems source.Problems) source.Problems {
	return slices.DeleteFunc(slices.Clone(problems), func(p source.Problem) bool { return p.Warning })
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
