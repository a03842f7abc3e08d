package step

import (
	"context"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

var errStanding = api.Errorf(http.StatusConflict, "a standing Pool hands its items over to a new run by itself, so no run of it is repaired")

// CancelMove returns the Move of a Caller's cancel.
func CancelMove(by caller.Record, force bool) Move {
	move := Move{
		Cause: api.CauseCancel, Event: machine.Cancel{Sender: Sender(by), Force: force},
		Record: Record{Type: api.EventCancel, Sender: &by}, Audit: api.AuditEntry{Act: api.ActCancel, Force: force},
	}
	if force {
		move.Fields = map[string]any{"force": true}
	}
	return move
}

// Fit returns the run's snapshot as one of another Assembly, or a 409 that says why it does not fit.
func (r *Run) Fit(to *assembly.Assembly, st *store.Store) (*machine.Snapshot, error) {
	m, ok := to.Workflows[def.Wrapper(r.Workflow)]
	if !ok {
		return nil, api.Errorf(http.StatusConflict, "the current Assembly has no Workflow %q", r.Workflow)
	}
	if r.IsStanding() || to.Standing(r.Workflow) != nil {
		return nil, errStanding
	}
	next, err := machine.Migrate(r.Machine, m, r.Info, r.State, r.StartedAt, st.Now())
	if err != nil {
		return nil, api.Errorf(http.StatusConflict, "%.*s", maxReason, err)
	}
	return next, nil
}

// Migrate moves a live run to the current Assembly, in a step of its own.
func (d *Draft) Migrate(ctx context.Context, to *assembly.Assembly, by caller.Record) error {
	// A Gate that a due timer has just opened hears its mail under the Assembly that opened it.
	if err := d.writer.Opened(ctx, d); err != nil || !d.Active() {
		return err
	}
	next, err := d.Fit(to, d.writer.Store)
	if err != nil {
		return err
	}
	move, before := d.repairMove(api.CauseMigrate, api.ActMigrate, to, by), d.State.Invocations(d.Machine)
	d.moveTo(to, effectIDs(before))
	for i, open := range next.Invocations(d.Machine) {
		d.rekey(before[i], open)
	}
	return d.take(move, next, machine.Work{})
}

// Retry gives an error run its failed event again, under its own Assembly or the current one.
func (d *Draft) Retry(ctx context.Context, under *assembly.Assembly, by caller.Record) (err error) {
	if d.IsStanding() {
		return errStanding
	}
	good := d.State
	if under.Hash != d.Assembly {
		if good, err = d.Fit(under, d.writer.Store); err != nil {
			return err
		}
	}
	m := under.Workflows[def.Wrapper(d.Workflow)]
	neverSent, err := d.writer.Store.EffectsNeverSent(ctx, effectIDs(good.Stopped(m)))
	if err != nil {
		return err
	}
	next, todo, err := machine.Retry(m, d.Info, good, neverSent, d.Now)
	if err != nil {
		return api.Errorf(http.StatusConflict, "the failed event cannot be given again: %v", err)
	}
	move := d.repairMove(api.CauseRetry, api.ActRetry, under, by)
	if under.Hash != d.Assembly {
		d.moveTo(under, []string{})
	}
	d.retrying = true
	return d.take(move, next, todo)
}

// presume notes the outcome that a retry gave a stopped Effect. Its row keeps its state, since the
// stop may still be under way.
func (d *Draft) presume(p machine.Presumed) api.EffectMark {
	note := func(q *db.Queries, ctx context.Context, p machine.Presumed) error {
		return q.PresumeOutcome(ctx, p.Outcome, p.ID)
	}
	d.Add(store.Statement(note, p))
	return api.EffectMark{Effect: p.ID, Slot: p.Src, Stage: api.StageSettled, Outcome: p.Outcome}
}

func (d *Draft) repairMove(cause, act string, to *assembly.Assembly, by caller.Record) Move {
	move := Move{Cause: cause, Record: Record{Type: cause, Sender: &by}, Audit: api.AuditEntry{Act: act}}
	if to.Hash != d.Assembly {
		move.Fields = map[string]any{"from": d.Assembly, "to": to.Hash}
	}
	return move
}

// moveTo puts the run under another Assembly from its next step on.
func (d *Draft) moveTo(to *assembly.Assembly, underWay []string) {
	d.Add(store.Statement((*db.Queries).MoveRun, db.MoveRunParams{
		RunID: d.ID, Seq: d.Version + 1, Was: d.Assembly, Effects: underWay, Assembly: to.Hash,
	}))
	d.Assembly, d.Machine = to.Hash, to.Workflows[def.Wrapper(d.Workflow)]
}

// rekey brings the index and the looks in line with a Gate's new slot.
func (d *Draft) rekey(before, after machine.Invocation) {
	was, _ := gate.Of(before)
	opening, _ := gate.Of(after)
	if opening.Listener != was.Listener || opening.Key != was.Key {
		row := db.RekeyGateParams{Opening: after.ID, Key: []byte{}}
		if opening.Listener != "" {
			row.Listener, row.Key = ListenerID(d.Workflow, opening.Listener), KeyDigest(opening.Key)
		}
		d.Add(store.Statement((*db.Queries).RekeyGate, row))
	}
	switch {
	case opening.Looks && !was.Looks:
		d.change.Scheduled = append(d.change.Scheduled, d.writer.Looks.Due(d.Workflow, after.ID, d.Now))
	case was.Looks && !opening.Looks:
		d.change.Dropped = append(d.change.Dropped, d.writer.Looks.Row(after.ID))
	}
}

func effectIDs(invocations []machine.Invocation) []string {
	ids := []string{}
	for _, inv := range invocations {
		if _, ok := inv.Slot.(slot.Effect); ok {
			ids = append(ids, inv.ID)
		}
	}
	return ids
}
