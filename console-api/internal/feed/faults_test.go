package feed_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func TestFeedsStayRightWithoutRedis(t *testing.T) {
	timing := untimed
	timing.QuickPoll = 20 * time.Millisecond
	w := newWorld(t, timing)
	c := w.follow()
	c.expect(wholeStatus(1))

	w.redis.Stop()
	for n := 2; n < 5; n++ {
		w.add(status(n))
		c.expect(wholeStatus(n))
	}
	w.follow().expect(wholeStatus(4))
}

func TestWakeUpsResumeAndTheirGapIsMadeUp(t *testing.T) {
	w := newWorld(t, untimed)
	c := w.follow()
	w.redis.Stop()
	w.add(status(2))
	w.redis.Start()
	c.expect(wholeStatus(1), wholeStatus(2))
	w.awaitSubscription()
	must(t, w.client.Publish(t.Context(), w.settings.RedisPrefix+api.WakeChannel, "not JSON").Err())
	w.step(status(3))
	c.expect(wholeStatus(3))

	w.settings.RedisPrefix = "shop-2:"
	w.console.Reconfigure(t, w.files())
	w.awaitSubscription()
	w.step(status(4))
	c.expect(wholeStatus(4))
}

func TestASilentRedisIsPingedAndAFrozenOneGivenUp(t *testing.T) {
	w := newWorld(t, untimed)
	servicetest.Eventually(t, "the subscription has pinged", func() bool {
		return strings.Contains(w.client.Do(t.Context(), "client", "list", "type", "pubsub").String(), "cmd=ping")
	})
	c := w.follow()
	w.add(status(2))
	must(t, w.client.ClientPause(t.Context(), never).Err())
	c.expect(wholeStatus(1), wholeStatus(2))
}

func TestASlowPollFindsWhatALostWakeUpHid(t *testing.T) {
	timing := untimed
	timing.SlowPoll = 50 * time.Millisecond
	w := newWorld(t, timing)
	c := w.follow()
	for n := 1; n < 4; n++ {
		c.expect(wholeStatus(n))
		w.add(status(n + 1))
	}
}

func TestAFeedOutlastsARunhostThatIsAway(t *testing.T) {
	timing := untimed
	timing.QuickPoll = 20 * time.Millisecond
	w := newWorld(t, timing)
	c := w.follow()

	w.away.Store(true)
	before := w.reads.Load()
	w.step(status(2))
	servicetest.Eventually(t, "several reads have failed", func() bool { return w.reads.Load() > before+3 })
	if refused := w.follow(); refused.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("a new feed got %d, want 503", refused.StatusCode)
	}
	w.away.Store(false)
	c.expect(wholeStatus(1), wholeStatus(2))
}

func TestAStalledReaderIsDroppedAndSlowsNobody(t *testing.T) {
	timing := untimed
	timing.Ping = 3 * time.Second
	w := newWorld(t, timing)
	before := metric(t, "jr2_feed_readers_dropped_total")
	w.follow() // It never reads.
	keen := w.follow()
	keen.expect(wholeStatus(1))

	large := api.Frame{Event: "emit", Data: fmt.Appendf(nil, "%q", strings.Repeat("x", 64<<10))}
	servicetest.Eventually(t, "the stalled reader is dropped", func() bool {
		w.step(large)
		keen.expect("event: emit\ndata: " + string(large.Data) + "\n")
		return metric(t, "jr2_feed_readers_dropped_total") > before
	})
	w.step(status(2))
	keen.expect(wholeStatus(2))
}
