// Package share bounds how much of a replica one run or one Caller can take at once.
package share

import (
	"context"
	"errors"
	"sync"
)

// ErrFull reports that too many are already waiting under a key.
var ErrFull = errors.New("too many are waiting")

// Table gives each key a few places, first come first served. It holds nothing for an idle key.
type Table[K comparable] struct {
	places, maxWaiting int

	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	taken chan struct{}
	// members counts those who have a place and those who wait for one.
	members int
}

// NewTable returns a Table in which each key has that many places, and that many more may wait.
func NewTable[K comparable](places, maxWaiting int) *Table[K] {
	return &Table[K]{places: places, maxWaiting: maxWaiting, lines: map[K]*line{}}
}

// Take waits for one of key's places.
func (t *Table[K]) Take(ctx context.Context, key K) (release func(), err error) {
	l, ok := t.join(key)
	if !ok {
		return nil, ErrFull
	}
	select {
	case l.taken <- struct{}{}:
		return func() {
			<-l.taken
			t.leave(key, l)
		}, nil
	case <-ctx.Done():
		t.leave(key, l)
		return nil, ctx.Err()
	}
}

func (t *Table[K]) join(key K) (*line, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[key]
	if l == nil {
		l = &line{taken: make(chan struct{}, t.places)}
		t.lines[key] = l
	}
	if l.members >= t.places+t.maxWaiting {
		return nil, false
	}
	l.members++
	return l, true
}

func (t *Table[K]) leave(key K, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.members--; l.members == 0 {
		delete(t.lines, key)
	}
}
