package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

const usualPage, largestPage = 100, 500

func (k Keeper) list(r *service.Request) (list api.Workspaces, err error) {
	limit, err := page.Limit(r, usualPage, largestPage)
	if err != nil {
		return list, err
	}
	before, err := page.ReadCursor(r, page.Cursor{At: store.EndOfTime})
	if err != nil {
		return list, err
	}
	rows, err := k.visible(r, before, limit+1)
	if err != nil {
		return list, err
	}
	rows, list.Next = page.Cut(rows, limit, func(row db.Sandbox) page.Cursor { return page.Cursor{At: row.CreatedAt, ID: row.Name} })
	list.Workspaces, err = describe(r.Context(), k.Store, rows)
	return list, err
}

func (k Keeper) visible(r *service.Request, before page.Cursor, most int64) ([]db.Sandbox, error) {
	ctx := r.Context()
	if asked := r.URL.Query().Get("run"); asked != "" {
		id, err := step.ParseRunID(asked)
		if err != nil {
			return nil, err
		}
		run, err := k.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		if err := r.Admit(run.Workflow); err != nil {
			return nil, err
		}
		return k.Store.RunSandboxes(ctx, db.RunSandboxesParams{RunID: id, BeforeAt: before.At, BeforeName: before.ID, Page: most})
	}
	workflows, err := k.Store.RunWorkflows(ctx)
	if err != nil {
		return nil, err
	}
	workflows = slices.DeleteFunc(workflows, func(name string) bool { return !r.Caller.May[caller.Read].Opens(name) })
	return k.Store.ListSandboxes(ctx, db.ListSandboxesParams{Workflows: workflows, BeforeAt: before.At, BeforeName: before.ID, Page: most})
}

// OfRun returns a run's newest Workspaces that still have a Sandbox.
func OfRun(ctx context.Context, st *store.Store, run uuid.UUID) ([]api.Workspace, error) {
	rows, err := st.RunSandboxes(ctx, db.RunSandboxesParams{RunID: run, BeforeAt: store.EndOfTime, Page: usualPage})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return describe(ctx, st, rows)
}

func describe(ctx context.Context, st *store.Store, rows []db.Sandbox) ([]api.Workspace, error) {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	cuts, err := st.ListCuts(ctx, ids)
	if err != nil {
		return nil, err
	}
	worktrees := map[string][]api.Worktree{}
	for _, cut := range cuts {
		worktrees[cut.Sandbox] = append(worktrees[cut.Sandbox], api.Worktree{
			Slot: cut.Slot, Path: string(cut.Path), Branch: string(cut.Branch), Published: cut.Published,
		})
	}
	all := make([]api.Workspace, len(rows))
	for i, row := range rows {
		var spec api.SandboxSpec
		if err := json.Unmarshal(row.Spec, &spec); err != nil {
			return nil, fmt.Errorf("read the spec of %s: %w", row.Name, err)
		}
		all[i] = api.Workspace{
			Name: row.Name, RunID: row.RunID.String(), Workflow: row.Workflow, Path: string(row.Path), Phase: row.Phase,
			Message: string(row.Message), CreatedAt: row.CreatedAt.UTC(),
			Repos: append([]api.Repo{}, spec.Repos...), Worktrees: append([]api.Worktree{}, worktrees[row.ID]...),
		}
		if row.KeptUntil != nil {
			all[i].KeptUntil = row.KeptUntil.UTC()
		}
	}
	return all, nil
}
