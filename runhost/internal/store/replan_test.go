package store

import (
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
)

func TestAPlanMadeForAnEmptyTableDoesNotOutlastItsGrowth(t *testing.T) {
	settings, err := pgxpool.ParseConfig(local.TestPostgres(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(settings.ConnConfig.RuntimeParams, sessionSettings)
	settings.MaxConns, settings.PrepareConn = 1, replan
	pool, err := pgxpool.NewWithConfig(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	readsAll := func(before string) bool {
		connection, err := pool.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Release()
		results, err := connection.Conn().PgConn().Exec(t.Context(), before+"; EXPLAIN (FORMAT JSON) EXECUTE find(NULL)").ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(results[len(results)-1].Rows[0][0]), "Join Filter")
	}

	if !readsAll(`CREATE TABLE things (id int PRIMARY KEY) WITH (autovacuum_enabled = false); ANALYZE things;
		PREPARE find(int[]) AS SELECT FROM things JOIN (SELECT unnest($1) AS id) wanted USING (id)`) {
		t.Skip("this Postgres plans an index look-up even for an empty table")
	}
	readsAll("INSERT INTO things SELECT generate_series(1, 20000)")
	servicetest.Eventually(t, "the query is an index look-up", func() bool { return !readsAll("") })
}
