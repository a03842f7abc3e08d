package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
)

const followUpTimeout = 10 * time.Second

var followUps = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_effector_follow_ups_total",
	Help: "Follow-ups of Hooks, by outcome.",
}, []string{"outcome"})

// FollowUp serves [api.PostFollowUp]. The address is a credential, so no error or span holds more
// of it than the origin.
func FollowUp(ctx context.Context, f *fence.Fence, post api.FollowUp) api.FollowedUp {
	ctx, cancel := context.WithTimeout(ctx, followUpTimeout)
	defer cancel()
	output := followUp(ctx, f, post)
	followUps.WithLabelValues(output.Outcome).Inc()
	status, _ := output.Fields["status"].(int)
	return api.FollowedUp{Status: status, Failure: output.Reason}
}

func followUp(ctx context.Context, f *fence.Fence, post api.FollowUp) kind.Output {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, post.URL, bytes.NewReader(post.JSON))
	if err != nil {
		return kind.Output{Outcome: kind.Refused, Reason: "the address is malformed"}
	}
	u := request.URL
	u.Host = net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	origin := u.Scheme + "://" + u.Host
	if !f.AdmitsFollowUp(origin) {
		return kind.Output{Outcome: kind.Refused, Reason: "the fence allows no follow-up to " + origin}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "jr2/"+api.Version)
	return exchange(ctx, f, request, origin, func(response *http.Response) map[string]any {
		return map[string]any{"status": response.StatusCode}
	})
}
