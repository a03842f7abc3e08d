package store

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"jr2.local/runhost/internal/store/db"
)

// maxReads bounds the runs that one statement reads.
const maxReads = 128

// read is a run that somebody waits for.
type read struct {
	ctx context.Context
	id  uuid.UUID
	row db.Run
	err error
}

// Run reads a run as it stands now, in a statement that reads of other runs may share.
func (s *Store) Run(ctx context.Context, id uuid.UUID) (db.Run, error) {
	r := &read{ctx: ctx, id: id, err: pgx.ErrNoRows}
	if !s.reads.Ride(r) {
		return db.Run{}, errCrowded
	}
	return r.row, r.err
}

func readLength(waiting []*read) int { return min(len(waiting), maxReads) }

func (s *Store) readGroup(reads []*read) {
	began := time.Now()
	statement := &noted{DBTX: traced{s.pool}}
	rows, err := db.New(statement).GetRuns(context.Background(), column(reads, func(r *read) uuid.UUID { return r.id }))
	found := make(map[uuid.UUID]db.Run, len(rows))
	for _, row := range rows {
		found[row.ID] = row
	}
	for _, r := range reads {
		if row, ok := found[r.id]; ok || err != nil {
			r.row, r.err = row, err
		}
		recordStatement(r.ctx, statement.sql, began, err)
	}
}

// noted remembers its query's text, for the spans of all who share it.
type noted struct {
	db.DBTX
	sql string
}

func (n *noted) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	n.sql = sql
	return n.DBTX.Query(ctx, sql, args...)
}
