package run

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

const maxResolved = 10

var (
	ended = []string{api.StatusDone, api.StatusFailed, api.StatusError, api.StatusCancelled}
	live  = []string{api.StatusQueued, api.StatusActive}
	// Statuses lists every status of a run.
	Statuses = slices.Concat(live, ended)
	// A run holds its Assembly as data, so none is ever lost or drifted.
	statusGroups = map[string][]string{"": live, "live": live, "ended": ended, "all": Statuses, "lost": {}, "drifted": {}}
)

func (rs Runs) list(r *service.Request) (api.RunList, error) {
	list := api.RunList{Runs: []api.Summary{}}
	query, err := rs.readListQuery(r)
	if err != nil {
		return list, err
	}
	search, err := readSearch(r)
	if err != nil {
		return list, err
	}
	// Whoever searches is looking for particular runs, which may well have ended.
	if search.any() && r.URL.Query().Get("status") == "" {
		query.Statuses = Statuses
	}
	rows, err := rs.find(r.Context(), search, query)
	if err != nil {
		return list, err
	}
	rows, list.Next = page.Cut(rows, query.Page-1, func(row db.ListRunsRow) page.Cursor {
		return page.Cursor{At: row.StartedAt, ID: row.ID.String()}
	})
	labels, err := rs.labelsOf(r.Context(), rows)
	if err != nil {
		return list, err
	}
	for _, row := range rows {
		summary := api.Summary{
			RunID: row.ID.String(), Workflow: row.Workflow, Status: row.Status, Reason: string(row.Reason),
			StartedAt: row.StartedAt.UTC(), EndedAt: endedAt(row.EndedAt), Assembly: row.Assembly, OpenGates: row.OpenGates,
			Labels: labels[row.ID],
		}
		var origin step.Origin
		if err := json.Unmarshal(row.StartedBy, &origin); err != nil {
			return list, fmt.Errorf("read who started run %s: %w", row.ID, err)
		}
		summary.StartedBy, summary.DispatchedBy = origin.Starter, origin.DispatchedBy
		list.Runs = append(list.Runs, summary)
	}
	return list, nil
}

func (rs Runs) readListQuery(r *service.Request) (query db.ListRunsParams, err error) {
	asked := r.URL.Query()
	workflow := asked.Get("workflow")
	if err := r.Admit(workflow); err != nil {
		return query, err
	}
	limit, err := page.Limit(r, 50, 500)
	if err != nil {
		return query, err
	}
	query.Page = limit + 1
	if query.BeforeAt, query.BeforeID, err = page.Before(r); err != nil {
		return query, err
	}
	if query.Statuses, err = readStatuses(asked.Get("status")); err != nil {
		return query, err
	}
	if query.Since, err = page.Time(r, "since", rs.Store.Now()); err != nil {
		return query, err
	}
	query.Workflows, err = rs.workflows(r.Context(), func(name string) bool {
		return (workflow == "" || def.Covers(workflow, name)) && r.Caller.May[caller.Read].Opens(name)
	})
	return query, err
}

func readStatuses(list string) (statuses []string, err error) {
	for name := range strings.SplitSeq(list, ",") {
		group, ok := statusGroups[name]
		if slices.Contains(Statuses, name) {
			group = []string{name}
		} else if !ok {
			return nil, api.Errorf(http.StatusBadRequest, "status %q is none of live, ended, all, %s", name, strings.Join(Statuses, ", "))
		}
		statuses = append(statuses, group...)
	}
	slices.Sort(statuses)
	return slices.Compact(statuses), nil
}

// workflows returns the visible ones among the Workflows that have runs, in any Assembly.
func (rs Runs) workflows(ctx context.Context, visible func(string) bool) ([]string, error) {
	names, err := rs.Store.RunWorkflows(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !visible(name) }), err
}

func (rs Runs) resolve(r *service.Request) (api.Resolved, error) {
	prefix := r.URL.Query().Get("prefix")
	resolved := api.Resolved{Prefix: prefix, RunIDs: []string{}}
	if len(prefix) < api.MinPrefix {
		return resolved, api.Errorf(http.StatusBadRequest, "prefix needs at least %d characters", api.MinPrefix)
	}
	low, high, ok := idRange(prefix)
	if !ok {
		return resolved, nil
	}
	workflows, err := rs.workflows(r.Context(), r.Caller.Observes)
	if err != nil {
		return resolved, err
	}
	ids, err := rs.Store.ResolveRuns(r.Context(), db.ResolveRunsParams{Low: low, High: high, Workflows: workflows, Page: maxResolved + 1})
	resolved.Truncated = len(ids) > maxResolved
	for _, id := range ids[:min(len(ids), maxResolved)] {
		resolved.RunIDs = append(resolved.RunIDs, id.String())
	}
	return resolved, err
}

// idRange returns the least and greatest ids that start with prefix, if any can.
func idRange(prefix string) (low, high uuid.UUID, ok bool) {
	rest := min(len(prefix), len(uuid.Nil.String()))
	low, lowErr := uuid.Parse(prefix + uuid.Nil.String()[rest:])
	high, highErr := uuid.Parse(prefix + uuid.Max.String()[rest:])
	return low, high, lowErr == nil && highErr == nil
}
