package carpool_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"jr2.local/runhost/internal/carpool"
)

// trips has riders come at these milliseconds, and returns how many shared each trip and when each was done.
// A rider is the time that it makes its trip take.
func trips(t *testing.T, comes []int, takes []time.Duration) (sizes []int, done []time.Duration) {
	synctest.Test(t, func(*testing.T) {
		var mu sync.Mutex
		pool := carpool.Pool[time.Duration]{
			Seats: func(waiting []time.Duration) int { return min(len(waiting), 3) },
			Drive: func(riders []time.Duration) {
				mu.Lock()
				sizes = append(sizes, len(riders))
				mu.Unlock()
				time.Sleep(slices.Max(riders))
			},
		}
		began, riders := time.Now(), sync.WaitGroup{}
		done = make([]time.Duration, len(comes))
		for i, at := range comes {
			riders.Go(func() {
				time.Sleep(time.Duration(at) * time.Millisecond)
				pool.Ride(takes[i])
				done[i] = time.Since(began) / time.Millisecond
			})
		}
		riders.Wait()
	})
	return sizes, done
}

func TestThoseWhoComeDuringATripShareTheNext(t *testing.T) {
	sizes, done := trips(t, []int{0, 1, 2, 3, 4}, slices.Repeat([]time.Duration{5 * time.Millisecond}, 5))
	if !slices.Equal(sizes, []int{1, 3, 1}) || !slices.Equal(done, []time.Duration{5, 10, 10, 10, 15}) {
		t.Errorf("trips of %d, done at %d ms", sizes, done)
	}
}

func TestAStuckTripHoldsNobodyElseForLong(t *testing.T) {
	if _, done := trips(t, []int{0, 1}, []time.Duration{time.Minute, time.Millisecond}); done[1] != 27 {
		t.Errorf("the second was done at %d ms, want 27", done[1])
	}
}
