package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store/db"
)

// statementTimeout ends the wait for a server that has stopped answering.
const statementTimeout = 20 * time.Second

var errOutage = errors.New("a statement failed")

var tracer = otel.Tracer("jr2.local/runhost/store")

// traced gives each statement its deadline and span, and turns its failure into a 503.
type traced struct{ db.DBTX }

func (t traced) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	ctx, finish := begin(ctx, sql)
	tag, err := t.DBTX.Exec(ctx, sql, plain(args)...)
	return tag, finish(err)
}

func (t traced) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	ctx, finish := begin(ctx, sql)
	return tracedRow{t.DBTX.QueryRow(ctx, sql, plain(args)...), finish}
}

func (t traced) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	ctx, finish := begin(ctx, sql)
	rows, err := t.DBTX.Query(ctx, sql, plain(args)...)
	if err != nil {
		return nil, finish(err)
	}
	return tracedRows{rows, finish}, nil
}

type tracedRow struct {
	pgx.Row
	finish func(error) error
}

func (r tracedRow) Scan(into ...any) error { return r.finish(r.Row.Scan(into...)) }

type tracedRows struct {
	pgx.Rows
	finish func(error) error
}

func (r tracedRows) Err() error { return outage(r.Rows.Err()) }

func (r tracedRows) Close() {
	r.Rows.Close()
	_ = r.finish(r.Rows.Err())
}

func begin(ctx context.Context, sql string) (context.Context, func(error) error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	return ctx, func(err error) error {
		cancel()
		recordStatement(ctx, sql, began, err)
		return outage(err)
	}
}

// recordStatement adds a finished statement to ctx's trace. The span has the SQL and no argument.
func recordStatement(ctx context.Context, sql string, began time.Time, err error, more ...attribute.KeyValue) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return
	}
	heading, text, _ := strings.Cut(sql, "\n") // sqlc begins each with "-- name: GetRun :one".
	_, span := tracer.Start(ctx, strings.Fields(heading)[2], trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(began),
		trace.WithAttributes(attribute.String("db.system.name", "postgresql"), attribute.String("db.query.text", text)),
		trace.WithAttributes(more...))
	if err != nil && !NotFound(err) {
		span.SetStatus(codes.Error, errorCode(err))
	}
	span.End()
}

func outage(err error) error {
	if err == nil || NotFound(err) {
		return err
	}
	return api.Unavailable("the database did not answer: try again", fmt.Errorf("%w: %w", errOutage, err))
}
