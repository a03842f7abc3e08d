package command

import (
	"context"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
)

func newHooks() *cobra.Command {
	var (
		r      remote
		filter client.Filter
	)
	cmd := &cobra.Command{
		Use:   "hooks <name>",
		Short: "List a Hook's deliveries, newest first",
		Args:  takes("the Hook's name"),
	}
	bindLimit(cmd, &filter)
	cmd.AddCommand(newHooksSend(), newHooksReplay())
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		log, err := r.client.HookLog(ctx, args[0], filter)
		if err != nil {
			return err
		}
		if !log.Value.Declared {
			r.progress.Note("jr2.yaml declares no Hook %q.", args[0])
		}
		r.showPage(log.Raw, len(log.Value.Lines), "", "No delivery has been logged.", func() { r.out.HookLog(log.Value.Lines) })
		return nil
	})
}
