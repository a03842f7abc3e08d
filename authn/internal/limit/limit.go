// Package limit holds each Caller to its rate, across the replicas.
//
// A Caller has one bucket in Redis, which holds a second's worth of requests. A replica leases them in
// batches, and remembers a refusal until the next batch is due, so few requests wait for Redis.
package limit

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
)

const (
	// batches is how many leases make up a second. It bounds both the trips to Redis and what a replica
	// can hold unused.
	batches = 50
	// alonePeriod is how long Redis is left alone after it fails.
	alonePeriod = 2 * time.Second
	maxCallers  = 1 << 16
)

var leases = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_authn_rate_leases_total",
	Help: "Times that Redis was asked for a batch of a Caller's requests, by its answer.",
}, []string{"result"})

// take spends ARGV[1] microseconds of a bucket, or returns how many to wait. The key holds when the
// bucket will be full again, by Redis's clock; a value that cannot be that is ignored.
var take = redis.NewScript(`
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local full = tonumber(redis.call('GET', KEYS[1]))
if not (full and full > now and full <= now + 1e6) then full = now end
full = full + ARGV[1]
if full > now + 1e6 then return full - now - 1e6 end
redis.call('SET', KEYS[1], full, 'PX', 1000)
return 0`)

// Limiter counts every Caller's requests. It outlives a change of config.
type Limiter struct {
	redis      *cache.Redis
	shares     *lru.Cache[key, *share]
	aloneUntil atomic.Pointer[time.Time]
}

// A new limit makes a new share, so no lease outlives the limit that gave it.
type key struct {
	caller    string
	perSecond int64
}

// share is what this replica holds of a Caller's bucket.
type share struct {
	mu     sync.Mutex
	leased int64
	// emptyUntil is when the bucket will have another batch.
	emptyUntil time.Time
	// alone stands in for the bucket while Redis is down.
	alone *rate.Limiter
}

// New returns a Limiter that shares its counts through shared.
func New(shared *cache.Redis) (*Limiter, error) {
	shares, err := lru.New[key, *share](maxCallers)
	l := &Limiter{redis: shared, shares: shares}
	l.aloneUntil.Store(new(time.Time))
	return l, err
}

// Spend counts one request of a Caller, or refuses it with a 429. A perSecond of zero sets no limit.
func (l *Limiter) Spend(ctx context.Context, caller string, perSecond int64) error {
	if perSecond <= 0 || l.allow(ctx, key{caller, perSecond}) {
		return nil
	}
	return api.Errorf(http.StatusTooManyRequests, "this Caller is over its rate limit of %d a second", perSecond)
}

func (l *Limiter) allow(ctx context.Context, k key) bool {
	s := l.share(k)
	s.mu.Lock() // Only this Caller's requests wait for its lease.
	defer s.mu.Unlock()
	if s.leased == 0 {
		if time.Now().Before(s.emptyUntil) {
			return false
		}
		if time.Now().Before(*l.aloneUntil.Load()) || !l.lease(ctx, k, s) {
			return s.alone.Allow()
		}
	}
	if s.leased == 0 {
		return false
	}
	s.leased--
	return true
}

func (l *Limiter) share(k key) *share {
	if s, ok := l.shares.Get(k); ok {
		return s
	}
	s := &share{alone: rate.NewLimiter(rate.Limit(k.perSecond), int(k.perSecond))}
	if first, raced, _ := l.shares.PeekOrAdd(k, s); raced {
		return first
	}
	return s
}

// lease asks for a batch, and reports whether Redis answered.
func (l *Limiter) lease(ctx context.Context, k key, s *share) bool {
	batch := max(1, k.perSecond/batches)
	cost := batch * time.Second.Microseconds() / k.perSecond
	// A client that hangs up is no outage.
	wait, err := take.Run(context.WithoutCancel(ctx), l.redis.Client, []string{l.redis.Key("rate:" + k.caller)}, cost).Int64()
	switch {
	case err != nil:
		slog.DebugContext(ctx, "limiting rates alone", "error", err)
		l.aloneUntil.Store(new(time.Now().Add(alonePeriod)))
		leases.WithLabelValues("failed").Inc()
	case wait > 0:
		s.emptyUntil = time.Now().Add(time.Duration(wait) * time.Microsecond)
		leases.WithLabelValues("empty").Inc()
	default:
		s.leased = batch
		leases.WithLabelValues("granted").Inc()
	}
	return err == nil
}
