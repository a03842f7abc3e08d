package effect

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// effector is the [site] of the Effects that need no Sandbox. Any of its replicas will do.
type effector struct{ *Ledger }

func (f effector) find(ctx context.Context, e *db.Effect) (map[string]any, error) {
	for !f.Boots.Place(e) {
		unplaced.Inc()
		slept := store.Sleep(ctx, pause)
		unplaced.Dec()
		if !slept {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

func (f effector) start(ctx context.Context, e db.Effect, first bool) (api.EffectState, error) {
	if first && len(e.Request) <= smallRequest {
		if r := f.together.ride(ctx, f.Wire, e); r != nil {
			return r.state, r.err
		}
	}
	return ask(ctx, f.Wire, e.Address, api.StartEffect, startOf(e))
}

func (f effector) stop(ctx context.Context, e db.Effect) (api.EffectState, error) {
	return ask(ctx, f.Wire, e.Address, api.StopEffect, stopOf(e))
}

func (f effector) confirm(_ context.Context, e db.Effect) { f.Boots.Confirm(e) }

func (f effector) patience(db.Effect) time.Duration { return f.LostAfter }

func (effector) gone(context.Context, db.Effect) bool { return false }

func (effector) whyUnknown() string {
	return "the effector that had this Effect is gone, and the call may have gone out"
}

func (effector) take(context.Context, db.Effect, map[string]any, map[string]any) store.Change {
	return store.Change{}
}
