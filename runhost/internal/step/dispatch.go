package step

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// A dispatch within the Instance starts its run in the commit of the step that invokes it. One to
// another Instance, one that cannot join that commit, and every wait are rows of the dispatches' queue.

// DispatchKey names the run of a key that a run of this Instance dispatches.
func DispatchKey(workflow, key string) Key { return KeyOf("dispatch", workflow, key) }

func (d *Draft) beginDispatch(inv machine.Invocation, call dispatch.Dispatch) api.EffectMark {
	// Like any Effect of a cleanup or a retry, it must not overtake a call that the run has stopped.
	if call.Foreign || d.retrying || d.State.Ending() != "" {
		d.postpone(inv)
	} else {
		d.toStart = append(d.toStart, inv)
	}
	return api.EffectMark{Effect: inv.ID, Slot: inv.Src, Stage: api.StageStarted}
}

func (d *Draft) postpone(inv machine.Invocation) {
	d.Add(store.Statement((*db.Queries).PutDispatch, d.DispatchRow(inv, uuid.Nil, false)))
	d.await(inv, d.Now)
}

func (d *Draft) await(inv machine.Invocation, until time.Time) {
	d.change.Scheduled = append(d.change.Scheduled, d.writer.Dispatches.Due(d.Workflow+"/"+inv.Src, inv.ID, cmp.Or(until, store.EndOfTime)))
}

func (d *Draft) stopDispatch(inv machine.Invocation) api.EffectMark {
	d.toStart = slices.DeleteFunc(d.toStart, func(other machine.Invocation) bool { return other.ID == inv.ID })
	d.change.Dropped = append(d.change.Dropped, d.writer.Dispatches.Row(inv.ID))
	return api.EffectMark{Effect: inv.ID, Slot: inv.Src, Stage: api.StageAborted}
}

// StartNow has the draft's commit start the run of a dispatch that was postponed.
func (d *Draft) StartNow(inv machine.Invocation) error {
	d.toStart = slices.Insert(d.toStart, 0, inv)
	return d.Note(Move{Cause: api.CauseDispatch, Record: Record{Type: "dispatch." + inv.Src}})
}

// SettleDispatch gives the run the output of a dispatch.
func (d *Draft) SettleDispatch(inv machine.Invocation, output map[string]any) error {
	outcome, _ := output["outcome"].(string)
	err := d.Step(Move{
		Cause: api.CauseEffect, Event: machine.Settle{ID: inv.ID, Output: output}, Fields: map[string]any{"output": output},
		Record: Record{Type: "done." + inv.Src, Effects: []api.EffectMark{{Effect: inv.ID, Slot: inv.Src, Stage: api.StageSettled, Outcome: outcome}}},
	})
	if err == nil {
		d.stopDispatch(inv)
	}
	return err
}

// wakeWaiters tells the dispatches that wait for a run of its end.
func (d *Draft) wakeWaiters() {
	if d.Origin.Kind == api.ByRun && !d.Active() && !api.Ended(d.was) {
		d.Add(store.Statement((*db.Queries).WakeWaiters, d.ID))
		d.change.Expected = append(d.change.Expected, d.writer.Dispatches.Due("", "", d.Now))
	}
}

// DispatchRow returns the row of one of the run's dispatches.
func (d *Draft) DispatchRow(inv machine.Invocation, callee uuid.UUID, existing bool) db.PutDispatchParams {
	call, _ := dispatch.Of(inv)
	return db.PutDispatchParams{ID: inv.ID, RunID: d.ID, Slot: inv.Src, At: d.Now, Trace: d.trace, Target: call.Target.Origin, Callee: callee, Existing: existing}
}

// Chain returns what the run of a dispatch records of it, and the name of the chain's first Caller.
func (r *Run) Chain(inv machine.Invocation) (by api.DispatchedBy, first string) {
	by, first = api.DispatchedBy{Run: r.Info.ID, Slot: inv.Src, Effect: inv.ID, Depth: 1}, r.Origin.ID()
	if call, _ := dispatch.Of(inv); call.Key != inv.ID {
		by.Key = call.Key
	}
	if above := r.Origin.DispatchedBy; above != nil {
		by.Depth, first = above.Depth+1, cmp.Or(r.Origin.OnBehalfOf, first)
	}
	return by, fmt.Sprintf("%.*s", api.MaxHeaderText, strings.Join(strings.FieldsFunc(first, unicode.IsControl), " "))
}

// CheckDepth refuses a dispatch that lies too far from the start of its chain.
func CheckDepth(by api.DispatchedBy) error {
	if by.Depth > dispatch.MaxDepth {
		return api.Errorf(http.StatusUnprocessableEntity, "this would be dispatch number %d in a chain of runs, and the limit is %d", by.Depth, dispatch.MaxDepth)
	}
	return nil
}

// Refusal returns the output of a dispatch whose start was refused.
func Refusal(why *api.Error) map[string]any {
	lines := why.Report
	if lines == nil {
		lines = []string{why.Message}
	}
	report := make([]any, len(lines))
	for i, line := range lines {
		report[i] = line
	}
	return map[string]any{"outcome": dispatch.Refused, "status": int64(why.Status), "reason": fmt.Sprintf("%.*s", maxReason, lines[0]), "report": report}
}

// Awaited returns the output of a dispatch that has waited for a run, which is nil if that is gone.
func Awaited(inv machine.Invocation, id uuid.UUID, callee *Run, existing bool) map[string]any {
	output := map[string]any{"outcome": dispatch.Settled, "run": id.String(), "existing": existing, "status": dispatch.Live, "output": nil}
	switch {
	case callee == nil:
		return map[string]any{"outcome": dispatch.Unknown, "run": id.String(), "reason": "the run has ended and been erased"}
	case callee.Active():
	case inv.Item != "": // A Pool's history must keep nothing that a purge of the run would erase.
		output["status"] = callee.Status
	default:
		output["status"], output["output"] = callee.Status, callee.State.Output
	}
	return output
}
