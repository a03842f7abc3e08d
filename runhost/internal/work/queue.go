// Package work is the one leased queue: timers, Effects and deliveries that some replica must see to.
//
// A row is taken by raising its lease, and its holder renews the lease while it works. If the
// holder dies or fails, the row falls due again and any replica takes it. So a handler may run
// twice, even at once, and must be safe to.
package work

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/service"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

const (
	// Term is how long a lease lasts without renewal, and so how long a dead replica's work waits.
	Term        = 4 * time.Second
	renewPeriod = time.Second
	// pollPeriod bounds how late a replica sees work that another scheduled at short notice.
	pollPeriod = 250 * time.Millisecond
	claimPage  = 256
	// firstLease is held by the replica that wrote the row. Later leases come from a sequence.
	firstLease = 1
)

var (
	lateness = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "jr2_work_lateness_seconds", Help: "How long after it fell due a row was taken, by kind.",
		Buckets: prometheus.ExponentialBuckets(0.005, 3, 11),
	}, []string{"kind"})
	holding = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "jr2_work_held", Help: "Rows that this replica is working on, by kind.",
	}, []string{"kind"})
)

// Lease is the right to work on one row. A write that depends on it must check Number.
type Lease struct {
	ID     string
	Number int64
}

// Handler works on a row. Its context ends if the lease is lost. A row that it neither finishes
// nor postpones, by a commit or through the Queue, falls due again when the lease ends.
type Handler func(context.Context, Lease) error

// Queue holds the rows of one kind. Each kind has its own capacity, so none can starve another.
type Queue struct {
	kind     string
	capacity int
	store    *store.Store
	wake     chan struct{}

	mu      sync.Mutex
	held    map[Lease]context.CancelFunc
	closed  bool
	workers sync.WaitGroup
}

// NewQueue returns the Queue of a kind, of which a replica works on at most capacity rows at once.
func NewQueue(st *store.Store, kind string, capacity int) *Queue {
	return &Queue{kind: kind, capacity: capacity, store: st, wake: make(chan struct{}, 1), held: map[Lease]context.CancelFunc{}}
}

// Serve takes due rows until the service ends.
func (q *Queue) Serve(s *service.Service, handle Handler) {
	s.Go(func(ctx context.Context) { service.Every(ctx, renewPeriod, func() { q.renew(ctx) }) })
	s.Go(func(ctx context.Context) {
		defer q.close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(q.claim(ctx, handle)):
			case <-q.wake:
			}
		}
	})
}

// Due returns the row that asks any replica to see to id at a time, for a commit to write.
func (q *Queue) Due(id string, at time.Time) db.Work { return db.Work{Kind: q.kind, ID: id, DueAt: at} }

// Leased returns a row that this replica holds from the start. After the commit, call [Queue.Begin].
func (q *Queue) Leased(id string) db.Work {
	return db.Work{Kind: q.kind, ID: id, DueAt: q.store.Now().Add(Term), Lease: firstLease}
}

// Row names id's row, for a commit to drop.
func (q *Queue) Row(id string) db.Work { return db.Work{Kind: q.kind, ID: id} }

// Expect tells the Queue of a committed row, which may be one of its own and due before its next poll.
func (q *Queue) Expect(row db.Work) {
	if row.Kind == q.kind && row.DueAt.Sub(q.store.Now()) < pollPeriod {
		q.poll()
	}
}

// Begin works at once on a row that was committed as [Queue.Leased], with ctx's values but not its
// end. With no room, it leaves the row to fall due.
func (q *Queue) Begin(ctx context.Context, id string, handle Handler) {
	if q.room() > 0 {
		q.start(context.WithoutCancel(ctx), Lease{id, firstLease}, handle)
	}
}

// Finish deletes a row, if the lease still holds.
func (q *Queue) Finish(ctx context.Context, l Lease) error {
	return q.store.FinishWork(ctx, db.FinishWorkParams{Kind: q.kind, ID: l.ID, Lease: l.Number})
}

// Postpone gives a row up until a time, if the lease still holds.
func (q *Queue) Postpone(ctx context.Context, l Lease, until time.Time) error {
	defer q.Expect(q.Due(l.ID, until))
	return q.store.PostponeWork(ctx, db.PostponeWorkParams{Kind: q.kind, ID: l.ID, Lease: l.Number, DueAt: until})
}

// claim starts what is due, and returns how long to wait before the next claim.
func (q *Queue) claim(ctx context.Context, handle Handler) time.Duration {
	next, err := q.store.NextWork(ctx, q.kind)
	page := min(q.room(), claimPage)
	if err != nil || page <= 0 {
		return pollPeriod
	}
	if wait := next.Sub(q.store.Now()); wait > 0 {
		return min(wait, pollPeriod)
	}
	rows, err := q.store.ClaimWork(ctx, db.ClaimWorkParams{Kind: q.kind, Term: Term, Page: int64(page)})
	if err != nil {
		return pollPeriod
	}
	for _, row := range rows {
		lateness.WithLabelValues(q.kind).Observe(max(0, q.store.Now().Sub(row.DueAt).Seconds()))
		q.start(context.WithoutCancel(ctx), Lease{row.ID, row.Lease}, handle)
	}
	if len(rows) == 0 {
		return 5 * time.Millisecond // Another replica has the row locked, or this clock is a moment ahead.
	}
	return 0
}

func (q *Queue) poll() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) room() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.capacity - len(q.held)
}

func (q *Queue) start(ctx context.Context, l Lease, handle Handler) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	q.held[l] = cancel
	holding.WithLabelValues(q.kind).Inc()
	q.workers.Go(func() {
		defer q.release(l)
		if err := recovering(ctx, l, handle); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "work failed, and will be tried again", "kind", q.kind, "id", l.ID, "error", err)
		}
	})
}

func recovering(ctx context.Context, l Lease, handle Handler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(ctx, l)
}

func (q *Queue) release(l Lease) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[l]()
	delete(q.held, l)
	holding.WithLabelValues(q.kind).Dec()
	// A queue that was full takes more once half is done, so that its claims stay large.
	if len(q.held) == q.capacity/2 {
		q.poll()
	}
}

// renew extends every lease in one statement, and stops the work on those that are lost.
func (q *Queue) renew(ctx context.Context) {
	asked := db.RenewWorkParams{Kind: q.kind, Term: Term}
	lost := map[Lease]context.CancelFunc{}
	q.mu.Lock()
	for l, cancel := range q.held {
		asked.ID, asked.Lease = append(asked.ID, l.ID), append(asked.Lease, l.Number)
		lost[l] = cancel
	}
	q.mu.Unlock()
	if len(lost) == 0 {
		return
	}
	kept, err := q.store.RenewWork(ctx, asked)
	if err != nil {
		return // The work goes on: whatever needs the lease checks it as it writes.
	}
	for _, row := range kept {
		delete(lost, Lease{row.ID, row.Lease})
	}
	for _, cancel := range lost {
		cancel()
	}
}

// close stops the work under way. Its rows fall due when their leases end.
func (q *Queue) close() {
	q.mu.Lock()
	q.closed = true
	for _, cancel := range q.held {
		cancel()
	}
	q.mu.Unlock()
	q.workers.Wait()
}
