package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/modeltest"
	"jr2.local/kit/servicetest"
)

func TestNoCrashRepeatsACallOrAPick(t *testing.T) {
	use := func(a int) modeltest.Answer { return modeltest.Use("calc", "sum", fmt.Sprintf(`{"a":%d}`, a)) }
	w := scripted(t, calls(use(1), use(2)), modeltest.Say("Hm."), calls(use(3), propose, use(4)), modeltest.Pick("note", ""), finish).start()
	rapid.Check(t, func(t *rapid.T) {
		mishaps := rapid.MapOfN(rapid.IntRange(0, 30), rapid.SampledFrom([]mishap{dieBefore, dieAfter, failBefore, failAfter}), 1, 4).Draw(t, "mishaps")
		restarts, dieInCall := rapid.IntRange(0, 2).Draw(t, "restarts"), rapid.IntRange(0, 8).Draw(t, "die in call")
		op, deaths := 0, 0
		var current *turn
		w.broker.mu.Lock()
		w.broker.calls, w.broker.restarts = nil, restarts
		w.broker.during = func() {
			if len(w.broker.calls) == dieInCall {
				w.do(current.expire)
			}
		}
		w.broker.mu.Unlock()
		turn := w.begin(w.offer, nil, func(begun *turn) {
			current = begun
			w.mishap = func() mishap {
				if op++; mishaps[op] == dieAfter || mishaps[op] == dieBefore {
					deaths++
				}
				return mishaps[op]
			}
		})
		for w.rest(turn) == "parked" {
			w.do(func() { turn.answer(`"posted"`, false) })
		}
		if want := []string{`propose{"message":"hi"}`, "note{}", "finish{}"}; turn.state != "over" || !slices.Equal(turn.picks(), want) {
			t.Fatalf("the Turn is %s (%s) with the picks %q", turn.state, turn.reason, turn.picks())
		}
		// A death loses at most the one call that was stored and not yet sent.
		ran := w.broker.ran()
		if !slices.IsSorted(ran) || len(slices.Compact(slices.Clone(ran))) != len(ran) || len(ran) < 4-deaths {
			t.Fatalf("the calls were %q", ran)
		}
	})
}

func TestADroppedConnectionIsOneCallAndUnknown(t *testing.T) {
	w := scripted(t, sum, finish)
	w.broker.during = func() { panic(http.ErrAbortHandler) }
	w.run("over")
	w.equal("calls", len(w.broker.ran()), 1)
	w.has(w.news(1), "outcome of this call is unknown")
}

func TestASuccessorCallsAnOpenCallUnknown(t *testing.T) {
	w := scripted(t, sum, finish)
	turn := w.begin(w.offer, nil, nil)
	w.broker.during = func() { w.do(turn.expire) }
	w.start().await(turn, "over")
	w.equal("calls", len(w.broker.ran()), 1)
	w.has(w.news(1), "outcome of this call is unknown")
}

func TestASuccessorMakesACallThatCertainlyDidNotRun(t *testing.T) {
	w := scripted(t, sum, finish)
	w.broker.restarts = 1
	w.start().await(w.begin(w.offer, nil, func(turn *turn) {
		w.mishap = func() mishap {
			if n := len(turn.entries); n > 0 && turn.Lease.Number == 1 && bytes.Contains(turn.entries[n-1].State, []byte(`"unsent"`)) {
				return dieBefore
			}
			return none
		}
	}), "over")
	w.equal("calls", len(w.broker.ran()), 1)
	w.equal("result", w.news(1), "the sum is 42")
}

func TestADrainStoresTheCallUnderWay(t *testing.T) {
	w := scripted(t, calls(sum, modeltest.Use("calc", "sum", `{"a":2}`)), finish)
	calling, release := make(chan bool, 2), make(chan bool)
	w.broker.during = func() {
		calling <- true
		<-release
	}
	turn := w.start().begin(w.offer, nil, nil)
	<-calling
	go func() {
		defer close(release)
		for ready := true; ready; time.Sleep(100 * time.Millisecond) {
			response, err := http.Get("http://" + w.replica.InternalAddress() + "/readyz")
			ready = err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}
	}()
	w.replica.Stop()
	w.do(func() { w.equal("returns", turn.returns, 1) })
	w.restart(t)
	w.start().await(turn, "over")
	w.equal("calls", w.broker.ran(), []string{`sum{"a":1}`, `sum{"a":2}`})
	w.equal("results", w.news(1), "the sum is 42\nthe sum is 42")
}

func TestALostLeaseOrADrainEndsAModelRequest(t *testing.T) {
	t.Parallel()
	asked, ended := make(chan bool, 2), make(chan bool, 2)
	w := newWorld(t, config.OpenAICompletions, func(ctx context.Context, _ modeltest.Request) modeltest.Answer {
		asked <- true
		<-ctx.Done()
		ended <- true
		return finish
	})
	w.options.Silence = time.Hour
	lost := w.start().begin(w.offer, nil, nil)
	<-asked
	w.do(func() { lost.state = "over" })
	<-ended

	returned := w.begin(w.offer, nil, nil)
	<-asked
	w.replica.Stop()
	<-ended
	w.do(func() { w.equal("returns", returned.returns, 1) })
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	w := scripted(t, finish)
	newer := w.begin(w.offer, nil, func(t *turn) { t.entries = []api.Entry{{Seq: 1, State: json.RawMessage(`{"format":3}`)}} })
	w.options.Turns = 1
	w.addresses = w.addresses[:1]
	w.start()
	servicetest.Eventually(t, "it is leased", func() (leased bool) {
		w.do(func() { leased = newer.Lease.Number > 0 })
		return leased
	})
	// With one place, the next Turn runs only once the harness has let go of the first.
	w.await(w.begin(w.offer, nil, nil), "over")
	w.do(func() { w.equal("state and entries", []any{newer.state, len(newer.entries)}, []any{"leased", 1}) })
}

// The memory is the whole test's, so it counts the model server's and runhost's too.
func TestAThousandTurnsFitInMemoryAndParkedOnesHoldNothing(t *testing.T) {
	const turns = 1000
	var waiting atomic.Int64
	release := make(chan bool)
	slow := httptest.NewServer(modeltest.Handler(func(ctx context.Context, _ modeltest.Request) modeltest.Answer {
		waiting.Add(1)
		select {
		case <-release:
		case <-ctx.Done():
		}
		return propose
	}))
	t.Cleanup(slow.Close)
	w := newWorld(t, config.OpenAICompletions, nil)
	w.provider.BaseURL, w.options.Silence, w.addresses = slow.URL, time.Hour, w.addresses[:1]
	w.start()
	var all []*turn
	for range turns {
		all = append(all, w.begin(w.offer, nil, nil))
	}
	servicetest.Eventually(t, "every Turn waits for the model", func() bool { return waiting.Load() == turns })
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	used := (memory.Sys - memory.HeapReleased) >> 20
	if t.Logf("%d MiB", used); used > 500 {
		t.Errorf("%d Turns take %d MiB", turns, used)
	}
	close(release)
	for _, turn := range all {
		w.await(turn, "parked")
	}
	// What stays is the pools of idle connections, at both of their ends.
	servicetest.Eventually(t, "the Turns' goroutines end", func() bool { return runtime.NumGoroutine() < 1500 })
}
