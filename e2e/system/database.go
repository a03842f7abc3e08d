package system

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"jr2.local/kit/config"
)

// DatabaseURL returns the address of the System's Postgres, with its password.
func (s *System) DatabaseURL() (string, error) {
	files, err := s.Files("runhost")
	if err != nil {
		return "", err
	}
	url, err := files.Secret(config.DatabaseURLFile)
	return url.Reveal(), err
}

// Dump returns every row of every table at url, as COPY writes them. A bytea is in hex.
func Dump(ctx context.Context, url string) (string, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `SELECT format('%I.%I', schemaname, relname) FROM pg_stat_user_tables`) // CollectRows has the error.
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return "", err
	}
	var dump strings.Builder
	for _, table := range tables {
		fmt.Fprintf(&dump, "-- %s\n", table)
		if _, err := conn.PgConn().CopyTo(ctx, &dump, "COPY (TABLE "+table+") TO STDOUT"); err != nil {
			return "", fmt.Errorf("dump %s: %w", table, err)
		}
	}
	return dump.String(), nil
}

// Mentions reports whether a dump or a log holds text, as it is or in hex.
func Mentions(dump, text string) bool {
	return strings.Contains(dump, text) || strings.Contains(dump, hex.EncodeToString([]byte(text)))
}
