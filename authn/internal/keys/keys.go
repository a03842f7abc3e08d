// Package keys keeps the issuers' public keys, and shares them among the replicas through Redis.
//
// go-oidc's own key set never expires a key, and fetches again for every bad signature.
package keys

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/singleflight"

	"jr2.local/kit/cache"
	"jr2.local/kit/config"
)

const (
	// freshFor is how long keys serve before they are fetched again.
	freshFor = 10 * time.Minute
	// staleFor is how long after their fetch they serve while the issuer is down.
	staleFor = 24 * time.Hour
	// cooldown is the least time between two fetches from one issuer.
	cooldown = 30 * time.Second
	// lookEvery is how often keys in use are compared with what the other replicas have fetched.
	lookEvery = 5 * time.Second
	// patience is the longest that a request waits for keys. Envoy gives a check 5 s.
	patience = 4 * time.Second
)

// ErrUnavailable reports that the issuer's keys are needed and cannot be had.
var ErrUnavailable = errors.New("the issuer's keys cannot be fetched")

var fetches = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_authn_key_fetches_total",
	Help: "Fetches of an issuer's keys by this replica, by whether they worked.",
}, []string{"issuer", "result"})

// Cache holds a [Ring] for each issuer. It outlives a change of config, so that a converge while an
// issuer is down loses no key.
type Cache struct {
	Redis *cache.Redis
	// Files returns the current files, which hold the key that vouches for what is in Redis.
	Files func() config.Files
	Roots func() *x509.CertPool
	Now   func() time.Time

	mu    sync.Mutex
	rings map[origin]*Ring
}

// origin is where keys come from.
type origin struct {
	Issuer string `json:"issuer"`
	JWKS   string `json:"jwks"`
}

// Rings returns each entry's Ring, and forgets all others. It fetches nothing.
func (c *Cache) Rings(entries []config.Issuer) []*Ring {
	c.mu.Lock()
	defer c.mu.Unlock()
	var rings []*Ring
	if c.rings == nil {
		c.rings = map[origin]*Ring{}
	}
	for _, entry := range entries {
		from := origin{entry.Issuer, entry.JWKS}
		if c.rings[from] == nil {
			c.rings[from] = &Ring{cache: c, from: from}
			c.rings[from].known.Store(&record{From: from})
		}
		rings = append(rings, c.rings[from])
	}
	maps.DeleteFunc(c.rings, func(_ origin, ring *Ring) bool { return !slices.Contains(rings, ring) })
	return rings
}

// record is what is known of an issuer's keys.
type record struct {
	From origin            `json:"from"`
	Keys []jose.JSONWebKey `json:"keys"`
	// Fetched is when Keys came, and Tried when the last fetch ended, well or badly.
	Fetched time.Time `json:"fetched"`
	Tried   time.Time `json:"tried"`
}

func (r *record) failing() bool { return r.Tried.After(r.Fetched) }

// goodUntil is when the keys may no longer be used without asking the issuer.
func (r *record) goodUntil() time.Time {
	until := r.Fetched.Add(freshFor)
	if retry := r.Tried.Add(cooldown); retry.After(until) {
		until = slices.MinFunc([]time.Time{retry, r.Fetched.Add(staleFor)}, time.Time.Compare)
	}
	return until
}

// verify returns the payload, or nil. listed says whether the signature names one of the keys.
func (r *record) verify(signed *jose.JSONWebSignature) (payload []byte, listed bool) {
	header := signed.Signatures[0].Header
	for _, key := range r.Keys {
		if header.KeyID != "" && header.KeyID != key.KeyID {
			continue
		}
		listed = header.KeyID != ""
		if payload, err := signed.Verify(key.Key); err == nil {
			return payload, listed
		}
	}
	return nil, listed
}

// Ring is one issuer's keys.
type Ring struct {
	cache  *Cache
	from   origin
	known  atomic.Pointer[record]
	flight singleflight.Group
	// looked is when Redis was last read for a request, in Unix nanoseconds.
	looked atomic.Int64
}

// Verify returns the payload that one of the issuer's keys signed, and until when that holds with no
// new look. Any error but [ErrUnavailable] means a bad signature.
func (r *Ring) Verify(ctx context.Context, signed *jose.JSONWebSignature) (payload []byte, until time.Time, err error) {
	r.look(ctx)
	known, now := r.known.Load(), r.cache.Now()
	fresh := now.Before(known.goodUntil())
	// An issuer that was down a moment ago is asked again with nobody waiting for it.
	if outage := known.failing() && now.Sub(known.Tried) < 2*cooldown && now.Sub(known.Fetched) < staleFor; fresh || outage {
		if payload, _ = known.verify(signed); payload != nil {
			if !fresh {
				r.refresh(ctx)
			}
			return payload, known.goodUntil(), nil
		}
	}
	if now.Sub(known.Tried) >= cooldown {
		select {
		case <-r.refresh(ctx):
		case <-ctx.Done():
		case <-time.After(patience):
		}
		known, now = r.known.Load(), r.cache.Now()
	}
	if now.Sub(known.Fetched) >= staleFor {
		return nil, until, ErrUnavailable
	}
	switch payload, listed := known.verify(signed); {
	case payload != nil:
		return payload, known.goodUntil(), nil
	case !listed && now.Sub(known.Fetched) >= cooldown: // The key may be newer than ours.
		return nil, until, ErrUnavailable
	default:
		return nil, until, errors.New("no key of the issuer made the signature")
	}
}

// refresh brings the record up to date, once for all the requests that ask meanwhile.
func (r *Ring) refresh(ctx context.Context) <-chan singleflight.Result {
	return r.flight.DoChan("", func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		if r.awaitTurn(ctx) {
			r.share(ctx, r.fetchAnew(ctx))
		}
		return r.known.Load(), nil
	})
}

func (r *Ring) fetchAnew(ctx context.Context) *record {
	keys, err := fetch(ctx, r.from, r.cache.Roots())
	next := *r.known.Load()
	next.Tried = r.cache.Now()
	if err == nil {
		next.Keys, next.Fetched = keys, next.Tried
		fetches.WithLabelValues(r.from.Issuer, "ok").Inc()
	} else {
		slog.WarnContext(ctx, ErrUnavailable.Error(), "issuer", r.from.Issuer, "error", err)
		fetches.WithLabelValues(r.from.Issuer, "failed").Inc()
	}
	r.known.Store(&next)
	return &next
}
