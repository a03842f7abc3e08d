package machine

import (
	"slices"
	"time"

	"jr2.local/machine/def"
)

// noteTaken adds transitions to the step's trail, each once however often a loop takes it.
func (a *actor) noteTaken(transitions []*def.Transition) {
	for _, t := range transitions {
		id := t.ID
		if a.caller != nil {
			id = a.caller.drawnAt() + "/" + id
		}
		if len(a.taken) < maxTaken && !slices.Contains(a.taken, id) {
			a.taken = append(a.taken, id)
		}
	}
}

// drawnAt gives the invoke ids that lead to a call. All of a Pool's workers have the same.
func (c *call) drawnAt() string {
	if c.owner.caller == nil {
		return c.invoke.Name
	}
	return c.owner.caller.drawnAt() + "/" + c.invoke.Name
}

// maxTaken bounds one step's trail.
const maxTaken = 500

// Expiries gives, by invocation id, the earliest deadline whose transition can stop that Gate, Turn
// or Effect. A guard on the transition may yet spare it.
func (s *Snapshot) Expiries(m *def.Machine) map[string]time.Time {
	st, err := restore(m, Run{}, s, time.Time{})
	if err != nil || len(s.Timers()) == 0 {
		return nil
	}
	expiries := map[string]time.Time{}
	st.root.walk(func(a *actor) {
		for _, c := range a.calls {
			expiries[c.id()] = c.expiry()
		}
	})
	return expiries
}

func (c *call) expiry() (earliest time.Time) {
	for ; c != nil; c = c.owner.caller {
		leaves := func(t *def.Transition) bool {
			return t.Target != nil && c.invoke.State.Below(t.Domain(c.owner.records))
		}
		for _, t := range c.owner.timers {
			if slices.ContainsFunc(t.delay.Transitions, leaves) && (earliest.IsZero() || t.at.Before(earliest)) {
				earliest = t.at
			}
		}
	}
	return earliest
}
