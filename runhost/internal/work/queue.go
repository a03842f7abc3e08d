// Package work is the one leased queue: timers, Effects and deliveries that some replica must see to.
//
// A row is taken by raising its lease, and its holder renews the lease while it works. If the
// holder dies or fails, the row falls due again and any replica takes it. So a handler may run
// twice, even at once, and must be safe to.
//
// Each row is in a lane, such as its Workflow. Lanes are served side by side and none can take all
// of a replica, so a backlog in one delays no other.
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
	kind  string
	size  Size
	store *store.Store
	wake  chan struct{}

	mu      sync.Mutex
	held    map[Lease]context.CancelFunc
	lanes   map[string]int  // how many of held each has
	behind  map[string]bool // lanes with due rows that wait for room
	closed  bool
	workers sync.WaitGroup
}

// Size is how many rows a replica works on at once.
type Size struct{ All, Lane int }

// NewQueue returns the Queue of a kind.
func NewQueue(st *store.Store, kind string, size Size) *Queue {
	return &Queue{
		kind: kind, size: size, store: st, wake: make(chan struct{}, 1),
		held: map[Lease]context.CancelFunc{}, lanes: map[string]int{}, behind: map[string]bool{},
	}
}

// Serve takes due rows until the service ends.
func (q *Queue) Serve(s *service.Service, handle Handler) {
	s.Go(func(ctx context.Context) { service.Every(ctx, renewPeriod, func() { q.renew(ctx) }) })
	s.Go(func(ctx context.Context) {
		defer q.close()
		for polled := time.Now(); ; {
			topUp := time.Since(polled) >= pollPeriod
			if topUp {
				polled = time.Now()
			}
			rows, wait := q.claim(ctx, q.room(), q.claimRoom(topUp))
			for _, row := range rows {
				q.Begin(ctx, row, handle)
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
func (q *Queue) Due(lane, id string, at time.Time) db.Work {
	return db.Work{Kind: q.kind, ID: id, Lane: lane, DueAt: at}
}

// Leased returns a row that this replica holds from the start. After the commit, call [Queue.Begin].
func (q *Queue) Leased(lane, id string) db.Work {
	return db.Work{Kind: q.kind, ID: id, Lane: lane, DueAt: q.store.Now().Add(Term), Lease: firstLease}
}

// Row names id's row, for a commit to drop.
func (q *Queue) Row(id string) db.Work { return db.Work{Kind: q.kind, ID: id} }

// Expect tells the Queue of a committed row, which may be one of its own and due before its next poll.
func (q *Queue) Expect(row db.Work) {
	if row.Kind == q.kind && row.DueAt.Sub(q.store.Now()) < pollPeriod {
		q.poll()
	}
}

// Finish deletes a row, if the lease still holds.
func (q *Queue) Finish(ctx context.Context, l Lease) error {
	return q.store.FinishWork(ctx, db.FinishWorkParams{Kind: q.kind, ID: l.ID, Lease: l.Number})
}

// Postpone gives a row up until a time, if the lease still holds.
func (q *Queue) Postpone(ctx context.Context, l Lease, until time.Time) error {
	defer q.Expect(db.Work{Kind: q.kind, DueAt: until})
	return q.store.PostponeWork(ctx, db.PostponeWorkParams{Kind: q.kind, ID: l.ID, Lease: l.Number, DueAt: until})
}

// Take leases due rows for a holder in another process, which must [Queue.Renew] them. It waits for
// some, until patience or ctx ends or stop is closed. A lane in less has that room and no more.
func (q *Queue) Take(ctx context.Context, room int, less map[string]int, patience time.Duration, stop <-chan struct{}) (leases []Lease) {
	laneRoom := func(lane string) int {
		if room, ok := less[lane]; ok {
			return room
		}
		return room
	}
	for giveUp := time.After(patience); ; {
		rows, wait := q.claim(ctx, room, laneRoom)
		for _, row := range rows {
			leases = append(leases, Lease{row.ID, row.Lease})
		}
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

func (q *Queue) poll() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Begin works on a row that this replica holds, with ctx's values but not its end.
func (q *Queue) Begin(ctx context.Context, row db.Work, handle Handler) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := Lease{row.ID, row.Lease}
	// After a lossy failover, a run can write a row that this replica still holds from before.
	if q.closed || q.held[l] != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	q.held[l] = cancel
	q.lanes[row.Lane]++
	holding.WithLabelValues(q.kind).Inc()
	q.workers.Go(func() {
		defer q.release(row.Lane, l)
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

func (q *Queue) release(lane string, l Lease) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[l]()
	delete(q.held, l)
	holding.WithLabelValues(q.kind).Dec()
	if q.lanes[lane]--; q.lanes[lane] == 0 {
		delete(q.lanes, lane)
	}
	if q.behind[lane] && q.roomLocked(lane) >= q.lanes[lane] {
		delete(q.behind, lane)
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
