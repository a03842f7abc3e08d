package app_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func TestOnlyABusyTargetSharesConnectionsAndNoCallIsRepeated(t *testing.T) {
	var mu sync.Mutex
	calls, connections := map[string]int{}, map[string]int{}
	shared := 0
	var sentSoFar atomic.Int32
	e := startEffector(t, newTarget(t, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		calls[r.URL.RawQuery]++
		if connections[r.RemoteAddr]++; sentSoFar.Load() < 100 && !r.Close {
			t.Errorf("call %d leaves its connection open", len(calls))
		}
		if connections[r.RemoteAddr] > 1 && !r.Close {
			shared++
			panic(http.ErrAbortHandler) // A Transport would send this GET again.
		}
	}), 0)

	var all []api.EffectStart
	sent, first := 0, e.deploy("")
	servicetest.Eventually(t, "a connection is shared", func() bool {
		var message api.EffectStarts
		for range 60 {
			start := first
			sent++
			sentSoFar.Add(1)
			start.ID, start.Request = fmt.Sprint(sent), fmt.Appendf(nil, `{"method":"GET","origin":%q,"query":{"n":["%d"]}}`, e.origin, sent)
			message.Starts = append(message.Starts, start)
		}
		if answer, err := wire.Call(t.Context(), e.runhost, api.StartEffects, message); err != nil || len(answer.States) != 60 {
			t.Fatalf("got %v, %v", answer, err)
		}
		if all = append(all, message.Starts...); len(all) == 60 { // The origin is not busy yet.
			for _, start := range all {
				e.start(t.Context(), start, api.EffectSettled)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		return shared > 0
	})
	for _, start := range all {
		e.start(t.Context(), start, api.EffectSettled)
	}
	mu.Lock()
	defer mu.Unlock()
	for call, times := range calls {
		if times != 1 {
			t.Errorf("%s came %d times", call, times)
		}
	}
	if len(calls) != sent {
		t.Errorf("%d of %d calls came", len(calls), sent)
	}
}
