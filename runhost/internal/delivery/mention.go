package delivery

import (
	"slices"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// mention notes that the delivery is about runs that did not take it, so that their purge finds it.
func (f *fanIn) mention(runs ...uuid.UUID) (change store.Change) {
	for _, run := range runs {
		change.Mentions = append(change.Mentions, db.Take{RunID: run, Origin: f.row.Origin})
	}
	return change
}

// names reports whether the delivery has an open Gate's own key. A Gate that is asked about every
// delivery is not what one that it ignores is about.
func (f *fanIn) names(d *step.Draft, open machine.Invocation) bool {
	opening, _ := gate.Of(open)
	listener := step.ListenerID(d.Workflow, opening.Listener)
	return slices.ContainsFunc(f.keyed, func(k slotKey) bool { return k.listener == listener && k.key == opening.Key })
}

// existing lists the runs that triggers found in place of starting one.
func existing(outcome api.Outcome) (runs []uuid.UUID) {
	for _, t := range outcome.Sources {
		if t.Verdict == api.VerdictExisting {
			runs = append(runs, uuid.MustParse(t.Run))
		}
	}
	return runs
}
