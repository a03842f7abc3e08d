package pipe

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"jr2.local/kit/api"
)

func TestPipesAreBoundedAndCloseWhenNobodyReads(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all := New(nil)
		for i := range maxPipes + 1 {
			if _, err := all.add(strconv.Itoa(i)); (err == nil) != (i < maxPipes) {
				t.Fatalf("pipe %d: %v", i, err)
			}
		}
		unread := all.pipes["1"]
		for began := time.Now(); time.Since(began) < 2*abandoned; {
			if _, err := all.Read(t.Context(), api.PipeRead{ID: "0"}); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := all.Read(t.Context(), api.PipeRead{ID: "1"}); !errors.Is(err, errGone) || unread.life.Err() == nil {
			t.Errorf("an abandoned pipe gives %v", err)
		}
	})
}
