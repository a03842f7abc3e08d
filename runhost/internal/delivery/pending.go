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
func (d door) finish(ctx context.Context, l work.Lease) error {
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
			return d.pending.Finish(ctx, l)
		}
		f, err := d.newFanIn(row)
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
		progress := db.AdvanceDeliveryParams{ID: f.row.ID, Was: f.row.Reached, Line: api.LineDelivered}
		if outcome.Pending = len(gates) > 0; outcome.Pending {
			progress.Line, progress.Reached = api.LinePending, some[len(some)-1].Opening
		}
		outcome, err = f.commit(ctx, some, outcome, func(outcome api.Outcome) (change store.Change) {
			progress.Outcome = encodeOutcome(outcome)
			change.Others = append(change.Others, func(ctx context.Context, q *db.Queries) error { return q.AdvanceDelivery(ctx, progress) })
			if !outcome.Pending {
				change.Dropped = append(change.Dropped, f.pending.Row(f.row.ID.String()))
			}
			return change
		})
		f.row.Reached = progress.Reached
	}
	return err
}
