package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var parkedCount = flag.Int("parked", 1_000_000, "how many runs are parked")

var parked = workload{
	name:    "parked",
	summary: "`approval` beside many parked runs and on an empty database, and an answer after a restart",
	compare: func(ctx context.Context, duration time.Duration) error {
		return withSystem(ctx, approvalFiles, func(full *system.System) error {
			return withSystem(ctx, approvalFiles, func(empty *system.System) error { return compareParked(ctx, full, empty, duration) })
		})
	},
}

func compareParked(ctx context.Context, full, empty *system.System, duration time.Duration) error {
	approver, err := full.As(ctx, "approver")
	if err != nil {
		return err
	}
	began := time.Now()
	copied, err := park(ctx, full, approver)
	if err != nil {
		return err
	}
	fmt.Printf("%d runs are parked. One is real, and SQL copied its rows under new ids in %.0f s.\n", *parkedCount, time.Since(began).Seconds())
	restart, err := answerAfterRestart(ctx, full, approver, copied)
	if err != nil {
		return fmt.Errorf("answer a copy: %w", err)
	}
	fmt.Printf("A copy was answered and done %.2f s after runhost was killed.\n\n", restart.Seconds())

	onEmpty, err := prepareApproval(ctx, empty)
	if err != nil {
		return err
	}
	results, err := race(ctx, "parked", []side{{"parked", full, approve(approver)}, {"empty", empty, onEmpty}}, *fullLoad, duration)
	if err != nil {
		return err
	}
	label := fmt.Sprint(*parkedCount, " parked runs: ")
	atLeast(label+"rate of approval, over an empty database's", results["parked"].rate()/results["empty"].rate(), 0.8)
	atMost(label+"from a kill to an answer, s", restart.Seconds(), 2)
	runhosts, err := full.Processes(string(api.Runhost))
	if err != nil {
		return err
	}
	if status, err := memory(runhosts[0]); err == nil { // There may be no /proc.
		atMost(label+"runhost's peak memory, MiB", mib(status.VmHWM), 100)
	}
	return nil
}

// copyStatements writes, for each table with rows of a run, the INSERT that copies those of the
// run $1 for each row of `copies`. It reads the catalog, so that it follows the schema.
const copyStatements = `
SELECT array_agg(statement) FROM (
	SELECT format('INSERT INTO %I (%s) SELECT %s FROM copies c, %1$I t WHERE t.%4$I = $1::text::uuid',
		table_name, string_agg(quote_ident(column_name), ', '),
		string_agg(format(CASE udt_name
			WHEN 'uuid' THEN 'c.id'
			WHEN 'text' THEN 'replace(t.%I, $1::text, c.name)'
			WHEN 'bytea' THEN 'decode(replace(encode(t.%I, ''escape''), $1::text, c.name), ''escape'')'
			WHEN 'timestamptz' THEN 't.%I - c.age'
			ELSE 't.%I' END, column_name), ', '),
		CASE table_name WHEN 'runs' THEN 'id' ELSE 'run_id' END) AS statement
	FROM information_schema.columns WHERE table_schema = 'public' AND is_generated = 'NEVER' AND is_identity = 'NO'
	GROUP BY table_name HAVING table_name = 'runs' OR bool_or(column_name = 'run_id')
) tables`

// park starts one run and copies it, which is far quicker than starting them all. It returns a copy's id.
func park(ctx context.Context, s *system.System, approver system.Client) (string, error) {
	var original string
	err := persist(ctx, func(ctx context.Context) (err error) {
		original, err = approver.Start(ctx, "approval", expense)
		return err
	})
	statements, askErr := ask[[]string](ctx, s, copyStatements)
	if err := errors.Join(err, askErr); err != nil {
		return "", err
	}
	// Ids and times rise together, so that each index is filled from one end.
	if err := execute(ctx, s, `
		CREATE UNLOGGED TABLE copies AS SELECT id, id::text AS name, row_number() OVER (ORDER BY id DESC) * interval '1 ms' AS age
		FROM (SELECT gen_random_uuid() AS id FROM generate_series(2, $1::int)) ids ORDER BY id`, *parkedCount); err != nil {
		return "", err
	}
	var tables errgroup.Group
	for _, statement := range statements {
		tables.Go(func() error { return execute(ctx, s, statement, original) })
	}
	copied, err := ask[string](ctx, s, `SELECT name FROM copies OFFSET $1 LIMIT 1`, *parkedCount/2-1)
	err = errors.Join(err, tables.Wait())
	// Postgres would have done the last two while the runs came in.
	for _, statement := range []string{"DROP TABLE copies", "VACUUM ANALYZE", "CHECKPOINT"} {
		err = errors.Join(err, execute(ctx, s, statement))
	}
	open, askErr := ask[int](ctx, s, `SELECT count(*) FROM gates`)
	if err = errors.Join(err, askErr); err == nil && open < *parkedCount {
		err = fmt.Errorf("only %d Gates are open", open)
	}
	return copied, err
}

func execute(ctx context.Context, s *system.System, statement string, args ...any) error {
	return withDatabase(ctx, s, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statement, args...)
		return err
	})
}

func answerAfterRestart(ctx context.Context, s *system.System, approver system.Client, run string) (time.Duration, error) {
	began := time.Now()
	killed, err := s.Signal(string(api.Runhost), syscall.SIGKILL)
	if err != nil {
		return 0, err
	}
	approver = approver.With(api.HeaderIdempotencyKey, "after-restart")
	if err := system.Await(ctx, func() error { return answer(ctx, approver, run) }); err != nil {
		return 0, err
	}
	return time.Since(began), s.AwaitRecovery(ctx, killed)
}
