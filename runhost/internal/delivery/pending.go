package delivery

import (
	"context"
	"math"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// finish is the queue's handler. It gives a pending delivery to the Gates that were open when it
// came, a few in each commit. Each commit notes how far it got, so any replica can go on from there.
func (d Door) finish(ctx context.Context, l work.Lease) error {
	id, err := uuid.Parse(l.ID)
	if err != nil {
		return err
	}
	return store.Retry(ctx, func(bool) error {
		row, err := d.Store.GetDelivery(ctx, id)
		if err != nil {
			return err
		}
		if row.Line != api.LinePending {
			return d.Pending.Finish(ctx, l)
		}
		f, err := d.newFanIn(ctx, row)
		if err != nil {
			return err
		}
		return f.resume(ctx)
	})
}

func (f *fanIn) resume(ctx context.Context) error {
	outcome, err := decodeOutcome(f.row.Outcome)
	if err != nil {
		return err
	}
	gates, err := f.find(ctx, f.row.At, math.MaxInt64)
	for err == nil && outcome.Pending {
		some := gates[:min(len(gates), gatesPerCommit)]
		gates = gates[len(some):]
		b := &batch{outcome: outcome}
		progress := db.AdvanceDeliveryParams{ID: f.row.ID, Was: f.row.Reached, Line: api.LineDelivered}
		if b.outcome.Pending = len(gates) > 0; b.outcome.Pending {
			progress.Line, progress.Reached = api.LinePending, some[len(some)-1].Opening
		}
		err = f.commit(ctx, b, some, func() (change store.Change) {
			if !b.outcome.Pending {
				f.explain(&b.outcome)
				change.Dropped = append(change.Dropped, f.Pending.Row(f.row.ID.String()))
			}
			progress.Outcome = encodeOutcome(b.outcome)
			change.Add(store.Statement((*db.Queries).AdvanceDelivery, progress))
			return change
		})
		outcome, f.row.Reached = b.outcome, progress.Reached
	}
	return err
}
