package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	planLifetime = 2 * time.Second
	plannedAt    = "planned at"
)

// replan has a connection forget its plans every so often. A plan made for an empty table may read
// all of it, and Postgres would keep that plan through a burst, until autovacuum next came by.
func replan(ctx context.Context, connection *pgx.Conn) (usable bool, _ error) {
	notes := connection.PgConn().CustomData()
	if at, _ := notes[plannedAt].(time.Time); time.Since(at) < planLifetime {
		return true, nil
	}
	notes[plannedAt] = time.Now()
	return connection.PgConn().Exec(ctx, "DISCARD PLANS").Close() == nil, nil
}
