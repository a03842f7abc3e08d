package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"jr2.local/e2e/system"
)

const floorRows = 10_000

const floorSchema = `
CREATE SCHEMA floor;
CREATE TABLE floor.runs (id bigint PRIMARY KEY, version bigint NOT NULL, snapshot bytea) WITH (fillfactor = 85);
CREATE TABLE floor.steps (run bigint, seq bigint, record bytea, PRIMARY KEY (run, seq));
INSERT INTO floor.runs SELECT generate_series(1, %d), 0`

const floorCommit = `
WITH moved AS (
	UPDATE floor.runs r SET version = r.version + 1, snapshot = $3
	FROM unnest($1::bigint[], $2::bigint[]) AS read(id, version)
	WHERE r.id = read.id AND r.version = read.version RETURNING r.id, r.version
)
INSERT INTO floor.steps SELECT id, version, $3 FROM moved`

type floorRow struct {
	id, version int64
	committed   chan error
}

// withFloor offers the least that any durable step costs: a version-checked update and an insert,
// in a commit that is shared with whoever else is waiting.
func withFloor(ctx context.Context, s *system.System, use func(side) error) error {
	return withDatabase(ctx, s, func(conn *pgx.Conn) error {
		// Else the plan for a group of this size scans the table.
		if _, err := conn.Exec(ctx, fmt.Sprintf(floorSchema, floorRows)+"; SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan"); err != nil {
			return err
		}
		idle, waiting := make(chan *floorRow, floorRows), make(chan *floorRow, floorRows)
		for id := range int64(floorRows) {
			idle <- &floorRow{id: id + 1, committed: make(chan error)}
		}
		defer close(waiting)
		go commitGroups(ctx, conn, waiting)
		return use(side{"floor", s, func(context.Context) error {
			row := <-idle
			waiting <- row
			err := <-row.committed
			row.version++
			idle <- row
			return err
		}})
	})
}

func commitGroups(ctx context.Context, conn *pgx.Conn, waiting <-chan *floorRow) {
	snapshot := make([]byte, 256)
	for first := range waiting {
		group := []*floorRow{first}
		for len(waiting) > 0 {
			group = append(group, <-waiting)
		}
		var ids, versions []int64
		for _, row := range group {
			ids, versions = append(ids, row.id), append(versions, row.version)
		}
		inserted, err := conn.Exec(ctx, floorCommit, ids, versions, snapshot)
		if err == nil && inserted.RowsAffected() != int64(len(group)) {
			err = errors.New("a version check failed")
		}
		for _, row := range group {
			row.committed <- err
		}
	}
}
