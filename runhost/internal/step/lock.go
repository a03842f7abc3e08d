package step

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/google/uuid"

	"jr2.local/kit/api"
)

// maxQueued bounds the requests that wait for one run on one replica.
const maxQueued = 1024

// locks lets one replica's steps of a run take turns. Postgres would keep them right without it,
// but they would beat each other's commits, and spoil the groups that they share with other runs.
type locks struct {
	mu   sync.Mutex
	runs map[uuid.UUID]*turn
}

type turn struct {
	taken  chan struct{}
	queued int
}

// Lock waits for this replica's turn at each of the runs.
func (w *Writer) Lock(ctx context.Context, runs ...uuid.UUID) (unlock func(), err error) {
	slices.SortFunc(runs, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, run := range slices.Compact(runs) {
		release, err := w.locks.take(ctx, run)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

func (l *locks) take(ctx context.Context, run uuid.UUID) (release func(), err error) {
	t, ok := l.join(run)
	if !ok {
		return nil, api.Errorf(http.StatusTooManyRequests, "more than %d events are waiting for this run: try again", maxQueued)
	}
	select {
	case t.taken <- struct{}{}:
		return func() {
			<-t.taken
			l.leave(run, t)
		}, nil
	case <-ctx.Done():
		l.leave(run, t)
		return nil, ctx.Err()
	}
}

func (l *locks) join(run uuid.UUID) (*turn, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runs == nil {
		l.runs = map[uuid.UUID]*turn{}
	}
	t := l.runs[run]
	if t == nil {
		t = &turn{taken: make(chan struct{}, 1)}
		l.runs[run] = t
	}
	if t.queued >= maxQueued {
		return nil, false
	}
	t.queued++
	return t, true
}

func (l *locks) leave(run uuid.UUID, t *turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.queued--; t.queued == 0 {
		delete(l.runs, run)
	}
}
