package gate

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	slot "jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// lookBack bounds the steps that are searched for the one that closed an opening.
const lookBack = 100_000

// opening gives one answer for an opening that is unknown and for one that is not the Caller's to see.
func (rt routes) opening(r *service.Request) (api.Opening, error) {
	id := r.Var("opening")
	unknown := api.Errorf(http.StatusNotFound, "there is no opening %q that you may see", id)
	prefix, _, _ := strings.Cut(id, ".")
	runID, err := uuid.Parse(prefix)
	if err != nil {
		return api.Opening{}, unknown
	}
	runs, err := rt.LoadAll(r.Context(), []uuid.UUID{runID})
	run := runs[runID]
	if err != nil {
		return api.Opening{}, err
	} else if run == nil || r.Admit(run.Workflow) != nil {
		return api.Opening{}, unknown
	}

	o := api.Opening{Opening: id, RunID: run.Info.ID, Workflow: run.Workflow}
	open := slot.Open(run.Machine, run.Info, run.State, rt.Store.Now())
	if i := slices.IndexFunc(open, func(v slot.View) bool { return v.Opening == id }); i >= 0 {
		o.State, o.Name, o.Card = api.OpeningOpen, open[i].Name, new(card(run, describe(run, open[i])))
	} else if err := rt.closing(r.Context(), run, open, &o); err != nil {
		return api.Opening{}, err
	}

	answers := r.Caller.May[caller.Answer].OpensGate(run.Workflow, o.Name)
	if o.State == "" || !answers && !r.Caller.May[caller.Read].Opens(run.Workflow) {
		return api.Opening{}, unknown
	}
	o.MayAnswer = answers && o.State == api.OpeningOpen
	return o, nil
}

// closing fills in what the step that closed o says, and its successor among open. It leaves o alone if there is no such step.
func (rt routes) closing(ctx context.Context, run *step.Run, open []slot.View, o *api.Opening) error {
	row, err := rt.Store.LastStepNaming(ctx, db.LastStepNamingParams{
		RunID: run.ID, After: run.Version - lookBack, Through: run.Version, Text: step.JSON(o.Opening),
	})
	if store.NotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	record, err := step.DecodeRecord(row.Record)
	i := slices.IndexFunc(record.Gates, func(m api.GateMark) bool { return m.Opening == o.Opening && m.Stage == api.StageClosed })
	if err != nil || i < 0 {
		return err
	}
	closed := record.Gates[i]
	o.Name, o.ClosedAt = closed.Name, row.At.UTC()
	if i := slices.IndexFunc(open, func(v slot.View) bool { return v.Address == closed.Gate }); i >= 0 {
		o.Successor = open[i].Opening
	}
	switch {
	case row.Cause == api.CauseAnswer && record.Opening == o.Opening:
		o.State, o.Event, o.By = api.OpeningAnswered, record.Type, new(withoutGroups(*record.Sender))
	case row.Cause == api.CauseCancel && record.Sender != nil:
		o.State, o.By = api.OpeningCancelled, new(withoutGroups(*record.Sender))
	case row.Cause == api.CauseTimer:
		o.State = api.OpeningExpired
	case slices.ContainsFunc(record.Gates, func(m api.GateMark) bool { return m.Gate == closed.Gate && m.Stage == api.StageOpened }):
		o.State = api.OpeningReplaced
	default:
		o.State = api.OpeningWithdrawn
	}
	return nil
}

// card is a Gate with what whoever answers it may know of its run.
func card(run *step.Run, g api.Gate) api.InboxGate {
	starter := run.Origin.Starter
	starter.Record = withoutGroups(starter.Record)
	return api.InboxGate{RunID: run.Info.ID, Workflow: run.Workflow, StartedBy: starter, Gate: g}
}

// withoutGroups names a Caller to someone who may lack the read scope.
func withoutGroups(who caller.Record) caller.Record {
	who.Groups = nil
	return who
}
