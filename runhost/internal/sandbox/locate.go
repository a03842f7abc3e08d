package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// ErrLost reports a Sandbox that will never answer again. Its run has been told.
var ErrLost = api.Errorf(http.StatusGone, "the Sandbox is lost")

// Locate gives where a run's Sandbox is now. Any error but [ErrLost] may pass.
func (k Keeper) Locate(ctx context.Context, id string) (at api.SandboxAddresses, err error) {
	row, err := k.Store.GetSandbox(ctx, id)
	switch {
	case store.NotFound(err):
		return at, ErrLost
	case err != nil:
		return at, err
	case over(row.Phase) || row.State != step.SandboxHeld:
		return at, ErrLost
	}
	state, err := k.hold(ctx, api.SandboxHold{Name: row.Name, Between: true})
	switch {
	case err != nil: // A Sandbox works without sandbox-manager.
		return lastSeen(row, err)
	case over(state.Phase):
		if err := k.report(context.WithoutCancel(ctx), row, state); err != nil {
			return at, err
		}
		return at, ErrLost
	case state.Phase != api.SandboxReady:
		return at, api.Unavailable("the Sandbox is starting again: "+state.Message, nil)
	}
	return state.SandboxAddresses, k.note(ctx, row, state)
}

func lastSeen(row db.Sandbox, cause error) (at api.SandboxAddresses, _ error) {
	if err := json.Unmarshal(row.Addresses, &at); err != nil || at.Sandboxd == "" {
		return at, api.Unavailable("the Sandbox is not ready: try again", errors.Join(cause, err))
	}
	return at, nil
}
