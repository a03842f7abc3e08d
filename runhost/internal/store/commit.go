package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store/db"
)

const (
	maxGroup = 256
	// A group stops growing at this size.
	maxGroupBytes = 4 << 20
	commitTimeout = 10 * time.Second
)

// Why a commit may fail. Both are 503s, for a caller that gives up.
var (
	// ErrConflict reports that another commit came first. Nothing was written: read again.
	ErrConflict = api.Unavailable("other requests kept changing this first: try again", nil)
	// ErrDoubt reports a commit whose answer was lost. It may have been written, or may yet be.
	ErrDoubt = api.Unavailable("the database did not say whether this was saved: send it again with the same Idempotency-Key", nil)
)

var groupSize = promauto.NewHistogram(prometheus.HistogramOpts{
	Name: "jr2_commit_group_size", Help: "Changes that shared one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 9),
})

var errCrowded = api.Errorf(http.StatusServiceUnavailable, "too much is waiting for the database: try again")

// pending is a change that waits for its group.
type pending struct {
	change Change
	result sent
}

// sent is one pipeline's trip to Postgres.
type sent struct {
	statements []*pgx.QueuedQuery
	began      time.Time
	changes    int
	err        error
}

// Commit writes c in one transaction, which changes of other runs may share, and returns once it
// is on disk. It outlasts ctx, so that a client that hangs up causes no doubt.
func (s *Store) Commit(ctx context.Context, c Change) error {
	var result sent
	if !c.Alone {
		p := &pending{change: c}
		if !s.commits.Ride(p) {
			return errCrowded
		}
		result = p.result
	}
	// A change goes alone if no group took it, or if one of a group's changes may have spoiled it.
	if result.changes == 0 || result.changes > 1 && rolledBack(result.err) {
		result = s.send(context.WithoutCancel(ctx), c, 1)
	}
	for _, statement := range result.statements {
		recordStatement(ctx, statement.SQL, result.began, result.err, attribute.Int("jr2.commit.changes", result.changes))
	}
	return classify(result.err)
}

// rolledBack reports whether Postgres refused a statement. An error that ends the session, as a
// shutdown's does, may come after the commit.
func rolledBack(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.SeverityUnlocalized == "ERROR"
}

func classify(err error) error {
	switch errorCode(err) {
	case "23505", "23502", "40001", "40P01", "55P03": // Unique, not null, serialization, deadlock, lock timeout.
		return ErrConflict
	}
	if err != nil {
		return &api.Error{Status: ErrDoubt.Status, Message: ErrDoubt.Message, Cause: fmt.Errorf("%w: %w", ErrDoubt, err)}
	}
	return nil
}

func groupLength(waiting []*pending) (n int) {
	for size := 0; n < min(len(waiting), maxGroup) && size < maxGroupBytes; n++ {
		size += waiting[n].change.size()
	}
	return n
}

func (s *Store) commitGroup(waiting []*pending) {
	var group []*pending
	var all Change
	for _, p := range waiting {
		// A lock keeps two changes apart only if they are in different transactions.
		if slices.ContainsFunc(p.change.Locks, func(key int64) bool { return slices.Contains(all.Locks, key) }) {
			continue
		}
		group = append(group, p)
		all.Add(p.change)
	}
	result := s.send(context.Background(), all, len(group))
	for _, p := range group {
		p.result = result
	}
}

// send writes c in one round trip. Postgres runs a pipeline as one transaction.
func (s *Store) send(ctx context.Context, c Change, changes int) sent {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var batch pgx.Batch
	q := db.New(pipeline{batch: &batch})
	if changes > 1 {
		_ = q.WaitBriefly(ctx)
	}
	c.queue(ctx, q)
	began := time.Now()
	err := s.pool.SendBatch(ctx, &batch).Close()
	groupSize.Observe(float64(changes))
	return sent{batch.QueuedQueries, began, changes, err}
}

// pipeline lets sqlc's :exec queries join a batch.
type pipeline struct {
	db.DBTX
	batch *pgx.Batch
}

func (p pipeline) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	p.batch.Queue(sql, plain(args)...)
	return pgconn.CommandTag{}, nil
}
