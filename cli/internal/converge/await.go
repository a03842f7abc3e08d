package converge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// patience is above the period in which a kubelet updates a mounted Secret.
	patience           = 150 * time.Second
	tryTimeout         = 30 * time.Second
	minPause, maxPause = 25 * time.Millisecond, time.Second
)

type permanent struct{ error }

// Permanent marks an error that waiting cannot cure.
func Permanent(err error) error { return permanent{err} }

// Await calls try until it returns nil or a [Permanent] error, and gives up after 150 seconds.
func Await(ctx context.Context, try func(context.Context) error) error {
	return AwaitFor(ctx, patience, try)
}

// AwaitFor is [Await] with a limit of the caller's.
func AwaitFor(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	for began := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(attempt)
		cancel()
		if _, final := errors.AsType[permanent](err); final || err == nil {
			return err
		}
		if time.Since(began) > limit {
			return fmt.Errorf("gave up after %s: %w", limit, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(max(time.Since(began)/20, minPause), maxPause)):
		}
	}
}
