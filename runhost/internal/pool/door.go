package pool

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine/def"
	source "jr2.local/machine/pool"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Resume answers a Caller's start of a standing Workflow.
func (k Keeper) Resume(ctx context.Context, asked step.Start) (started api.Started, err error) {
	if fields, _ := asked.Input.(map[string]any); len(fields) > 0 || fields == nil {
		return started, api.Errorf(http.StatusBadRequest, "%s is a standing Pool, which resumes with no input", asked.Workflow)
	}
	id := asked.Key.ID.String()
	started = api.Started{RunID: id, InstanceID: id, Resumed: true}
	start := step.Start{Key: asked.Key, By: byJr2(api.WhyResume), DropHeld: asked.DropHeld}
	start.By.ResumedBy = &asked.By.Record
	err = store.Retry(ctx, func(doubt bool) error {
		s, err := k.read(ctx, asked.Workflow)
		if err != nil {
			return err
		}
		if _, taken, err := k.Find(ctx, asked.Key.ID, asked.Key); taken || err != nil {
			started.Existing = !doubt
			return err
		}
		if s.live() || s.current.Standing(asked.Workflow) == nil {
			return api.Errorf(http.StatusConflict, "%s is not a paused standing Pool: its run is %s", asked.Workflow, s.row.RunID)
		}
		d, err := s.next(ctx, start, 0)
		if err != nil {
			return err
		}
		if asked.DropHeld {
			d.Add(step.DropHeld(asked.Workflow))
		}
		return k.Commit(ctx, store.Change{}, d)
	})
	return started, err
}

// Push is a delivery that a standing Pool's Source has heard.
type Push struct {
	Machine *def.Machine
	Heard   source.Heard
	Origin  uuid.UUID
	Arrival api.Arrival
}

// Offer settles a Push's verdict. The Change, which commits with the delivery, fails if that no longer holds.
func (k Keeper) Offer(ctx context.Context, p *Push) (change store.Change, err error) {
	workflow, item := p.Machine.Name, p.Heard.Item
	switch p.Heard.Verdict {
	case source.Skipped:
		return change, nil
	case source.Reread:
		row, err := k.Store.GetPool(ctx, workflow)
		if row.Paused != "" {
			p.Heard.Verdict = source.Paused // Its next run begins with a read.
		}
		return Reread(k.Writer, workflow, 1), err
	}
	// In this order, since an item's row goes only once its run is there.
	if _, err = k.Store.ItemArrival(ctx, workflow, item.ID); store.NotFound(err) {
		run := step.ItemRun(p.Machine.Pool, item.ID)
		_, err = k.Store.FindStep(ctx, run, run)
	}
	if !store.NotFound(err) {
		p.Heard.Verdict = source.Existing
		return change, err
	}
	if count, err := k.Store.CountHeld(ctx, workflow); err != nil || count.Held >= p.Machine.Pool.Hold {
		p.Heard.Verdict = source.HoldFull
		return change, err
	}
	arrival, _ := json.Marshal(p.Arrival) // It holds only text.
	change = store.Statement((*db.Queries).LockPool, workflow)
	change.Add(store.Statement((*db.Queries).PushItem, db.PushItemParams{Pool: workflow, ID: item.ID, Origin: p.Origin, Arrival: arrival, Value: step.Stored(item.Value)}))
	change.Add(store.Statements(func(ctx context.Context, q *db.Queries) error {
		return q.ExpectRoomInHold(ctx, p.Machine.Pool.Hold, workflow)
	}))
	change.Add(k.RousePool(workflow, workflow))
	return change, nil
}
