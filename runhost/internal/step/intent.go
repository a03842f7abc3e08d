package step

import (
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// The states of a row of the Effect ledger. They are stored.
const (
	EffectIntent   = "intent"
	EffectSettled  = "settled"
	EffectStopping = "stopping"
	EffectAborted  = "aborted"
)

// intend writes an Effect's intent. If its slot has room, this replica leases it and names a boot.
// Otherwise it names none, so that whoever takes it later knows that it has not been sent.
func (d *Draft) intend(started machine.Invocation) api.EffectMark {
	request := started.Request
	intent := db.Effect{
		ID: started.ID, RunID: d.ID, Slot: started.Src, Kind: request.Kind, State: EffectIntent,
		Idempotent: request.Idempotent, TimeoutMs: request.Timeout.Milliseconds(), Request: request.Body, Trace: d.trace,
		// A restored run gives out its Effects' ids again, and a boot must not take this for the attempt that it remembers.
		Attempt: d.Now.UnixMicro(),
		// A retry's or a cleanup's must not overtake a call that the run has stopped, as a revoke could its grant.
		Waits: d.retrying || d.State.Ending() != "",
	}
	queue, lane := d.writer.Effects, d.Workflow+"/"+started.Src
	task := queue.Due(lane, intent.ID, d.Now)
	if request.Placement != "" {
		intent.Sandbox, intent.Placement = started.Sandbox, request.Placement
	}
	if !intent.Waits && queue.Room(lane) > 0 {
		if intent.Sandbox == "" {
			d.writer.Boots.Place(&intent)
		}
		task = queue.Leased(lane, intent.ID)
	}
	d.change.Intents = append(d.change.Intents, intent)
	d.change.Scheduled = append(d.change.Scheduled, task)
	return api.EffectMark{Effect: started.ID, Slot: started.Src, Stage: api.StageStarted}
}

// settle commits an Effect's outcome with the transition that it causes.
func (d *Draft) settle(mark api.EffectMark) {
	d.change.Ended = append(d.change.Ended, db.Effect{ID: mark.Effect, State: EffectSettled, Outcome: mark.Outcome})
	d.change.Dropped = append(d.change.Dropped, d.writer.Effects.Row(mark.Effect))
}

// stop takes an Effect from whoever is sending it, and queues the stop that bars it at its boot.
func (d *Draft) stop(stopped machine.Invocation) api.EffectMark {
	id, state := stopped.ID, EffectStopping
	if i := slices.IndexFunc(d.change.Scheduled, func(w db.Work) bool { return w.ID == id }); i >= 0 {
		// It began in this same draft, so nobody has heard of it.
		d.change.Scheduled, state = slices.Delete(d.change.Scheduled, i, i+1), EffectAborted
	} else {
		d.change.Scheduled = append(d.change.Scheduled, d.writer.Effects.Due(work.LedgerLane, id, d.Now))
	}
	d.change.Ended = append(d.change.Ended, db.Effect{ID: id, State: state})
	return api.EffectMark{Effect: id, Slot: stopped.Src, Stage: api.StageAborted}
}

func (d *Draft) ended(effect string) bool {
	return slices.ContainsFunc(d.change.Ended, func(e db.Effect) bool { return e.ID == effect })
}
