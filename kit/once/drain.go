package once

import (
	"context"
	"time"
)

const (
	// abandoned is how long a drain waits for confirmations after the last poll.
	abandoned   = 30 * time.Second
	drainPeriod = 50 * time.Millisecond
)

// Drain makes every new id [Never], and returns when the process may exit and leave no sender in
// doubt: no job runs, every output is confirmed, and window has passed since a poll last learned
// that the boot takes new ids. Until then, that sender's start may still be on its way.
//
// Confirmations are not awaited once senders have stopped polling. The error is ctx's.
func (t *Table) Drain(ctx context.Context, window time.Duration) error {
	t.mu.Lock()
	t.draining = true
	t.mu.Unlock()

	for !t.drained(window) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(drainPeriod):
		}
	}
	return nil
}

func (t *Table) drained(window time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.invited) < window {
		return false
	}
	wanted := time.Since(t.polled) < abandoned
	for _, e := range t.entries {
		if e.State == Running || wanted && !e.confirmed {
			return false
		}
	}
	return true
}
