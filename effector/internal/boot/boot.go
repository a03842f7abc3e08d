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

// Boot runs Effects.
type Boot struct {
	once.Effects
	kinds map[string]kind.Kind
	fence func() *fence.Fence
}

// New returns a Boot with a new id. current gives the fence in force.
func New(kinds map[string]kind.Kind, current func() *fence.Fence) *Boot {
	b := &Boot{kinds: kinds, fence: current}
	b.Effects = once.Effects{
		Table: once.New(budget), Job: b.job, Context: traced,
		Polled: func(bytes int) { capacityUsed.Set(float64(bytes) / budget) },
	}
	return b
}

// traced puts an Effect in its own run's trace, since one message may start those of many runs.
func traced(ctx context.Context, start api.EffectStart) context.Context {
	if start.Trace != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": start.Trace})
	}
	return service.WithRun(ctx, start.Run)
}

// Drain returns when the process may exit without turning any Effect unknown, or when ctx ends.
func (b *Boot) Drain(ctx context.Context) {
	if err := b.Table.Drain(ctx, api.StartWindow+drainMargin); err != nil {
		slog.WarnContext(ctx, "the drain ran out of time, so some Effects may end as unknown")
	}
}
