package run

import (
	"context"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/gate"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/turn"
)

// maxLive bounds the live runs that an observer is shown at once.
const maxLive = 500

func (rs Runs) show(r *service.Request) (status api.RunStatus, err error) {
	wait, err := patience(r)
	if err != nil {
		return status, err
	}
	run, err := rs.Addressed(r)
	if err == nil && wait > 0 && run.EndedAt == nil {
		if err = rs.ends.await(r, run.ID, wait); err == nil {
			run, err = rs.Addressed(r)
		}
	}
	if err != nil {
		return status, err
	}
	if status.Observation, err = rs.Observe(r.Context(), run); err != nil {
		return status, err
	}
	if r.Caller.May[caller.Answer].Opens(run.Workflow) {
		status.Gates = gate.Answerable(run, r.Caller, rs.Store.Now())
	}
	if r.Caller.May[caller.Read].Opens(run.Workflow) {
		status.DispatchedBy = run.Origin.DispatchedBy
		status.Detail, err = rs.Detail(r.Context(), run)
	}
	return status, err
}

// Detail returns the part of a run that needs the read scope.
func (rs Runs) Detail(ctx context.Context, run *step.Run) (*api.Detail, error) {
	detail := &api.Detail{
		InstanceID: run.Info.ID, Assembly: run.Assembly, Context: step.JSON(run.State.View(run.Machine).Context),
		Fault: run.State.Fault, Reason: string(run.Reason),
		StartedAt: run.StartedAt.UTC(), EndedAt: endedAt(run.EndedAt), Labels: run.State.Labels(),
		StartedBy: run.Origin.Starter, ResumedBy: run.Origin.ResumedBy,
	}
	if run.State.Output != nil {
		detail.Output = step.JSON(run.State.Output)
	}
	var err error
	if run.Status == api.StatusCancelled || run.State.Ending() == api.StatusCancelled {
		if detail.CancelledBy, err = rs.canceller(ctx, run); err != nil {
			return nil, err
		}
	}
	if detail.Concurrency, err = rs.concurrency(ctx, run); err != nil {
		return nil, err
	}
	if detail.Answers, err = rs.answers(ctx, run); err != nil {
		return nil, err
	}
	if run.Machine.HasWorkspaces {
		if detail.Workspaces, err = sandbox.OfRun(ctx, rs.Store, run.ID); err != nil {
			return nil, err
		}
	}
	if err := rs.describeParts(ctx, run, detail); err != nil {
		return nil, err
	}
	return detail, turn.Describe(ctx, rs.Store, run, detail)
}

func (rs Runs) canceller(ctx context.Context, run *step.Run) (*caller.Record, error) {
	stored, err := rs.Store.LastCancel(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	record, err := step.DecodeRecord(stored)
	return record.Sender, err
}

func (rs Runs) answers(ctx context.Context, run *step.Run) ([]api.Answer, error) {
	rows, err := rs.Store.LastAnswers(ctx, run.ID, run.Version)
	if err != nil {
		return nil, err
	}
	answers := []api.Answer{}
	for _, row := range slices.Backward(rows) {
		record, err := step.DecodeRecord(row.Record)
		if err != nil {
			return nil, err
		}
		answers = append(answers, api.Answer{
			Gate: record.Gate, Type: record.Type, At: row.At.UTC(), AnsweredBy: *record.Sender, Delivery: record.Delivery,
		})
	}
	return answers, nil
}

func (rs Runs) showMachine(r *service.Request) (any, error) {
	id, err := step.RunID(r)
	if err != nil {
		return nil, err
	}
	run, err := rs.Load(r.Context(), id)
	if err != nil {
		return nil, err
	}
	// The router has admitted the Caller to the path's Workflow. Another's run is as one that does not exist.
	if run.Workflow != r.Var("workflow") {
		return nil, step.NoSuchRun(r.Var("run"))
	}
	m, err := rs.machineUnder(r.Context(), run, r.URL.Query().Get("assembly"))
	if err != nil {
		return nil, err
	}
	return def.DescribeBound(run.Workflow, m, run.State.Charts()), nil
}

// Live returns the states of a Workflow's newest live runs.
func (rs Runs) Live(ctx context.Context, workflow string) ([]api.Observation, error) {
	rows, err := rs.Store.LiveRunStates(ctx, workflow, maxLive)
	if err != nil {
		return nil, err
	}
	live := []api.Observation{}
	for _, row := range rows {
		record, err := step.DecodeRecord(row.Record)
		if err != nil {
			return nil, err
		}
		live = append(live, record.Observation(row.ID, workflow))
	}
	return live, nil
}
