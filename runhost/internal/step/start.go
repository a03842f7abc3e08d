package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Start is a request for a new run.
type Start struct {
	Workflow string
	Input    any
	By       Origin
	// Key's ID becomes the run's, so the runs table itself refuses a second start under one key.
	Key Key
	// Delivery is the id of the delivery whose trigger starts the run.
	Delivery string
	// Standing lets the run be a standing Pool's, and DropHeld notes that it empties the hold.
	Standing, DropHeld bool
}

// ByCaller returns the Origin of a run that a Caller starts.
func ByCaller(who caller.Record) Origin {
	return Origin{Starter: api.Starter{Kind: api.ByCaller, Record: who}}
}

// Start commits a run's first step under the current Assembly. If an earlier request with the
// same Key did so, it answers as that one did, with Existing.
func (w *Writer) Start(ctx context.Context, start Start) (started api.Started, err error) {
	started.RunID, started.InstanceID = start.Key.ID.String(), start.Key.ID.String()
	ctx, span := tracer.Start(ctx, "step")
	defer span.End()
	ctx = service.WithRun(ctx, started.RunID)

	unlock, err := w.Lock(ctx, start.Key.ID)
	if err != nil {
		return started, err
	}
	defer unlock()

	// Most starts are new and under the Assembly that this replica knows, and so need no read.
	// Whatever goes wrong with that guess is settled below, against what Postgres holds.
	var guess error
	if latest := w.Catalog.Latest(); latest != nil {
		if started.Queued, guess = w.startUnder(ctx, latest, start); guess == nil {
			return started, nil
		}
	}
	err = store.Retry(ctx, func(doubt bool) error {
		if errors.Is(guess, store.ErrDoubt) && !doubt {
			return guess
		}
		first, taken, err := w.Find(ctx, start.Key.ID, start.Key)
		if taken || err != nil {
			started.Existing, started.Queued = !doubt, first.Status == api.StatusQueued
			return err
		}
		current, err := w.Catalog.Current(ctx)
		if err != nil {
			return err
		}
		started.Queued, err = w.startUnder(ctx, current, start)
		return err
	})
	return started, err
}

func (w *Writer) startUnder(ctx context.Context, a *assembly.Assembly, start Start) (queued bool, err error) {
	d, err := w.Begin(ctx, a, start)
	if err != nil {
		return false, err
	}
	return d.Status == api.StatusQueued, w.Commit(ctx, store.Change{}, d)
}

// Begin returns the draft of a run's first step. Its commit fails unless a is still current.
func (w *Writer) Begin(ctx context.Context, a *assembly.Assembly, start Start) (_ *Draft, err error) {
	run := &Run{Run: db.Run{ID: start.Key.ID, Workflow: start.Workflow, Assembly: a.Hash}, Origin: start.By}
	if run.Machine, err = a.Workflow(start.Workflow); err != nil {
		return nil, err
	}
	if run.IsStanding() && !start.Standing {
		return nil, api.Errorf(http.StatusConflict, "%s is a standing Pool, whose one run jr2 starts", start.Workflow)
	}
	input, err := w.Catalog.Admit(ctx, a, start.Workflow, start.Input)
	if err != nil {
		return nil, err
	}
	if run.StartedBy, err = json.Marshal(start.By); err != nil {
		return nil, err
	}
	run.Info = w.info(run)

	d := w.newDraft(ctx, run)
	d.Key, d.Trace, d.StartedAt = start.Key, d.trace, d.Now
	if d.State, err = machine.Enqueue(d.Machine, d.Info, input, d.Now); err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	first, todo, err := d.arrive(ctx)
	if err != nil {
		return nil, err
	}
	return d, d.take(Move{
		Cause: api.CauseStart, Fields: map[string]any{"input": start.Input},
		Record: Record{Type: "start", Sender: cmp.Or(start.By.ResumedBy, &start.By.Record), Delivery: start.Delivery},
		Audit:  api.AuditEntry{Act: api.ActStart, Payload: JSON(start.Input), DropHeld: start.DropHeld},
	}, first, todo)
}
