package service

import (
	"context"
	"io"
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

type runKey struct{}

// RunAttribute names the run of a span.
const RunAttribute = attribute.Key("jr2.run.id")

// WithRun puts a run's id on ctx's span, and on every line logged with the returned context.
func WithRun(ctx context.Context, run string) context.Context {
	trace.SpanFromContext(ctx).SetAttributes(RunAttribute.String(run))
	return context.WithValue(ctx, runKey{}, run)
}

func newLogger(out io.Writer, level slog.Level) *slog.Logger {
	return slog.New(idHandler{slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})})
}

// idHandler adds the context's trace and run ids to each line.
type idHandler struct{ slog.Handler }

func (h idHandler) Handle(ctx context.Context, line slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		line.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	}
	if run, ok := ctx.Value(runKey{}).(string); ok {
		line.AddAttrs(slog.String("run_id", run))
	}
	return h.Handler.Handle(ctx, line)
}

func (h idHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return idHandler{h.Handler.WithAttrs(attrs)}
}

func (h idHandler) WithGroup(name string) slog.Handler { return idHandler{h.Handler.WithGroup(name)} }
