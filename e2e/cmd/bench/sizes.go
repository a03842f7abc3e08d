package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"jr2.local/e2e/system"
)

// At both sizes, the requests are for the first fewRuns runs.
const fewRuns, manyRuns = 100, 100_000

const maxSlowdown = 2

// compareSizes measures once with few runs and with many. clone is the statement that adds the
// rest, numbered from $1 to below $2, which is far quicker than starting them.
func compareSizes(ctx context.Context, s *system.System, once func(context.Context) error, duration time.Duration, what, clone string) error {
	few, err := measure(ctx, s, once, 1, duration)
	if err != nil {
		return err
	}
	if err := cloneRuns(ctx, s, clone); err != nil {
		return err
	}
	many, err := measure(ctx, s, once, 1, duration)
	if err != nil {
		return err
	}
	few.label, many.label = fmt.Sprint(fewRuns, " ", what), fmt.Sprint(manyRuns, " ", what)
	err = reportAdded([]result{few, many})
	if ratio := many.percentile(50) / few.percentile(50); ratio > maxSlowdown {
		return fmt.Errorf("it takes %.2f times as long with the many %s, and the bound is %d", ratio, what, maxSlowdown)
	}
	return err
}

func cloneRuns(ctx context.Context, s *system.System, clone string) error {
	url, err := s.DatabaseURL()
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	added, err := conn.Exec(ctx, clone, fewRuns, manyRuns)
	if err == nil && added.RowsAffected() != manyRuns-fewRuns {
		return fmt.Errorf("only %d rows were added", added.RowsAffected())
	}
	return err
}
