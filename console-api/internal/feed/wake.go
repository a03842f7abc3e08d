package feed

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/service"
)

// After this long a silence Redis is pinged, and after twice this it counts as down.
const silence = time.Second

var subscribedGauge = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "jr2_feed_wakeups_subscribed", Help: "1 while wake-ups arrive from Redis, and 0 while feeds poll in their place.",
})

// listen keeps a subscription to runhost's wake-ups until ctx ends.
func (h *hub) listen(ctx context.Context, client *cache.Redis) {
	service.Every(ctx, 500*time.Millisecond, func() {
		err := h.subscribe(ctx, client)
		if h.subscribed.Load() && ctx.Err() == nil {
			slog.Warn("no wake-ups from Redis: feeds poll until it is back", "error", err)
			h.setSubscribed(false)
		}
	})
}

// setSubscribed wakes every poller, since each may have missed a wake-up and must now change its pace.
func (h *hub) setSubscribed(subscribed bool) {
	h.subscribed.Store(subscribed)
	if subscribed {
		subscribedGauge.Set(1)
	} else {
		subscribedGauge.Set(0)
	}
	h.wakeAll()
}

// subscribe passes wake-ups on until the subscription breaks. go-redis's own channel would mend it
// in silence, and the pollers would not know to make up for the gap.
func (h *hub) subscribe(ctx context.Context, client *cache.Redis) error {
	channel := client.Key(api.WakeChannel)
	subscription := client.Client.Subscribe(ctx, channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()

	for pinged := false; channel == client.Key(api.WakeChannel); {
		message, err := subscription.ReceiveTimeout(ctx, silence)
		if pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded); pinged {
			err = subscription.Ping(ctx)
		}
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *redis.Subscription:
			h.setSubscribed(true)
		case *redis.Message:
			// A wake-up is only a hint, so one that is unreadable is as good as lost.
			var stepped api.Wake
			if h.size() > 0 && json.Unmarshal([]byte(message.Payload), &stepped) == nil {
				h.wake(stepped)
			}
		}
	}
	return errors.New("the Instance's Redis prefix has changed")
}
