// Package step is the only writer of snapshots.
//
// A step is computed outside any transaction, on a [Draft], and committed in one: the snapshot with
// its Gates, timer, Effect intents and history. Any replica steps any run. Of two steps computed from
// one snapshot, one commits, and the other is computed again.
package step

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/share"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/boot"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

var (
	tracer = otel.Tracer("jr2.local/runhost/step")

	stepsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_steps_total", Help: "Committed steps, by Workflow and cause.",
	}, []string{"workflow", "cause"})
	endedTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_runs_ended_total", Help: "Runs that ended, by Workflow and status.",
	}, []string{"workflow", "status"})
)

// Writer steps runs.
type Writer struct {
	Store    *store.Store
	Catalog  *assembly.Catalog
	Settings *service.Live[config.Runhost]
	Boots    *boot.Tracker
	Timers   *work.Queue
	Effects  *work.Queue
	Turns    *work.Queue
	Looks    *work.Queue
	Lines    *work.Queue
	// A row of Dispatches is named after its invocation, and one of Pools after its run or standing Workflow.
	Dispatches, Pools *work.Queue
	// A row of Sandboxes is named after its invocation too.
	Sandboxes *work.Queue
	// Opened may step a draft further before it commits, for the Gates that it has opened.
	Opened func(context.Context, *Draft) error
	// Send begins an Effect whose intent this replica has just committed.
	Send func(context.Context, work.Lease, db.Effect) error
	// Wake tells the feeds that a run has stepped.
	Wake func(workflow string, run uuid.UUID)
	// Ended releases the requests that wait for a run's end.
	Ended  func(run uuid.UUID)
	Locks  *share.Table[uuid.UUID]
	Recent *Recent
}

// Act is one event for one run.
type Act struct {
	Run uuid.UUID
	// Key names the event before its first try, so that a repeat is found and not taken again.
	Key Key
	// Admit, if set, may refuse the sender before anything else is done.
	Admit func(*Run) error
	// Decide steps the draft, whose due timers have fired, or refuses. It is called again whenever
	// another commit comes first.
	Decide func(*Draft) error
}

// Apply commits what act decides, and returns the record of where the run then stood. The due
// timers commit even if act refuses.
func (w *Writer) Apply(ctx context.Context, act Act) (after Record, err error) {
	ctx, span := tracer.Start(ctx, "step")
	defer span.End()
	ctx = service.WithRun(ctx, act.Run.String())

	unlock, err := w.Lock(ctx, act.Run)
	if err != nil {
		return after, err
	}
	defer unlock()

	var tried int64 // The version that the last commit built on.
	var guess error
	if d := w.guess(ctx, act); d != nil {
		tried = d.base
		if guess = w.Commit(ctx, store.Change{}, d); guess == nil {
			return d.last, nil
		}
	}
	err = store.Retry(ctx, func(doubt bool) error {
		if errors.Is(guess, store.ErrDoubt) && !doubt {
			return guess
		}
		run, err := w.Load(ctx, act.Run)
		if err != nil {
			return err
		}
		if act.Admit != nil {
			if err := act.Admit(run); err != nil {
				return err
			}
		}
		if act.Key.Repeatable() || doubt {
			var taken bool
			if after, taken, err = w.Find(ctx, act.Run, act.Key); taken || err != nil {
				return err
			}
		}
		d, err := w.Draft(ctx, run)
		if err != nil {
			return err
		}
		d.Key = act.Key
		refusal := act.Decide(d)
		if !d.Stepped() {
			after = d.Standing()
			if doubt && d.base == tried {
				return store.ErrDoubt // The lost commit can still land, so a refusal could be a lie.
			}
			return refusal
		}
		tried = d.base
		if err := w.Commit(ctx, store.Change{}, d); err != nil {
			return err
		}
		after = d.last
		return refusal
	})
	return after, err
}

// guess decides act on the run as this replica last left it, which saves a read. The commit fails if
// the run has moved since, or has taken the event before. Only a commit proves the guess right, so
// it returns nil for a refusal, and for a run that it does not have.
func (w *Writer) guess(ctx context.Context, act Act) *Draft {
	run := w.Recent.take(act.Run)
	if run == nil || act.Admit != nil && act.Admit(run) != nil {
		return nil
	}
	d, err := w.Draft(ctx, run)
	if err != nil {
		return nil
	}
	timers := d.Version
	if d.Key = act.Key; act.Decide(d) != nil || !d.Stepped() || act.Key.Repeatable() && d.Version == timers {
		return nil
	}
	return d
}

// Find looks for the step that took an event.
func (w *Writer) Find(ctx context.Context, run uuid.UUID, key Key) (record Record, taken bool, err error) {
	row, err := w.Store.FindStep(ctx, run, key.ID)
	if store.NotFound(err) {
		return record, false, nil
	} else if err != nil {
		return record, false, err
	}
	if len(row.Digest) > 0 && !bytes.Equal(row.Digest, key.Digest) { // A purge erases the digest.
		return record, false, api.Errorf(http.StatusUnprocessableEntity, "this Idempotency-Key was used with another request: send a new key")
	}
	record, err = DecodeRecord(row.Record)
	return record, true, err
}

// Commit writes the drafts, the runs that they dispatch and others in one transaction, and then begins
// the work that they call for. The caller holds the runs' locks.
func (w *Writer) Commit(ctx context.Context, others store.Change, drafts ...*Draft) error {
	all := &company{drafts: slices.Clip(drafts)}
	for i := 0; i < len(all.drafts); i++ { //nolint:intrange // It grows meanwhile.
		d := all.drafts[i]
		if err := all.carryOn(ctx, d); err != nil {
			return err
		}
		if err := d.followStatus(ctx); err != nil {
			return err
		}
		d.followEnding()
		if err := d.seal(); err != nil {
			return err
		}
		others.Add(d.change)
		others.Alone = others.Alone || w.Recent.contended(d.ID)
	}
	if err := w.Store.Commit(ctx, others); err != nil {
		if errors.Is(err, store.ErrConflict) && len(drafts) == 1 {
			w.Recent.contend(drafts[0].ID)
		}
		return err
	}
	for _, d := range all.drafts {
		if d.Stepped() {
			w.committed(ctx, d)
		}
	}
	for _, row := range slices.Concat(others.Scheduled, others.Woken, others.Expected) {
		for _, queue := range []*work.Queue{w.Timers, w.Effects, w.Looks, w.Lines, w.Turns, w.Dispatches, w.Pools, w.Sandboxes} {
			queue.Expect(row)
		}
	}
	return nil
}

func (w *Writer) committed(ctx context.Context, d *Draft) {
	w.Recent.keep(d.Run)
	for _, task := range d.change.Scheduled {
		if i := slices.IndexFunc(d.change.Intents, func(e db.Effect) bool { return e.ID == task.ID }); i >= 0 && task.Lease != 0 {
			intent := d.change.Intents[i]
			w.Effects.Begin(ctx, task, func(ctx context.Context, l work.Lease) error { return w.Send(ctx, l, intent) })
		}
	}
	w.Wake(d.Workflow, d.ID)

	for _, step := range d.change.Steps {
		stepsTotal.WithLabelValues(d.Workflow, step.Cause).Inc()
	}
	if !d.Active() {
		endedTotal.WithLabelValues(d.Workflow, d.Status).Inc()
		w.Ended(d.ID)
	}
	if d.Status == api.StatusError {
		// The fault can quote users' data, so it stays with the run.
		slog.WarnContext(service.WithRun(ctx, d.Info.ID), "a run ended in a defect", "workflow", d.Workflow)
	}
}
