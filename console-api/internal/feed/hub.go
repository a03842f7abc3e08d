package feed

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

const (
	// maxReads bounds the calls to runhost that are under way at once.
	maxReads = 64
	// pollSpacing stretches the polls of very many topics, so that an outage of Redis does not
	// become one of runhost. It comes to about 1,000 polls a second.
	pollSpacing = time.Millisecond
)

var openTopics = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "jr2_feed_topics", Help: "Pollers: one for each run or Workflow that has a reader, and one for each reader of a conversation.",
})

// subject is a run, a Workflow or the inbox.
type subject struct{ run, workflow string }

// seat tells apart the topics that one subject's wake-ups reach. The readers of the subject itself
// share the nil seat. A conversation's reader has a cursor of its own, and so a seat of its own.
type seat = *conversationSource

// hub holds a topic for each subject that has a reader.
type hub struct {
	ctx     context.Context
	service *service.Service
	timing  Timing
	reads   chan struct{}
	// subscribed is set while wake-ups arrive.
	subscribed atomic.Bool

	mu     sync.Mutex
	topics map[subject]map[seat]*topic
	count  int
}

func newHub(ctx context.Context, s *service.Service, timing Timing) *hub {
	return &hub{ctx: ctx, service: s, timing: timing, reads: make(chan struct{}, maxReads), topics: map[subject]map[seat]*topic{}}
}

// join returns the batch that a new reader starts with. Call leave whatever the error.
func (h *hub) join(ctx context.Context, about subject, at seat) (first *batch, leave func(), err error) {
	answer := make(chan welcome, 1)
	h.mu.Lock()
	t := h.topics[about][at]
	if t == nil {
		t = h.startTopicLocked(about, at)
	}
	t.readers++
	t.joining = append(t.joining, joiner{trace.SpanContextFromContext(ctx), answer})
	h.mu.Unlock()
	t.wake()

	leave = func() { h.leave(about, at, t) }
	select {
	case w := <-answer:
		return w.first, leave, w.err
	case <-ctx.Done():
		return nil, leave, ctx.Err()
	}
}

func (h *hub) startTopicLocked(about subject, at seat) *topic {
	var from source
	switch {
	case at != nil:
		from = at
	case about == inbox:
		from = &inboxSource{runhost: h.service.Wire()}
	case about.run == "":
		from = &workflowSource{runhost: h.service.Wire(), query: api.WorkflowFeedQuery{Workflow: about.workflow}}
	default:
		from = &runSource{runhost: h.service.Wire(), query: api.RunFeedQuery{Run: about.run}}
	}
	ctx, stop := context.WithCancel(h.ctx)
	t := &topic{hub: h, source: from, ctx: ctx, stop: stop}
	t.due = time.AfterFunc(math.MaxInt64, t.wake) // The first pass sets it.
	if h.topics[about] == nil {
		h.topics[about] = map[seat]*topic{}
	}
	h.topics[about][at] = t
	h.count++
	openTopics.Inc()
	return t
}

func (h *hub) leave(about subject, at seat, t *topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.readers--; t.readers == 0 {
		t.stop()
		t.due.Stop()
		if delete(h.topics[about], at); len(h.topics[about]) == 0 {
			delete(h.topics, about)
		}
		h.count--
		openTopics.Dec()
	}
}

func (h *hub) wake(stepped api.Wake) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wake := func(about subject) {
		for _, t := range h.topics[about] {
			t.wake()
		}
	}
	wake(inbox)
	for workflow, runs := range stepped {
		wake(subject{workflow: workflow})
		for _, run := range runs {
			wake(subject{run: run})
		}
	}
}

func (h *hub) wakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, seats := range h.topics {
		for _, t := range seats {
			t.wake()
		}
	}
}

func (h *hub) size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.count
}

// pollAfter returns how long a poller waits if nothing wakes it. Chance spreads the polls out.
func (h *hub) pollAfter(failed bool) time.Duration {
	period := h.timing.SlowPoll
	if failed || !h.subscribed.Load() {
		period = h.timing.QuickPoll
	}
	period = max(period, time.Duration(h.size())*pollSpacing)
	return period - rand.N(period/4)
}
