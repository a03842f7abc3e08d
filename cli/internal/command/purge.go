package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

type purgeVerb struct {
	remote
	asked api.PurgeByLabel
	yes   bool
}

func newPurge() *cobra.Command {
	v := &purgeVerb{}
	cmd := &cobra.Command{
		Use:   "purge <run> | --label <name=value>",
		Short: "Erase ended runs, and keep only who did what",
		Long: `Erase ended runs with their history, conversations, deliveries and audit payloads.

Who did what, and when, stays in the audit log. A purge cannot be undone.`,
		Example: "  jr2 purge 3f2a\n  jr2 purge --label customer=42 --dry-run",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(v.asked.Labels) > 0 {
				return takes()(cmd, args)
			}
			return takes("the run's id, or --label,")(cmd, args)
		},
		ValidArgsFunction: firstArgument(v.completer(runIDs("ended"))),
	}
	bindLabels(cmd, &v.asked.Labels, "erase every ended run with the label `name=value`; repeat it to ask for several")
	cmd.Flags().BoolVar(&v.asked.DryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.Flags().BoolVar(&v.yes, "yes", false, "do not ask before a purge by label")
	return v.verb(cmd, v.run)
}

func (v *purgeVerb) run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return v.byLabel(ctx)
	}
	run, err := v.resolve(ctx, args[0])
	if err != nil {
		return err
	}
	reply, err := v.client.Purge(ctx, run, v.asked.Purge)
	if err != nil {
		return err
	}
	v.show(reply.Raw, func() { v.out.Purged(reply.Value) })
	return nil
}

func (v *purgeVerb) byLabel(ctx context.Context) error {
	if !v.asked.DryRun && !v.yes && canAsk() {
		if err := v.confirm(ctx); err != nil {
			return err
		}
	}
	total, err := v.allPages(ctx, v.asked)
	if err != nil {
		return err
	}
	raw, err := render.Marshal(total)
	v.show(raw, func() { v.out.Purged(total) })
	return err
}

// confirm shows a person what would go, and asks.
func (v *purgeVerb) confirm(ctx context.Context) error {
	plan, err := v.allPages(ctx, api.PurgeByLabel{Purge: api.Purge{DryRun: true}, Labels: v.asked.Labels})
	if err != nil || len(plan.Purged) == 0 {
		return err
	}
	v.progress.Purged(plan)
	if agrees(ctx, v.progress, "This cannot be undone. Purge them from "+v.client.URL()+"?") {
		return nil
	}
	return errors.New("nothing was purged")
}

func (v *purgeVerb) allPages(ctx context.Context, asked api.PurgeByLabel) (api.Purged, error) {
	total := api.Purged{DryRun: asked.DryRun, Purged: []string{}, Live: []string{}}
	for cursor := ""; ; {
		reply, err := v.client.PurgeByLabel(ctx, asked, cursor)
		if err != nil && len(total.Purged) > 0 && !asked.DryRun {
			return total, fmt.Errorf("%w\nAt least %d runs are purged. The command is safe to repeat", err, len(total.Purged))
		} else if err != nil {
			return total, err
		}
		page := reply.Value
		total.Purged, total.Live = append(total.Purged, page.Purged...), append(total.Live, page.Live...)
		total.KeptDeliveries += page.KeptDeliveries
		if cursor = page.Next; cursor == "" {
			return total, nil
		}
	}
}
