package mcpclient

import (
	"context"
	"net/http"
	"slices"

	"jr2.local/kit/secret"
)

// harmless lists the methods that run nothing, and so may be sent again with a new token.
var harmless = []string{methodInitialize, "server/discover", "tools/list"}

// bearer returns the token for one request, which is empty if the server needs none.
func (s *Server) bearer(ctx context.Context) (secret.Value, *Error) {
	if s.tokens == nil {
		return s.token, nil
	}
	token, failure := s.tokens.Token(ctx)
	switch {
	case failure == nil:
		return token, nil
	case failure.Refused:
		return token, &Error{Outcome: Refused, Cause: failure.Error(), noToken: true}
	}
	return token, &Error{Outcome: Unreachable, Cause: failure.Error()}
}

// stale reports whether the server turned down a token that can be replaced.
func (s *Server) stale(status int) bool { return s.tokens != nil && status == http.StatusUnauthorized }

// postRenewing is post, and once more with a new token where that is safe.
func (x *exchange) postRenewing(ctx context.Context) (*message, *Error) {
	answer, failure := x.post(ctx)
	if failure != nil && x.server.stale(failure.Status) && slices.Contains(harmless, x.method) {
		return x.post(ctx)
	}
	return answer, failure
}
