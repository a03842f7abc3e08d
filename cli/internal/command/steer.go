package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"jr2.local/kit/api"
)

func newSteer() *cobra.Command {
	var (
		r   remote
		key onceKey
	)
	cmd := &cobra.Command{
		Use:     "steer <run> [<agent> <text>]",
		Short:   "Send an Agent a Steering message, or list a run's Agents",
		Example: `  jr2 steer 3f2a triager "Keep the reply short."`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) <= 1:
				return takes("the run's id")(cmd, args)
			case len(args) > 3:
				return errors.New("put the text in quotes, so that it is one argument")
			}
			return takes("the run's id", "the Agent", "the text")(cmd, args)
		},
		ValidArgsFunction: firstArgument(r.completer(runIDs("live"))),
	}
	key.bind(cmd)
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		run, err := r.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		if len(args) == 1 {
			return r.listAgents(ctx, run)
		}
		steered, err := r.client.Steer(ctx, run, api.Steer{Agent: args[1], Text: args[2]}, key.get())
		if err != nil {
			return key.doubt(err)
		}
		r.progress.Steered(steered.Value)
		if r.wantJSON {
			r.out.JSON(steered.Raw)
		}
		return nil
	})
}

func (r *remote) listAgents(ctx context.Context, run string) error {
	agents, err := r.client.Agents(ctx, run)
	if err == nil {
		r.showPage(agents.Raw, len(agents.Value), "", "The run has no live Agent.", func() { r.out.Agents(agents.Value) })
	}
	return err
}
