// Package check answers the question that Envoy's ext_authz filter asks of each request: who is
// calling? Whether that Caller may do it is for the service that knows the run.
package check

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	spancodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"jr2.local/authn/internal/limit"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

var (
	tracer = otel.Tracer("jr2.local/authn/internal/check")

	checkSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_authn_check_duration_seconds",
		Help:    "Time to check a request's credential, by the status that the check gave it.",
		Buckets: prometheus.ExponentialBuckets(0.00001, 4, 10),
	}, []string{"code"})
)

// An alert sees a first outage only as a rise from zero.
var _ = checkSeconds.WithLabelValues(strconv.Itoa(http.StatusServiceUnavailable))

// Server is Envoy's authorization service.
type Server struct {
	authv3.UnimplementedAuthorizationServer
	// Policy returns the Policy of the current config.
	Policy  func() *Policy
	Limiter *limit.Limiter
}

// Check gives the request its signed Caller, or refuses it. A refusal is an answer and never an
// error, which Envoy would take for an outage.
func (s Server) Check(ctx context.Context, question *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	began := time.Now()
	ctx, span := tracer.Start(continueTrace(ctx), "check", trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()

	admitted, err := s.decide(ctx, question.GetAttributes(), began)
	var answer *authv3.CheckResponse
	code := http.StatusOK
	if err == nil {
		answer = allow(admitted.header)
	} else {
		refusal := explain(ctx, err)
		answer, code = deny(refusal), refusal.Status
	}
	span.SetAttributes(attribute.Int("jr2.check.code", code))
	checkSeconds.WithLabelValues(strconv.Itoa(code)).Observe(time.Since(began).Seconds())
	return answer, nil
}

func (s Server) decide(ctx context.Context, attributes *authv3.AttributeContext, now time.Time) (pass, error) {
	r, err := readRequest(attributes)
	if err != nil {
		return pass{}, err
	}
	policy := s.Policy()
	admitted, err := policy.admit(ctx, r, now)
	if err != nil {
		return pass{}, err
	}
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(attribute.String("jr2.caller.via", admitted.Via), attribute.String("jr2.caller.name", admitted.Name))
	if admitted.Issuer != "" {
		span.SetAttributes(attribute.String("jr2.issuer", admitted.Issuer))
	}
	id := admitted.ID()
	return admitted, s.Limiter.Spend(ctx, id, policy.rateLimit.Of(id))
}

// continueTrace makes Envoy's span for the check the parent of ours.
func continueTrace(ctx context.Context) context.Context {
	carrier := propagation.MapCarrier{}
	for _, field := range (propagation.TraceContext{}).Fields() {
		if values := metadata.ValueFromIncomingContext(ctx, field); len(values) > 0 {
			carrier[field] = values[0]
		}
	}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}

func explain(ctx context.Context, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		if refusal.Cause != nil {
			slog.DebugContext(ctx, "a credential was refused", "error", refusal.Cause)
			trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.check.cause", refusal.Cause.Error()))
		}
		return refusal
	}
	slog.ErrorContext(ctx, "the check failed", "error", err)
	trace.SpanFromContext(ctx).SetStatus(spancodes.Error, "the check failed")
	return api.Unavailable("the credential cannot be checked now", err)
}

func allow(signed string) *authv3.CheckResponse {
	return &authv3.CheckResponse{
		Status:       &status.Status{Code: int32(codes.OK)},
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{Headers: header(caller.Header, signed)}},
	}
}

// deny gives only the words: Envoy wraps them as {"error": ...}, as it does every reply of its own.
func deny(refusal *api.Error) *authv3.CheckResponse {
	denied := &authv3.DeniedHttpResponse{Status: &typev3.HttpStatus{Code: typev3.StatusCode(refusal.Status)}, Body: refusal.Message}
	switch refusal.Status {
	case http.StatusUnauthorized:
		denied.Headers = header("www-authenticate", "Bearer")
	case http.StatusTooManyRequests:
		denied.Headers = header("retry-after", "1") // A bucket fills in a second.
	}
	return &authv3.CheckResponse{
		Status:       &status.Status{Code: int32(codes.PermissionDenied)},
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: denied},
	}
}

// header sets one header. ext_authz overwrites unless told to append, and there is nothing to
// overwrite: the listener has removed a client's own.
func header(name, value string) []*corev3.HeaderValueOption {
	return []*corev3.HeaderValueOption{{
		Header:       &corev3.HeaderValue{Key: name, Value: value},
		AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
	}}
}
