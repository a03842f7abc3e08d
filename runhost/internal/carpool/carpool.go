// Package carpool lets those who come while a round trip is under way share the next one. A lone
// rider is not delayed, and the busier the replica, the less each costs.
package carpool

import (
	"sync"
	"time"
)

const (
	// patience is how long a rider waits behind a trip before another sets out beside it.
	patience   = 25 * time.Millisecond
	maxTrips   = 4
	maxWaiting = 8192
)

// Pool gathers riders of type R.
type Pool[R any] struct {
	// Seats says how many of the first in line fit in one trip, which is at least one.
	Seats func(waiting []R) int
	// Drive makes the trip, and leaves each rider its result.
	Drive func(riders []R)

	mu      sync.Mutex
	waiting []R
	arrived []chan struct{} // one for each of waiting
	trips   int
}

// Ride returns once rider's trip is over. It reports false at once if too many are waiting.
func (p *Pool[R]) Ride(rider R) bool {
	arrived := make(chan struct{})
	p.mu.Lock()
	if len(p.waiting) >= maxWaiting {
		p.mu.Unlock()
		return false
	}
	p.waiting, p.arrived = append(p.waiting, rider), append(p.arrived, arrived)
	trip := p.departLocked(1)
	p.mu.Unlock()

	if trip != nil {
		trip() // On this goroutine, since handing over to another costs a wake-up each way.
	}
	for wait := patience; ; wait = min(2*wait, time.Second) {
		select {
		case <-arrived:
			return true
		case <-time.After(wait):
		}
		p.mu.Lock()
		p.sendOffLocked(maxTrips)
		p.mu.Unlock()
	}
}

func (p *Pool[R]) sendOffLocked(limit int) {
	if trip := p.departLocked(limit); trip != nil {
		go trip()
	}
}

// departLocked returns a new trip, or nil if nobody waits or limit trips are under way.
func (p *Pool[R]) departLocked(limit int) (trip func()) {
	if len(p.waiting) == 0 || p.trips >= limit {
		return nil
	}
	n := p.Seats(p.waiting)
	riders, arrived := p.waiting[:n:n], p.arrived[:n:n]
	if p.waiting, p.arrived = p.waiting[n:], p.arrived[n:]; len(p.waiting) == 0 {
		p.waiting, p.arrived = nil, nil // So that the riders can be collected.
	}
	p.trips++
	return func() {
		defer p.finish(arrived)
		p.Drive(riders)
	}
}

// finish lets a trip's riders go, and sends off whoever has gathered meanwhile.
func (p *Pool[R]) finish(arrived []chan struct{}) {
	for _, rider := range arrived {
		close(rider)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trips--
	p.sendOffLocked(1)
}
