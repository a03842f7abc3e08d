package wire

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"jr2.local/kit/api"
)

// Server checks the requests that reach one service, and signs its answers.
type Server struct {
	keys Keys
	// explain turns a handler's error into what the peer is told.
	explain func(context.Context, error) *api.Error

	mu sync.Mutex
	// Nonces live for one or two generations, each as long as a request's time can stay valid.
	nonces, older map[string]struct{}
	generation    time.Time
}

// NewServer returns a Server. explain turns a handler's error into what the peer is told.
func NewServer(keys Keys, explain func(context.Context, error) *api.Error) *Server {
	return &Server{keys: keys, explain: explain}
}

// Handler serves op. It returns an error only for a request that it cannot sign an answer to.
func Handler[Q, A any](s *Server, op api.Op[Q, A], handle func(context.Context, Q) (A, error)) func(http.ResponseWriter, *http.Request) error {
	return s.serve(op.Route, func(r *http.Request, body io.Reader) (any, error) {
		data, err := io.ReadAll(body)
		if err != nil {
			return nil, err
		}
		var request Q
		if err := json.Unmarshal(data, &request); err != nil {
			return nil, api.Errorf(http.StatusBadRequest, "unreadable request: %v", err)
		}
		return handle(r.Context(), request)
	})
}

// StreamHandler serves an op that is called with [Stream]. The body is known to be the signed one
// only once it has been read to its end with no error.
func StreamHandler[Q, A any](s *Server, op api.Op[Q, A], handle func(context.Context, Q, io.Reader) (A, error)) func(http.ResponseWriter, *http.Request) error {
	return s.serve(op.Route, func(r *http.Request, body io.Reader) (any, error) {
		var request Q
		data, err := base64.StdEncoding.DecodeString(r.Header.Get(headerRequest))
		if err = errors.Join(err, json.Unmarshal(data, &request)); err != nil {
			return nil, api.Errorf(http.StatusBadRequest, "unreadable request: %v", err)
		}
		return handle(r.Context(), request, body)
	})
}

func (s *Server) serve(route *api.Route, handle func(*http.Request, io.Reader) (any, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		from := api.Service(r.Header.Get(headerFrom))
		key := s.keys(from)
		if len(key) == 0 || !equal(r.Header.Get(headerSignature), signRequest(key, route, r.Header)) || !s.fresh(r.Header, time.Now()) {
			return api.Unauthorized()
		}

		var answer any
		var err error = api.Errorf(http.StatusForbidden, "%s may not call %s", from, route)
		if slices.Contains(route.From, from) {
			answer, err = handle(r, &checkedBody{r.Body, sha256.New(), r.Header.Get(headerDigest)})
		}
		status := http.StatusOK
		if err != nil {
			refusal := s.explain(r.Context(), err)
			answer, status = refusal, refusal.Status
		}
		body, err := encode(answer)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set(headerSignature, signAnswer(key, r.Header.Get(headerNonce), status, body))
		w.WriteHeader(status)
		_, _ = w.Write(body) // A peer that has gone asks again.
		return nil
	}
}

// fresh reports whether a signed request is recent and has not come before.
func (s *Server) fresh(h http.Header, now time.Time) bool {
	millis, err := strconv.ParseInt(h.Get(headerTime), 10, 64)
	if err != nil || now.Sub(time.UnixMilli(millis)).Abs() > window {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.generation) > 2*window {
		s.older, s.nonces, s.generation = s.nonces, map[string]struct{}{}, now
	}
	nonce := h.Get(headerNonce)
	_, recent := s.nonces[nonce]
	_, old := s.older[nonce]
	s.nonces[nonce] = struct{}{}
	return !recent && !old
}

// checkedBody fails at its end unless what it read has the signed digest.
type checkedBody struct {
	body io.Reader
	hash hash.Hash
	want string
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.hash.Write(p[:n])
	if err == io.EOF && hex.EncodeToString(b.hash.Sum(nil)) != b.want {
		return n, api.Errorf(http.StatusUnauthorized, "the body is not the one that was signed")
	}
	return n, err
}
