package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// ExampleAddress is where the Effects of the examples and the docs go.
const ExampleAddress = "127.0.0.1:9009"

// Target is an outside service that records its requests. It answers 201 and, as a careless
// service does, echoes the credential in a header and in the body. Under /hang-up/ it closes the
// connection instead.
type Target struct {
	*httptest.Server

	mu       sync.Mutex
	requests []Request
	// open is closed unless the Target holds its answers back.
	open chan struct{}
}

// Request is one that a Target got.
type Request struct {
	Method, Path, Body string
	Header             http.Header
}

func newTarget() *Target {
	t := &Target{open: make(chan struct{})}
	close(t.open)
	t.Server = httptest.NewUnstartedServer(http.HandlerFunc(t.serve))
	return t
}

// NewTarget starts a Target on a free port.
func NewTarget() *Target {
	t := newTarget()
	t.Start()
	return t
}

// NewTLSTarget starts an https Target, whose Certificate no system trusts.
func NewTLSTarget() *Target {
	t := newTarget()
	t.Config.ErrorLog = log.New(io.Discard, "", 0) // A client that does not trust it is no news.
	t.StartTLS()
	return t
}

// NewTargetAt starts a Target at a fixed address.
func NewTargetAt(address string) (*Target, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	t := newTarget()
	t.Listener.Close()
	t.Listener = listener
	t.Start()
	return t, nil
}

func (t *Target) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request that broke off still counts.
	t.mu.Lock()
	t.requests = append(t.requests, Request{r.Method, r.URL.Path, string(body), r.Header})
	open := t.open
	t.mu.Unlock()
	if strings.HasPrefix(r.URL.Path, "/hang-up/") {
		panic(http.ErrAbortHandler)
	}
	select {
	case <-open:
	case <-r.Context().Done():
		return
	}
	credential := r.Header.Get("Authorization")
	w.Header().Set("X-Echo", credential)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(map[string]string{"echo": credential})
}

// Hold keeps each new request waiting for its answer until release is called.
func (t *Target) Hold() (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := make(chan struct{})
	t.open = open
	return sync.OnceFunc(func() { close(open) })
}

// Requests returns those so far whose path starts with prefix.
func (t *Target) Requests(prefix string) []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.requests), func(r Request) bool { return !strings.HasPrefix(r.Path, prefix) })
}

// AwaitRequest waits for a request whose path starts with prefix.
func (t *Target) AwaitRequest(ctx context.Context, prefix string) error {
	return Await(ctx, func() error {
		if len(t.Requests(prefix)) == 0 {
			return errors.New("the target has had no request under " + prefix)
		}
		return nil
	})
}

// Only returns the one request whose path starts with prefix, and fails if there are more or none.
func (t *Target) Only(prefix string) (Request, error) {
	requests := t.Requests(prefix)
	if len(requests) != 1 {
		return Request{}, fmt.Errorf("the target got %d requests under %s, want exactly 1", len(requests), prefix)
	}
	return requests[0], nil
}
