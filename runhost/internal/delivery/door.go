// Package delivery gives each verified delivery to the triggers and Gates that hear it, once, and
// keeps the Hooks' log.
//
// A delivery's row commits with the runs that it starts and the steps that it causes, and its
// unique indexes make any later copy a repeat. A fan-in too large or slow for one commit, or whose
// sender cannot wait, is stored as pending and finished from the queue by any replica.
package delivery

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/audit"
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
	// answerIn is how long a sender with no deadline of its own waits for the whole outcome.
	answerIn = 4 * time.Second
)

var errTooManyGates = errors.New("too many Gates for one commit")

// Door takes deliveries.
type Door struct {
	*step.Writer
	Audit   *audit.Log
	Pending *work.Queue
}

// Mount serves hookdoor's calls and the Hooks' log.
func (d Door) Mount(s *service.Service) {
	service.HandleOp(s, api.Deliver, d.deliver)
	service.HandleOp(s, api.LogDelivery, d.log)
	service.HandleOp(s, api.ReadOutcome, d.readOutcome)
	service.HandleJSON(s, api.ListHooks, d.listHooks)
	service.HandleJSON(s, api.GetHookLog, d.readLog)
	service.HandleJSON(s, api.ReplayDelivery, d.replay)
	d.Pending.Serve(s, d.finish)
	store.Sweep(s, "deliveries", func(ctx context.Context, page int64) (int64, error) {
		return d.Store.DeleteOldDeliveries(ctx, d.Store.Now().Add(-d.Settings.Get().Retain()), page)
	})
}

// arrival is one request to take a delivery.
type arrival struct {
	row db.Delivery
	// with commits together with the row.
	with store.Change
	// Until inlineUntil the Gates' steps may share that commit. The sender has its answer by answerBy.
	inlineUntil, answerBy time.Time
}

func newArrival(row db.Delivery) arrival {
	return arrival{row: row, inlineUntil: time.Now().Add(inlineFor), answerBy: time.Now().Add(answerIn)}
}

func (d Door) deliver(ctx context.Context, in api.Delivery) (api.Outcome, error) {
	if d.Settings.Get().Hooks[in.Hook].Kind != in.Kind {
		return api.Outcome{}, api.Unavailable("the Hook's config has not reached every service yet: try again", nil)
	}
	id := uuid.New()
	a := newArrival(db.Delivery{
		ID: id, Origin: id, Hook: in.Hook, Status: http.StatusOK, Claimed: true, Delivery: in.ID, Digest: in.Digest,
		Kind: in.Kind, Key: in.Key, OnBehalfOf: in.OnBehalfOf, Payload: in.Payload,
	})
	if in.Within > 0 {
		a.inlineUntil, a.answerBy = time.Time{}, time.Now().Add(time.Duration(in.Within)*time.Millisecond)
	}
	return d.take(ctx, a)
}

// take commits an arrival unless it is a repeat, and returns as much of its outcome as there is in time.
func (d Door) take(ctx context.Context, a arrival) (outcome api.Outcome, err error) {
	var finished <-chan struct{}
	err = store.Retry(ctx, func(doubt bool) (err error) {
		if doubt {
			// This very request may have committed.
			if outcome, err = d.outcome(ctx, a.row.ID); !store.NotFound(err) {
				return err
			}
		}
		if a.row.Claimed {
			claim, err := d.Store.FindClaim(ctx, db.FindClaimParams{Hook: a.row.Hook, Delivery: a.row.Delivery, Digest: a.row.Digest})
			if claim == a.row.ID {
				return store.ErrConflict // It has, just now.
			}
			if err == nil {
				outcome, err = d.repeat(ctx, a.row, claim)
			}
			if !store.NotFound(err) {
				return err
			}
		}
		outcome, finished, err = d.claim(ctx, a)
		return err
	})
	if err != nil || !outcome.Pending {
		return outcome, err
	}

	select {
	case <-finished:
	case <-ctx.Done():
	case <-time.After(time.Until(a.answerBy)):
	}
	if latest, err := d.outcome(ctx, a.row.ID); err == nil {
		outcome = latest
	}
	return outcome, nil
}

func (d Door) repeat(ctx context.Context, row db.Delivery, first uuid.UUID) (api.Outcome, error) {
	outcome, err := d.outcome(ctx, first)
	if row.Origin = first; outcome.Full {
		outcome, err = d.pushAgain(ctx, row)
	} else {
		outcome = api.NewOutcome(row.Delivery)
	}
	if err != nil {
		return outcome, err
	}
	// No purge finds this line, so it keeps no item's id or reply.
	logged := api.NewOutcome(row.Delivery)
	outcome.Seen, logged.Seen, logged.Full = true, true, outcome.Full
	_, err = d.log(ctx, api.HookLine{
		Hook: row.Hook, Kind: api.LineSeen, Status: statusOf(outcome), Delivery: row.Delivery, Digest: row.Digest,
		Key: row.Key, OnBehalfOf: row.OnBehalfOf, Outcome: &logged,
	})
	return outcome, err
}

func statusOf(outcome api.Outcome) int {
	if outcome.Full {
		return http.StatusTooManyRequests
	}
	return http.StatusOK
}

// claim commits a new delivery: with its steps if it can, and else as pending. finished is closed
// when this replica has done what it can of a pending one.
func (d Door) claim(ctx context.Context, a arrival) (outcome api.Outcome, finished <-chan struct{}, err error) {
	f, err := d.newFanIn(ctx, a.row)
	if err != nil {
		return outcome, nil, err
	}
	if !f.heardByGates() {
		outcome, err = f.claimWith(ctx, nil, a.with)
		return outcome, nil, err
	}
	if time.Now().Before(a.inlineUntil) {
		inline, cancel := context.WithDeadline(ctx, a.inlineUntil)
		defer cancel()
		outcome, err = f.claimInline(inline, a.with)
		gaveUp := errors.Is(err, errTooManyGates) || err != nil && inline.Err() != nil && !errors.Is(err, store.ErrDoubt)
		if !gaveUp {
			return outcome, nil, err
		}
	}
	return f.claimPending(ctx, a.with)
}
