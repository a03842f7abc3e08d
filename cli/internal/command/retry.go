package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/kit/api"
)

func newRetry() *cobra.Command {
	var r remote
	var key onceKey
	var assembly string
	cmd := &cobra.Command{
		Use:               "retry <run>",
		Short:             "Give a run that ended as error its failed event again",
		Example:           "  jr2 retry 3f2a --assembly current",
		Args:              takes("the run's id"),
		ValidArgsFunction: firstArgument(r.completer(runIDs(api.StatusError))),
	}
	cmd.Flags().StringVar(&assembly, "assembly", api.AssemblyOwn, "`which` Assembly to go on under: own or current")
	key.bind(cmd)
	return r.offlineVerb(cmd, func(ctx context.Context, args []string) error {
		if assembly != api.AssemblyOwn && assembly != api.AssemblyCurrent {
			return usagef("--assembly must be %s or %s", api.AssemblyOwn, api.AssemblyCurrent)
		}
		if err := r.connect(); err != nil {
			return err
		}
		run, err := r.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		moved, err := r.client.Retry(ctx, run, assembly, key.get())
		if err != nil {
			return key.doubt(err)
		}
		if r.moved(run, moved); moved.Value.Status == api.StatusError || moved.Value.Ending == api.StatusError {
			return fmt.Errorf("the run still has a defect; %s shows it", r.hint("status "+run))
		}
		return nil
	})
}
