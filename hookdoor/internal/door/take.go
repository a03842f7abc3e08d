package door

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/machine/value"
)

// take reads a verified request, and answers it here if runhost has nothing to do with it.
func (d *Door) take(ctx context.Context, h *hook, signed verified) verdict {
	_, span := tracer.Start(ctx, "read delivery")
	event, err := h.kind.Read(signed.Request)
	span.End()

	line := api.HookLine{
		Hook: h.name, Status: http.StatusOK, Delivery: cmp.Or(event.ID, signed.digest), Digest: signed.digest,
		Key: event.Key, OnBehalfOf: event.OnBehalfOf,
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.delivery.id", line.Delivery), attribute.String("jr2.delivery.key", line.Key))
	delivery := api.Delivery{Hook: h.name, Kind: h.kind.ID, ID: line.Delivery, Digest: line.Digest, Key: line.Key, OnBehalfOf: line.OnBehalfOf}
	outcome := api.NewOutcome(delivery.ID)

	var v verdict
	switch {
	case err != nil:
		v = verdict{result: api.LineUnreadable, refusal: api.Errorf(http.StatusBadRequest, "%v", err)}
		line.Status, line.Detail = v.refusal.Status, v.refusal.Message
	case event.Handshake != nil:
		v = verdict{result: api.LineHandshake, answer: json.RawMessage(event.Handshake.JSON)}
	case event.Issues != nil:
		outcome.PayloadRefused = &api.PayloadRefusal{Kind: h.kind.ID, Key: event.Key, Issues: event.Issues}
		v = verdict{result: api.LinePayloadRefused, answer: outcome}
		line.Outcome, line.Detail = &outcome, strings.Join(event.Issues, "; ")
	case d.taken.Has(ctx, delivery):
		outcome.Seen = true
		v = verdict{result: api.LineSeen, answer: outcome}
		line.Outcome = &outcome
	default:
		return d.deliver(ctx, delivery, event.Payload)
	}
	line.Kind = v.result
	d.log(ctx, line)
	return v
}

// deliver hands a delivery to runhost, which logs it. Redis hears of it only after runhost's
// commit, so a failure at any point leaves the sender free to try again.
func (d *Door) deliver(ctx context.Context, delivery api.Delivery, payload any) verdict {
	ctx, cancel := context.WithTimeout(ctx, deliverTimeout)
	defer cancel()
	var outcome api.Outcome
	var err error
	if delivery.Payload, err = value.Encode(payload); err == nil {
		outcome, err = wire.Call(ctx, d.wire, api.Deliver, delivery)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
		return unavailable(refusal.Message, err)
	}
	switch {
	case err != nil:
		return unavailable("the delivery may not have been taken: send it again", err)
	case outcome.Seen:
		return verdict{result: api.LineSeen, answer: outcome}
	}
	d.taken.Add(ctx, delivery)
	return verdict{result: api.LineDelivered, answer: outcome}
}
