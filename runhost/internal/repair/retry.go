// Package repair retries runs that ended in a defect, and moves live runs to the current Assembly.
package repair

import (
	"context"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	compiled "jr2.local/machine/assembly"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/step"
)

var tracer = otel.Tracer("jr2.local/runhost/repair")

type routes struct{ *step.Writer }

// Mount serves the routes that repair runs.
func Mount(s *service.Service, w *step.Writer) {
	service.HandleJSON(s, api.RetryRun, routes{w}.retry)
	service.HandleJSON(s, api.MigrateRuns, routes{w}.migrate)
}

func (rt routes) retry(r *service.Request) (api.Moved, error) {
	ctx, span := tracer.Start(r.Context(), "retry")
	defer span.End()
	id, err := step.RunID(r)
	if err != nil {
		return api.Moved{}, err
	}
	body, key, err := step.ReadStrictly[api.Retry](r)
	if err != nil {
		return api.Moved{}, err
	}
	if !slices.Contains([]string{"", api.AssemblyOwn, api.AssemblyCurrent}, body.Assembly) {
		return api.Moved{}, api.Errorf(http.StatusBadRequest, "assembly must be %s or %s", api.AssemblyOwn, api.AssemblyCurrent)
	}
	after, err := rt.Apply(ctx, step.Act{Run: id, Key: key, Decide: func(d *step.Draft) (err error) {
		if err := d.State.Retryable(); err != nil {
			return api.Errorf(http.StatusConflict, "%v", err)
		}
		if d.Stepped() { // One commit cannot close an opening and open it again.
			return api.Errorf(http.StatusConflict, "the run was active, and an overdue timer has only now ended it as error: read its fault, and retry again")
		}
		var under *assembly.Assembly
		if body.Assembly == api.AssemblyCurrent {
			under, err = rt.Catalog.Current(ctx)
		} else {
			under, err = rt.own(ctx, d.Run)
		}
		if err != nil {
			return err
		}
		return d.Retry(ctx, under, r.Caller.Record)
	}})
	return after.Moved(), err
}

// own returns the run's Assembly, if the services still admit its calls. converge keeps the fence
// only for the current Assembly and those that live runs hold.
func (rt routes) own(ctx context.Context, run *step.Run) (*assembly.Assembly, error) {
	own, err := rt.Catalog.Get(ctx, run.Assembly)
	if err != nil {
		return nil, err
	}
	hashes, err := rt.Store.LiveAssemblies(ctx)
	if err != nil {
		return nil, err
	}
	var fenced []*compiled.Assembly
	for _, hash := range hashes {
		live, err := rt.Catalog.Get(ctx, hash)
		if err != nil {
			return nil, err
		}
		fenced = append(fenced, live.Compiled)
	}
	if slot := own.Compiled.Uncovered(run.Machine.Name, fenced...); slot != "" {
		return nil, api.Errorf(http.StatusConflict, "the Instance no longer allows what the slot %q of the run's own Assembly calls: retry under the current one", slot)
	}
	return own, nil
}
