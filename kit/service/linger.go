package service

import (
	"net/http"
	"time"

	"jr2.local/kit/api"
)

const (
	// The public port closes after quietTicks in a row with no request, or after lingerTicks at most.
	// Ticks are counted, not timed, since a process that got no CPU has seen no quiet.
	quietTicks, lingerTicks = 10, 200
	lingerTick              = 50 * time.Millisecond
)

// noteRequests marks each request but a probe, for [Service.linger].
func (s *Service) noteRequests(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopped.Load() && r.URL.Path != api.GetReadiness.Path && r.URL.Path != api.GetHealth.Path {
			s.requested.Store(true)
		}
		next.ServeHTTP(w, r)
	})
}

// linger serves on while Envoy still sends requests, as it does when its probes are late or no
// other replica is ready. A request that meets a closing connection fails, and Envoy never resends.
func (s *Service) linger() {
	for ticks, quiet := 0, 0; ticks < lingerTicks && quiet < quietTicks; ticks++ {
		time.Sleep(lingerTick)
		if quiet++; s.requested.Swap(false) {
			quiet = 0
		}
	}
}
