package command

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

type runVerb struct {
	remote
	input            inputFlag
	key              onceKey
	detach, dropHeld bool
}

func newRun() *cobra.Command {
	v := &runVerb{}
	cmd := &cobra.Command{
		Use:   "run <workflow>",
		Short: "Start a run, and follow it to its end",
		Long: `Start a run, show its timeline on stderr, and print its final status.

The exit code is 0 only if the run ends as done. Ctrl-C detaches; the run goes on.
For a standing Pool that is paused, it resumes the Pool and returns.`,
		Example:           "  jr2 run release --input '{\"pr\": 2}'\n  jr2 run release --input @release.json --detach",
		Args:              takes("the Workflow's name"),
		ValidArgsFunction: firstArgument(v.completer(workflowNames)),
	}
	v.input.bind(cmd, "the run's input")
	v.key.bind(cmd)
	cmd.Flags().BoolVar(&v.detach, "detach", false, "print the run's id and return at once")
	cmd.Flags().BoolVar(&v.dropHeld, "drop-held", false, "drop a paused standing Pool's held items as it resumes")
	return v.offlineVerb(cmd, v.start)
}

func (v *runVerb) start(ctx context.Context, args []string) error {
	input, err := v.input.read(ctx)
	if err != nil {
		return err
	}
	if err := v.connect(); err != nil {
		return err
	}
	started, err := v.client.Start(ctx, args[0], input, v.dropHeld, v.key.get())
	if err != nil {
		return v.key.doubt(err)
	}
	run := started.Value.RunID
	if started.Value.Resumed {
		v.progress.Note("%s is resumed. A standing Pool has no end to wait for.", args[0])
	}
	if v.detach || started.Value.Resumed {
		return v.showID(run)
	}
	v.progress.Note("Run %s of %s", run, args[0])

	last, err := v.narrator(v.progress, run).follow(ctx)
	if err != nil {
		return v.lostSight(run, err)
	}
	v.show(last.Raw, func() {
		v.out.Gap()
		v.out.Run(last.Value)
	})
	if last.Value.Status != api.StatusDone {
		return fmt.Errorf("the run ended as %s", last.Value.Status)
	}
	return nil
}

func (v *runVerb) showID(run string) error {
	raw, err := render.Marshal(map[string]string{"runId": run})
	v.show(raw, func() { v.out.Started(run) })
	return err
}

// lostSight reports a run that did start and cannot be followed. Its id is all that a script has
// to find it again, so that is the result.
func (v *runVerb) lostSight(run string, cause error) error {
	if err := v.showID(run); err != nil {
		return err
	}
	if client.Status(cause) == http.StatusForbidden {
		return fmt.Errorf("run %s has started, but you cannot follow it: %w; use --detach to start a run and no more", run, cause)
	}
	return fmt.Errorf("run %s has started: %w", run, cause)
}
