package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"jr2.local/kit/api"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies what the schema lacks. Replicas that start together take turns on an advisory
// lock, and each migration is one transaction.
func migrate(ctx context.Context, settings *pgx.ConnConfig) error {
	database := stdlib.OpenDB(*settings)
	defer database.Close()

	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	turn, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, database, files,
		goose.WithSessionLocker(turn), goose.WithTableName("jr2_migrations"))
	if err != nil {
		return err
	}
	applied, err := provider.Up(ctx)
	for _, migration := range applied {
		slog.InfoContext(ctx, "migrated", "to", migration.Source.Version, "took", migration.Duration)
	}
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err == nil && found > known {
		return fmt.Errorf("its schema is version %d, and jr2 %s knows only up to %d: run the later release that migrated it, "+
			"or restore a backup from before that", found, api.Version, known)
	}
	return err
}
