package service

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestADrainLingersWhileRequestsStillCome(t *testing.T) {
	const quiet, most = quietTicks * lingerTick, lingerTicks * lingerTick
	for _, c := range []struct {
		name, path         string
		sentFor, from, til time.Duration
	}{
		{"probes", "/readyz", 3 * time.Second, quiet, quiet},
		{"requests that stop", "/runs", 3 * time.Second, 3 * time.Second, 3*time.Second + quiet},
		{"requests that go on", "/runs", time.Minute, most, most},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, began, lingered := &Service{}, time.Now(), make(chan time.Duration, 1)
			s.stopped.Store(true)
			go func() {
				s.linger()
				lingered <- time.Since(began)
			}()
			for ; time.Since(began) < c.sentFor; time.Sleep(100 * time.Millisecond) {
				s.noteRequests(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, c.path, nil))
			}
			if got := <-lingered; got < c.from || got > c.til {
				t.Errorf("%s: lingered for %s, want %s to %s", c.name, got, c.from, c.til)
			}
		})
	}
}
