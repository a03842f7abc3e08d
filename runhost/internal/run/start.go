package run

import (
	"context"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/dispatch"
	"jr2.local/runhost/internal/pool"
	"jr2.local/runhost/internal/step"
)

func (rs Runs) start(w http.ResponseWriter, r *service.Request, workflow string) error {
	if err := r.Admit(workflow); err != nil {
		return err
	}
	input, key, err := step.ReadRequest(r)
	if err != nil {
		return err
	}
	start := step.Start{Workflow: workflow, Input: input, Key: key, By: step.ByCaller(r.Caller.Record)}
	if err := dispatch.Arriving(r, &start); err != nil {
		return err
	}
	switch r.URL.Query().Get("drop-held") {
	case "true":
		start.DropHeld = true
	case "", "false":
	default:
		return api.Errorf(http.StatusBadRequest, "drop-held must be true or false")
	}

	var started api.Started
	if r.Header.Get(api.HeaderKeyOnly) == "true" {
		if _, started.Existing, err = rs.Find(r.Context(), start.Key.ID, start.Key); err == nil && !started.Existing {
			return service.WriteJSON(w, http.StatusOK, map[string]bool{"existing": false})
		}
		started.RunID, started.InstanceID = start.Key.ID.String(), start.Key.ID.String()
	} else {
		started, err = rs.startOrResume(r.Context(), start)
	}
	if err != nil {
		return err
	}
	status := http.StatusCreated
	if started.Existing {
		status = http.StatusOK
	}
	w.Header().Set("Location", api.GetRun.URL(started.RunID))
	return service.WriteJSON(w, status, started)
}

func (rs Runs) startOrResume(ctx context.Context, start step.Start) (_ api.Started, err error) {
	a := rs.Catalog.Latest()
	// Only an ordinary start can rest on a guess, since its commit checks that.
	if a == nil || start.DropHeld || a.Standing(start.Workflow) != nil {
		if a, err = rs.Catalog.Current(ctx); err != nil {
			return api.Started{}, err
		}
	}
	switch {
	case a.Standing(start.Workflow) != nil && start.By.DispatchedBy == nil:
		return pool.Keeper{Writer: rs.Writer}.Resume(ctx, start)
	case start.DropHeld:
		return api.Started{}, api.Errorf(http.StatusBadRequest, "drop-held is for a standing Pool, and %s is none", start.Workflow)
	}
	return rs.Start(ctx, start)
}
