// Package oauth gets access tokens by OAuth2's client credentials grant. It keeps them in one
// process's memory, and tells that process's Scrubbers of each before anything can send it.
package oauth

import (
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const (
	// remembered is how many of a client's latest tokens are scrubbed although no call holds them.
	// A target that always answers 401 costs a token for each call, so there must be a bound.
	remembered = 16
	// linger is how long a call holds its token after its context has ended, to scrub what it read.
	linger = 10 * time.Second
)

// Cache holds a process's tokens. It outlives a change of the config, which so costs no new token
// and forgets no old one. The zero Cache is empty, and it is safe for concurrent use.
type Cache struct {
	mu       sync.Mutex
	accounts map[identity]*account
	scrubber atomic.Pointer[secret.Scrubber]
}

// identity differs for a rotated secret, which therefore begins with no token.
type identity struct {
	client config.OAuth2
	secret [sha256.Size]byte
}

// account is what is known of one identity. The Cache's mutex guards it and its tokens.
type account struct {
	current *token
	// issued lists the tokens to scrub, the latest last.
	issued []*token
	flight *flight
	// inBody says that the provider last took the secret in the body.
	inBody bool
}

type token struct {
	value secret.Value
	// From renewAt on a call starts a fetch, and from staleAt on it also waits for it.
	renewAt, staleAt time.Time
	holders          int
	released         time.Time
}

// flight is a fetch that calls may wait for. Its result is set when done is closed.
type flight struct {
	done    chan struct{}
	token   *token
	failure *Error
}

// Scrubber returns a Scrubber of the tokens so far, or nil. It suits [secret.Scrubber.With].
func (c *Cache) Scrubber() *secret.Scrubber { return c.scrubber.Load() }

func (c *Cache) account(client config.OAuth2, clientSecret secret.Value) *account {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := identity{client, sha256.Sum256([]byte(clientSecret.Reveal()))}
	if c.accounts == nil {
		c.accounts = map[identity]*account{}
	}
	if c.accounts[id] == nil {
		c.accounts[id] = &account{}
	}
	return c.accounts[id]
}

// keepLocked makes t the account's token.
func (c *Cache) keepLocked(a *account, t *token) {
	older := max(0, len(a.issued)+1-remembered)
	held := slices.DeleteFunc(slices.Clone(a.issued[:older]), func(t *token) bool {
		return t.holders == 0 && time.Since(t.released) > linger
	})
	a.current, a.issued = t, slices.Concat(held, a.issued[older:], []*token{t})
	var values []secret.Value
	for _, each := range c.accounts {
		for _, t := range each.issued {
			values = append(values, t.value)
		}
	}
	c.scrubber.Store(secret.NewScrubber(values...))
}
