package app_test

import (
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"jr2.local/hookdoor/internal/intake"
	"jr2.local/kit/servicetest"
)

const (
	huge      = 24 << 20
	heldBytes = "jr2_hookdoor_held_bytes"
)

func pushOf(size int) string { return `{"ref":"` + strings.Repeat("x", size) + `"}` }

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLargeSignedDeliveryLands(t *testing.T) {
	r := newRig(t)
	for i, p := range []post{{event: "push", body: pushOf(huge)}, {event: "push", body: pushOf(200 << 10), chunked: true}} {
		r.expect(r.send(p), http.StatusOK, taken)
		if string(r.deliveries()[i].Payload) != p.body {
			t.Errorf("the payload of %d bytes changed on its way", len(p.body))
		}
	}
}

func TestFloodIsBoundedAndStarvesNobody(t *testing.T) {
	r := newRig(t)
	// The effector holds the large bodies up, so that the flood stands at its height.
	flow := make(chan struct{})
	open := sync.OnceFunc(func() { close(flow) })
	defer open()
	r.set(func() {
		r.beforeMac = func(size int64) {
			if size >= huge {
				<-flow
			}
		}
	})
	forged := post{event: "push", body: pushOf(huge), signature: sign("something else")}
	before := liveHeap()
	replies := make([]reply, 50)
	var senders sync.WaitGroup
	for i := range replies {
		senders.Go(func() { replies[i] = r.send(forged) })
	}
	room := intake.Standard.LargeRoom
	servicetest.Eventually(t, "the large lane is full", func() bool { return locked(r, func() int { return r.macsAsked }) >= int(room/huge) })

	r.expect(r.send(aReview("d-1", review)), http.StatusOK, taken)
	r.expect(r.send(post{event: "push", id: "d-2", body: pushOf(512 << 10)}), http.StatusOK, taken)
	// The senders share this heap, with their buffers.
	if grown := liveHeap() - before; grown > room+32<<20 {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}

	open()
	senders.Wait()
	for _, got := range replies {
		// On a slow machine the end of the queue is turned away, or cut off as it sends.
		if got.status != http.StatusUnauthorized && got.status != http.StatusServiceUnavailable && got.status != 0 {
			t.Errorf("a forged delivery got %d %s", got.status, got.text)
		}
	}
	if got := len(r.deliveries()); got != 2 {
		t.Errorf("runhost got %d deliveries, want the 2 real ones", got)
	}
	r.expectLog()
	servicetest.Eventually(t, "all room is free", func() bool { return r.metric(heldBytes) == 0 })
}
