package effect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// The outcomes that every kind of Effect has. The first two promise that the call did not run.
const (
	outcomeRefused     = "refused"
	outcomeUnreachable = "unreachable"
	outcomeUnknown     = "unknown"
)

// A push's own ways to say that nothing was pushed.
const (
	outcomeRejected = "rejected"
	outcomeDiverged = "diverged"
)

// cannotStart is the exit code of a command that never began.
const cannotStart = 127

var settledTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_effects_settled_total", Help: "Outcomes that runs have taken, by kind and outcome.",
}, []string{"kind", "outcome"})

// These have no label, so they are there at zero for an alert to see the first.
var (
	unknownTotal = promauto.NewCounter(prometheus.CounterOpts{
		Name: "jr2_effects_unknown_total", Help: "Effects of any kind that ended as unknown.",
	})
	unplaced = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_effects_unplaced", Help: "Effects that wait for any effector to be ready.",
	})
)

func didNotRun(outcome string) bool {
	return slices.Contains([]string{outcomeRefused, outcomeUnreachable, outcomeRejected, outcomeDiverged}, outcome)
}

func failure(outcome, reason string) map[string]any {
	return map[string]any{"outcome": outcome, "reason": reason}
}

// notRun is a kind's own output for an Effect that was sent nowhere.
func notRun(kind, reason string) map[string]any {
	switch kind {
	case api.KindCommand:
		return map[string]any{"outcome": "exited", "code": int64(cannotStart), "tail": reason}
	case api.KindPush:
		return map[string]any{"outcome": outcomeRejected, "stage": "start", "reason": reason}
	default:
		return failure(outcomeRefused, reason)
	}
}

func readOutput(data json.RawMessage) map[string]any {
	decoded, err := value.Decode(data)
	output, ok := decoded.(map[string]any)
	if !ok {
		return failure(outcomeUnknown, fmt.Sprintf("the effector's answer is unreadable: %v", err))
	}
	return output
}

// settle gives the run its Effect's output.
func (s *sender) settle(ctx context.Context, output map[string]any) error {
	e := s.effect
	outcome, _ := output["outcome"].(string)
	if e.MayHaveRun && didNotRun(outcome) {
		output = failure(outcomeUnknown, fmt.Sprintf("an earlier try may have gone out, and the last was %s: %v", outcome, output["reason"]))
		outcome = outcomeUnknown
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.effect.outcome", outcome))

	// The commit deletes the work row, and the loss of the lease that follows must not cut this short.
	ctx = context.WithoutCancel(ctx)
	fields := map[string]any{"output": output}
	rows := s.site.take(ctx, e, output, fields)
	_, err := s.Apply(ctx, step.Act{Run: e.RunID, Key: step.KeyOf(e.ID), Decide: func(d *step.Draft) error {
		if e.Idempotent && didNotRun(outcome) {
			if err := s.expectLastTry(ctx, d); err != nil {
				return err
			}
		}
		err := d.Step(step.Move{
			Cause:  api.CauseEffect,
			Event:  machine.Settle{ID: e.ID, Output: output},
			Fields: fields,
			Record: step.Record{Type: "done." + e.Slot, Effects: []api.EffectMark{
				{Effect: e.ID, Slot: e.Slot, Stage: api.StageSettled, Outcome: outcome},
			}},
		})
		if err == nil {
			d.Add(rows)
		}
		return err
	}})
	if errors.Is(err, machine.ErrNotRunning) || errors.Is(err, machine.ErrEnded) || errors.Is(err, errLeaseLost) {
		return nil // Another holder has it, or the run has left the state and queued a stop.
	} else if err != nil {
		return err
	}
	Count(e.Kind, outcome)
	s.site.confirm(ctx, e)
	return nil
}

// Count adds an outcome that a run has taken to the metrics.
func Count(kind, outcome string) {
	settledTotal.WithLabelValues(kind, outcome).Inc()
	if outcome == outcomeUnknown {
		unknownTotal.Inc()
	}
}

// expectLastTry lets the draft commit only if no try has followed this holder's. While it was paused,
// another may have lost the boot and sent the Effect elsewhere.
func (s *sender) expectLastTry(ctx context.Context, d *step.Draft) error {
	row, err := s.Store.GetEffect(ctx, s.effect.ID)
	if err != nil {
		return err
	}
	if row.Attempt != s.effect.Attempt {
		return errLeaseLost
	}
	d.Add(store.Statement(func(q *db.Queries, ctx context.Context, id string) error {
		return q.ExpectAttempt(ctx, row.Attempt, id)
	}, row.ID))
	return nil
}
