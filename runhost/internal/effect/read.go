package effect

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine/slot"
	"jr2.local/runhost/internal/store/db"
)

// ErrNoEffector reports a read that no effector saw through.
var ErrNoEffector = errors.New("no effector made the call")

// Read makes a call that is safe to repeat, with no row in the ledger, and returns its output.
func (l *Ledger) Read(ctx context.Context, run uuid.UUID, name string, request slot.Request) (map[string]any, error) {
	e := db.Effect{ID: rand.Text(), RunID: run, Slot: name, Kind: request.Kind, TimeoutMs: request.Timeout.Milliseconds(), Request: request.Body}
	if !l.Boots.Place(&e) {
		return nil, ErrNoEffector
	}
	defer l.Boots.Confirm(e)
	for {
		switch answer, err := ask(ctx, l.Wire, e.Address, api.StartEffect, startOf(e)); {
		case err != nil:
			return nil, fmt.Errorf("%w: %w", ErrNoEffector, err)
		case answer.State == api.EffectSettled:
			return readOutput(answer.Output), nil
		case answer.State != api.EffectRunning:
			return nil, ErrNoEffector
		}
	}
}
