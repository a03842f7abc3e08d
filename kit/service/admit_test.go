package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/gorilla/mux"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// crowd is requests that never finish, until ctx ends.
type crowd struct {
	ctx   context.Context
	lines []line
}

// send makes n requests, and counts those that got a place and those refused with each status.
func (c crowd) send(n int, who, subject, name string) (in int, refused map[int]int) {
	results := make(chan error, n)
	for range n {
		go func() {
			r := &Request{Caller: caller.Caller{Record: caller.Record{Via: caller.ViaToken, Name: who}}}
			r.Request = mux.SetURLVars(httptest.NewRequestWithContext(c.ctx, "GET", "/", nil), map[string]string{subject: name})
			defer r.StepAside()
			err := r.enter(c.ctx, c.lines)
			if results <- err; err == nil {
				<-c.ctx.Done()
			}
		}()
	}
	synctest.Wait()
	refused = map[int]int{}
	for range len(results) {
		if refusal, ok := errors.AsType[*api.Error](<-results); ok {
			refused[refusal.Status]++
		} else {
			in++
		}
	}
	return in, refused
}

func TestAFloodIsRefusedAtOnceAndLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		c := crowd{ctx, newLines()}
		expect := func(what string, n int, who, subject, name string, wantIn, status, wantRefused int) {
			t.Helper()
			if in, refused := c.send(n, who, subject, name); in != wantIn || refused[status] != wantRefused {
				t.Errorf("%s: %d got in and %v were refused, want %d and %d with %d", what, in, refused, wantIn, wantRefused, status)
			}
		}
		expect("a hot run", 600, "ci", "run", "hot", 8, http.StatusTooManyRequests, 80)
		expect("a busy Workflow", 100, "ci", "workflow", "busy", 32, http.StatusTooManyRequests, 0)
		expect("the same Caller's other run", 1, "ci", "run", "quiet", 1, http.StatusTooManyRequests, 0)
		expect("that Caller's flood", 1000, "ci", "other", "", 23, http.StatusTooManyRequests, 597)
		for i := range 3 {
			expect("another Caller", 1024, fmt.Sprint("caller-", i), "other", "", 64, http.StatusTooManyRequests, 0)
		}
		expect("a full replica", 5, "late", "other", "", 0, http.StatusServiceUnavailable, 5)

		end()
		synctest.Wait()
		c.ctx = t.Context()
		expect("after the flood", 64, "ci", "other", "", 64, http.StatusTooManyRequests, 0)
	})
}
