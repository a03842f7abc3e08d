// Package door answers POST /hooks/{hook}. It verifies a delivery, has its kind read it, and hands
// it to runhost. Nothing acts on a body before its signature has been checked.
//
// The work on a delivery runs beside its request. So a service that cannot wait gets its answer in
// time, and the work goes on.
package door

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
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
	"jr2.local/machine/hookkind"
)

// How long the other services get for one call.
const (
	macTimeout      = 15 * time.Second
	deliverTimeout  = 30 * time.Second
	logTimeout      = 5 * time.Second
	followUpTimeout = 15 * time.Second
)

// closeTimeout is how long a hookdoor that stops waits for the work whose requests have ended.
const closeTimeout = 15 * time.Second

// The results that have no line in the Hook's log. Each other result is the kind of its line.
const (
	resultUnknownHook  = "unknown-hook"
	resultUnauthorized = "unauthorized"
	resultProbe        = "probe"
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
	hooks   func() *Hooks
	wire    *wire.Client
	intake  *intake.Intake
	taken   *repeat.Memory
	closing <-chan struct{}

	work     sync.WaitGroup
	underWay atomic.Int64
}

// New returns a Door. hooks gives the Hooks in force. After closing, no call is tried again.
func New(hooks func() *Hooks, client *wire.Client, in *intake.Intake, taken *repeat.Memory, closing <-chan struct{}) *Door {
	return &Door{hooks: hooks, wire: client, intake: in, taken: taken, closing: closing}
}

// arrival is a request that has been read whole, and may be genuine.
type arrival struct {
	hook *hook
	at   time.Time
	hookkind.Request
	claims []hookkind.Claim
	// known is the best answer so far. It is nil until the request is verified and read.
	known atomic.Pointer[verdict]
}

// Serve serves [api.PostDelivery].
func (d *Door) Serve(w http.ResponseWriter, r *service.Request) error {
	body := d.intake.Open(w, r.Request)
	// A service that hangs up may never send the delivery again, so what has arrived goes on.
	ctx := context.WithoutCancel(r.Context())

	h, declared := (*d.hooks())[r.Var("hook")]
	if !declared {
		count(ctx, "", resultUnknownHook) // A stranger's words must not become a metric's label.
		return api.Errorf(http.StatusNotFound, "no such Hook")
	}
	a := &arrival{hook: h, at: time.Now()}
	if v := d.admit(ctx, a, r.Request, body); v != nil {
		body.Release()
		count(ctx, h.name, v.result)
		return v.write(w)
	}

	ctx, giveUp := context.WithCancel(ctx)
	decided := make(chan struct{})
	answered := make(chan verdict, 1)
	d.underWay.Add(1)
	d.work.Go(func() {
		defer d.underWay.Add(-1)
		defer giveUp()
		v := d.settle(ctx, a)
		body.Release()
		close(decided)
		d.followUp(ctx, v, <-answered)
	})
	var v verdict
	defer func() { answered <- v }()
	v = d.await(a, decided, giveUp)
	return v.write(w)
}

// settle takes an arrival as far as it goes, and puts that on record.
func (d *Door) settle(ctx context.Context, a *arrival) verdict {
	v := d.decide(ctx, a)
	a.known.Store(&v)
	count(ctx, a.hook.name, v.result)
	switch {
	case v.line.Kind != "":
		d.log(ctx, v.line)
	case v.result == api.LineDelivered:
		// Redis hears of it only after runhost's commit, so a failure at any point leaves the sender free to try again.
		d.taken.Add(ctx, v.claim())
	case v.refusal != nil && v.refusal.Cause != nil && a.hook.kind.Deadline() > 0:
		// The router will not say so: its answer has gone, or is an envelope.
		slog.WarnContext(ctx, "a delivery was given up", "hook", a.hook.name, "delivery", v.line.Delivery, "error", v.refusal.Cause)
	}
	return v
}

func (d *Door) decide(ctx context.Context, a *arrival) (v verdict) {
	// net/http guards only the request's own goroutine.
	defer func() {
		if failure := recover(); failure != nil {
			v = unavailable("the delivery may not have been taken", fmt.Errorf("panic: %v\n%s", failure, debug.Stack()))
		}
	}()
	digest, refused := d.verify(ctx, a)
	if refused != nil {
		return *refused
	}
	return d.take(ctx, a, digest)
}

// Close waits a while for the work that outlives its request.
func (d *Door) Close() {
	done := make(chan struct{})
	go func() {
		d.work.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeTimeout):
		slog.Warn("stopping with deliveries or follow-ups under way", "count", d.underWay.Load())
	}
}

// countFromZero makes the series that alerts watch, which see a first event only as a rise.
func countFromZero(hook string) {
	for _, result := range []string{
		api.LineDelivered, api.LinePayloadRefused, api.LineUnreadable, api.LineTooLarge, api.VerdictHoldFull, resultUnauthorized, resultUnavailable,
	} {
		deliveries.WithLabelValues(hook, result)
	}
}

func count(ctx context.Context, hook, result string) {
	deliveries.WithLabelValues(hook, result).Inc()
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.hook", hook), attribute.String("jr2.delivery.result", result))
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
