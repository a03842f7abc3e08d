package once

import (
	"context"
	"time"

	"jr2.local/kit/api"
)

var effectStates = map[State]string{
	Running:   api.EffectRunning,
	Settled:   api.EffectSettled,
	Never:     api.EffectNever,
	OtherBoot: api.EffectOtherBoot,
}

// Effects serves [api.EffectOps] from a Table.
type Effects struct {
	Table *Table
	// Job gives what to run if a start turns out to be the first of its id.
	Job func(context.Context, api.EffectStart) Job
}

// Poll describes the boot.
func (e Effects) Poll(_ context.Context, query api.BootQuery) (api.Boot, error) {
	status := e.Table.Poll(query.Confirm)
	return api.Boot{
		ID: status.Boot, Uptime: status.Uptime.Milliseconds(), Draining: status.Draining, Unconfirmed: status.Unconfirmed,
	}, nil
}

// Start begins an Effect, and waits up to [api.EffectWait] for its outcome.
func (e Effects) Start(ctx context.Context, start api.EffectStart) (api.EffectState, error) {
	ctx, cancel := context.WithTimeout(ctx, api.EffectWait)
	defer cancel()
	wait, err := e.Table.Begin(ctx, effectTicket(start.Boot, start.ID, start.NotAfter), e.Job(ctx, start))
	if err != nil {
		return effectState(Answer{}, err)
	}
	return effectState(wait(ctx), nil)
}

// Stop bars an Effect, or ends one that is Stoppable.
func (e Effects) Stop(_ context.Context, stop api.EffectStop) (api.EffectState, error) {
	return effectState(e.Table.Stop(effectTicket(stop.Boot, stop.ID, stop.NotAfter)))
}

func effectTicket(boot, id string, notAfter int64) Ticket {
	return Ticket{Boot: boot, ID: id, NotAfter: time.Duration(notAfter) * time.Millisecond}
}

func effectState(answer Answer, err error) (api.EffectState, error) {
	if err != nil {
		// With no cause, so that a flood of these is not logged.
		return api.EffectState{}, api.Unavailable(err.Error(), nil)
	}
	return api.EffectState{State: effectStates[answer.State], Output: answer.Output}, nil
}
