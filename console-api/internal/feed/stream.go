package feed

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
)

// maxUnread is how many frames a reader may leave unread for a whole ping interval.
const maxUnread = 64

var (
	errBehind = errors.New("the reader is too far behind")

	openFeeds = promauto.NewGauge(prometheus.GaugeOpts{Name: "jr2_feeds_open", Help: "Feeds that are open."})
	dropped   = promauto.NewCounter(prometheus.CounterOpts{
		Name: "jr2_feed_readers_dropped_total", Help: "Readers that were dropped because they stalled.",
	})
)

// reader is one open feed.
type reader struct {
	w       http.ResponseWriter
	control *http.ResponseController
	view    view
	answers caller.Grant
	ping    time.Duration
}

// stream writes the chain from first on, until the feed ends.
func (h *hub) stream(w http.ResponseWriter, r *service.Request, first *batch, v view) error {
	end := time.Now().Add(h.timing.Lifetime)
	if until := r.Caller.Until; !until.IsZero() && until.Before(end) {
		end = until
	}
	ctx, cancel := context.WithDeadline(r.Context(), end)
	defer cancel()
	if ctx.Err() != nil {
		return api.Unauthorized()
	}
	openFeeds.Inc()
	defer openFeeds.Dec()

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Accel-Buffering", "no") // For an nginx in front of Envoy.
	out := reader{w, http.NewResponseController(w), v, r.Caller.May[caller.Answer], h.timing.Ping}
	// Any other error means that the client has gone, and there is nobody to tell.
	if err := out.follow(ctx, first, h.service.Closing()); errors.Is(err, errBehind) || errors.Is(err, os.ErrDeadlineExceeded) {
		dropped.Inc()
	}
	_ = out.allowTime() // net/http has yet to write the end of the body.
	return nil
}

func (r reader) follow(ctx context.Context, b *batch, closing <-chan struct{}) error {
	pings := time.NewTicker(r.ping)
	defer pings.Stop()
	for ctx.Err() == nil {
		if time.Since(b.made) > r.ping && b.holds(r.view, maxUnread) {
			return errBehind
		}
		text := b.text[r.view]
		if b.changed != nil {
			text = changesFor(r.answers, b.changed)
		}
		if err := r.write(text); err != nil || b.ended {
			return err
		}
		next := b.next
		for b = nil; b == nil; {
			select {
			case <-next.filled:
				b = next.batch
			case <-pings.C:
				if err := r.write([]byte(": ping\n\n")); err != nil {
					return err
				}
			case <-ctx.Done():
				return nil
			case <-closing:
				return nil
			}
		}
	}
	return nil
}

func (r reader) write(text []byte) error {
	if err := r.allowTime(); err != nil {
		return err
	}
	if _, err := r.w.Write(text); err != nil {
		return err
	}
	return r.control.Flush()
}

// allowTime gives the next write a ping interval. One that takes longer has filled every buffer on the way.
func (r reader) allowTime() error { return r.control.SetWriteDeadline(time.Now().Add(r.ping)) }
