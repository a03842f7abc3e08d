// Package mcpclient is jr2's client of MCP servers, over Streamable HTTP. It knows whether a request
// was sent, and never sends again one that may have run. The official SDK's client can promise neither.
package mcpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/secret"
)

const (
	// maxIdle is how long a connection may rest and still carry a request. A request that meets a
	// closing connection is lost, since nobody can tell whether it was read. So this is well below the
	// time after which servers close one: 2 s for Gunicorn, 5 s for Node and Uvicorn.
	maxIdle        = time.Second
	connectTimeout = 30 * time.Second
	defaultTimeout = time.Minute
)

// Server is a declared MCP server. It is safe for concurrent use.
type Server struct {
	config.Server

	token     secret.Value
	tokens    *oauth.Source
	scrubber  *secret.Scrubber
	transport *http.Transport
	// large holds a place for each large answer that is being read.
	large chan struct{}
	// unusable says why nothing may be sent.
	unusable error
}

// NewServer returns the Server that declared describes, with its secret from files. If that secret is
// missing or would travel in the clear, every request is [Refused], and other servers go on working.
func NewServer(declared config.Server, files config.Files, trust *tls.Config, scrubber *secret.Scrubber, tokens *oauth.Cache) *Server {
	s := &Server{Server: declared, scrubber: scrubber, large: make(chan struct{}, largeAnswers)}
	// This Transport speaks HTTP/1.1 only, and knows no proxy and no redirect. It sends a POST on
	// another connection only if it wrote no byte of it to the first.
	s.transport = &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: trust, TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout: maxIdle, MaxIdleConnsPerHost: 256, MaxResponseHeaderBytes: 256 << 10,
	}
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		s.unusable = errors.New("its url is not an http or https URL")
	case s.OAuth2 != nil:
		s.tokens, s.unusable = tokens.Source(*s.OAuth2, s.URL, files, trust)
	case s.Secret == "":
	case u.Scheme != "https" && !secret.IsLoopback(u.Hostname()):
		s.unusable = errors.New("its secret may go only over https or to loopback")
	default:
		s.token, s.unusable = files.Secret(config.SecretFile(s.Secret))
	}
	return s
}

// Timeout is how long one call may take.
func (s *Server) Timeout() time.Duration {
	if s.TimeoutMs <= 0 {
		return defaultTimeout
	}
	return time.Duration(s.TimeoutMs) * time.Millisecond
}

// send makes one HTTP request, and returns an answer of any status. Close its body.
func (s *Server) send(ctx context.Context, method string, header http.Header, body string) (*http.Response, *Error) {
	bearer, failure := s.bearer(ctx)
	if failure != nil {
		return nil, failure
	}
	// The request outlives ctx once its answer is read, so that its connection can be kept.
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, cancel)
	var connected atomic.Bool
	own = httptrace.WithClientTrace(own, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, _ := http.NewRequestWithContext(own, method, s.URL, strings.NewReader(body)) // NewServer parsed the URL.
	request.Header = header
	if token := bearer.Reveal(); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))

	var response *http.Response
	err := ctx.Err()
	if err == nil {
		response, err = s.transport.RoundTrip(request)
	}
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
		_ = response.Body.Close() // It is the bare connection, which no timeout ends.
		err = http.ErrNotSupported
	}
	if err == nil {
		if s.stale(response.StatusCode) {
			s.tokens.Drop(bearer)
		}
		response.Body = lingering{response.Body, detach, cancel}
		return response, nil
	}
	detach()
	cancel()
	switch {
	case connected.Load():
		return nil, noAnswer(ctx, err)
	case ctx.Err() != nil:
		return nil, &Error{Outcome: Unreachable, Cause: "no connection was made before the timeout"}
	}
	return nil, &Error{Outcome: Unreachable, Cause: "no connection was made", Said: s.scrubber.Scrub(err.Error())}
}

// lingering is a body that waits a moment for its end when it is closed. A stream ends just after its
// answer, and hanging up before that would cost the connection.
type lingering struct {
	io.ReadCloser
	detach func() bool
	cancel func()
}

func (l lingering) Close() error {
	l.detach()
	go func() {
		defer l.cancel()
		defer time.AfterFunc(maxIdle/4, l.cancel).Stop()
		_, _ = io.CopyN(io.Discard, l.ReadCloser, 4<<10)
		_ = l.ReadCloser.Close()
	}()
	return nil
}

// noAnswer does not repeat net/http's words, which quote what the server sent.
func noAnswer(ctx context.Context, err error) *Error {
	cause := "the answer is not HTTP, or its headers are too large"
	broken, isBroken := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		cause = "no answer came before the timeout"
	case errors.Is(err, errTooLarge):
		cause = fmt.Sprintf("the answer is larger than %d MiB", maxAnswer>>20)
	case isBroken:
		cause = "the connection broke before an answer came: " + broken.Err.Error()
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the connection closed before an answer came"
	}
	return &Error{Outcome: Unknown, Cause: cause}
}
