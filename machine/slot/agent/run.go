package agent

import (
	"time"

	"jr2.local/machine"
	"jr2.local/machine/def"
)

// Has reports whether m or a Machine below it has an Agent.
func Has(m *def.Machine) bool { return m.HasAgents }

// Allowed lists the picks that a Turn's guards do not rule out now. It is empty
// unless the Turn lives and is at Rest.
func Allowed(m *def.Machine, run machine.Run, s *machine.Snapshot, inv machine.Invocation, now time.Time) []string {
	return s.AcceptsNow(m, run, inv.ID, now)
}

// Hold is an outstanding pick: one whose work goes on.
type Hold struct {
	Turn  string // the invocation's id
	Agent string
	Pick  string // the event's name
	Since time.Time
}

// Held lists a run's outstanding picks.
func Held(m *def.Machine, s *machine.Snapshot) (holds []Hold) {
	for _, inv := range s.Invocations(m) {
		if turn := inv.Turn; turn != nil && turn.Outstanding != "" {
			holds = append(holds, Hold{Turn: inv.ID, Agent: turn.Agent, Pick: turn.Outstanding, Since: turn.PickedAt})
		}
	}
	return holds
}

// Slot is an Agent of a live Machine.
type Slot struct {
	Agent     string
	Open      bool // whether it is in a Turn
	Steerable bool // by Callers
}

// Slots lists the Agents of a run's Machine and its live children. A run that has ended has none.
func Slots(m *def.Machine, s *machine.Snapshot) []Slot {
	if s.Status != machine.Active {
		return nil
	}
	open := map[string]bool{}
	for _, inv := range s.Invocations(m) {
		if inv.Turn != nil {
			open[inv.Turn.Agent] = true
		}
	}
	return slotsOf(m, "", s.View(m).Children, open)
}

func slotsOf(m *def.Machine, prefix string, children []machine.Child, open map[string]bool) (slots []Slot) {
	for _, named := range m.Slots {
		if s, ok := named.Slot.(*agentSlot); ok {
			slots = append(slots, Slot{Agent: prefix + named.Name, Open: open[prefix+named.Name], Steerable: s.steerable})
		}
		for _, child := range children {
			if child.Src == named.Name {
				slots = append(slots, slotsOf(child.Machine, prefix+machine.Segment(child.ID)+"/", child.Children, open)...)
			}
		}
	}
	return slots
}
