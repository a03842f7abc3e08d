package feed

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/store"
)

// wakeGap lets a busy replica name many runs in one message.
const wakeGap = 20 * time.Millisecond

// Waker tells console-api, through Redis, which runs have stepped. No step waits for it.
type Waker struct {
	mu      sync.Mutex
	stepped api.Wake
	pending chan struct{}
}

// NewWaker publishes until the service ends.
func NewWaker(s *service.Service, redis *cache.Redis) *Waker {
	w := &Waker{stepped: api.Wake{}, pending: make(chan struct{}, 1)}
	s.Go(func(ctx context.Context) {
		for store.Sleep(ctx, wakeGap) {
			select {
			case <-ctx.Done():
			case <-w.pending:
				if err := redis.Client.Publish(ctx, redis.Key(api.WakeChannel), []byte(encode(w.take()))).Err(); err != nil {
					slog.DebugContext(ctx, "feeds were not woken, and will poll", "error", err)
				}
			}
		}
	})
	return w
}

// Wake notes that a run has stepped.
func (w *Waker) Wake(workflow string, run uuid.UUID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stepped[workflow] = append(w.stepped[workflow], run.String())
	select {
	case w.pending <- struct{}{}:
	default:
	}
}

func (w *Waker) take() api.Wake {
	w.mu.Lock()
	defer w.mu.Unlock()
	stepped := w.stepped
	w.stepped = api.Wake{}
	return stepped
}
