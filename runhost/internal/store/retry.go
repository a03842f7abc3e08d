package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	retryFor = 5 * time.Second
	// leastTries is for a busy replica, where one beaten try can outlast retryFor.
	leastTries = 5
)

// Retry calls try until its commit is neither beaten nor in doubt, for a few seconds at most.
//
// try must read afresh and look for its own earlier commit. It is told when one is in doubt, since
// that commit may land even after the read. While one is, no other failure is reported in its place.
func Retry(ctx context.Context, try func(doubt bool) error) error {
	var doubt error
	var tries int
	for pause, deadline := time.Millisecond, time.Now().Add(retryFor); ; pause = min(2*pause, 200*time.Millisecond) {
		err := try(doubt != nil)
		if errors.Is(err, ErrDoubt) {
			doubt = err
		}
		if doubt != nil && (errors.Is(err, errOutage) || errors.Is(err, errCrowded)) {
			err = doubt
		}
		if !errors.Is(err, ErrConflict) && !errors.Is(err, ErrDoubt) {
			return err
		}
		tries++
		spent := time.Now().After(deadline) && (doubt != nil || tries >= leastTries)
		if spent || !Sleep(ctx, rand.N(pause)) {
			if doubt != nil {
				return doubt
			}
			return err
		}
	}
}

// Sleep waits for d, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
