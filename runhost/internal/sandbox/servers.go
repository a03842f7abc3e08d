package sandbox

import (
	"context"
	"log/slog"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/store/db"
)

// endServers ends the stdio servers of conversations that are over. A harness does that sooner, but
// only for a Turn that it holds at that moment. It comes after the row is given up, so that a silent
// sandboxd delays no renewal.
func (k Keeper) endServers(ctx context.Context, row db.Sandbox, state api.SandboxState) {
	if state.Phase != api.SandboxReady {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	sandboxd := k.Wire.Sandbox(row.Name)
	// sandboxd is asked before the run is read, so a conversation that the run lacks is over, and not new.
	served, err := wire.CallAt(ctx, sandboxd, state.Sandboxd, api.ListServed, api.None{})
	if err == nil && len(served.Names) > 0 {
		if served.Names, err = k.thoseOver(ctx, row, served.Names); err == nil && len(served.Names) > 0 {
			_, err = wire.CallAt(ctx, sandboxd, state.Sandboxd, api.EndServed, served)
		}
	}
	if err != nil { // The next renewal tries again.
		slog.DebugContext(ctx, "cannot see to a Sandbox's stdio servers", "sandbox", row.Name, "error", err)
	}
}

func (k Keeper) thoseOver(ctx context.Context, row db.Sandbox, names []string) ([]string, error) {
	run, err := k.Load(ctx, row.RunID)
	if err != nil {
		return nil, err
	}
	epoch, err := k.Epoch(ctx)
	if err != nil {
		return nil, err
	}
	var live []string
	for _, conversation := range run.State.Conversations(run.Machine) {
		live = append(live, conversation+epoch)
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(live, name) }), nil
}

// Epoch gives what follows a conversation's name toward sandboxd: [api.TurnSandbox.Epoch].
func (k Keeper) Epoch(ctx context.Context) (string, error) {
	epoch, err := k.Store.GetEpoch(ctx)
	return "@" + epoch.ID.String(), err
}
