// Package run starts, shows, lists and cancels runs, and deletes them once they are past retention.
package run

import (
	"context"
	"net/http"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Runs reads runs.
type Runs struct {
	*step.Writer
	ends *ends
}

// Mount serves the routes about runs.
func Mount(s *service.Service, w *step.Writer) Runs {
	runs := Runs{w, watchEnds(s, w.Store)}
	w.Ended = runs.ends.ended
	s.Handle(api.StartRun, func(w http.ResponseWriter, r *service.Request) error { return runs.start(w, r, r.Var("workflow")) })
	s.Handle(api.StartChart, func(w http.ResponseWriter, r *service.Request) error { return runs.start(w, r, assembly.ChartName(r)) })
	service.HandleJSON(s, api.CancelRun, runs.cancel)
	service.HandleJSON(s, api.GetRun, runs.show)
	service.HandleJSON(s, api.GetRunMachine, runs.showMachine)
	service.HandleJSON(s, api.GetHistory, runs.history)
	service.HandleJSON(s, api.ListRuns, runs.list)
	service.HandleJSON(s, api.ResolveRun, runs.resolve)
	service.HandleJSON(s, api.ObserveRuns, func(r *service.Request) ([]api.Observation, error) {
		return runs.Live(r.Context(), r.Var("workflow"))
	})

	store.Sweep(s, "runs", runs.expire)
	store.Sweep(s, "labels", func(ctx context.Context, page int64) (int64, error) {
		return w.Store.DeleteExpiredLabels(ctx, w.Store.Now().Add(-w.Settings.Get().AuditRetain()), page)
	})
	return runs
}

// expire deletes a page of the runs that are past retention.
func (rs Runs) expire(ctx context.Context, page int64) (deleted int64, err error) {
	err = rs.Store.InTx(ctx, func(q *db.Queries) error {
		ids, err := q.ExpireRuns(ctx, rs.Store.Now().Add(-rs.Settings.Get().Retain()), page)
		if err != nil || len(ids) == 0 {
			return err
		}
		deleted = int64(len(ids))
		return q.DeleteRuns(ctx, ids)
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

func (rs Runs) cancel(r *service.Request) (api.Moved, error) {
	id, err := step.RunID(r)
	if err != nil {
		return api.Moved{}, err
	}
	body, _, err := step.ReadRequest(r)
	if err != nil {
		return api.Moved{}, err
	}
	event, _ := body.(map[string]any)
	if event["type"] != api.EventCancel {
		return api.Moved{}, api.Errorf(http.StatusBadRequest, `this route takes only {"type":"CANCEL"}: any other event goes to a Gate`)
	}
	force, isBool := event["force"].(bool)
	if event["force"] != nil && !isBool {
		return api.Moved{}, api.Errorf(http.StatusBadRequest, "force must be true or false")
	}
	keep, isBool := event["keep"].(bool)
	if event["keep"] != nil && !isBool {
		return api.Moved{}, api.Errorf(http.StatusBadRequest, "keep must be true or false")
	}
	after, err := rs.Apply(r.Context(), step.Act{
		Run: id, Key: step.NewKey(),
		Admit: func(run *step.Run) error { return r.Admit(run.Workflow) },
		Decide: func(d *step.Draft) error {
			switch d.Status {
			case api.StatusCancelled:
				return nil
			case api.StatusQueued, api.StatusActive:
				if d.State.Ending() != "" && !force {
					return nil
				}
				cancel := step.CancelMove(r.Caller.Record, force)
				if cancel.Audit.Keep = keep; keep {
					d.KeepSandboxes()
				}
				return d.Step(cancel)
			default:
				return api.Errorf(http.StatusConflict, "the run has already ended as %s", d.Status)
			}
		},
	})
	return after.Moved(), err
}

func endedAt(at *time.Time) time.Time {
	if at == nil {
		return time.Time{}
	}
	return at.UTC()
}
