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
	"maps"
	"runtime/debug"
	"slices"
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
			leases, wait := q.claim(ctx, q.room())
			for _, l := range leases {
				q.start(context.WithoutCancel(ctx), l, handle)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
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

// Take leases due rows for a holder in another process, which must [Queue.Renew] them. It waits for
// some, until patience or ctx ends or stop is closed.
func (q *Queue) Take(ctx context.Context, room int, patience time.Duration, stop <-chan struct{}) []Lease {
	for giveUp := time.After(patience); ; {
		leases, wait := q.claim(ctx, room)
		if len(leases) > 0 {
			return leases
		}
		select {
		case <-time.After(wait):
		case <-q.wake:
		case <-giveUp:
			return nil
		case <-ctx.Done():
			return nil
		case <-stop:
			return nil
		}
	}
}

// Renew extends leases in one statement, and returns those that still hold.
func (q *Queue) Renew(ctx context.Context, leases []Lease) (kept []Lease, err error) {
	asked := db.RenewWorkParams{Kind: q.kind, Term: Term}
	for _, l := range leases {
		asked.ID, asked.Lease = append(asked.ID, l.ID), append(asked.Lease, l.Number)
	}
	rows, err := q.store.RenewWork(ctx, asked)
	for _, row := range rows {
		kept = append(kept, Lease{row.ID, row.Lease})
	}
	return kept, err
}

// claim leases up to room rows that are due, and says how long to wait before the next claim.
func (q *Queue) claim(ctx context.Context, room int) (leases []Lease, wait time.Duration) {
	next, err := q.store.NextWork(ctx, q.kind)
	if err != nil || room <= 0 {
		return nil, pollPeriod
	}
	if wait := next.Sub(q.store.Now()); wait > 0 {
		return nil, min(wait, pollPeriod)
	}
	rows, err := q.store.ClaimWork(ctx, db.ClaimWorkParams{Kind: q.kind, Term: Term, Page: int64(min(room, claimPage))})
	if err != nil {
		return nil, pollPeriod
	}
	if len(rows) == 0 {
		return nil, 5 * time.Millisecond // Another replica has the row locked, or this clock is a moment ahead.
	}
	for _, row := range rows {
		lateness.WithLabelValues(q.kind).Observe(max(0, q.store.Now().Sub(row.DueAt).Seconds()))
		leases = append(leases, Lease{row.ID, row.Lease})
	}
	return leases, 0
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

// renew extends this replica's leases, and stops the work on those that are lost.
func (q *Queue) renew(ctx context.Context) {
	q.mu.Lock()
	lost := maps.Clone(q.held)
	q.mu.Unlock()
	if len(lost) == 0 {
		return
	}
	kept, err := q.Renew(ctx, slices.Collect(maps.Keys(lost)))
	if err != nil {
		return // The work goes on: whatever needs the lease checks it as it writes.
	}
	for _, l := range kept {
		delete(lost, l)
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
