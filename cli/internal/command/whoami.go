package command

import (
	"context"

	"github.com/spf13/cobra"
)

func newWhoami() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "whoami", Short: "Show which Caller you are, and what you may do", Args: takes()}
	return r.verb(cmd, func(ctx context.Context, _ []string) error {
		me, err := r.client.Whoami(ctx)
		if err != nil {
			return err
		}
		r.show(me.Raw, func() { r.out.Whoami(me.Value) })
		return nil
	})
}
