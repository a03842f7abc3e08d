package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"jr2.local/kit/config"
	"jr2.local/kit/service"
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

var errPooler = errors.New("the database URL leads to a pooler such as PgBouncer, which drops the session settings that " +
	"leases and commits rely on: give the address of Postgres itself")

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
	if connection.ValidateConnect == nil { // After a failover, the old address may lead to a standby.
		connection.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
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
	settings = settings.Copy()
	maps.Copy(settings.RuntimeParams, sessionSettings)
	for try := 0; ; try++ {
		err := tryServer(ctx, settings)
		switch code := errorCode(err); {
		case err == nil || errors.Is(err, errPooler):
			return err
		case code == "08P01" && strings.Contains(err.Error(), "startup parameter"):
			return errPooler
		case strings.HasPrefix(code, "28") || code == "3D000":
			return fmt.Errorf("check the database URL: %w", err)
		case try%50 == 10:
			slog.Warn("waiting for Postgres", "error", err)
		}
		if !Sleep(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func tryServer(ctx context.Context, settings *pgx.ConnConfig) error {
	connection, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	const witness = "idle_in_transaction_session_timeout"
	var value string
	err = connection.QueryRow(ctx, "SHOW "+witness, pgx.QueryExecModeExec).Scan(&value)
	if err == nil && value != sessionSettings[witness] {
		return errPooler
	}
	return err
}
