package door

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/value"
)

// take reads a verified request, and decides it here if runhost has nothing to do with it.
func (d *Door) take(ctx context.Context, a *arrival, digest string) verdict {
	h := a.hook
	_, span := tracer.Start(ctx, "read delivery")
	event, err := h.kind.Read(a.Request)
	span.End()

	line := api.HookLine{
		Hook: h.name, Status: http.StatusOK, Delivery: cmp.Or(event.ID, digest), Digest: digest,
		Key: event.Key, OnBehalfOf: event.OnBehalfOf,
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.delivery.id", line.Delivery), attribute.String("jr2.delivery.key", line.Key))
	delivery := api.Delivery{Hook: h.name, Kind: h.kind.ID, ID: line.Delivery, Digest: digest, Key: line.Key, OnBehalfOf: line.OnBehalfOf}
	soFar := unconfirmed()
	soFar.envelope = event.Envelope
	a.known.Store(&soFar)

	outcome := api.NewOutcome(delivery.ID)
	v := verdict{envelope: event.Envelope}
	switch {
	case err != nil:
		v = verdict{result: api.LineUnreadable, refusal: api.Errorf(http.StatusBadRequest, "%v", err)}
		line.Status, line.Detail = v.refusal.Status, v.refusal.Message
	case event.Handshake != nil:
		v.result, v.fixed, line.Status = api.LineHandshake, event.Handshake, event.Handshake.Status
	case event.Issues != nil:
		outcome.PayloadRefused = &api.PayloadRefusal{Kind: h.kind.ID, Key: event.Key, Issues: event.Issues}
		v.result, line.Outcome, line.Detail = api.LinePayloadRefused, &outcome, strings.Join(event.Issues, "; ")
	case d.taken.Has(ctx, delivery):
		outcome.Seen = true
		v.result, line.Outcome = api.LineSeen, &outcome
	default:
		v = d.deliver(ctx, a, delivery, event)
		v.envelope, v.line = event.Envelope, line
		return v
	}
	line.Kind = v.result
	v.outcome, v.line = outcome, line
	return v
}

// deliver hands a delivery to runhost, which logs it.
func (d *Door) deliver(ctx context.Context, a *arrival, delivery api.Delivery, event hookkind.Event) verdict {
	claim := delivery
	var outcome api.Outcome
	var inDoubt bool
	var err error
	if delivery.Payload, err = value.Encode(event.Payload); err == nil {
		err = d.try(ctx, a, deliverTimeout, func(ctx context.Context) (err error) {
			delivery.Within = a.within()
			outcome, err = wire.Call(ctx, d.wire, api.Deliver, delivery)
			inDoubt = inDoubt || err != nil && !errors.Is(err, wire.ErrNotSent)
			return err
		})
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
		return unavailable(refusal.Message, err)
	}
	switch {
	case err != nil:
		return unavailable("the delivery may not have been taken: send it again", err)
	case outcome.Full:
		return verdict{result: api.VerdictHoldFull, outcome: outcome}
	case outcome.Seen && inDoubt && event.Envelope.ForPerson():
		// It repeats an earlier try of this very request, and the person has yet to hear the outcome.
		return verdict{result: api.LineSeen, outcome: d.latest(ctx, claim, outcome)}
	case outcome.Seen:
		return verdict{result: api.LineSeen, outcome: outcome}
	}
	return verdict{result: api.LineDelivered, outcome: outcome}
}
