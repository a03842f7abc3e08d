// Package door answers POST /hooks/{hook}. It verifies a delivery, has its kind read it, and hands
// it to runhost. Nothing in a body is parsed before its signature has been checked.
package door

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/hookdoor/internal/intake"
	"jr2.local/hookdoor/internal/repeat"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

// How long the other services get.
const (
	macTimeout     = 15 * time.Second
	deliverTimeout = 30 * time.Second
	logTimeout     = 5 * time.Second
)

// The results that have no line in the Hook's log. Each other result is the kind of its line.
const (
	resultUnknownHook  = "unknown-hook"
	resultUnauthorized = "unauthorized"
	resultIncomplete   = "incomplete"
	resultUnavailable  = "unavailable"
)

var (
	tracer = otel.Tracer("jr2.local/hookdoor")

	deliveries = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_hookdoor_deliveries_total",
		Help: "Deliveries, by Hook and result.",
	}, []string{"hook", "result"})
)

// Door serves every Hook.
type Door struct {
	hooks  func() *Hooks
	wire   *wire.Client
	intake *intake.Intake
	taken  *repeat.Memory
}

// New returns a Door. hooks gives the Hooks in force.
func New(hooks func() *Hooks, client *wire.Client, in *intake.Intake, taken *repeat.Memory) *Door {
	return &Door{hooks, client, in, taken}
}

// verdict is how a request ends: with a refusal, or else with 200 and an answer.
type verdict struct {
	result  string
	refusal *api.Error
	answer  any
}

// Serve serves [api.PostDelivery].
func (d *Door) Serve(w http.ResponseWriter, r *service.Request) error {
	body := d.intake.Open(w, r.Request)
	defer body.Release()
	// A service that hangs up may never send the delivery again, so what has arrived goes on.
	ctx := context.WithoutCancel(r.Context())

	var name string // A stranger's words must not become a metric's label.
	v := verdict{result: resultUnknownHook, refusal: api.Errorf(http.StatusNotFound, "no such Hook")}
	if h, declared := (*d.hooks())[r.Var("hook")]; declared {
		name, v = h.name, d.decide(ctx, h, r.Request, body)
	}
	deliveries.WithLabelValues(name, v.result).Inc()
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.hook", name), attribute.String("jr2.delivery.result", v.result))

	switch {
	case v.refusal == nil:
		return service.WriteJSON(w, http.StatusOK, v.answer)
	case v.result == resultIncomplete:
		// A failed read ends the request's context, and the router would take the sender for gone.
		return service.WriteJSON(w, v.refusal.Status, v.refusal)
	}
	return v.refusal
}

func (d *Door) decide(ctx context.Context, h *hook, r *http.Request, body *intake.Body) verdict {
	signed, refused := d.verify(ctx, h, r, body)
	if refused != nil {
		return *refused
	}
	return d.take(ctx, h, signed)
}

// log writes a line that runhost would not know of. The answer is right without it, so a failure
// only moves the line to hookdoor's own log.
func (d *Door) log(ctx context.Context, line api.HookLine) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	if _, err := wire.Call(ctx, d.wire, api.LogDelivery, line); err != nil {
		slog.WarnContext(ctx, "the Hook's log lacks a line", "hook", line.Hook, "kind", line.Kind,
			"delivery", line.Delivery, "detail", line.Detail, "error", err)
	}
}

func unavailable(message string, cause error) verdict {
	return verdict{result: resultUnavailable, refusal: api.Unavailable(message, cause)}
}
