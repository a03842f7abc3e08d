package effect

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/boot"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// site is where one Effect runs: on the effector, or in a Sandbox. The ledger's rules are the same for both.
type site interface {
	// find waits for a ready boot and names it in e, or gives the output of an Effect that cannot be sent.
	find(ctx context.Context, e *db.Effect) (output map[string]any, err error)
	// start sends the start to e's boot. first says that none has reached it yet.
	start(ctx context.Context, e db.Effect, first bool) (api.EffectState, error)
	// stop bars e at its boot, and tells how it stands there.
	stop(ctx context.Context, e db.Effect) (api.EffectState, error)
	// confirm lets e's boot forget it.
	confirm(ctx context.Context, e db.Effect)

	// patience is how long e's boot may stay silent, and gone reports whether a silent one is known to have ended.
	patience(e db.Effect) time.Duration
	gone(ctx context.Context, e db.Effect) bool
	// whyUnknown is the reason that the run is given when the boot is lost.
	whyUnknown() string

	// take removes from an output what is not for the Machine, and returns the rows that commit with it.
	// fields are those of the step's history.
	take(ctx context.Context, e db.Effect, output, fields map[string]any) store.Change
}

func (l *Ledger) siteOf(e db.Effect) site {
	if e.Sandbox == "" {
		return effector{l}
	}
	return l.sandboxOf(e)
}

// ask makes one call to a boot.
func ask[Q, A any](ctx context.Context, client *wire.Client, address string, op api.Op[Q, A], request Q) (A, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return wire.CallAt(ctx, client, address, op, request)
}

func startOf(e db.Effect) api.EffectStart {
	return api.EffectStart{
		ID: boot.AttemptID(e.ID, e.Attempt), Boot: e.Boot, NotAfter: e.NotAfter,
		Run: e.RunID.String(), Slot: e.Slot, Kind: e.Kind, Timeout: e.TimeoutMs, Request: e.Request,
	}
}

func stopOf(e db.Effect) api.EffectStop {
	return api.EffectStop{ID: boot.AttemptID(e.ID, e.Attempt), Boot: e.Boot, NotAfter: e.NotAfter}
}
