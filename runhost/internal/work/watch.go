package work

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/service"
)

const watchPeriod = 5 * time.Second

var oldestWaiting = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "jr2_work_oldest_waiting_seconds", Help: "How long the oldest row that nobody has taken has been due, by kind.",
}, []string{"kind"})

// Watch keeps the Queues' metrics current. It asks Postgres for itself, since the work that matters
// here is that which nothing claims.
func Watch(s *service.Service, queues ...*Queue) {
	for _, q := range queues {
		lateness.WithLabelValues(q.kind)
		holding.WithLabelValues(q.kind)
		oldest := oldestWaiting.WithLabelValues(q.kind)
		s.Go(func(ctx context.Context) {
			service.Every(ctx, watchPeriod, func() {
				firsts, err := q.store.NextWork(ctx, q.kind)
				switch {
				case err != nil: // The last figure stands.
				case len(firsts) == 0:
					oldest.Set(0)
				default:
					oldest.Set(max(0, q.store.Now().Sub(firsts[0].DueAt).Seconds()))
				}
			})
		})
	}
}
