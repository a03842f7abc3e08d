package purge

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"

	"jr2.local/kit/api"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

var (
	tracer = otel.Tracer("jr2.local/runhost/purge")

	purgedTotal = promauto.NewCounter(prometheus.CounterOpts{Name: "jr2_runs_purged_total", Help: "Runs that a purge has erased."})
)

// target is a run to purge, which retention may have deleted already.
type target struct {
	id       uuid.UUID
	workflow string
}

// purge erases those of the targets that are not live, in one transaction with an entry for each.
// It holds the runs' locks, so a retry comes wholly before it or finds no run.
func (p purger) purge(ctx context.Context, targets []target, entry api.AuditEntry, dryRun bool) (api.Purged, error) {
	ctx, span := tracer.Start(ctx, "purge")
	defer span.End()
	result := api.Purged{DryRun: dryRun, Purged: []string{}, Live: []string{}}
	err := p.Store.InTx(ctx, func(q *db.Queries) error {
		rows, err := q.LockRuns(ctx, idsOf(targets))
		if err != nil {
			return err
		}
		var ended []target
		var entries []db.Audit
		for _, t := range targets {
			if slices.ContainsFunc(rows, func(row db.LockRunsRow) bool { return row.ID == t.id && !api.Ended(row.Status) }) {
				result.Live = append(result.Live, t.id.String())
				continue
			}
			entry.Act, entry.At, entry.Workflow, entry.RunID = api.ActPurge, p.Store.Now(), t.workflow, t.id.String()
			ended, entries, result.Purged = append(ended, t), append(entries, audit.Row(entry)), append(result.Purged, entry.RunID)
		}
		if dryRun || len(ended) == 0 {
			return nil
		}
		if result.KeptDeliveries, err = erase(ctx, q, idsOf(ended)); err != nil {
			return err
		}
		return q.InsertAudit(ctx, store.AuditColumns(entries...))
	})
	if err == nil && !dryRun {
		purgedTotal.Add(float64(len(result.Purged)))
		span.SetAttributes(attribute.Int("jr2.purge.runs", len(result.Purged)))
	}
	return result, err
}

func idsOf(targets []target) (ids []uuid.UUID) {
	for _, t := range targets {
		ids = append(ids, t.id)
	}
	return ids
}

func erase(ctx context.Context, q *db.Queries, runs []uuid.UUID) (keptDeliveries int64, err error) {
	if err := q.DeclarePurge(ctx); err != nil {
		return 0, err
	}
	// The first two read rows that the third deletes, and the audit log yields only after that.
	for _, statement := range []func(context.Context, []uuid.UUID) error{q.OweErasures, q.BuryRuns, q.DeleteRuns, q.EraseAudit} {
		if err := statement(ctx, runs); err != nil {
			return 0, err
		}
	}
	return eraseDeliveries(ctx, q, runs)
}

func eraseDeliveries(ctx context.Context, q *db.Queries, runs []uuid.UUID) (kept int64, err error) {
	nothing, _ := json.Marshal(api.NewOutcome("")) // It holds only text and numbers.
	workflows, err := q.RunWorkflows(ctx)
	if err != nil {
		return 0, err
	}
	return q.EraseDeliveries(ctx, db.EraseDeliveriesParams{RunID: runs, Workflows: workflows, Outcome: nothing, Grace: gate.RunGrace})
}

// eraseKept tries again each delivery that a purge had to keep.
func (p purger) eraseKept(ctx context.Context) error {
	for after := uuid.Nil; ; {
		runs, err := p.Store.RunsOwedErasures(ctx, after, pageRuns)
		if err != nil || len(runs) == 0 {
			return err
		}
		err = p.Store.InTx(ctx, func(q *db.Queries) (err error) {
			if err = q.DeclarePurge(ctx); err == nil {
				_, err = eraseDeliveries(ctx, q, runs)
			}
			return err
		})
		if err != nil {
			return err
		}
		after = runs[len(runs)-1]
	}
}
