package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// defaultRepoTTL is how long a cached repository may go unused, for a sweep that does not say.
const defaultRepoTTL = 7 * 24 * time.Hour

// Mount serves the routes about Workspaces.
func (k Keeper) Mount(s *service.Service) {
	service.HandleJSON(s, api.ListWorkspaces, k.list)
	s.Handle(api.RemoveWorkspace, k.remove)
	s.Handle(api.OpenWorkspacePipe, k.openPipe)
	service.HandleJSON(s, api.WriteWorkspacePipe, relay(k, api.WritePipe))
	service.HandleJSON(s, api.ReadWorkspacePipe, relay(k, api.ReadPipe))
	service.HandleJSON(s, api.CollectGarbage, func(r *service.Request) (api.Swept, error) { return k.sweep(r, s.Peers(api.SandboxManager)) })
}

func (k Keeper) addressed(r *service.Request) (db.Sandbox, error) {
	row, err := k.Store.NamedSandbox(r.Context(), r.Var("workspace"))
	if store.NotFound(err) {
		return row, api.Errorf(http.StatusNotFound, "there is no Workspace %.64q", r.Var("workspace"))
	}
	return row, err
}

// record puts an act on a Sandbox in the audit log, before it is done.
func (k Keeper) record(r *service.Request, act string, row db.Sandbox, what map[string]any) error {
	what["workspace"] = row.Name
	payload, err := json.Marshal(what)
	if err != nil {
		return err
	}
	entry := api.AuditEntry{Act: act, At: k.Store.Now(), Caller: r.Caller.Record, Workflow: row.Workflow, RunID: row.RunID.String(), Payload: payload}
	return k.Store.Commit(r.Context(), store.Change{Audit: []db.Audit{audit.Row(entry)}})
}

// remove tells the run first, so that it cannot go on to make the Sandbox after all.
func (k Keeper) remove(w http.ResponseWriter, r *service.Request) error {
	row, err := k.addressed(r)
	if err != nil {
		return err
	}
	if err := k.record(r, api.ActRemove, row, map[string]any{}); err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.Context())
	lost := api.SandboxState{Phase: api.SandboxLost, Reason: api.LostRemoved, Message: "the Sandbox was removed with jr2 workspace rm"}
	if err := k.report(ctx, row, lost); err != nil {
		return err
	}
	if err := k.delete(ctx, row); err != nil {
		return err
	}
	if !row.Placed {
		if err := k.Store.Commit(ctx, store.Rouse(k.Sandboxes.Due(row.Workflow, row.ID, k.Store.Now().Add(lastHold)))); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (k Keeper) openPipe(w http.ResponseWriter, r *service.Request) error {
	open, _, err := step.ReadStrictly[api.PipeOpen](r)
	if err != nil {
		return err
	}
	row, err := k.addressed(r)
	if err != nil {
		return err
	}
	if row.Phase != api.SandboxReady {
		return api.Errorf(http.StatusConflict, "the Sandbox is %s, and not ready", row.Phase)
	}
	if err := k.record(r, api.ActShell, row, map[string]any{"argv": open.Argv, "port": open.Port}); err != nil {
		return err
	}
	if _, err := pass(k, r, row, api.OpenPipe, open); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func relay[Q, A any](k Keeper, op api.Op[Q, A]) func(*service.Request) (A, error) {
	return func(r *service.Request) (answer A, err error) {
		request, _, err := step.ReadStrictly[Q](r)
		if err != nil {
			return answer, err
		}
		row, err := k.addressed(r)
		if err != nil {
			return answer, err
		}
		return pass(k, r, row, op, request)
	}
}

// pass gives sandboxd a person's message.
func pass[Q, A any](k Keeper, r *service.Request, row db.Sandbox, op api.Op[Q, A], request Q) (answer A, err error) {
	r.StepAside()
	ctx, cancel := context.WithTimeout(r.Context(), api.SandboxWait+2*answerTimeout)
	defer cancel()
	at, err := lastSeen(row, nil)
	if err != nil {
		return answer, k.rouse(ctx, row)
	}
	address := at.Sandboxd
	if r.URL.Query().Get("user") == "true" {
		if address = at.User; address == "" {
			return answer, api.Errorf(http.StatusConflict, "this Sandbox has no User Container: that needs `user` in the Workspace, and Kubernetes")
		}
	}
	answer, err = wire.CallAt(ctx, k.Wire.Sandbox(row.Name), address, op, request)
	if _, refused := errors.AsType[*api.Error](err); err == nil || refused || r.Context().Err() != nil {
		return answer, refusalOr(err, "the client has gone")
	}
	return answer, k.rouse(ctx, row)
}

// rouse returns the refusal for a Sandbox that does not answer. It may have been suspended, or have
// moved: a hold starts it, and finds it for the client's next try.
func (k Keeper) rouse(ctx context.Context, row db.Sandbox) error {
	state, err := k.hold(ctx, api.SandboxHold{Name: row.Name, Between: true})
	if err == nil && over(state.Phase) {
		return api.Errorf(http.StatusConflict, "the Sandbox is lost: %s", state.Message)
	} else if err == nil {
		_ = k.note(ctx, row, state) // The next try comes here again.
	}
	return api.Unavailable("the Sandbox does not answer yet: try again", nil)
}

// sweep asks every replica, since each may have a cache of its own.
func (k Keeper) sweep(r *service.Request, managers []string) (api.Swept, error) {
	all := api.Swept{Sandboxes: []string{}, Repos: []api.CachedRepo{}}
	sweep, _, err := step.ReadStrictly[api.Sweep](r)
	if err != nil {
		return all, err
	}
	if sweep.RepoTTLMs < 0 {
		return all, api.Errorf(http.StatusBadRequest, "repoTtlMs must not be negative")
	}
	sweep.RepoTTLMs = cmp.Or(sweep.RepoTTLMs, defaultRepoTTL.Milliseconds())
	r.StepAside()
	ctx, cancel := context.WithTimeout(r.Context(), releaseTimeout)
	defer cancel()
	for _, address := range managers {
		swept, err := wire.CallAt(ctx, k.Wire, address, api.SweepSandboxes, sweep)
		if err != nil && !k.retired(err) {
			return all, refusalOr(err, "sandbox-manager does not answer")
		}
		all.Sandboxes, all.Repos = append(all.Sandboxes, swept.Sandboxes...), append(all.Repos, swept.Repos...)
	}
	// Replicas that share a folder give a dry run the same answer.
	slices.Sort(all.Sandboxes)
	slices.SortStableFunc(all.Repos, func(a, b api.CachedRepo) int { return cmp.Compare(a.Identity, b.Identity) })
	all.Sandboxes, all.Repos = slices.Compact(all.Sandboxes), slices.Compact(all.Repos)
	return all, nil
}

// refusalOr passes a peer's refusal on, and makes any other failure a 503.
func refusalOr(err error, message string) error {
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return refusal
	} else if err != nil {
		return api.Unavailable(message, err)
	}
	return nil
}
