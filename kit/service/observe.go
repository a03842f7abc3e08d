package service

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
)

var (
	tracer = otel.Tracer("jr2.local/kit/service")

	requestSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_http_request_duration_seconds",
		Help:    "Time to answer a request, by route and status.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 12),
	}, []string{"route", "code"})

	serverErrors = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_http_server_errors_total",
		Help: "Answers of 500 and above, by public route.",
	}, []string{"route"})
)

// observe gives a route its span, metric, body limit and error answer.
func observe(route *api.Route, handle handler) http.HandlerFunc {
	name := route.String()
	options := []trace.SpanStartOption{
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", route.Method), attribute.String("http.route", route.Path)),
	}
	if route.Access != api.Internal {
		serverErrors.WithLabelValues(name) // An alert sees a first error only as a rise from zero.
	}
	return func(rw http.ResponseWriter, r *http.Request) {
		began := time.Now()
		ctx := otel.GetTextMapPropagator().Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		// A poll between services belongs to no trace, and should not start one.
		if route.Access != api.Internal || trace.SpanContextFromContext(ctx).IsValid() {
			ctx, _ = tracer.Start(ctx, name, options...)
		}
		if run := mux.Vars(r)["run"]; run != "" {
			ctx = WithRun(ctx, run)
		}
		r = r.WithContext(ctx)
		r.Body = http.MaxBytesReader(rw, r.Body, route.MaxBody)

		w := &recorder{ResponseWriter: rw}
		if err := recovering(handle, w, r); err != nil {
			if refusal := explain(ctx, err); w.status == 0 {
				writeError(w, refusal)
			}
		}

		span := trace.SpanFromContext(ctx)
		span.SetAttributes(attribute.Int("http.response.status_code", w.status))
		if w.status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(w.status))
			if route.Access != api.Internal {
				serverErrors.WithLabelValues(name).Inc()
			}
		}
		span.End()
		requestSeconds.WithLabelValues(name, strconv.Itoa(w.status)).Observe(time.Since(began).Seconds())
	}
}

func recovering(handle handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(w, r)
}

// recorder notes the status. A handler flushes through [http.NewResponseController].
type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	return r.ResponseWriter.Write(p)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
