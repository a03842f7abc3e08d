package run

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/store"
)

const (
	// maxWaiters bounds the requests that wait on one replica, and maxCallerWaiters one Caller's.
	maxWaiters       = 10_000
	maxCallerWaiters = 2000
	// endPoll is how soon a waiter hears of an end that another replica committed. Each run that is
	// waited for adds pollSpacing.
	endPoll     = 50 * time.Millisecond
	pollSpacing = 100 * time.Microsecond
)

// ends tells requests that the run which they wait for has ended.
type ends struct {
	store   *store.Store
	closing <-chan struct{}

	mu      sync.Mutex
	watched map[uuid.UUID]*watch
	callers map[string]int
	waiters int
}

type watch struct {
	ended   chan struct{}
	waiters int
}

func watchEnds(s *service.Service, st *store.Store) *ends {
	e := &ends{store: st, closing: s.Closing(), watched: map[uuid.UUID]*watch{}, callers: map[string]int{}}
	s.Go(func(ctx context.Context) {
		for n := 0; store.Sleep(ctx, endPoll+time.Duration(n)*pollSpacing); {
			n = e.poll(ctx)
		}
	})
	return e
}

// patience reads how long a request will wait for its run's end.
func patience(r *service.Request) (time.Duration, error) {
	text := r.URL.Query().Get("wait")
	if text == "" {
		return 0, nil
	}
	seconds, err := strconv.Atoi(text)
	if err != nil || seconds < 1 || seconds > api.MaxWaitSeconds {
		return 0, api.Errorf(http.StatusBadRequest, "wait must be a whole number of seconds from 1 to %d", api.MaxWaitSeconds)
	}
	return time.Duration(seconds) * time.Second, nil
}

// await returns when the run has ended, the time is up or the replica is closing.
func (e *ends) await(r *service.Request, run uuid.UUID, patience time.Duration) error {
	w := e.join(r.Caller.ID(), run)
	if w == nil {
		return api.Errorf(http.StatusTooManyRequests, "too many requests are waiting for runs to end: try again")
	}
	defer e.leave(r.Caller.ID(), run, w)
	r.StepAside()
	select {
	case <-w.ended:
	case <-time.After(patience):
	case <-e.closing:
	case <-r.Context().Done():
	}
	return r.Context().Err()
}

func (e *ends) join(caller string, run uuid.UUID) *watch {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.waiters >= maxWaiters || e.callers[caller] >= maxCallerWaiters {
		return nil
	}
	if e.watched[run] == nil {
		e.watched[run] = &watch{ended: make(chan struct{})}
	}
	e.watched[run].waiters++
	e.callers[caller]++
	e.waiters++
	return e.watched[run]
}

func (e *ends) leave(caller string, run uuid.UUID, w *watch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w.waiters--; w.waiters == 0 && e.watched[run] == w {
		delete(e.watched, run)
	}
	if e.callers[caller]--; e.callers[caller] == 0 {
		delete(e.callers, caller)
	}
	e.waiters--
}

// ended releases whoever waits for a run.
func (e *ends) ended(run uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w := e.watched[run]; w != nil {
		close(w.ended)
		delete(e.watched, run)
	}
}

// poll looks at every run that is waited for, and says how many there are.
func (e *ends) poll(ctx context.Context) int {
	e.mu.Lock()
	runs := slices.Collect(maps.Keys(e.watched))
	e.mu.Unlock()
	if len(runs) > 0 {
		over, _ := e.store.EndedAmong(ctx, runs) // After a failure, the next poll asks again.
		for _, run := range over {
			e.ended(run)
		}
	}
	return len(runs)
}
