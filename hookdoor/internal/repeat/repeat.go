// Package repeat remembers in Redis the deliveries that runhost has just taken, so that a repeat
// need not be handed over again. The check that counts is runhost's: here a miss proves nothing.
package repeat

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

// lifetime is below the least retention, an hour, so no key outlives the row that it stands for.
const lifetime = 30 * time.Minute

const epochPeriod = 500 * time.Millisecond

var failures = promauto.NewCounter(prometheus.CounterOpts{
	Name: "jr2_hookdoor_redis_failures_total",
	Help: "Reads and writes of repeat keys that failed.",
})

// Memory holds the repeat keys of every Hook.
type Memory struct {
	redis *cache.Redis
	// epoch prefixes the keys, since a restore loses rows that they stand for. It is nil while unknown.
	epoch atomic.Pointer[string]
}

// New returns a Memory in redis, which follows runhost's epoch until the service ends.
func New(s *service.Service, redis *cache.Redis) *Memory {
	m := &Memory{redis: redis}
	s.Go(func(ctx context.Context) { service.Every(ctx, epochPeriod, func() { m.readEpoch(ctx, s.Wire()) }) })
	return m
}

func (m *Memory) readEpoch(ctx context.Context, runhost *wire.Client) {
	ctx, cancel := context.WithTimeout(ctx, epochPeriod)
	defer cancel()
	if epoch, err := wire.Call(ctx, runhost, api.ReadEpochID, api.None{}); err == nil {
		m.epoch.Store(&epoch.ID)
	} else {
		m.epoch.Store(nil)
	}
}

// Has reports whether d's Hook is known to have taken its id or its digest.
func (m *Memory) Has(ctx context.Context, d api.Delivery) bool {
	keys := m.keys(d)
	if keys == nil {
		return false
	}
	found, err := m.redis.Client.Exists(ctx, keys...).Result()
	note(ctx, err)
	return found > 0
}

// Add remembers a delivery that runhost has committed. A repeat is not one: it claimed nothing,
// and its id or its digest may be new.
func (m *Memory) Add(ctx context.Context, d api.Delivery) {
	writes := m.redis.Client.Pipeline()
	for _, key := range m.keys(d) {
		writes.Set(ctx, key, "", lifetime)
	}
	_, err := writes.Exec(ctx)
	note(ctx, err)
}

func (m *Memory) keys(d api.Delivery) []string {
	epoch := m.epoch.Load()
	if epoch == nil {
		return nil
	}
	hook := m.redis.Key(*epoch + ":hook:" + d.Hook)
	return []string{hook + ":id:" + d.ID, hook + ":digest:" + d.Digest}
}

func note(ctx context.Context, err error) {
	if err != nil {
		failures.Inc()
		slog.DebugContext(ctx, "going on without Redis", "error", err)
	}
}
