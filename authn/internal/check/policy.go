package check

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"jr2.local/authn/internal/identify"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// A signed header is used again for a short time, which spares both authn and the services Ed25519.
const (
	reuseFor = 5 * time.Second
	maxKept  = 4096
)

// Policy decides checks under one config. A new config makes a new Policy, so no header that was
// signed under the old one is handed out again.
type Policy struct {
	authenticators  identify.List
	openObservation bool
	rateLimit       config.RateLimit
	key             ed25519.PrivateKey
	kept            *lru.Cache[passKey, pass]
}

// passKey holds the credential's digest, so that no credential stays in memory.
type passKey struct {
	credential [sha256.Size]byte
	onBehalfOf string
}

// pass is a Caller's signed header.
type pass struct {
	caller.Record
	header string
	stale  time.Time
}

// NewPolicy returns a Policy that signs with key.
func NewPolicy(authenticators identify.List, settings config.Authn, key []byte) (*Policy, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("the private caller key has %d bytes, want %d", len(key), ed25519.PrivateKeySize)
	}
	kept, err := lru.New[passKey, pass](maxKept)
	return &Policy{authenticators, settings.OpenObservation, settings.RateLimit, key, kept}, err
}

// admit returns the request's pass. A refusal is an [*api.Error], and any other error an outage.
func (p *Policy) admit(ctx context.Context, r request, now time.Time) (pass, error) {
	if r.credential == "" {
		if !p.openObservation || !r.observes {
			return pass{}, api.Unauthorized()
		}
		r.onBehalfOf = "" // Nobody's claim means nothing, and would let strangers fill the cache.
	}
	key := passKey{sha256.Sum256([]byte(r.credential)), r.onBehalfOf}
	if kept, ok := p.kept.Get(key); ok && now.Before(kept.stale) {
		return kept, nil
	}
	c, err := p.identify(ctx, r)
	if err != nil {
		return pass{}, err
	}
	fresh := pass{Record: c.Record, stale: now.Add(reuseFor)}
	for _, end := range []time.Time{c.Until, c.Recheck} {
		if !end.IsZero() && end.Before(fresh.stale) {
			fresh.stale = end
		}
	}
	if fresh.header, err = caller.Sign(p.key, c.Caller, now); err != nil {
		return pass{}, err
	}
	p.kept.Add(key, fresh)
	return fresh, nil
}

func (p *Policy) identify(ctx context.Context, r request) (c identify.Identity, err error) {
	if r.credential == "" {
		c.Via = caller.ViaNone
	} else if c, err = p.authenticators.Identify(ctx, r.credential); err != nil {
		return c, err
	}
	c.OnBehalfOf, c.Observer = r.onBehalfOf, p.openObservation
	return c, nil
}
