// Package repeat remembers in Redis the deliveries that runhost has just taken, so that a repeat
// need not be handed over again. The check that counts is runhost's: here a miss proves nothing.
package repeat

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
)

// lifetime is below the least retention, an hour, so no key outlives the row that it stands for.
const lifetime = 30 * time.Minute

var failures = promauto.NewCounter(prometheus.CounterOpts{
	Name: "jr2_hookdoor_redis_failures_total",
	Help: "Reads and writes of repeat keys that failed.",
})

// Memory holds the repeat keys of every Hook.
type Memory struct{ redis *cache.Redis }

// New returns a Memory in redis.
func New(redis *cache.Redis) *Memory { return &Memory{redis} }

// Has reports whether d's Hook is known to have taken its id or its digest.
func (m *Memory) Has(ctx context.Context, d api.Delivery) bool {
	found, err := m.redis.Exists(ctx, m.keys(d)...).Result()
	note(ctx, err)
	return found > 0
}

// Add remembers a delivery that runhost has committed. A repeat is not one: it claimed nothing,
// and its id or its digest may be new.
func (m *Memory) Add(ctx context.Context, d api.Delivery) {
	writes := m.redis.Pipeline()
	for _, key := range m.keys(d) {
		writes.Set(ctx, key, "", lifetime)
	}
	_, err := writes.Exec(ctx)
	note(ctx, err)
}

func (m *Memory) keys(d api.Delivery) []string {
	hook := m.redis.Key("hook:" + d.Hook)
	return []string{hook + ":id:" + d.ID, hook + ":digest:" + d.Digest}
}

func note(ctx context.Context, err error) {
	if err != nil {
		failures.Inc()
		slog.DebugContext(ctx, "going on without Redis", "error", err)
	}
}
