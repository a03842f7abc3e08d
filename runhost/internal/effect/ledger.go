// Package effect carries each row of the Effect ledger from intent to outcome, at most once.
//
// An intent names one boot of the effector, and a boot runs an id once. So any replica that holds
// the row's lease may send the start again. The row moves to another boot only when the call is
// known not to have run, or when its author has marked it idempotent.
//
// Requests and outputs are opaque here, but for the name of the outcome. Those of a Sandbox go to
// one of its programs by the same rules, and worktree.go keeps what later ones need of cuts and pushes.
package effect

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

const (
	// pause is the wait before a boot that did not answer is asked again.
	pause = 100 * time.Millisecond
	// maxBackOff is the longest wait before a boot that had no room is asked again.
	maxBackOff = 5 * time.Second
	// answerTimeout is how long a boot has to answer, and askTimeout adds the wait that a start includes.
	answerTimeout = 5 * time.Second
	askTimeout    = api.EffectWait + answerTimeout
)

var tracer = otel.Tracer("jr2.local/runhost/effect")

// Ledger works on the rows of the Effects' queue.
type Ledger struct {
	*step.Writer
	Wire *wire.Client
	// Keeper says where a Sandbox is.
	Keeper sandbox.Keeper
	// LostAfter is how long a boot may stay silent before it counts as gone.
	LostAfter time.Duration

	together together
}

// TakeOver is the queue's handler, for a row whose first lease has passed.
func (l *Ledger) TakeOver(ctx context.Context, lease work.Lease) error {
	e, err := l.Store.GetEffect(ctx, lease.ID)
	if err != nil && !store.NotFound(err) {
		return err
	}
	ctx = step.Resume(ctx, e.Trace)
	switch e.State {
	case step.EffectIntent:
		// An earlier holder may have reached the boot, so a failed dial proves nothing now.
		return (&sender{Ledger: l, site: l.siteOf(e), lease: lease, effect: e, reached: e.Boot != ""}).run(ctx)
	case step.EffectStopping:
		return l.stop(ctx, lease, e)
	default:
		return l.Effects.Finish(ctx, lease)
	}
}

// SendNew sends an Effect whose intent this replica has just committed.
func (l *Ledger) SendNew(ctx context.Context, lease work.Lease, e db.Effect) error {
	return (&sender{Ledger: l, site: l.siteOf(e), lease: lease, effect: e}).run(ctx)
}

func startSpan(ctx context.Context, verb string, e db.Effect) (context.Context, trace.Span) {
	ctx, span := tracer.Start(ctx, verb+" "+e.Slot, trace.WithAttributes(
		attribute.String("jr2.effect.id", e.ID), attribute.String("jr2.effect.kind", e.Kind)))
	return service.WithRun(ctx, e.RunID.String()), span
}
