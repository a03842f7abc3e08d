package delivery

import (
	"context"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

func (f *fanIn) claimInline(ctx context.Context, with store.Change) (api.Outcome, error) {
	gates, err := f.find(ctx, store.EndOfTime, gatesPerCommit+1)
	if err != nil {
		return api.Outcome{}, err
	}
	if len(gates) > gatesPerCommit {
		return api.Outcome{}, errTooManyGates
	}
	return f.claimWith(ctx, gates, with)
}

// claimWith commits the delivery's row with its triggers' runs and the steps of all its Gates.
func (f *fanIn) claimWith(ctx context.Context, gates []openGate, with store.Change) (api.Outcome, error) {
	b, err := f.trigger(ctx)
	if err != nil {
		return api.Outcome{}, err
	}
	err = f.commit(ctx, b, gates, func() store.Change {
		f.explain(&b.outcome)
		change := f.record(api.LineDelivered, b.outcome, with)
		change.Add(f.expectOnly(gates))
		return change
	})
	return b.outcome, err
}

// claimPending commits the delivery's row with its triggers' runs, and begins the fan-in.
func (f *fanIn) claimPending(ctx context.Context, with store.Change) (api.Outcome, <-chan struct{}, error) {
	b, err := f.trigger(ctx)
	if err != nil {
		return api.Outcome{}, nil, err
	}
	b.outcome.Pending = true
	change := f.record(api.LinePending, b.outcome, with)
	lane := work.Inward + f.row.Hook
	task, room := f.Pending.Leased(lane, f.row.ID.String()), f.Pending.Room(lane) > 0
	if !room {
		task = f.Pending.Due(task.Lane, task.ID, f.Store.Now())
	}
	change.Scheduled = append(change.Scheduled, task)
	change.Add(b.items)
	change.Alone = true // The groups may be waiting for the very run that makes this fan-in slow.
	if err := f.Commit(ctx, change, b.drafts...); err != nil {
		return api.Outcome{}, nil, err
	}
	f.auditRefusals(ctx, b)
	finished := make(chan struct{})
	if room {
		f.Pending.Begin(ctx, task, func(ctx context.Context, l work.Lease) error {
			defer close(finished)
			return f.finish(ctx, l)
		})
	}
	return b.outcome, finished, nil
}

// record returns the delivery's line and its mail.
func (f *fanIn) record(line string, outcome api.Outcome, with store.Change) store.Change {
	row := f.row
	row.Line, row.Outcome, row.At = line, encodeOutcome(outcome), f.Store.Now()
	row.Status = int64(statusOf(outcome))
	change := insert(row)
	change.Alone = len(row.Payload) > store.Large
	change.Add(with)
	change.Add(f.mention(existing(outcome)...))
	change.Add(f.mail(row.At))
	return change
}

func insert(row db.Delivery) store.Change {
	return store.Statement((*db.Queries).InsertDelivery, db.InsertDeliveryParams{
		ID: row.ID, Origin: row.Origin, Hook: row.Hook, At: row.At, Line: row.Line, Status: row.Status, Claimed: row.Claimed,
		Delivery: row.Delivery, Digest: row.Digest, Kind: row.Kind, Key: row.Key, OnBehalfOf: row.OnBehalfOf,
		Detail: store.Blob(row.Detail), Outcome: store.Blob(row.Outcome), Payload: store.Blob(row.Payload),
	})
}
