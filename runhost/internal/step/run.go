package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Run is a run's row, opened on the Machine of its own Assembly.
type Run struct {
	db.Run
	Machine *def.Machine
	State   *machine.Snapshot
	Info    machine.Run
	Origin  Origin
}

// Origin is what started a run. It is stored as JSON.
type Origin struct {
	api.Starter
	DispatchedBy *api.DispatchedBy `json:"dispatchedBy,omitempty"`
	ResumedBy    *caller.Record    `json:"resumedBy,omitempty"`
}

// Load reads a run, or returns a 404.
func (w *Writer) Load(ctx context.Context, id uuid.UUID) (*Run, error) {
	row, err := w.Store.Run(ctx, id)
	if store.NotFound(err) {
		return nil, NoSuchRun(id.String())
	} else if err != nil {
		return nil, err
	}
	return w.open(ctx, row)
}

// LoadKept is Load with nil for a run that does not exist.
func (w *Writer) LoadKept(ctx context.Context, id uuid.UUID) (*Run, error) {
	run, err := w.Load(ctx, id)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusNotFound {
		return nil, nil
	}
	return run, err
}

// Addressed loads the run in a request's path, if the route's rule admits the Caller to it.
func (w *Writer) Addressed(r *service.Request) (*Run, error) {
	id, err := RunID(r)
	if err != nil {
		return nil, err
	}
	run, err := w.Load(r.Context(), id)
	if err != nil {
		return nil, err
	}
	return run, r.Admit(run.Workflow)
}

// LoadAll reads those of the runs that exist.
func (w *Writer) LoadAll(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Run, error) {
	rows, err := w.Store.GetRuns(ctx, ids)
	if err != nil {
		return nil, err
	}
	runs := make(map[uuid.UUID]*Run, len(rows))
	for _, row := range rows {
		if runs[row.ID], err = w.open(ctx, row); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (w *Writer) open(ctx context.Context, row db.Run) (*Run, error) {
	held, err := w.Catalog.Get(ctx, row.Assembly)
	if err != nil {
		return nil, err
	}
	run := &Run{Run: row, Machine: held.Workflows[def.Wrapper(row.Workflow)]}
	if err := json.Unmarshal(row.StartedBy, &run.Origin); err != nil {
		return nil, fmt.Errorf("read who started run %s: %w", row.ID, err)
	}
	run.State, err = machine.DecodeSnapshot(row.Snapshot)
	if errors.Is(err, machine.ErrNewerFormat) {
		return nil, api.Unavailable("this replica is older than the run: try again", err)
	} else if err != nil {
		return nil, fmt.Errorf("read the snapshot of run %s: %w", row.ID, err)
	}
	run.Info = w.info(run)
	return run, nil
}

func (w *Writer) info(r *Run) machine.Run {
	id := r.ID.String()
	by := r.Origin.Starter
	startedBy := Sender(by.Record)
	for name, text := range map[string]string{"kind": by.Kind, "run": by.Run, "slot": by.Slot, "why": by.Why} {
		if text != "" {
			startedBy[name] = text
		}
	}
	if !by.Tick.IsZero() {
		startedBy["tick"] = by.Tick.Format(time.RFC3339)
	}
	return machine.Run{ID: id, Workflow: r.Workflow, URL: w.RunURL(id), GatesURL: w.Settings.Get().URL + api.OpeningPage(""), StartedBy: startedBy}
}

// RunURL is where people find a run.
func (w *Writer) RunURL(id string) string { return w.Settings.Get().URL + api.RunPage(id) }

// Live returns the open Gate or running Effect with that id.
func (r *Run) Live(id string) (machine.Invocation, bool) {
	for _, inv := range r.State.Invocations(r.Machine) {
		if inv.ID == id {
			return inv, true
		}
	}
	return machine.Invocation{}, false
}

// Active reports whether the run has yet to end.
func (r *Run) Active() bool { return !api.Ended(r.Status) }

// Deadline is when the run's earliest timer falls due. It is zero if there is none.
func (r *Run) Deadline() time.Time {
	if timers := r.State.Timers(); len(timers) > 0 {
		return timers[0].At
	}
	return time.Time{}
}
