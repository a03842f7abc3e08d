package boot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
	"jr2.local/kit/once"
	"jr2.local/kit/service"
)

// callBytes is what a call's connection and goroutines cost.
const callBytes = 64 << 10

var (
	tracer = otel.Tracer("jr2.local/effector")

	// defect is the output of a kind that panicked. Its call may have gone out.
	defect = kind.Output{Outcome: kind.Unknown, Reason: "the effector met a defect, which its log describes"}
)

// effect is one start, with the fence that was in force when it came.
type effect struct {
	api.EffectStart
	fence *fence.Fence
}

// job returns what the table runs if the start turns out to be the first of its id.
func (b *Boot) job(ctx context.Context, start api.EffectStart) once.Job {
	e := effect{start, b.fence()}
	call := ending(defect)
	e.recovering(ctx, func() {
		k, known := b.kinds[e.Kind]
		if !known {
			call = ending(kind.Refusal(fmt.Sprintf("this effector has no kind %q", e.Kind)))
			return
		}
		prepared, err := e.prepare(k)
		if err != nil {
			prepared = ending(k.Refusal(e.fence.Scrubber.Scrub(err.Error())))
		}
		call = prepared
	})
	return once.Job{
		Lane:      call.Target,
		Bytes:     callBytes + len(start.Request) + call.MaxOutput,
		Stoppable: call.Stoppable,
		Run:       func(ctx context.Context) []byte { return e.run(ctx, call) },
	}
}

// ending returns a call that sends nothing.
func ending(output kind.Output) kind.Call {
	return kind.Call{Send: func(context.Context) kind.Output { return output }}
}

func (e effect) prepare(k kind.Kind) (kind.Call, error) {
	if len(e.Request) > api.MaxEffectRequest {
		return kind.Call{}, fmt.Errorf("the request is larger than %d bytes", api.MaxEffectRequest)
	}
	call, err := k.Prepare(e.fence, e.EffectStart)
	call.Timeout = cmp.Or(time.Duration(e.Timeout)*time.Millisecond, call.Timeout)
	if err == nil && call.Timeout <= 0 {
		err = errors.New("the Effect has no timeout")
	}
	return call, err
}

func (e effect) run(ctx context.Context, call kind.Call) []byte {
	ctx, span := tracer.Start(ctx, "effect "+e.Slot, trace.WithAttributes(
		service.RunAttribute.String(e.Run), attribute.String("jr2.effect.id", e.ID), attribute.String("jr2.effect.kind", e.Kind),
	))
	defer span.End()
	ctx, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	running.Inc()
	defer running.Dec()

	began := time.Now()
	var output kind.Output
	var encoded []byte
	e.recovering(ctx, func() {
		output = call.Send(ctx)
		output.Reason = e.fence.Scrubber.Scrub(output.Reason)
		encoded = encode(output)
	})
	if encoded == nil {
		output, encoded = defect, encode(defect)
	}
	e.report(ctx, output, time.Since(began))
	return encoded
}

func (e effect) report(ctx context.Context, output kind.Output, took time.Duration) {
	effectSeconds.WithLabelValues(e.Kind, output.Outcome).Observe(took.Seconds())
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(attribute.String("jr2.effect.outcome", output.Outcome))
	line := []any{"effect", e.ID, "slot", e.Slot, "kind", e.Kind, "outcome", output.Outcome, "ms", took.Milliseconds()}
	if output.Reason == "" {
		slog.DebugContext(ctx, "an Effect settled", line...)
		return
	}
	span.SetStatus(codes.Error, output.Reason)
	slog.WarnContext(ctx, "an Effect got no answer", append(line, "reason", output.Reason)...)
}

// recovering keeps a defect in one kind from ending the boot, and every other Effect with it.
func (e effect) recovering(ctx context.Context, do func()) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "an Effect panicked", "effect", e.ID, "kind", e.Kind,
				"error", e.fence.Scrubber.Scrub(fmt.Sprint(cause)), "stack", string(debug.Stack()))
		}
	}()
	do()
}

func encode(output kind.Output) []byte {
	fields := map[string]any{"outcome": output.Outcome}
	if output.Reason != "" {
		fields["reason"] = output.Reason
	}
	maps.Copy(fields, output.Fields)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		panic(err) // The kind returned a field that is not JSON.
	}
	return out.Bytes()
}
