package store

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowTryThatIsBeatenIsMadeAgain(t *testing.T) {
	for beaten, want := range map[int]error{1: nil, leastTries - 1: nil, leastTries: ErrConflict} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := Retry(t.Context(), func(bool) error {
				time.Sleep(retryFor + time.Second)
				if tries++; tries <= beaten {
					return ErrConflict
				}
				return nil
			})
			if !errors.Is(err, want) {
				t.Errorf("beaten %d times: Retry() = %v, want %v", beaten, err, want)
			}
		})
	}
}
