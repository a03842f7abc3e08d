package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

func newMigrate() *cobra.Command {
	var r remote
	total := api.Migration{Left: []api.LeftRun{}}
	cmd := &cobra.Command{
		Use:     "migrate --workflow <name>",
		Short:   "Move a Workflow's live runs to the current Assembly",
		Example: "  jr2 migrate --workflow release --dry-run",
		Args:    takes(),
	}
	cmd.Flags().StringVar(&total.Workflow, "workflow", "", "the Workflow's `name`")
	cmd.Flags().BoolVar(&total.DryRun, "dry-run", false, "say what would happen, and change nothing")
	return r.offlineVerb(cmd, func(ctx context.Context, _ []string) error {
		if total.Workflow == "" {
			return usagef("--workflow is missing")
		}
		if err := r.connect(); err != nil {
			return err
		}
		if err := r.migrate(ctx, &total); err != nil {
			return err
		}
		raw, err := render.Marshal(total)
		r.show(raw, func() { r.out.Migration(total) })
		return err
	})
}

// migrate goes through every page, and adds each to total.
func (r *remote) migrate(ctx context.Context, total *api.Migration) error {
	for cursor := ""; ; {
		reply, err := r.client.Migrate(ctx, total.Workflow, total.DryRun, cursor)
		if err != nil && total.Migrated > 0 && !total.DryRun {
			return fmt.Errorf("%w\nAt least %d runs have moved. The command is safe to repeat", err, total.Migrated)
		} else if err != nil {
			return err
		}
		page := reply.Value
		total.Assembly, total.Left = page.Assembly, append(total.Left, page.Left...)
		total.Migrated += page.Migrated
		total.Current += page.Current
		if cursor = page.Next; cursor == "" {
			return nil
		}
	}
}
