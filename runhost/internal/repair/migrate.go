package repair

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

const (
	// atOnce bounds the snapshots that one request holds, and lets their steps share commits.
	atOnce = 16
	// pageTime ends a page early, so that no proxy gives up on it.
	pageTime = 5 * time.Second
)

var migratedTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_migrations_total", Help: "Runs that a migration moved or left, by Workflow and result.",
}, []string{"workflow", "result"})

// verdict is what became of one run. It is zero for a run that had ended by its turn.
type verdict struct {
	moved, current bool
	whyLeft        string
}

func (rt routes) migrate(r *service.Request) (result api.Migration, err error) {
	ctx, span := tracer.Start(r.Context(), "migrate")
	defer span.End()
	body, _, err := step.ReadStrictly[api.Migrate](r)
	if err != nil {
		return result, err
	}
	to, err := rt.Catalog.Current(ctx)
	if err != nil {
		return result, err
	}
	if _, err := to.Workflow(r.Var("workflow")); err != nil {
		return result, err
	}
	rows, limit, err := rt.liveRuns(r)
	if err != nil {
		return result, err
	}

	m := migration{routes: rt, to: to, by: r.Caller.Record, dryRun: body.DryRun}
	verdicts, err := m.judge(ctx, rows[:min(len(rows), int(limit))])
	if err != nil {
		return result, err
	}
	result = api.Migration{Workflow: r.Var("workflow"), Assembly: to.Hash, DryRun: body.DryRun, Left: []api.LeftRun{}}
	rows, result.Next = page.Cut(rows, int64(len(verdicts)), func(row db.LiveRunsAfterRow) page.Cursor {
		return page.Cursor{At: row.StartedAt, ID: row.ID.String()}
	})
	for i, v := range verdicts {
		switch {
		case v.moved:
			result.Migrated++
		case v.current:
			result.Current++
		case v.whyLeft != "":
			result.Left = append(result.Left, api.LeftRun{RunID: rows[i].ID.String(), Assembly: rows[i].Assembly, Reason: v.whyLeft})
		}
	}
	if !body.DryRun {
		migratedTotal.WithLabelValues(result.Workflow, "migrated").Add(float64(result.Migrated))
		migratedTotal.WithLabelValues(result.Workflow, "left").Add(float64(len(result.Left)))
	}
	return result, nil
}

// liveRuns reads the page that a request names, oldest first and with one row to spare.
func (rt routes) liveRuns(r *service.Request) (rows []db.LiveRunsAfterRow, limit int64, err error) {
	if limit, err = page.Limit(r, 500, 1000); err != nil {
		return nil, 0, err
	}
	after, err := page.ReadCursor(r, page.Cursor{ID: uuid.Nil.String()})
	if err != nil {
		return nil, 0, err
	}
	afterID, err := uuid.Parse(after.ID)
	if err != nil {
		return nil, 0, page.ErrCursor
	}
	names, err := rt.Store.RunWorkflows(r.Context())
	if err != nil {
		return nil, 0, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !def.Covers(r.Var("workflow"), name) })
	rows, err = rt.Store.LiveRunsAfter(r.Context(), db.LiveRunsAfterParams{Workflows: names, AfterAt: after.At, AfterID: afterID, Page: limit + 1})
	return rows, limit, err
}

// migration is one request's work.
type migration struct {
	routes
	to     *assembly.Assembly
	by     caller.Record
	dryRun bool
}

// judge gives the verdicts on as many of the runs as there is time for, and on at least one.
func (m migration) judge(ctx context.Context, rows []db.LiveRunsAfterRow) ([]verdict, error) {
	verdicts, began := make([]verdict, len(rows)), time.Now()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, row := range rows {
		if i > 0 && time.Since(began) > pageTime {
			return verdicts[:i], group.Wait()
		}
		if verdicts[i].current = row.Assembly == m.to.Hash; !verdicts[i].current {
			group.Go(func() (err error) {
				verdicts[i], err = m.move(ctx, row.ID)
				return err
			})
		}
	}
	return verdicts, group.Wait()
}

// move is a step like any other, so an answer that races it is taken before it or after it.
func (m migration) move(ctx context.Context, id uuid.UUID) (v verdict, err error) {
	var misfit error
	if m.dryRun {
		var run *step.Run
		if run, err = m.Load(ctx, id); err == nil && run.Active() {
			_, misfit = run.Fit(m.to, m.Store)
			v.moved = misfit == nil
		}
	} else {
		_, err = m.Apply(ctx, step.Act{Run: id, Key: step.NewKey(), Decide: func(d *step.Draft) error {
			if v, misfit = (verdict{current: d.Assembly == m.to.Hash}), nil; v.current || !d.Active() {
				return nil
			}
			err := d.Migrate(ctx, m.to, m.by)
			if v.moved = d.Assembly == m.to.Hash; status(err) == http.StatusConflict {
				misfit, err = err, nil
			}
			return err
		}})
	}
	if misfit != nil {
		v.whyLeft = misfit.Error()
	}
	if status(err) == http.StatusNotFound { // It has ended and been deleted.
		return verdict{}, nil
	}
	return v, err
}

func status(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}
