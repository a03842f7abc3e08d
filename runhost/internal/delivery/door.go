// Package delivery gives each verified delivery to the Gates that hear it, once, and keeps the
// Hooks' log.
//
// A delivery's row commits with the steps that it causes, and its unique indexes make any later
// copy a repeat. A fan-in too large or too slow for one commit is stored as pending, and finished
// from the queue by any replica.
package delivery

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

const (
	// gatesPerCommit is the most Gates that one commit gives a delivery to.
	gatesPerCommit = 32
	// inlineFor is how long a delivery tries for a single commit before it is stored as pending.
	inlineFor = time.Second
	// awaitFor is how long its sender then waits for the whole outcome.
	awaitFor = time.Second
)

var errTooManyGates = errors.New("too many Gates for one commit")

type door struct {
	*step.Writer
	pending *work.Queue
}

// Mount serves hookdoor's calls and the Hooks' log.
func Mount(s *service.Service, w *step.Writer, pending *work.Queue) {
	d := door{w, pending}
	service.HandleOp(s, api.Deliver, d.deliver)
	service.HandleOp(s, api.LogDelivery, d.log)
	service.HandleJSON(s, api.GetHookLog, d.readLog)
	pending.Serve(s, d.finish)
	store.Sweep(s, "deliveries", func(ctx context.Context, page int64) (int64, error) {
		return w.Store.DeleteOldDeliveries(ctx, w.Store.Now().Add(-w.Settings.Get().Retain()), page)
	})
}

func (d door) deliver(ctx context.Context, in api.Delivery) (outcome api.Outcome, err error) {
	if d.Settings.Get().Hooks[in.Hook].Kind != in.Kind {
		return outcome, api.Unavailable("the Hook's config has not reached every service yet: try again", nil)
	}
	row := db.Delivery{
		ID: uuid.New(), Hook: in.Hook, Status: http.StatusOK, Claimed: true, Delivery: in.ID, Digest: in.Digest,
		Kind: in.Kind, Key: in.Key, OnBehalfOf: in.OnBehalfOf, Payload: in.Payload,
	}
	inline, cancel := context.WithTimeout(ctx, inlineFor)
	defer cancel()
	err = store.Retry(ctx, func(bool) (err error) {
		claim, err := d.Store.FindClaim(ctx, db.FindClaimParams{Hook: in.Hook, Delivery: in.ID, Digest: in.Digest})
		switch {
		case store.NotFound(err):
			outcome, err = d.claim(ctx, inline, row)
		case err == nil && claim.ID == row.ID: // This very request committed, and the answer was lost.
			outcome, err = decodeOutcome(claim.Outcome)
		case err == nil:
			outcome, err = d.repeat(ctx, in)
		}
		return err
	})
	if err == nil && outcome.Pending {
		outcome = d.await(ctx, row.ID, outcome)
	}
	return outcome, err
}

func (d door) repeat(ctx context.Context, in api.Delivery) (api.Outcome, error) {
	outcome := api.NewOutcome(in.ID)
	outcome.Seen = true
	_, err := d.log(ctx, api.HookLine{
		Hook: in.Hook, Kind: api.LineSeen, Status: http.StatusOK, Delivery: in.ID, Digest: in.Digest,
		Key: in.Key, OnBehalfOf: in.OnBehalfOf, Outcome: &outcome,
	})
	return outcome, err
}

// claim commits a new delivery: with its steps while inline lasts, and else as pending.
func (d door) claim(ctx, inline context.Context, row db.Delivery) (api.Outcome, error) {
	f, err := d.newFanIn(row)
	if err != nil {
		return api.Outcome{}, err
	}
	outcome, err := f.inOneCommit(inline)
	if errors.Is(err, errTooManyGates) || err != nil && inline.Err() != nil && !errors.Is(err, store.ErrDoubt) {
		return d.storePending(ctx, row)
	}
	return outcome, err
}

func (f *fanIn) inOneCommit(ctx context.Context) (api.Outcome, error) {
	gates, err := f.find(ctx, store.EndOfTime, gatesPerCommit+1)
	if err != nil {
		return api.Outcome{}, err
	}
	if len(gates) > gatesPerCommit {
		return api.Outcome{}, errTooManyGates
	}
	return f.commit(ctx, gates, api.NewOutcome(f.row.Delivery), func(outcome api.Outcome) store.Change {
		row := f.row
		row.Line, row.Outcome, row.Payload = api.LineDelivered, encodeOutcome(outcome), nil
		return f.insert(row)
	})
}

func (d door) storePending(ctx context.Context, row db.Delivery) (api.Outcome, error) {
	outcome := api.NewOutcome(row.Delivery)
	outcome.Pending = true
	row.Line, row.Outcome = api.LinePending, encodeOutcome(outcome)
	change := d.insert(row)
	change.Scheduled = []db.Work{d.pending.Leased(row.ID.String())}
	if err := d.Store.Commit(ctx, change); err != nil {
		return outcome, err
	}
	d.pending.Begin(ctx, row.ID.String(), d.finish)
	return outcome, nil
}

// await returns the whole outcome of a pending delivery if it comes soon, and else the part so far.
func (d door) await(ctx context.Context, id uuid.UUID, outcome api.Outcome) api.Outcome {
	ctx, cancel := context.WithTimeout(ctx, awaitFor)
	defer cancel()
	for outcome.Pending && store.Sleep(ctx, 25*time.Millisecond) {
		stored, err := d.Store.GetDeliveryOutcome(ctx, id)
		if err != nil {
			break
		}
		if latest, err := decodeOutcome(stored); err == nil {
			outcome = latest
		}
	}
	return outcome
}
