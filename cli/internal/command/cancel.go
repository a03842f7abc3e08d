package command

import (
	"context"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
)

func newCancel() *cobra.Command {
	var r remote
	var key onceKey
	var force, keep bool
	cmd := &cobra.Command{
		Use:               "cancel <run>",
		Short:             "Cancel a run, and let it clean up",
		Args:              takes("the run's id"),
		ValidArgsFunction: firstArgument(r.completer(runIDs("live"))),
	}
	cmd.Flags().BoolVar(&force, "force", false, "end the run at once, with no cleanup or in the middle of one")
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the run's Sandboxes for one more lease")
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		run, err := r.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		var moved client.Reply[api.Moved]
		if force {
			moved, err = r.client.ForceCancel(ctx, run, keep, key.get())
		} else {
			moved, err = r.client.Cancel(ctx, run, keep, key.get())
		}
		if err == nil {
			r.moved(run, moved)
		}
		return err
	})
}

// moved tells where a run stands after an act.
func (r *remote) moved(run string, moved client.Reply[api.Moved]) {
	r.progress.Moved(run, moved.Value)
	if r.wantJSON {
		r.out.JSON(moved.Raw)
	}
}
