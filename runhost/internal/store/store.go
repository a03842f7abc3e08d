// Package store is runhost's Postgres: the schema, the queries, the clock and the group commit.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/carpool"
	"jr2.local/runhost/internal/store/db"
)

// sessionSettings hold on every connection.
var sessionSettings = map[string]string{
	"application_name": "jr2 runhost",
	// A step is acknowledged only once it is on disk, whatever the server's default.
	"synchronous_commit": "on",
	// Both are shorter than a lease, so a stalled replica cannot block the one that takes over.
	"lock_timeout":                        "2s",
	"idle_in_transaction_session_timeout": "2s",
	// Every query is an index look-up. Plan each seldom, and never as a scan of a table that is small now.
	"plan_cache_mode":  "force_generic_plan",
	"enable_seqscan":   "off",
	"enable_hashjoin":  "off",
	"enable_mergejoin": "off",
	// A plain index scan marks dead entries as it passes them; a bitmap scan reads them each time.
	"enable_bitmapscan": "off",
	"jit":               "off",
}

const defaultConnections = 16

// Store runs queries. Each is a span, and any failure but [pgx.ErrNoRows] is a 503.
type Store struct {
	*db.Queries
	// Held is set while the epoch lets nothing reach outside.
	Held atomic.Bool

	pool    *pgxpool.Pool
	commits carpool.Pool[*pending]
	reads   carpool.Pool[*read]
	clock   atomic.Pointer[reading]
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
		return nil, fmt.Errorf("migrate the database: %w", err)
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

func poolConfig(s *service.Service) (*pgxpool.Config, error) {
	url, err := s.Files().Secret(config.DatabaseURLFile)
	if err != nil {
		return nil, err
	}
	settings, err := pgxpool.ParseConfig(url.Reveal())
	if err != nil {
		// The parser's own error can quote the password.
		return nil, errors.New("the database URL is unreadable: write it as postgres://user:password@host:port/database")
	}
	if !strings.Contains(url.Reveal(), "pool_max_conns") {
		settings.MaxConns = defaultConnections
	}
	connection := settings.ConnConfig
	if connection.ConnectTimeout == 0 {
		connection.ConnectTimeout = 5 * time.Second
	}
	hosts := append([]*pgconn.FallbackConfig{{TLSConfig: connection.TLSConfig}}, connection.Fallbacks...)
	for _, host := range hosts {
		if host.TLSConfig != nil && host.TLSConfig.RootCAs == nil {
			host.TLSConfig.RootCAs = s.Roots()
		}
	}
	return settings, nil
}

// awaitServer waits out a server that is away or starting, but not one that refuses the login.
func awaitServer(ctx context.Context, settings *pgx.ConnConfig) error {
	for try := 0; ; try++ {
		connection, err := pgx.ConnectConfig(ctx, settings)
		if err == nil {
			return connection.Close(ctx)
		}
		if code := errorCode(err); strings.HasPrefix(code, "28") || code == "3D000" {
			return fmt.Errorf("check the database URL: %w", err)
		}
		if try%50 == 10 {
			slog.Warn("waiting for Postgres", "error", err)
		}
		if !Sleep(ctx, 200*time.Millisecond) {
			return err
		}
	}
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
