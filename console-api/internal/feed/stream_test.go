package feed

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// slowClient takes each write in good time, so only the count of unread frames can drop it.
type slowClient struct{ *httptest.ResponseRecorder }

func (slowClient) SetWriteDeadline(time.Time) error { return nil }

func (slowClient) Flush() { time.Sleep(DefaultTiming.Ping * 2 / 3) }

func TestAReaderMayLeaveFewerThan64FramesUnreadAcrossAPing(t *testing.T) {
	for unread, want := range map[int]error{maxUnread - 1: nil, maxUnread: errBehind} {
		synctest.Test(t, func(t *testing.T) {
			frames := func(n int) []api.Frame { return slices.Repeat([]api.Frame{{Event: "emit", Data: []byte("{}")}}, n) }
			run := &topic{tail: newLink()}
			first := newBatch(page{frames: frames(1)}, run.tail)
			run.publish(page{frames: frames(500)}) // A burst is fine, if it is taken within the interval.
			run.publish(page{frames: frames(unread - 1)})
			run.publish(page{frames: frames(1), ended: true})

			w := slowClient{httptest.NewRecorder()}
			err := reader{w, http.NewResponseController(w), wholeView, caller.Grant{}, DefaultTiming.Ping}.follow(t.Context(), first, nil)
			if !errors.Is(err, want) {
				t.Errorf("with %d frames unread: error = %v, want %v", unread, err, want)
			}
		})
	}
}
