package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

const (
	// opTime bounds one try of an op.
	opTime = 20 * time.Second
	// drainGrace is how long a draining harness waits for a runhost that is away.
	drainGrace = 5 * time.Second
)

// The ways that the work under a lease ends well. Any other error is the Turn's fault.
var (
	errOver     = errors.New("the Turn is over")
	errParked   = errors.New("the Turn is parked")
	errDraining = errors.New("the harness is draining")
)

func (w *Worker) runTurn(ctx context.Context, offered api.Turn) {
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": offered.Trace})
	ctx, span := tracer.Start(ctx, "invoke_agent "+offered.Agent, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"),
		attribute.String("gen_ai.agent.name", offered.Agent),
		attribute.String("gen_ai.conversation.id", offered.Conversation),
		attribute.String("gen_ai.request.model", offered.Model),
		attribute.String("jr2.workflow", offered.Workflow),
	))
	defer span.End()
	ctx = service.WithRun(ctx, offered.Run)

	t := &turn{Turn: offered, worker: w, model: model.NewSession(w.providers, w.options.Patience, offered.Model, offered.ThinkingLevel)}
	end := t.release(ctx, t.recovering(ctx))
	t.leaveSandbox(ctx, end)
	leasesEnded.WithLabelValues(end).Inc()
	span.SetAttributes(attribute.String("jr2.lease.end", end))
	if end == "fault" {
		span.SetStatus(codes.Error, "the Turn ended as agent.fault")
	}
}

// recovering keeps a defect to the one Turn that met it.
func (t *turn) recovering(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "a Turn panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = errors.New("the harness met a defect of its own: see its log")
		}
	}()
	return t.run(ctx)
}

// release does what is left to do with the lease, and names how it ended.
func (t *turn) release(ctx context.Context, cause error) string {
	switch {
	case errors.Is(cause, errOver):
		return "over"
	case errors.Is(cause, errParked):
		return "parked"
	case errors.Is(cause, errLost) || ctx.Err() != nil:
		return "lost"
	case errors.Is(cause, conversation.ErrNewer):
		// The lease runs out, where a returned one would come straight back.
		slog.WarnContext(ctx, "leaving a Turn to a newer harness", "agent", t.Agent)
		return "newer"
	case errors.Is(cause, errDraining):
		ctx, cancel := context.WithTimeout(ctx, leaseTime)
		defer cancel()
		_, _ = wire.Call(ctx, t.worker.service.Wire(), api.ReturnTurns, api.TurnLeases{Leases: []api.TurnLease{t.Lease}}) // Or it runs out.
		return "returned"
	}
	reason := conversation.Plain(conversation.CutEnd(cause.Error()))
	slog.InfoContext(ctx, "a Turn faults", "agent", t.Agent, "reason", reason)
	if _, err := ask(ctx, t.worker, api.FaultTurn, api.TurnFault{Lease: t.Lease, Reason: reason}); err != nil && !errors.Is(err, errLost) {
		slog.WarnContext(ctx, "cannot report a fault", "error", err)
	}
	return "fault"
}

// ask sends runhost an op until it answers.
func ask[Q, A any](ctx context.Context, w *Worker, op api.Op[Q, A], request Q) (A, error) {
	began := time.Now()
	answer, err := backoff.Retry(ctx, func() (A, error) {
		ctx, cancel := context.WithTimeout(ctx, opTime)
		defer cancel()
		answer, err := wire.Call(ctx, w.service.Wire(), op, request)
		switch refusal, refused := errors.AsType[*api.Error](err); {
		case refused && refusal.Status == http.StatusConflict && refusal.Message == api.TurnTaken:
			err = backoff.Permanent(errTaken)
		case refused && refusal.Status == http.StatusConflict:
			err = backoff.Permanent(errLost)
		case refused && refusal.Status < http.StatusInternalServerError:
			err = backoff.Permanent(fmt.Errorf("runhost refused %s: %w", op.Path, refusal))
		case err != nil && w.serving.Err() != nil && time.Since(began) > drainGrace:
			err = backoff.Permanent(errDraining)
		}
		return answer, err
	}, backoff.WithBackOff(newPauses()), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return answer, backoff.AsRetryError(err).LastErr
	}
	return answer, nil
}

func newPauses() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 20*time.Millisecond, time.Second
	return pauses
}

// untilDrain runs work that a successor can do again, and gives it up when the drain begins.
func untilDrain[T any](ctx context.Context, w *Worker, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(w.serving, func() { cancel(errDraining) })()
	result, err := work(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}
