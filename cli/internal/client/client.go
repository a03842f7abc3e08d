// Package client calls an Instance's HTTP API.
//
// Every request is safe to repeat: it reads, or carries an Idempotency-Key, or cancels. So each
// is tried again through an outage, for a bounded time.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"jr2.local/cli/internal/login"
	"jr2.local/kit/api"
)

const (
	// tryTimeout bounds one try of a request that is no feed.
	tryTimeout = 20 * time.Second
	// maxReply bounds one answer or frame. It guards against a server that is not an Instance.
	maxReply = 1 << 30
)

// Client talks to one Instance as one Caller.
type Client struct {
	// Token gives the credential for each try. Nil sends none. Once the Instance has been reached,
	// its error counts as an outage, unless the sign-in has ended.
	Token func(context.Context) (string, error)
	// OnBehalfOf, if set, names the person behind Token.
	OnBehalfOf string
	// Patience is how long a request is tried again. It must be positive.
	Patience time.Duration
	// OnOutage is told the first failure of each request that will be tried again. It may be nil.
	OnOutage func(error)

	url  string
	http *http.Client
	// connected is set once any connection has been made. Until then nothing can have been sent,
	// and a failure most likely means a wrong address, which waiting does not cure.
	connected atomic.Bool
}

// New returns a Client for the Instance at address, which has no slash at its end.
func New(address string) (*Client, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the Instance's URL must look like https://host or http://host:port")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return nil, errors.New("the Instance's URL takes no user, query or fragment; put a token in JR2_TOKEN")
	}
	return &Client{
		Patience: 30 * time.Second,
		url:      address,
		http: &http.Client{
			// A redirect would carry the token, or the answer to a Gate, to an address nobody chose.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Trust makes c trust the PEM of caBundle beside the system's roots.
func (c *Client) Trust(caBundle string) (err error) {
	c.http.Transport, err = login.Transport(caBundle)
	return err
}

// Through makes c send its requests with transport.
func (c *Client) Through(transport http.RoundTripper) { c.http.Transport = transport }

// URL returns the Instance's address.
func (c *Client) URL() string { return c.url }

// Reply is an answer, decoded and as the server wrote it. Raw keeps exact numbers, and fields
// that this version does not know.
type Reply[T any] struct {
	Value T
	Raw   json.RawMessage
}

func decode[T any](raw []byte) (Reply[T], error) {
	reply := Reply[T]{Raw: raw}
	if err := json.Unmarshal(raw, &reply.Value); err != nil {
		return Reply[T]{}, fmt.Errorf("the answer is not an Instance's JSON; check the URL (%w)", err)
	}
	return reply, nil
}

type request struct {
	route  *api.Route
	vars   []string
	query  url.Values
	body   []byte
	key    string
	header http.Header
}

// call is fetch for an answer in JSON.
func call[T any](ctx context.Context, c *Client, r request) (Reply[T], error) {
	raw, _, err := c.fetch(ctx, r)
	if err != nil {
		return Reply[T]{}, err
	}
	return decode[T](raw)
}

// fetch sends a request until it is answered, refused or out of patience.
func (c *Client) fetch(ctx context.Context, r request) (body []byte, header http.Header, err error) {
	body, err = retry(ctx, c, func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		resp, err := c.open(ctx, r)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		header = resp.Header
		raw, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
		return raw, c.lost(err)
	})
	return body, header, err
}

// open tries a request once, and returns a successful answer.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	address := c.url + r.route.URL(r.vars...)
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { c.connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(traced, r.route.Method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if err := c.setHeaders(ctx, req.Header, r); err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.lost(err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, refusal(resp)
	}
	if r.route.Stream && !strings.HasPrefix(resp.Header.Get("Content-Type"), eventStream) {
		resp.Body.Close()
		return nil, errors.New("the answer is not a feed; check the URL")
	}
	return resp, nil
}

func (c *Client) setHeaders(ctx context.Context, h http.Header, r request) error {
	h.Set("User-Agent", "jr2/"+api.Version)
	h.Set("Accept", "application/json")
	if r.route.Stream {
		h.Set("Accept", eventStream)
	}
	if r.body != nil {
		h.Set("Content-Type", "application/json")
	}
	maps.Copy(h, r.header)
	if r.key != "" {
		h.Set(api.HeaderIdempotencyKey, r.key)
	}
	if c.Token == nil || r.route.Access == api.Open {
		return nil
	}
	if c.OnBehalfOf != "" {
		h.Set(api.HeaderOnBehalfOf, c.OnBehalfOf)
	}
	switch token, err := c.Token(ctx); {
	case err == nil:
		h.Set("Authorization", "Bearer "+token)
		return nil
	case !c.connected.Load():
		return unsent{err}
	case errors.Is(err, login.ErrEnded):
		return err
	default:
		return outage{error: err}
	}
}
