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

func TestOverloadDoesNotHideACommitInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := Retry(t.Context(), func(doubt bool) error {
			if doubt {
				return errCrowded // It promises that nothing has changed.
			}
			return ErrDoubt
		})
		if !errors.Is(err, ErrDoubt) {
			t.Errorf("Retry() = %v, want the doubt", err)
		}
	})
}
