package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"jr2.local/e2e/system"
)

// withDatabase connects to the System's Postgres for as long as use takes.
func withDatabase(ctx context.Context, s *system.System, use func(*pgx.Conn) error) error {
	url, err := s.DatabaseURL()
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

// ask returns the one value that a query selects.
func ask[T any](ctx context.Context, s *system.System, query string, args ...any) (value T, _ error) {
	err := withDatabase(ctx, s, func(conn *pgx.Conn) error { return conn.QueryRow(ctx, query, args...).Scan(&value) })
	return value, err
}

// assertDurable fails unless a commit waits for the disk.
func assertDurable(ctx context.Context, s *system.System) error {
	for _, setting := range []string{"fsync", "synchronous_commit"} {
		value, err := ask[string](ctx, s, "SELECT current_setting($1)", setting)
		if err != nil {
			return err
		}
		if value != "on" {
			return fmt.Errorf("%s is %s in Postgres, so no figure would count", setting, value)
		}
	}
	return nil
}
