package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
)

// ErrNotSent reports a call that got no connection, so the peer cannot have seen it. After any
// other failure that is not an [*api.Error], it may have.
var ErrNotSent = errors.New("no connection")

const maxAnswer = 256 << 20

var tracer = otel.Tracer("jr2.local/kit/wire")

// Client calls other services as one party.
type Client struct {
	self      api.Service
	keys      Keys
	peers     func(api.Service) []string
	transport *http.Transport
	away      sync.Map
}

// NewClient returns a Client that signs as self. peers gives the addresses of a service's replicas.
func NewClient(self api.Service, keys Keys, peers func(api.Service) []string) *Client {
	return &Client{self: self, keys: keys, peers: peers, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
}

// Through makes c connect with dial. Call it before anything else.
func (c *Client) Through(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	c.transport.DialContext = dial
	return c
}

// Call asks one of the replicas of op's owner, and the next whenever one is away or answers 503.
// A refusal is an [*api.Error].
func Call[Q, A any](ctx context.Context, c *Client, op api.Op[Q, A], request Q) (answer A, err error) {
	body, err := encode(request)
	if err != nil {
		return answer, err
	}
	err = c.anyReplica(ctx, op.Route, message{body: [][]byte{body}}, &answer)
	return answer, err
}

// CallOnce is [Call] for an Op that is not safe to send twice. It asks the next replica only when
// it could not connect.
func CallOnce[Q, A any](ctx context.Context, c *Client, op api.Op[Q, A], request Q) (answer A, err error) {
	body, err := encode(request)
	if err != nil {
		return answer, err
	}
	err = c.anyReplica(ctx, op.Route, message{body: [][]byte{body}, once: true}, &answer)
	return answer, err
}

// Stream is [Call] for an Op whose body is raw bytes: parts, joined.
func Stream[Q, A any](ctx context.Context, c *Client, op api.Op[Q, A], request Q, parts ...[]byte) (answer A, err error) {
	beside, err := encode(request)
	if err != nil {
		return answer, err
	}
	err = c.anyReplica(ctx, op.Route, message{beside: base64.StdEncoding.EncodeToString(beside), body: parts}, &answer)
	return answer, err
}

// CallAt asks the replica at address, once.
func CallAt[Q, A any](ctx context.Context, c *Client, address string, op api.Op[Q, A], request Q) (answer A, err error) {
	body, err := encode(request)
	if err != nil {
		return answer, err
	}
	err = c.call(ctx, address, op.Route, message{body: [][]byte{body}}, &answer)
	return answer, err
}

type message struct {
	beside string
	body   [][]byte
	once   bool
}

func (c *Client) anyReplica(ctx context.Context, route *api.Route, m message, answer any) error {
	err := fmt.Errorf("%s has no address: %w", route.Owner, ErrNotSent)
	for _, address := range c.inOrder(c.peers(route.Owner)) {
		if err = c.call(ctx, address, route, m, answer); errors.Is(err, ErrNotSent) {
			c.noteAway(address)
		}
		refusal, refused := errors.AsType[*api.Error](err)
		if err == nil || ctx.Err() != nil || refused && refusal.Status != http.StatusServiceUnavailable || m.once && !errors.Is(err, ErrNotSent) {
			break
		}
	}
	return err
}

func (c *Client) call(ctx context.Context, address string, route *api.Route, m message, answer any) error {
	// A poll belongs to no trace, and should not start one.
	if trace.SpanContextFromContext(ctx).IsValid() {
		var span trace.Span
		ctx, span = tracer.Start(ctx, route.String(), trace.WithSpanKind(trace.SpanKindClient))
		defer span.End()
	}
	err := c.exchange(ctx, address, route, m, answer)
	if err != nil {
		trace.SpanFromContext(ctx).SetStatus(codes.Error, "the call failed")
		return fmt.Errorf("%s at %s: %w", route.Owner, address, err)
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, address string, route *api.Route, m message, answer any) error {
	key := c.keys(route.Owner)
	if len(key) == 0 {
		return fmt.Errorf("%s holds no key for it: %w", c.self, ErrNotSent)
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := c.sign(ctx, key, address, route, m)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		if !connected.Load() {
			return fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return err
	}
	want := signAnswer(key, request.Header.Get(headerNonce), response.StatusCode, body)
	if !equal(response.Header.Get(headerSignature), want) {
		return fmt.Errorf("an unsigned answer with status %d: the keys or the clocks differ", response.StatusCode)
	}
	if response.StatusCode == http.StatusOK {
		return json.Unmarshal(body, answer)
	}
	refusal := &api.Error{Status: response.StatusCode}
	if err := json.Unmarshal(body, refusal); err != nil {
		return err
	}
	return refusal
}

func (c *Client) sign(ctx context.Context, key []byte, address string, route *api.Route, m message) (*http.Request, error) {
	open := func() (io.ReadCloser, error) {
		if len(m.body) == 1 {
			// The transport sends a bytes.Reader in the same packet as the headers.
			return io.NopCloser(bytes.NewReader(m.body[0])), nil
		}
		body := net.Buffers(slices.Clone(m.body))
		return io.NopCloser(&body), nil
	}
	request, err := http.NewRequestWithContext(ctx, route.Method, "http://"+address+route.Path, nil)
	if err != nil {
		return nil, err
	}
	for _, part := range m.body {
		request.ContentLength += int64(len(part))
	}
	// With GetBody the transport may try again, but for a POST or PUT only when it wrote nothing.
	request.GetBody = open
	request.Body, _ = open()

	h := request.Header
	h.Set(headerFrom, string(c.self))
	h.Set(headerTime, strconv.FormatInt(time.Now().UnixMilli(), 10))
	h.Set(headerNonce, rand.Text())
	h.Set(headerDigest, digest(m.body...))
	if m.beside != "" {
		h.Set(headerRequest, m.beside)
	}
	h.Set(headerSignature, signRequest(key, route, h))
	otel.GetTextMapPropagator().Inject(ctx, propagation.HeaderCarrier(h))
	return request, nil
}
