// Package store is runhost's Postgres: the schema, the queries, the clock and the group commit.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/carpool"
	"jr2.local/runhost/internal/store/db"
)

// Store runs queries. Each is a span, and any failure but [pgx.ErrNoRows] is a 503.
type Store struct {
	*db.Queries
	// Held is set while the epoch lets nothing reach outside.
	Held atomic.Bool
	// Epoch is 0 for the first, and for a later one the microsecond at which it began.
	Epoch atomic.Int64

	pool    *pgxpool.Pool
	commits carpool.Pool[*pending]
	reads   carpool.Pool[*read]
	clock   atomic.Pointer[reading]
	lastNow atomic.Int64 // in microseconds
}

// Open waits for Postgres, brings its schema up to date, and ties the Store to the service's life.
func Open(ctx context.Context, s *service.Service) (*Store, error) {
	settings, err := poolConfig(s)
	if err != nil {
		return nil, err
	}
	if err := awaitServer(ctx, settings.ConnConfig); err != nil {
		return nil, err
	}
	// Before the session settings, whose lock timeout would end a migration that waits its turn.
	if err := migrate(ctx, settings.ConnConfig); err != nil {
		return nil, fmt.Errorf("cannot use the database: %w", err)
	}
	maps.Copy(settings.ConnConfig.RuntimeParams, sessionSettings)
	settings.PrepareConn = replan
	pool, err := pgxpool.NewWithConfig(ctx, settings)
	if err != nil {
		return nil, err
	}
	s.OnClose(pool.Close)

	store := &Store{Queries: db.New(traced{pool}), pool: pool}
	store.commits.Seats, store.commits.Drive = groupLength, store.commitGroup
	store.reads.Seats, store.reads.Drive = readLength, store.readGroup
	if err := store.readClock(ctx); err != nil {
		return nil, err
	}
	s.Go(store.followClock)
	s.ReadyWhen(store.reachable)
	return store, nil
}

// InTx runs queries in one transaction, for a change that is no step.
func (s *Store) InTx(ctx context.Context, queries func(*db.Queries) error) error {
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return queries(db.New(traced{tx})) })
	if _, worded := errors.AsType[*api.Error](err); worded {
		return err
	}
	return outage(err)
}

// NotFound reports whether a query for one row found none.
func NotFound(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

func errorCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
