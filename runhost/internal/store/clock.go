package store

import (
	"context"
	"errors"
	"time"

	"jr2.local/kit/service"
)

const (
	clockPeriod = 500 * time.Millisecond
	// After this long without a reading, the replica reports itself unready.
	clockStale = 3 * time.Second
	// vanished is how long a reading may hang before the server counts as gone.
	vanished = 8 * time.Second
)

// EndOfTime is later than any row.
var EndOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// reading ties Postgres's clock to this process's monotonic one.
type reading struct {
	postgres, local time.Time
	// error is how far off the reading can be: half its round trip.
	error time.Duration
	// answered is when Postgres last answered, whether or not that reading was kept.
	answered time.Time
}

// Now returns the time on Postgres's clock, which all replicas share, with no round trip.
//
// It rises with each call, so that lists show what was done in the order it was done: where a sharper
// reading would set it back, it creeps until that has caught up. Only a change of Postgres's own clock moves it back.
func (s *Store) Now() time.Time {
	for {
		last, r := s.lastNow.Load(), s.clock.Load()
		now := r.postgres.Add(time.Since(r.local)).UnixMicro()
		if now <= last && last-now < vanished.Microseconds() { // No reading is further off than that.
			now = last + 1
		}
		if s.lastNow.CompareAndSwap(last, now) {
			return time.UnixMicro(now).UTC()
		}
	}
}

func (s *Store) readClock(ctx context.Context) error {
	asked := time.Now()
	postgres, err := s.Queries.Now(ctx)
	if err != nil {
		return err
	}
	half := time.Since(asked) / 2
	fresh := reading{postgres, asked.Add(half), half, time.Now()}
	// Under load a reading is vague. Keep a sharper one for as long as the two agree.
	if old := s.clock.Load(); old != nil && old.error < half {
		if drift := postgres.Sub(old.postgres) - fresh.local.Sub(old.local); drift.Abs() <= half+old.error {
			fresh.postgres, fresh.local, fresh.error = old.postgres, old.local, old.error
		}
	}
	s.clock.Store(&fresh)
	return nil
}

func (s *Store) followClock(ctx context.Context) {
	service.Every(ctx, clockPeriod, func() {
		ctx, cancel := context.WithTimeout(ctx, vanished)
		defer cancel()
		// A machine that has gone closes no connection, and each would cost some statement its timeout.
		if s.readClock(ctx) != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.pool.Reset()
		}
	})
}

func (s *Store) reachable(context.Context) error {
	if time.Since(s.clock.Load().answered) > clockStale {
		return errors.New("no answer from Postgres")
	}
	return nil
}
