package mcpclient

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
)

const (
	methodInitialize = "initialize"
	methodPing       = "ping"
	methodRead       = "resources/read"
	sessionHeader    = "Mcp-Session-Id"

	// statelessRevision has no handshake, no session and no resumption.
	statelessRevision = "2026-07-28"
	// farewellTimeout bounds a cancellation, and the end of a session.
	farewellTimeout = 5 * time.Second
)

var (
	// revisions lists those that begin with a handshake, the preferred one first.
	revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26"}

	clientInfo    = object{"name": "jr2", "version": api.Version}
	statelessMeta = object{
		"io.modelcontextprotocol/protocolVersion":    statelessRevision,
		"io.modelcontextprotocol/clientInfo":         clientInfo,
		"io.modelcontextprotocol/clientCapabilities": object{},
	}
)

// terms is what a handshake agreed on.
type terms struct{ revision, session string }

func (t terms) stateless() bool { return t.revision == statelessRevision }

func (t terms) header() http.Header {
	header := http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, " + eventStream}, "User-Agent": {"jr2/" + api.Version},
	}
	if t.revision != "" {
		header.Set("Mcp-Protocol-Version", t.revision)
	}
	if t.session != "" {
		header.Set(sessionHeader, t.session)
	}
	return header
}

// Session makes requests of a Server. It shakes hands when it first needs to, and again if the server
// forgets it. It is safe for concurrent use. A request lasts until its context ends.
type Session struct {
	server *Server
	lastID atomic.Int64
	agreed atomic.Pointer[terms]
	// opening is held during a handshake. It is a channel so that a wait for it can time out.
	opening   chan struct{}
	farewells sync.WaitGroup
	// listed is the last list of tools, which only the stateless revision needs.
	listed atomic.Pointer[[]Tool]
}

// NewSession returns a Session that has sent nothing yet.
func (s *Server) NewSession() *Session { return &Session{server: s, opening: make(chan struct{}, 1)} }

// Close ends the session at the server. No request may be under way.
func (s *Session) Close(ctx context.Context) {
	s.farewells.Wait()
	t := s.agreed.Swap(nil)
	if t == nil || t.session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	if response, failure := s.server.send(ctx, http.MethodDelete, t.header(), ""); failure == nil {
		_ = response.Body.Close()
	}
}

// do makes a request. It makes it a second time only if the server turned the first away for its
// session, and so did not run it.
func (s *Session) do(ctx context.Context, r request, result any) *Error {
	for renewed := false; ; renewed = true {
		t, failure := s.open(ctx)
		if failure != nil {
			return failure
		}
		if _, failure = s.ask(ctx, *t, r, result); failure == nil || failure.Outcome != Refused {
			return failure
		}
		lost := s.lost(ctx, *t, failure)
		if lost || t.session == "" && failure.Status == http.StatusBadRequest { // The server may have changed its revision.
			s.agreed.CompareAndSwap(t, nil)
		}
		if !lost || renewed {
			return failure
		}
	}
}

// lost reports whether a refusal means that the server has forgotten the session. The protocol says
// so with 404. Many servers say 400, and then refuse a ping too.
func (s *Session) lost(ctx context.Context, t terms, refusal *Error) bool {
	if t.session == "" || refusal.Status != http.StatusBadRequest {
		return t.session != "" && refusal.Status == http.StatusNotFound
	}
	_, failure := s.ask(ctx, t, request{method: methodPing}, &struct{}{})
	return failure != nil && failure.Status == http.StatusBadRequest
}

func (s *Session) open(ctx context.Context) (*terms, *Error) {
	if t := s.agreed.Load(); t != nil {
		return t, nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, noAnswer(ctx, ctx.Err()).before("the handshake")
	}
	if t := s.agreed.Load(); t != nil {
		return t, nil
	}
	if s.server.unusable != nil {
		return nil, &Error{Outcome: Refused, Cause: s.server.unusable.Error()}
	}
	t, failure := s.initialize(ctx)
	if failure != nil {
		failure = failure.before("the handshake")
		if turnedDown := failure.Outcome == Refused && !failure.Denied(); !turnedDown && !t.stateless() || !s.offersStateless(ctx) {
			return nil, failure
		}
		t = terms{revision: statelessRevision}
	}
	s.agreed.Store(&t)
	return &t, nil
}

func (s *Session) initialize(ctx context.Context) (t terms, failure *Error) {
	var result struct{ ProtocolVersion string }
	params := object{"protocolVersion": revisions[0], "capabilities": object{}, "clientInfo": clientInfo}
	if t.session, failure = s.ask(ctx, t, request{method: methodInitialize, params: params}, &result); failure != nil {
		return t, failure
	}
	if t.revision = result.ProtocolVersion; !slices.Contains(revisions, t.revision) {
		return t, &Error{Outcome: Unreachable, Cause: "jr2 does not speak the server's revision of MCP", Said: s.server.scrubber.Scrub(t.revision)}
	}
	return t, s.tell(ctx, t, object{"method": "notifications/initialized"})
}

func (s *Session) offersStateless(ctx context.Context) bool {
	var result struct{ SupportedVersions []string }
	_, failure := s.ask(ctx, terms{revision: statelessRevision}, request{method: "server/discover"}, &result)
	return failure == nil && slices.Contains(result.SupportedVersions, statelessRevision)
}
