// Package boot answers runhost for this life of the effector: it starts each Effect at most once,
// and keeps its outcome until runhost has it.
package boot

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
	"jr2.local/kit/once"
	"jr2.local/kit/service"
)

const (
	// budget is the bytes that running calls and kept outcomes may hold.
	budget = 512 << 20
	// drainMargin allows for a start's way here, beyond its window.
	drainMargin = 2 * time.Second
)

var states = map[once.State]string{
	once.Running:   api.EffectRunning,
	once.Settled:   api.EffectSettled,
	once.Never:     api.EffectNever,
	once.OtherBoot: api.EffectOtherBoot,
}

// Boot runs Effects.
type Boot struct {
	table *once.Table
	kinds map[string]kind.Kind
	fence func() *fence.Fence
}

// New returns a Boot with a new id. current gives the fence in force.
func New(kinds map[string]kind.Kind, current func() *fence.Fence) *Boot {
	return &Boot{table: once.New(budget), kinds: kinds, fence: current}
}

// Poll serves [api.PollBoot].
func (b *Boot) Poll(_ context.Context, query api.BootQuery) (api.Boot, error) {
	status := b.table.Poll(query.Confirm)
	capacityUsed.Set(float64(status.Bytes) / budget)
	return api.Boot{
		ID: status.Boot, Uptime: status.Uptime.Milliseconds(), Draining: status.Draining, Unconfirmed: status.Unconfirmed,
	}, nil
}

// Start serves [api.StartEffect].
func (b *Boot) Start(ctx context.Context, start api.EffectStart) (api.EffectState, error) {
	ctx, cancel := context.WithTimeout(ctx, api.EffectWait)
	defer cancel()
	wait, err := b.begin(ctx, start)
	if err != nil {
		return state(once.Answer{}, err)
	}
	return state(wait(ctx), nil)
}

// StartAll serves [api.StartEffects].
func (b *Boot) StartAll(ctx context.Context, message api.EffectStarts) (api.EffectStates, error) {
	waits := make([]once.Wait, len(message.Starts))
	for i, start := range message.Starts {
		waits[i], _ = b.begin(ctx, start) // It fails only for want of room.
	}
	ctx, cancel := context.WithTimeout(ctx, api.EffectsWait)
	defer cancel()
	answer := api.EffectStates{States: make([]api.EffectState, len(waits))}
	for i, wait := range waits {
		if answer.States[i].State = api.EffectNoRoom; wait != nil {
			answer.States[i], _ = state(wait(ctx), nil)
		}
	}
	return answer, nil
}

func (b *Boot) begin(ctx context.Context, start api.EffectStart) (once.Wait, error) {
	if start.Trace != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": start.Trace})
	}
	ctx = service.WithRun(ctx, start.Run)
	return b.table.Begin(ctx, once.Ticket{Boot: start.Boot, ID: start.ID, NotAfter: milliseconds(start.NotAfter)}, b.job(ctx, start))
}

// Stop serves [api.StopEffect].
func (b *Boot) Stop(_ context.Context, stop api.EffectStop) (api.EffectState, error) {
	return state(b.table.Stop(once.Ticket{Boot: stop.Boot, ID: stop.ID, NotAfter: milliseconds(stop.NotAfter)}))
}

// Drain returns when the process may exit without turning any Effect unknown, or when ctx ends.
func (b *Boot) Drain(ctx context.Context) {
	if err := b.table.Drain(ctx, api.StartWindow+drainMargin); err != nil {
		slog.WarnContext(ctx, "the drain ran out of time, so some Effects may end as unknown")
	}
}

func state(answer once.Answer, err error) (api.EffectState, error) {
	if err != nil {
		// With no cause, so that a flood of these is counted and not logged.
		return api.EffectState{}, api.Unavailable(err.Error(), nil)
	}
	return api.EffectState{State: states[answer.State], Output: answer.Output}, nil
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
