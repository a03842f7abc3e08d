package chaos

import (
	"cmp"
	"io"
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
	// This one is slow too. A file's call can set no header, so its Effect's id follows in the path.
	mannerUpload = "upload"
	// The effector must refuse to send this one.
	mannerBad = ".."
)

// slowCall is long enough for calls to be under way whenever a fault strikes.
const slowCall = 700 * time.Millisecond

// target is the mock of all that Effects and Agents call.
func (r *recorder) target() http.Handler {
	desk := r.desk()
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/mcp" {
			desk.ServeHTTP(w, request)
		} else {
			r.receive(w, request)
		}
	})
}

func (r *recorder) receive(w http.ResponseWriter, request *http.Request) {
	manner, effect, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	body, _ := io.ReadAll(request.Body) // A call that broke off still counts.
	arrival := Arrival{cmp.Or(effect, request.Header.Get("Effect")), time.Now(), string(body)}
	r.note(func(h *History) { h.Arrivals = append(h.Arrivals, arrival) })
	switch manner {
	case mannerSlow, mannerUpload:
		sleep(request.Context(), slowCall)
	case mannerRefuse:
		w.WriteHeader(http.StatusServiceUnavailable)
	case mannerHang:
		<-request.Context().Done()
	case mannerDrop:
		panic(http.ErrAbortHandler)
	}
}
