package service

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc/credentials"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// startTracing sets up OTel from the standard variables. With no collector, spans are not recorded
// but still have ids, which tie one request's log lines together across services.
func (s *Service) startTracing(ctx context.Context) error {
	collector, err := config.FindCollector(os.Getenv)
	if err != nil {
		return err
	}
	options := []sdktrace.TracerProviderOption{sdktrace.WithSampler(sdktrace.NeverSample())}
	if collector != nil {
		exporter, err := s.newExporter(ctx, collector)
		if err != nil {
			return fmt.Errorf("set up the trace exporter: %w", err)
		}
		described, err := resource.New(ctx, resource.WithAttributes(
			attribute.String("service.name", string(s.name)),
			attribute.String("service.namespace", s.Common().Instance),
			attribute.String("service.version", api.Version),
		), resource.WithProcessPID(), resource.WithHost(), resource.WithFromEnv())
		if err != nil {
			return fmt.Errorf("describe the service to OTel: %w", err)
		}
		options = []sdktrace.TracerProviderOption{sdktrace.WithBatcher(exporter), sdktrace.WithResource(described)}
	}
	provider := sdktrace.NewTracerProvider(options...)
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "error", err) }))
	s.OnClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx) // The error handler has logged a collector that is away.
	})
	return nil
}

func (s *Service) newExporter(ctx context.Context, collector *config.Collector) (sdktrace.SpanExporter, error) {
	// With no caBundle, the exporter's own variables choose what it trusts.
	private := s.Common().CABundle != "" && collector.URL.Scheme == "https"
	trust := &tls.Config{RootCAs: s.Roots()}
	if collector.GRPC {
		options := []otlptracegrpc.Option{otlptracegrpc.WithEndpointURL(collector.URL.String())}
		if private {
			options = append(options, otlptracegrpc.WithTLSCredentials(credentials.NewTLS(trust)))
		}
		return otlptracegrpc.New(ctx, options...)
	}
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(collector.URL.String())}
	if private {
		options = append(options, otlptracehttp.WithTLSClientConfig(trust))
	}
	return otlptracehttp.New(ctx, options...)
}
