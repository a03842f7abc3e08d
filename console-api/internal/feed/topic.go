package feed

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
)

// readTimeout frees a poller from a runhost that hangs, so that it can try another.
const readTimeout = 5 * time.Second

var readsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_feed_reads_total", Help: "Reads of frames from runhost, by result: ok, refused or failed.",
}, []string{"result"})

// topic is one subject's poller, and the end of the chain of batches that its readers follow.
type topic struct {
	hub  *hub
	ctx  context.Context
	stop func()
	// wakes counts those that no pass has served yet. The poller is a goroutine only while there are some.
	wakes atomic.Int64
	due   *time.Timer

	// The hub's mutex guards these.
	readers int
	joining []joiner

	// Only the poller uses these. tail is nil until the first reader has its opening.
	source source
	tail   *link
}

// joiner is a reader that waits for its opening.
type joiner struct {
	span   trace.SpanContext
	answer chan<- welcome
}

type welcome struct {
	first *batch
	err   error
}

// wake asks for a poll that starts after now.
func (t *topic) wake() {
	if t.wakes.Add(1) == 1 {
		go t.poll()
	}
}

func (t *topic) poll() {
	for served := t.wakes.Load(); served > 0 && t.ctx.Err() == nil; served = t.wakes.Add(-served) {
		err := t.pass(t.ctx)
		t.due.Reset(t.hub.pollAfter(err != nil))
		time.Sleep(t.source.rest())
	}
}

// pass brings the readers up to date, and then lets in those that were waiting when it began. So no
// opening is older than its request. A failure refuses only those; the others wait for the next pass.
func (t *topic) pass(ctx context.Context) error {
	t.hub.mu.Lock()
	joining := t.joining
	t.joining = nil
	t.hub.mu.Unlock()

	if len(joining) == 0 {
		return t.catchUp(ctx)
	}
	// These reads serve every joiner, and show in the first one's trace.
	first, err := t.open(trace.ContextWithSpanContext(ctx, joining[0].span))
	for _, j := range joining {
		j.answer <- welcome{first, err}
	}
	return err
}

func (t *topic) open(ctx context.Context) (*batch, error) {
	if err := t.catchUp(ctx); err != nil {
		return nil, err
	}
	opening, err := t.read(ctx, t.source.opening)
	if err != nil {
		return nil, err
	}
	if t.tail == nil {
		t.tail = newLink()
	}
	if opening.more {
		t.wake()
	}
	return newBatch(opening, t.tail), nil
}

func (t *topic) catchUp(ctx context.Context) error {
	for more := t.tail != nil; more; {
		news, err := t.read(ctx, t.source.next)
		if notFound(err) {
			t.publish(page{ended: true}) // Retention has taken the run.
		}
		if err != nil {
			return err
		}
		if len(news.frames)+len(news.changed) > 0 || news.ended {
			t.publish(news)
		}
		more = news.more
	}
	return nil
}

func (t *topic) publish(news page) {
	last := t.tail
	t.tail = newLink()
	last.fill(newBatch(news, t.tail))
}

// read returns an error that a client may be shown: runhost's 404, or else a 503.
func (t *topic) read(ctx context.Context, from func(context.Context) (page, error)) (page, error) {
	select {
	case t.hub.reads <- struct{}{}:
		defer func() { <-t.hub.reads }()
	case <-ctx.Done():
		return page{}, ctx.Err()
	}
	call, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	p, err := from(call)
	switch refusal, refused := errors.AsType[*api.Error](err); {
	case err == nil:
		readsTotal.WithLabelValues("ok").Inc()
	case refused && refusal.Status == http.StatusNotFound:
		readsTotal.WithLabelValues("refused").Inc()
		err = refusal
	case ctx.Err() == nil:
		readsTotal.WithLabelValues("failed").Inc()
		err = api.Unavailable("runhost is unavailable", err)
	}
	return p, err
}
