package load

import (
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

// deriveAccepts gives each Gate and Agent the events that its state handles, and
// those of the states above and below it that no other owns.
func (c *compiler) deriveAccepts() {
	for _, s := range c.m.States {
		for _, h := range s.On {
			h.Owner = nearestSender(s, c.audienceOf(h))
		}
	}
	for _, s := range c.m.States {
		for _, invoke := range s.Invokes {
			if sender, ok := invoke.Slot.(slot.Sender); ok {
				invoke.Accepts = c.handledFor(s, sender.Audience())
			}
		}
	}
}

func (c *compiler) audienceOf(h *def.Handler) string {
	if event := c.m.Events[h.Event]; event != nil {
		return event.Audience
	}
	return def.AudienceAgent // of agent.fault
}

func (c *compiler) handledFor(home *def.State, audience string) (names []string) {
	states := slices.Clone(c.m.States[home.Index:home.End])
	for above := home.Parent; above != nil; above = above.Parent {
		states = append(states, above)
	}
	seen := map[string]bool{}
	for _, s := range states {
		for _, h := range s.On {
			event := c.m.Events[h.Event]
			if event == nil || seen[h.Event] || !admits(event.Audience, audience) {
				continue
			}
			// Two Gates share what the states between them handle.
			between := audience == def.AudienceExternal && home.Below(s) && h.Owner != s && h.Owner == nearestSender(s, audience)
			if h.Owner == nil || h.Owner == home || between {
				seen[h.Event], names = true, append(names, h.Event)
			}
		}
	}
	return names
}

func admits(ofEvent, ofSender string) bool { return ofEvent == def.AudienceAny || ofEvent == ofSender }

// nearestSender gives the state at or above s that invokes a slot which may send events of this audience.
func nearestSender(s *def.State, audience string) *def.State {
	for ; s != nil; s = s.Parent {
		for _, invoke := range s.Invokes {
			if sender, ok := invoke.Slot.(slot.Sender); ok && admits(audience, sender.Audience()) {
				return s
			}
		}
	}
	return nil
}

// deriveMenus gives all the Turns of a slot one Menu, so that a provider's
// cache of the prompt lasts from state to state.
func (c *compiler) deriveMenus() {
	for _, turns := range c.turnsBySlot() {
		names := map[string]bool{}
		for _, invoke := range turns {
			for _, name := range invoke.Accepts {
				names[name] = true
			}
		}
		var menu []*def.Event
		for _, name := range slices.Sorted(maps.Keys(names)) {
			menu = append(menu, c.m.Events[name])
		}
		for _, invoke := range turns {
			invoke.Menu = menu
		}
	}
}

func (c *compiler) turnsBySlot() map[string][]*def.Invoke {
	turns := map[string][]*def.Invoke{}
	for _, s := range c.m.States {
		for _, invoke := range s.Invokes {
			if _, ok := invoke.Slot.(slot.Agent); ok {
				turns[invoke.Src] = append(turns[invoke.Src], invoke)
			}
		}
	}
	return turns
}
