package command

import (
	"context"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

func newWatch() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "watch <run>",
		Short: "Follow a run to its end",
		Long: `Follow a run: its timeline at a terminal, else one {event, data} line for each frame.

The exit code is 0 however the run ends. Ctrl-C detaches; the run goes on.`,
		Args:              takes("the run's id"),
		ValidArgsFunction: firstArgument(r.completer(runIDs("live"))),
	}
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		run, err := r.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		if r.printsJSON() {
			_, err := r.follow(ctx, run, r.printFrame)
			return err
		}
		last, err := r.narrator(r.out, run).follow(ctx)
		if err != nil {
			return err
		}
		r.out.Gap()
		r.out.Run(last.Value)
		return nil
	})
}

func (r *remote) printFrame(frame api.Frame) error {
	line, err := render.Marshal(frame)
	if err != nil {
		return err
	}
	r.out.JSON(line)
	return r.out.Err()
}
