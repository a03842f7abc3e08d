package machine

import (
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

// Conversations lists those that a Turn is in, or that a later Turn could continue. Any other that
// the run has had is over for good.
func (s *Snapshot) Conversations(m *def.Machine) (names []string) {
	st, err := restore(m, Run{}, s, time.Time{})
	if err != nil || s.Status != Active {
		return nil
	}
	st.root.walk(func(a *actor) {
		for _, c := range a.calls {
			if c.isTurn() {
				names = append(names, c.conversation)
			}
		}
		for _, named := range a.m.Slots {
			// A child Machine does not continue what an earlier one at its path began.
			ours := a.caller == nil || st.shared[a.slotPath(named.Name)].Machine == a.caller.number
			if _, isAgent := named.Slot.(slot.Agent); isAgent && ours {
				next := call{owner: a, invoke: &def.Invoke{Src: named.Name}}
				names = append(names, next.sharedName())
			}
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}
