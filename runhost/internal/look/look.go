// Package look reads the outside world for an open Gate, in case its delivery came early or never.
//
// A look only reads, so it needs no ledger, and it leaves no trace in the run until it has an event.
package look

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/effect"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/work"
)

var (
	tracer     = otel.Tracer("jr2.local/runhost/look")
	looksTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_looks_total", Help: "Looks, by result: taken, not-yet or failed.",
	}, []string{"result"})

	errNotYet = errors.New("not yet")
)

// Looker works on the rows of the looks' queue, which are named after openings.
type Looker struct{ *effect.Ledger }

// Look is the queue's handler.
func (l Looker) Look(ctx context.Context, lease work.Lease) error {
	ctx, span := tracer.Start(ctx, "look")
	defer span.End()
	id, err := step.RunOf(lease.ID)
	if err != nil {
		return err
	}
	ctx = service.WithRun(ctx, id.String())
	run, err := l.Load(ctx, id)
	if err != nil {
		return err
	}
	run.LinkToStart(ctx)
	open, ok := run.Live(lease.ID)
	if !ok {
		return l.Looks.Finish(ctx, lease)
	}

	every, err := l.once(ctx, run, open)
	switch {
	case err == nil:
		looksTotal.WithLabelValues("taken").Inc()
		return l.Looks.Finish(context.WithoutCancel(ctx), lease)
	case errors.Is(err, errNotYet):
		looksTotal.WithLabelValues("not-yet").Inc()
	case errors.Is(err, effect.ErrNoEffector) || ctx.Err() != nil:
		return err // An outage of ours is not worth a whole period's wait.
	default:
		looksTotal.WithLabelValues("failed").Inc()
		slog.WarnContext(ctx, "a look failed", "gate", open.Address, "error", cmp.Or(expr.Where(err), err.Error()))
	}
	return l.Looks.Postpone(ctx, lease, l.Store.Now().Add(every))
}

// once makes one read, and gives the run its event if there is one.
func (l Looker) once(ctx context.Context, run *step.Run, open machine.Invocation) (every time.Duration, err error) {
	request, every, err := gate.Look(open, run.Info)
	if err != nil {
		return gate.DefaultEvery, err
	}
	output, err := l.Read(ctx, run.ID, open.Src, request)
	if err != nil {
		return every, err
	}
	sent, found, err := gate.Looked(open, output)
	if !found {
		if reason, failed := output["reason"].(string); failed {
			return every, errors.New(reason)
		}
		return every, cmp.Or(err, errNotYet)
	}
	// A retry opens a Gate again, whose look may have had its event.
	_, err = l.Apply(context.WithoutCancel(ctx), step.Act{Run: run.ID, Key: step.KeyOf("look", open.ID).Repeated(), Decide: func(d *step.Draft) error {
		return d.Step(step.Move{
			Cause: api.CauseLook, Event: sent, Fields: sent.Payload,
			Record: step.Record{Type: sent.Type, Gate: open.Address, GateName: open.Name, Opening: open.ID},
		})
	}})
	if errors.Is(err, machine.ErrNotRunning) || errors.Is(err, machine.ErrEnded) {
		return every, errNotYet // Something else closed the Gate first, and dropped this row.
	}
	return every, err
}
