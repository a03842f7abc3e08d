// Package httpcall is the http kind of Effect: one request, which is never sent again.
package httpcall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
)

const maxHeaderBytes = 256 << 10

var tracer = otel.Tracer("jr2.local/effector/httpcall")

type call struct {
	*request
	filled *http.Request
	fence  *fence.Fence
}

// Prepare is the kind's [kind.Prepare].
func Prepare(f *fence.Fence, data json.RawMessage) (kind.Call, error) {
	r, err := decode(data)
	if err != nil {
		return kind.Call{}, err
	}
	if r.File != "" || r.Worktree != "" {
		return kind.Call{}, errors.New("only a Sandbox Effector sends a file")
	}
	prepared, _, err := r.prepare(f)
	return prepared, err
}

// prepare also returns what the call will send.
func (r *request) prepare(f *fence.Fence) (kind.Call, *http.Request, error) {
	held, err := f.Admit(r.Origin, r.secretNames())
	if err != nil {
		return kind.Call{}, nil, err
	}
	filled, err := r.build(held)
	if err != nil {
		return kind.Call{}, nil, err
	}
	send := call{r, filled, f}.send
	if r.OAuth2 != nil {
		tokens, err := f.AdmitClient(r.Origin, *r.OAuth2)
		if err != nil {
			return kind.Call{}, nil, err
		}
		send = tokenCall{call{r, filled, f}, tokens}.send
	}
	return kind.Call{Target: r.Origin, MaxOutput: r.MaxBody, Send: send}, filled, nil
}

func (c call) send(ctx context.Context) kind.Output {
	template := c.Origin + c.fence.Scrubber.Scrub(c.template())
	return exchange(ctx, c.fence, c.filled, template, func(response *http.Response) map[string]any {
		return describe(response, c.MaxBody, c.fence.Scrubber)
	})
}

// exchange sends a request once. template stands for its URL wherever that is shown.
func exchange(ctx context.Context, f *fence.Fence, filled *http.Request, template string, read func(*http.Response) map[string]any) kind.Output {
	ctx, span := tracer.Start(ctx, filled.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", filled.Method),
		attribute.String("server.address", filled.URL.Hostname()),
		attribute.String("url.template", template),
	))
	defer span.End()
	failed := func(outcome, cause string) kind.Output {
		span.SetStatus(codes.Error, outcome)
		return kind.Output{Outcome: outcome, Reason: fmt.Sprintf("%s %s: %s", filled.Method, template, cause)}
	}

	origin := filled.URL.Scheme + "://" + filled.URL.Host
	request := filled.WithContext(ctx)
	conn, err := connect(f, origin, request)
	if err != nil {
		if ctx.Err() != nil {
			return failed(kind.Unreachable, "no connection was made before the timeout")
		}
		return failed(kind.Unreachable, err.Error())
	}
	defer f.Spares.Leave(origin, conn)

	otel.GetTextMapPropagator().Inject(ctx, propagation.HeaderCarrier(filled.Header))
	response, err := conn.RoundTrip(request)
	if err != nil {
		return failed(kind.Unknown, whyNoAnswer(ctx, err))
	}
	defer response.Body.Close()
	span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	if response.StatusCode >= http.StatusBadRequest {
		span.SetStatus(codes.Error, "")
	}
	return kind.Output{Outcome: "response", Fields: read(response)}
}

// connect returns a ClientConn which, unlike a Transport, never resends, and parts connecting from
// sending. It speaks HTTP/1.1 only, and knows no proxy.
func connect(f *fence.Fence, origin string, request *http.Request) (*http.ClientConn, error) {
	conn, busy := f.Spares.Take(origin)
	if request.Close = !busy; conn != nil {
		return conn, nil
	}
	transport := &http.Transport{TLSClientConfig: f.TLS, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes}
	return transport.NewClientConn(request.Context(), request.URL.Scheme, request.URL.Host)
}

// whyNoAnswer does not repeat net/http's words, which quote what the target sent: that may be the
// request itself.
func whyNoAnswer(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return "no answer came before the timeout"
	}
	if broken, ok := errors.AsType[*net.OpError](err); ok {
		return "the connection broke before an answer came: " + broken.Err.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection closed before an answer came"
	}
	return fmt.Sprintf("no HTTP answer came, or its headers were over %d KiB", maxHeaderBytes>>10)
}
