package oauth

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"time"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// renewPause is the time between tries to replace a token that is still good.
const renewPause = 5 * time.Second

// Source gives one client's tokens. It is safe for concurrent use.
type Source struct {
	client   config.OAuth2
	secret   secret.Value
	trust    *tls.Config
	scrubber *secret.Scrubber
	cache    *Cache
	account  *account
}

// Error says why there is no token. It holds no secret.
type Error struct {
	// Refused says that the provider said no, or is none. Otherwise a later try may succeed.
	Refused bool
	// Cause has the provider's error code, if it gave one.
	Cause    string
	tokenURL string
}

func (e *Error) Error() string { return fmt.Sprintf("no token came from %s: %s", e.tokenURL, e.Cause) }

// Source returns the Source of a client whose tokens go to target, with its secret from files. It
// does no I/O.
func (c *Cache) Source(client config.OAuth2, target string, files config.Files, trust *tls.Config) (*Source, error) {
	for _, address := range []string{client.TokenURL, target} {
		if u, err := url.Parse(address); err != nil || !config.Secure(u) {
			return nil, fmt.Errorf("the secret and the token of the client %s may go only over https or to loopback", client.ClientID)
		}
	}
	value, err := files.Secret(config.SecretFile(client.ClientSecret))
	if err != nil {
		return nil, fmt.Errorf("the secret %s has no value: %w", client.ClientSecret, err)
	}
	return &Source{client, value, trust, secret.NewScrubber(value).With(c.Scrubber), c, c.account(client, value)}, nil
}

// Token returns a token for a call that ends with ctx. All who need a new one wait for the same
// fetch, each until its own ctx ends. The fetch goes on without them.
func (s *Source) Token(ctx context.Context) (secret.Value, *Error) {
	t, pending := s.look(ctx)
	if t == nil {
		select {
		case <-pending.done:
		case <-ctx.Done():
			return secret.Value{}, s.failure(false, "no answer came before the timeout")
		}
		if t = pending.token; t == nil {
			return secret.Value{}, pending.failure
		}
	}
	s.hold(ctx, t)
	return t.value, nil
}

// Drop forgets a token that a target turned down, unless another has taken its place already.
func (s *Source) Drop(value secret.Value) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if t := s.account.current; t != nil && t.value.Reveal() == value.Reveal() {
		s.account.current = nil
	}
}

// look returns a token that is good, or else the fetch to wait for.
func (s *Source) look(ctx context.Context) (*token, *flight) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	a, now := s.account, time.Now()
	good := a.current != nil && now.Before(a.current.staleAt)
	if a.flight == nil && (!good || now.After(a.current.renewAt)) {
		a.flight = &flight{done: make(chan struct{})}
		go s.fly(context.WithoutCancel(ctx), a.flight, a.inBody)
	}
	if good {
		return a.current, nil
	}
	return nil, a.flight
}

func (s *Source) fly(ctx context.Context, f *flight, inBody bool) {
	defer close(f.done)
	f.token, inBody, f.failure = s.fetch(ctx, inBody)
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	a := s.account
	a.flight = nil
	if f.token != nil {
		a.inBody = inBody
		s.cache.keepLocked(a, f.token)
	} else if a.current != nil {
		a.current.renewAt = time.Now().Add(renewPause)
	}
}

// hold keeps t scrubbed for as long as a call may read an echo of it.
func (s *Source) hold(ctx context.Context, t *token) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	t.holders++
	context.AfterFunc(ctx, func() {
		s.cache.mu.Lock()
		defer s.cache.mu.Unlock()
		t.holders, t.released = t.holders-1, time.Now()
	})
}

func (s *Source) failure(refused bool, cause string) *Error {
	return &Error{Refused: refused, Cause: cause, tokenURL: s.client.TokenURL}
}
