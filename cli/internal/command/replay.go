package command

import (
	"context"

	"github.com/spf13/cobra"
)

func newHooksReplay() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "replay <name> <delivery>",
		Short: "Send a logged delivery through the handlers again",
		Args:  takes("the Hook's name", "the delivery's id"),
	}
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		outcome, err := r.client.Replay(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		r.show(outcome.Raw, func() { r.out.Outcome(outcome.Value) })
		return nil
	})
}
