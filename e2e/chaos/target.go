package chaos

import (
	"net/http"
	"strings"
	"time"
)

// The manners in which the target takes a call. Each is the call's path.
const (
	mannerQuick  = "quick"
	mannerSlow   = "slow"
	mannerRefuse = "refuse"
	mannerHang   = "hang"
	mannerDrop   = "drop"
	// The effector must refuse to send this one.
	mannerBad = ".."
)

// slowCall is long enough for calls to be under way whenever a fault strikes.
const slowCall = 700 * time.Millisecond

// receive is the mock target.
func (r *recorder) receive(w http.ResponseWriter, request *http.Request) {
	r.note(func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{request.Header.Get("Effect"), time.Now()}) })
	switch strings.TrimPrefix(request.URL.Path, "/") {
	case mannerSlow:
		sleep(request.Context(), slowCall)
	case mannerRefuse:
		w.WriteHeader(http.StatusServiceUnavailable)
	case mannerHang:
		<-request.Context().Done()
	case mannerDrop:
		panic(http.ErrAbortHandler)
	}
}
