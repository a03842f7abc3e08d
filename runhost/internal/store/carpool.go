package store

import (
	"sync"
	"time"
)

const (
	// patience is how long a rider waits behind a trip before another sets out beside it.
	patience = 25 * time.Millisecond
	maxTrips = 4
	// maxWaiting bounds the riders of one carpool.
	maxWaiting = 8192
)

// carpool lets those who come while a trip to Postgres is under way share the next one. A lone rider
// is not delayed, and the busier the replica, the less each costs.
type carpool[R any] struct {
	// choose says how many of the first in line fit in one trip, which is at least one.
	choose func(waiting []R) int
	drive  func(riders []R)

	mu      sync.Mutex
	waiting []R
	trips   int
}

// ride returns once rider's done is closed, which drive sees to. It reports false at once if too
// many are waiting.
func (c *carpool[R]) ride(rider R, done <-chan struct{}) bool {
	c.mu.Lock()
	if len(c.waiting) >= maxWaiting {
		c.mu.Unlock()
		return false
	}
	c.waiting = append(c.waiting, rider)
	riders := c.departLocked(1)
	c.mu.Unlock()

	if riders != nil {
		c.trip(riders) // On this goroutine, since handing over to another costs a wake-up each way.
	}
	for wait := patience; ; wait = min(2*wait, time.Second) {
		select {
		case <-done:
			return true
		case <-time.After(wait):
		}
		c.mu.Lock()
		c.sendOffLocked(maxTrips)
		c.mu.Unlock()
	}
}

func (c *carpool[R]) sendOffLocked(limit int) {
	if riders := c.departLocked(limit); riders != nil {
		go c.trip(riders)
	}
}

// departLocked returns the riders of a new trip, or nil if nobody waits or limit trips are under way.
func (c *carpool[R]) departLocked(limit int) []R {
	if len(c.waiting) == 0 || c.trips >= limit {
		return nil
	}
	n := c.choose(c.waiting)
	riders := c.waiting[:n:n]
	if c.waiting = c.waiting[n:]; len(c.waiting) == 0 {
		c.waiting = nil // So that the riders can be collected.
	}
	c.trips++
	return riders
}

// trip drives riders, and sends off whoever has gathered meanwhile.
func (c *carpool[R]) trip(riders []R) {
	c.drive(riders)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trips--
	c.sendOffLocked(1)
}
