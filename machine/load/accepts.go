package load

import (
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

// deriveAccepts gives each party the events that its state handles, and those
// of the states above and below it that no other party owns.
func (c *compiler) deriveAccepts() {
	for _, s := range c.m.States {
		for _, invoke := range s.Invokes {
			party, ok := invoke.Slot.(slot.Party)
			if !ok {
				continue
			}
			states := unownedBelow([]*def.State{s}, s)
			for above := s.Parent; above != nil; above = above.Parent {
				if !hasParty(above) {
					states = append(states, above)
				}
			}
			invoke.Accepts = c.handledFor(party, states)
		}
	}
}

func (c *compiler) handledFor(party slot.Party, states []*def.State) (names []string) {
	seen := map[string]bool{}
	for _, s := range states {
		for _, h := range s.On {
			event := c.m.Events[h.Event]
			if event != nil && !seen[h.Event] && (event.Audience == def.AudienceAny || event.Audience == party.Audience()) {
				seen[h.Event], names = true, append(names, h.Event)
			}
		}
	}
	return names
}

func unownedBelow(states []*def.State, s *def.State) []*def.State {
	for _, child := range s.Children {
		if !hasParty(child) {
			states = unownedBelow(append(states, child), child)
		}
	}
	return states
}

func hasParty(s *def.State) bool {
	return slices.ContainsFunc(s.Invokes, func(invoke *def.Invoke) bool {
		_, ok := invoke.Slot.(slot.Party)
		return ok
	})
}
