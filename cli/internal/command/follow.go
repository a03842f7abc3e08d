package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

// followPatience is how long an outage may last before run and watch stop following. It outlasts
// a rollout or a database failover.
const followPatience = 5 * time.Minute

// follow calls each with a run's frames until it ends.
func (r *remote) follow(ctx context.Context, run string, each func(api.Frame) error) (client.Reply[api.RunStatus], error) {
	r.client.Patience = followPatience
	last, err := r.client.Follow(ctx, run, each)
	if err != nil && ctx.Err() != nil {
		return last, fmt.Errorf("detached, and the run goes on; follow it with: %s", strings.Join(r.command("watch", run), " "))
	}
	return last, err
}

// narrator tells a run's story to a person: each step once, and each Gate once as it opens.
type narrator struct {
	*remote
	to       *render.Printer
	timeline *render.Timeline
	run      string
	// told is the seq of the last step that was written.
	told int64
	// shown holds the openings that were open at the last frame.
	shown map[string]bool
}

func (r *remote) narrator(to *render.Printer, run string) *narrator {
	return &narrator{remote: r, to: to, timeline: to.Timeline(), run: run}
}

// follow narrates the run until it ends. Quick steps may share one frame, so a frame is only the
// cue to read the history.
func (n *narrator) follow(ctx context.Context) (client.Reply[api.RunStatus], error) {
	return n.remote.follow(ctx, n.run, func(frame api.Frame) error {
		if frame.Event != client.FrameStatus {
			return nil
		}
		// Gates are read first, so that the step that opened one is written before it.
		now, err := n.client.Run(ctx, n.run)
		if err != nil {
			return err
		}
		if err := n.steps(ctx); err != nil {
			return err
		}
		open := map[string]bool{}
		for _, gate := range now.Value.Gates {
			if open[gate.Opening] = true; !n.shown[gate.Opening] {
				n.to.Gate(gate, n.command("send", n.run))
			}
		}
		n.shown = open
		return nil
	})
}

// steps writes the steps that have not been written yet.
func (n *narrator) steps(ctx context.Context) error {
	for step, err := range n.client.History(ctx, n.run, n.told) {
		if err != nil {
			return err
		}
		n.timeline.Step(step)
		n.told = step.Seq
	}
	return nil
}
