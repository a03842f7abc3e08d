// Package purge erases ended runs: all that users wrote in them goes, and who did what, and when, stays.
package purge

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/run"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// pageRuns is the most runs that one transaction erases.
const pageRuns = 100

// expired is the status of a label whose run retention has deleted.
const expired = "expired"

type purger struct{ run.Runs }

// Mount serves the routes that purge runs, and sees to what a purge leaves for later.
func Mount(s *service.Service, runs run.Runs) {
	p := purger{runs}
	service.HandleJSON(s, api.PurgeRun, p.one)
	service.HandleJSON(s, api.PurgeRuns, p.byLabel)
	store.Sweep(s, "purged deliveries", func(ctx context.Context, _ int64) (int64, error) { return 0, p.eraseKept(ctx) })
	store.Sweep(s, "purged runs", func(ctx context.Context, page int64) (int64, error) {
		ids, err := p.Store.ForgetPurgedRuns(ctx, p.Store.Now().Add(-p.Settings.Get().Retain()), page)
		return int64(len(ids)), err
	})
}

func (p purger) one(r *service.Request) (result api.Purged, err error) {
	id, err := step.RunID(r)
	if err != nil {
		return result, err
	}
	body, _, err := step.ReadStrictly[api.Purge](r)
	if err != nil {
		return result, err
	}
	// The audit log outlives a run, and so finds one that has expired or been purged before.
	workflow, err := p.Store.RunWorkflow(r.Context(), id)
	if store.NotFound(err) && id != uuid.Nil {
		workflow, err = p.Store.AuditedWorkflow(r.Context(), id)
	}
	if store.NotFound(err) {
		return result, step.NoSuchRun(id.String())
	} else if err != nil {
		return result, err
	}
	result, err = p.purge(r.Context(), []target{{id, workflow}}, api.AuditEntry{Caller: r.Caller.Record}, body.DryRun)
	if err == nil && len(result.Live) > 0 {
		err = api.Errorf(http.StatusConflict, "the run has not ended, so nothing was erased: cancel it first")
	}
	return result, err
}

func (p purger) byLabel(r *service.Request) (result api.Purged, err error) {
	body, _, err := step.ReadStrictly[api.PurgeByLabel](r)
	if err != nil {
		return result, err
	}
	targets, next, err := p.labelled(r, body.Labels)
	if err != nil {
		return result, err
	}
	entry := api.AuditEntry{Caller: r.Caller.Record}
	for _, label := range body.Labels {
		name, _, _ := strings.Cut(label, "=")
		entry.LabelNames = append(entry.LabelNames, name)
	}
	result, err = p.purge(r.Context(), targets, entry, body.DryRun)
	result.Next = next
	return result, err
}

// labelled reads the page of runs that a request names.
func (p purger) labelled(r *service.Request, filters []string) (targets []target, next string, err error) {
	if len(filters) == 0 {
		return nil, "", api.Errorf(http.StatusBadRequest, `labels needs at least one, such as "customer=42"`)
	}
	labels, err := run.ParseLabels(filters)
	if err != nil {
		return nil, "", err
	}
	query := db.ListRunsParams{Statuses: append([]string{expired}, run.Statuses...), Page: pageRuns + 1}
	if query.BeforeAt, query.BeforeID, err = page.Before(r); err != nil {
		return nil, "", err
	}
	if query.Workflows, err = p.workflows(r.Context()); err != nil {
		return nil, "", err
	}
	rows, err := p.Labelled(r.Context(), labels, query)
	rows, next = page.Cut(rows, pageRuns, func(row db.FindLabelledRow) page.Cursor {
		return page.Cursor{At: row.StartedAt, ID: row.RunID.String()}
	})
	for _, row := range rows {
		targets = append(targets, target{row.RunID, row.Workflow})
	}
	return targets, next, err
}

// workflows lists those that have runs or audit entries, since either may outlive the other.
func (p purger) workflows(ctx context.Context) ([]string, error) {
	withRuns, err := p.Store.RunWorkflows(ctx)
	if err != nil {
		return nil, err
	}
	audited, err := p.Store.AuditWorkflows(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(withRuns, audited...)))), err
}
