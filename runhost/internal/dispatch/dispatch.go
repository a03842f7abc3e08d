// Package dispatch sees to the dispatches that outlast their step: it starts the runs of those that
// were postponed or go to another Instance, and ends each wait.
package dispatch

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/service"
	"jr2.local/machine"
	slot "jr2.local/machine/slot/dispatch"
	"jr2.local/runhost/internal/effect"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

var tracer = otel.Tracer("jr2.local/runhost/dispatch")

// Dispatcher is the handler of the dispatches' queue.
type Dispatcher struct{ *effect.Ledger }

// job is one holder's work on a live dispatch.
type job struct {
	Dispatcher
	slot.Dispatch
	lease work.Lease
	row   db.Dispatch
	run   *step.Run
	inv   machine.Invocation
}

// Advance takes a dispatch as far as it goes without waiting.
func (d Dispatcher) Advance(ctx context.Context, lease work.Lease) error {
	j := job{Dispatcher: d, lease: lease}
	var live bool
	var err error
	if j.row, err = d.Store.GetDispatch(ctx, lease.ID); err == nil {
		j.run, err = d.LoadKept(ctx, j.row.RunID)
	}
	if err != nil && !store.NotFound(err) {
		return err
	}
	if j.run != nil {
		j.inv, live = j.run.Live(lease.ID)
	}
	if !live {
		return d.Dispatches.Finish(ctx, lease)
	}
	j.Dispatch, _ = slot.Of(j.inv)
	ctx, span := tracer.Start(step.Resume(ctx, j.row.Trace), "dispatch "+j.row.Slot, trace.WithAttributes(attribute.String("jr2.effect.id", lease.ID)))
	defer span.End()
	ctx = service.WithRun(ctx, j.run.Info.ID)

	switch {
	case j.row.Callee == uuid.Nil:
		return j.start(ctx)
	case j.Foreign:
		return j.poll(ctx)
	}
	callee, err := d.LoadKept(ctx, j.row.Callee)
	if err != nil {
		return err
	}
	if callee != nil && callee.Active() && !j.expired() {
		// The run's end takes the lease away, so this cannot undo its call.
		return d.Dispatches.Postpone(ctx, lease, cmp.Or(j.Deadline, store.EndOfTime))
	}
	return j.settle(ctx, step.Awaited(j.inv, j.row.Callee, callee, j.row.Existing), nil)
}

func (j job) expired() bool { return !j.Deadline.IsZero() && !j.Store.Now().Before(j.Deadline) }

func (j job) start(ctx context.Context) error {
	if j.inv.Item == "" {
		if err := j.AwaitStopped(ctx, db.Effect{ID: j.row.ID, RunID: j.row.RunID, Slot: j.row.Slot, Kind: j.inv.Slot.Kind()}); err != nil {
			return err
		}
	}
	if j.Foreign {
		return j.send(ctx)
	}
	return j.apply(ctx, func(d *step.Draft) error {
		row, err := j.Store.GetDispatch(ctx, j.row.ID)
		if err != nil || row.Callee != uuid.Nil { // Another holder has started it.
			return err
		}
		return d.StartNow(j.inv)
	})
}

// apply steps the run if the dispatch is still live.
func (j job) apply(ctx context.Context, decide func(*step.Draft) error) error {
	// The commit deletes the work row, and the loss of the lease that follows must not cut this short.
	_, err := j.Apply(context.WithoutCancel(ctx), step.Act{Run: j.run.ID, Key: step.NewKey(), Decide: func(d *step.Draft) error {
		if _, live := d.Live(j.inv.ID); !live {
			return nil
		}
		return decide(d)
	}})
	return err
}

var errLeaseLost = errors.New("the dispatch has another holder")

// settle gives the run an output, in one commit with what more adds.
func (j job) settle(ctx context.Context, output map[string]any, more func(*step.Draft) error) error {
	outcome, _ := output["outcome"].(string)
	var settled bool
	err := j.apply(ctx, func(d *step.Draft) error {
		if more != nil {
			if err := more(d); err != nil {
				return err
			}
		}
		if settled = true; outcome == slot.Unknown {
			d.Add(store.Statement((*db.Queries).NoteDoubt, d.ID))
		}
		return d.SettleDispatch(j.inv, output)
	})
	if errors.Is(err, errLeaseLost) {
		return nil
	}
	if err == nil && settled {
		trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.effect.outcome", outcome))
		effect.Count(j.inv.Slot.Kind(), outcome)
	}
	return err
}
