package command

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/editor"
	"jr2.local/cli/internal/instance"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
)

func newCheck() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Find every problem in the Instance's files, offline", Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder, err := findFolder(cmd)
			if err != nil {
				return err
			}
			editor.Refresh(folder.Root)
			plan, problems := checkFolder(folder)
			var others []string
			if folder.Environment == "" {
				others = checkEnvironments(folder.Root, &problems)
			}
			out := cmd.ErrOrStderr()
			if err := reportProblems(out, problems); err != nil {
				return err
			}
			reportUses(out, plan)
			if folder.Environment != "" {
				fmt.Fprintln(out, "environment", folder.Environment)
			} else if len(others) > 0 {
				fmt.Fprintln(out, "also checked with --env", strings.Join(others, ", "))
			}
			fmt.Fprintf(out, "ok: %s, Assembly %s\n", count(len(plan.Assembly.Workflows), "Workflow"), plan.Assembly.Hash())
			return nil
		},
	}
}

func reportUses(out io.Writer, plan *compile.Plan) {
	for _, name := range plan.Config.SecretNames() {
		for _, use := range plan.Uses[name] {
			fmt.Fprintf(out, "secret %s goes to the %s: %s\n", name, use.Service, use.Purpose)
		}
	}
}

// checkFolder compiles an Instance, and reads its scenarios and its Kustomize patches too.
func checkFolder(folder instance.Folder) (*compile.Plan, source.Problems) {
	plan, problems := compileFolder(folder)
	for file, data := range plan.Scenarios {
		if !plan.Config.Unreadable || !bytes.Contains(data, []byte("vars")) { // Else every var would look undeclared.
			scenario.Check(plan.Assembly, file, data, &problems)
		}
	}
	if plan.Config.Kubernetes.Patches.Text != "" {
		renderManifests(folder, plan, plan.Config.Name, &problems)
	}
	return plan, problems
}

// compileHere compiles the Instance that the working folder is in.
func compileHere(cmd *cobra.Command) (*compile.Plan, source.Problems, error) {
	folder, err := findFolder(cmd)
	if err != nil {
		return nil, nil, err
	}
	editor.Refresh(folder.Root)
	plan, problems := compileFolder(folder)
	return plan, problems, nil
}

func compileFolder(folder instance.Folder) (*compile.Plan, source.Problems) {
	inst, problems := instance.Load(folder)
	plan, more := compile.Compile(inst)
	return plan, append(problems, more...)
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
