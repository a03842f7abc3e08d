package model

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// The names and buckets are those of OTel's conventions for generative AI, as Prometheus spells them.
var (
	tracer = otel.Tracer("jr2.local/harness/internal/model")

	tokenUsage = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "gen_ai_client_token_usage",
		Help:    "Tokens that a model request used.",
		Buckets: prometheus.ExponentialBuckets(1, 4, 14),
	}, []string{"gen_ai_operation_name", "gen_ai_provider_name", "server_address", "gen_ai_request_model", "gen_ai_token_type"})

	operationSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "gen_ai_client_operation_duration_seconds",
		Help:    "Time to a model's whole answer, retries included.",
		Buckets: prometheus.ExponentialBuckets(0.01, 2, 14),
	}, []string{"gen_ai_operation_name", "gen_ai_provider_name", "server_address", "gen_ai_request_model", "error_type"})
)

// observe starts a request's span. Call done with how it ended. Neither holds any of the conversation.
func observe(ctx context.Context, p *provider, id string) (_ context.Context, done func(Answer, error)) {
	began := time.Now()
	ctx, span := tracer.Start(ctx, "chat "+id, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", p.system()),
		attribute.String("gen_ai.request.model", id),
		attribute.String("server.address", p.host),
	))
	return ctx, func(a Answer, err error) {
		defer span.End()
		failure := errorType(ctx, err)
		operationSeconds.WithLabelValues("chat", p.system(), p.host, id, failure).Observe(time.Since(began).Seconds())
		if err != nil {
			span.SetAttributes(attribute.String("error.type", failure))
			span.SetStatus(codes.Error, "the model request failed")
			return
		}
		tokenUsage.WithLabelValues("chat", p.system(), p.host, id, "input").Observe(float64(a.Used.Input))
		tokenUsage.WithLabelValues("chat", p.system(), p.host, id, "output").Observe(float64(a.Used.Output))
		span.SetAttributes(
			attribute.Int64("gen_ai.usage.input_tokens", a.Used.Input),
			attribute.Int64("gen_ai.usage.output_tokens", a.Used.Output),
			attribute.Int64("gen_ai.usage.cache_read.input_tokens", a.Used.Cached),
			attribute.StringSlice("gen_ai.response.finish_reasons", []string{SafeName(a.stop)}),
		)
	}
}

func errorType(ctx context.Context, err error) string {
	switch refused, ok := errors.AsType[*refusal](err); {
	case err == nil:
		return ""
	case ok:
		return strconv.Itoa(refused.status)
	case ctx.Err() != nil:
		return "cancelled"
	default:
		return "_OTHER"
	}
}
