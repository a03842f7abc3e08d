package feed_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/servicetest"
)

func runs(step int) string {
	return fmt.Sprintf("event: runs\ndata: [{\"step\":%d}]\nretry: 2000\n", step)
}

func TestEachReaderSeesItsOwnViewOfARunToItsEnd(t *testing.T) {
	w := newWorld(t, untimed)
	whole, observer := w.follow(), w.get("/workflows/release/runs/r1/events", holder(caller.Start, "release"))
	if got := whole.Header.Get("Content-Type"); got != "text/event-stream" {
		t.Errorf("Content-Type = %q", got)
	}
	w.step(
		api.Frame{Event: "emit", Data: []byte(`{"type":"note","text":"a\n\nevent: b"}`), Observed: []byte(`{"type":"note"}`)},
		api.Frame{Event: "effect", Data: []byte(`{"slot":"deploy"}`)},
		status(2),
	)
	whole.expect(wholeStatus(1), "event: emit\n"+`data: {"type":"note","text":"a\n\nevent: b"}`+"\n",
		"event: effect\ndata: {\"slot\":\"deploy\"}\n", wholeStatus(2))
	observer.expect(observedStatus(1), "event: emit\ndata: {\"type\":\"note\"}\n", observedStatus(2))

	w.change(func() { w.log, w.ended = append(w.log, status(3)), true })
	w.step()
	whole.expect(wholeStatus(3), end)
	observer.expect(observedStatus(3), end)
	w.follow().expect(wholeStatus(3), end)
	servicetest.Eventually(t, "no poller is left", func() bool { return metric(t, "jr2_feed_topics")+metric(t, "jr2_feeds_open") == 0 })
}

func TestEachReaderOfAConversationGetsEveryEntryAfterItsOwnCursor(t *testing.T) {
	w := newWorld(t, untimed)
	const path = "/runs/r1/conversations/r1%2Ftriager/events"
	reader := holder(caller.Read, "release")
	early := w.get(path, reader)
	w.step(status(2), status(3), status(4), status(5), status(6))
	early.expect(wholeStatus(1), wholeStatus(2), wholeStatus(3), wholeStatus(4), wholeStatus(5), wholeStatus(6))
	late := w.get(path+"?after=3", reader)
	late.expect(wholeStatus(4), wholeStatus(5), wholeStatus(6))

	w.change(func() { w.log, w.ended = append(w.log, status(7)), true })
	w.step()
	early.expect(wholeStatus(7), end)
	late.expect(wholeStatus(7), end)
	servicetest.Eventually(t, "no poller is left", func() bool { return metric(t, "jr2_feed_topics") == 0 })
}

func TestAFeedNeedsItsScopeOnTheRunsOwnWorkflow(t *testing.T) {
	w := newWorld(t, untimed)
	stranger := caller.Caller{Record: caller.Record{Via: caller.ViaNone}, Observer: true}
	expired := caller.Instance()
	expired.Until = time.Now().Add(-time.Second)
	for _, test := range []struct {
		path   string
		caller caller.Caller
		status int
		words  string
	}{
		{"/runs/r1/events", holder(caller.Read, "triage"), http.StatusForbidden, `"scope":"read","workflow":"release"`},
		{"/runs/r1/events", holder(caller.Answer, "release"), http.StatusForbidden, `"scope":"read"`},
		{"/runs/r1/events", stranger, http.StatusForbidden, `"scope":"read"`},
		{"/runs/r1/events", expired, http.StatusUnauthorized, "unauthorized"},
		{"/runs/r2/events", caller.Instance(), http.StatusNotFound, `{"error":"no run \"r2\""}`},
		{"/runs/r1/conversations/c/events", holder(caller.Read, "triage"), http.StatusForbidden, `"scope":"read","workflow":"release"`},
		{"/runs/r1/conversations/c/events?after=x", caller.Instance(), http.StatusBadRequest, "after must be"},
		{"/workflows/release/events", holder(caller.Read, "triage"), http.StatusForbidden, `"workflow":"release"`},
		{"/workflows/release/events", stranger, http.StatusOK, runs(1)},
		{"/workflows/release/runs/r1/events", holder(caller.Read, "triage"), http.StatusForbidden, `"workflow":"release"`},
		{"/workflows/triage/runs/r1/events", holder(caller.Read, "triage"), http.StatusNotFound, "has no live run"},
		{"/workflows/triage/runs/r2/events", holder(caller.Read, "triage"), http.StatusNotFound, "has no live run"},
		{"/workflows/release/runs/r1/events", stranger, http.StatusOK, observedStatus(1)},
	} {
		c := w.get(test.path, test.caller)
		if got := c.next(); c.StatusCode != test.status || !strings.Contains(got, test.words) {
			t.Errorf("%s as %+v: got %d %s, want %d %s", test.path, test.caller, c.StatusCode, got, test.status, test.words)
		}
	}
	w.change(func() { w.ended = true })
	if c := w.get("/workflows/release/runs/r1/events", stranger); c.StatusCode != http.StatusNotFound {
		t.Errorf("an ended run is observed with %d", c.StatusCode)
	}
}

func TestALateReaderOpensOnThePresentAndCostsTheOthersNothing(t *testing.T) {
	w := newWorld(t, untimed)
	workflow := func() client { return w.get("/workflows/release/events", holder(caller.Answer, "release")) }
	earlyRun, earlyWorkflow := w.follow(), workflow()
	w.add(status(2), status(3)) // Their wake-up is lost.
	lateRun, lateWorkflow := w.follow(), workflow()
	w.step(status(4))

	earlyRun.expect(wholeStatus(1), wholeStatus(2), wholeStatus(3), wholeStatus(4))
	lateRun.expect(wholeStatus(3), wholeStatus(4))
	earlyWorkflow.expect(runs(1), observedStatus(2), observedStatus(3), observedStatus(4))
	lateWorkflow.expect(runs(3), observedStatus(4))
}

func TestReadersThatJoinAMovingRunMissAndRepeatNothing(t *testing.T) {
	w := newWorld(t, untimed)
	const last = 400
	var steps sync.WaitGroup
	steps.Go(func() {
		for n := 2; n <= last; n++ {
			w.step(status(n))
		}
	})
	defer steps.Wait()
	var readers []client
	for range 30 {
		readers = append(readers, w.follow())
	}
	for _, c := range readers {
		var n int
		_, err := fmt.Sscanf(c.next(), "event: status\ndata: {\"step\":%d", &n)
		must(t, err)
		for n++; n <= last; n++ {
			c.expect(wholeStatus(n))
		}
	}
}

func TestReadersOfOneRunShareEachRead(t *testing.T) {
	w := newWorld(t, untimed)
	readers := make([]client, 500)
	for i := range readers {
		readers[i] = w.follow()
	}
	before := w.reads.Load()
	w.step(status(2))
	for _, c := range readers {
		c.expect(wholeStatus(1), wholeStatus(2))
	}
	if reads := w.reads.Load() - before; reads > 3 {
		t.Errorf("one step cost %d reads", reads)
	}
}

func TestOneWakeUpBringsManyPages(t *testing.T) {
	w := newWorld(t, untimed)
	c := w.follow()
	want := []string{wholeStatus(1)}
	for n := 2; n < 300; n++ {
		w.add(status(n))
		want = append(want, wholeStatus(n))
	}
	w.step()
	c.expect(want...)
}

func TestAFeedEnds(t *testing.T) {
	t.Run("after its lifetime, with pings until then", func(t *testing.T) {
		timing := untimed
		timing.Ping, timing.Lifetime = time.Second, 4*time.Second
		newWorld(t, timing).follow().expect(wholeStatus(1), ping, end)
	})
	t.Run("with its credential", func(t *testing.T) {
		w, c := newWorld(t, untimed), caller.Instance()
		c.Until = time.Now().Add(3 * time.Second)
		w.get("/runs/r1/events", c).expect(wholeStatus(1), end)
	})
	t.Run("when the replica drains", func(t *testing.T) {
		w := newWorld(t, untimed)
		c := w.follow()
		w.console.Stop()
		c.expect(wholeStatus(1), end)
	})
	t.Run("when its run is no longer kept", func(t *testing.T) {
		w := newWorld(t, untimed)
		c := w.follow()
		w.change(func() { w.swept = true })
		w.step()
		c.expect(wholeStatus(1), end)
	})
}
