package service

import (
	"log/slog"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"
)

func TestALogLineNamesItsTraceAndRun(t *testing.T) {
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{0xab}, SpanID: trace.SpanID{1}})
	var out strings.Builder
	ctx := WithRun(trace.ContextWithSpanContext(t.Context(), span), "run-1")
	newLogger(&out, slog.LevelInfo).With("service", "runhost").InfoContext(ctx, "stepped")
	for _, want := range []string{`"trace_id":"ab00`, `"run_id":"run-1"`, `"service":"runhost"`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %s", &out, want)
		}
	}
}
