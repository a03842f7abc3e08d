package command

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/machine/def"
	"jr2.local/machine/source"
)

func newGraph() *cobra.Command {
	return &cobra.Command{
		Use: "graph <workflow>", Short: "Print a Workflow as a Mermaid diagram, offline", Args: takes("<workflow>"),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, problems, err := compileHere(cmd)
			if err != nil {
				return err
			}
			if err := reportProblems(cmd.ErrOrStderr(), withoutWarnings(problems)); err != nil {
				return err
			}
			name, workflows := args[0], plan.Assembly.Workflows
			if workflows[name] == nil {
				return fmt.Errorf("there is no Workflow %q; %s", name, source.Suggest(name, slices.Sorted(maps.Keys(workflows))))
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), render.Mermaid(def.Describe(name, workflows[name])))
			return err
		},
	}
}
