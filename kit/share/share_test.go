package share_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"jr2.local/kit/share"
)

func TestAKeyWaitsOnlyBehindItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := share.NewTable[string](1, 2)
		first, _ := table.Take(t.Context(), "busy")
		results := make(chan error, 2)
		impatient, giveUp := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{impatient, t.Context()} {
			go func() {
				_, err := table.Take(ctx, "busy")
				results <- err
			}()
		}
		synctest.Wait()

		if _, err := table.Take(t.Context(), "busy"); !errors.Is(err, share.ErrFull) || len(results) > 0 {
			t.Errorf("a full line gave %v, and %d of it got through", err, len(results))
		}
		if _, err := table.Take(t.Context(), "other"); err != nil {
			t.Errorf("another key gave %v", err)
		}
		giveUp()
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("the one that gave up got %v", err)
		}
		first()
		if err := <-results; err != nil {
			t.Errorf("the next in line got %v", err)
		}
	})
}
