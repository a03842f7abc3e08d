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
	// Context, if set, adds to the values that a start's job gets.
	Context func(context.Context, api.EffectStart) context.Context
	// Polled, if set, learns at each poll how many bytes of the budget are in use.
	Polled func(bytes int)
}

// Poll describes the boot.
func (e Effects) Poll(_ context.Context, query api.BootQuery) (api.Boot, error) {
	status := e.Table.Poll(query.Confirm)
	if e.Polled != nil {
		e.Polled(status.Bytes)
	}
	return api.Boot{
		ID: status.Boot, Uptime: status.Uptime.Milliseconds(), Draining: status.Draining, Unconfirmed: status.Unconfirmed,
	}, nil
}

// Start begins an Effect, and waits up to [api.EffectWait] for its outcome.
func (e Effects) Start(ctx context.Context, start api.EffectStart) (api.EffectState, error) {
	ctx, cancel := context.WithTimeout(ctx, api.EffectWait)
	defer cancel()
	wait, err := e.begin(ctx, start)
	if err != nil {
		return effectState(Answer{}, err)
	}
	return effectState(wait(ctx), nil)
}

// StartAll begins several, and waits up to [api.EffectsWait] for all of them.
func (e Effects) StartAll(ctx context.Context, message api.EffectStarts) (api.EffectStates, error) {
	waits := make([]Wait, len(message.Starts))
	for i, start := range message.Starts {
		waits[i], _ = e.begin(ctx, start) // It fails only for want of room.
	}
	ctx, cancel := context.WithTimeout(ctx, api.EffectsWait)
	defer cancel()
	answer := api.EffectStates{States: make([]api.EffectState, len(waits))}
	for i, wait := range waits {
		if answer.States[i].State = api.EffectNoRoom; wait != nil {
			answer.States[i], _ = effectState(wait(ctx), nil)
		}
	}
	return answer, nil
}

func (e Effects) begin(ctx context.Context, start api.EffectStart) (Wait, error) {
	if e.Context != nil {
		ctx = e.Context(ctx, start)
	}
	return e.Table.Begin(ctx, effectTicket(start.Boot, start.ID, start.NotAfter), e.Job(ctx, start))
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
