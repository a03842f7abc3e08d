package feed

import (
	"fmt"
	"time"

	"jr2.local/kit/api"
)

// view is how much of each frame a reader sees.
type view int

const (
	wholeView view = iota
	observedView
)

// batch is a page as SSE, encoded once for all readers. It never changes.
//
// Batches form a chain that each reader walks at its own pace. The poller only adds to the end, so
// it waits for nobody, and a batch is garbage once the last reader has passed it.
type batch struct {
	workflow string
	ended    bool
	made     time.Time
	text     [2][]byte
	frames   [2]int
	// changed is the inbox's. Each reader encodes those that it may see.
	changed []api.InboxChange
	next    *link
}

// link is where the next batch will be.
type link struct {
	// filled is closed once batch is set.
	filled chan struct{}
	batch  *batch
}

func newLink() *link { return &link{filled: make(chan struct{})} }

func (l *link) fill(b *batch) {
	l.batch = b
	close(l.filled)
}

func newBatch(p page, next *link) *batch {
	b := &batch{workflow: p.workflow, ended: p.ended, made: time.Now(), changed: p.changed, next: next}
	for _, frame := range p.frames {
		b.add(wholeView, frame.Event, frame.Data)
		b.add(observedView, frame.Event, frame.Observed)
	}
	return b
}

// add relies on the wire, which has put data on one line.
func (b *batch) add(v view, event string, data []byte) {
	if len(data) == 0 {
		return
	}
	b.frames[v]++
	b.text[v] = fmt.Appendf(b.text[v], "event: %s\ndata: %s\n", event, data)
	if event == "runs" {
		b.text[v] = append(b.text[v], "retry: 2000\n"...)
	}
	b.text[v] = append(b.text[v], '\n')
}

// holds reports whether the chain from b on has at least n frames.
func (b *batch) holds(v view, n int) bool {
	for ; b.frames[v] < n; b = b.next.batch {
		n -= b.frames[v]
		select {
		case <-b.next.filled:
		default:
			return false
		}
	}
	return true
}
