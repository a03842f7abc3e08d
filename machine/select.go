package machine

import (
	"slices"

	"jr2.local/machine/def"
)

// firstEnabled gives the first transition whose guard holds, as a list of one.
func (a *actor) firstEnabled(transitions []*def.Transition) ([]*def.Transition, error) {
	for i, t := range transitions {
		if a.frozen[t.Source] && !a.offering {
			break
		}
		if t.Guard != nil {
			clear(a.guards)
			if holds, err := t.Guard.Bool(a); err != nil {
				return nil, err
			} else if !holds {
				continue
			}
		}
		return transitions[i : i+1 : i+1], nil
	}
	return nil, nil
}

// reach says whether an event gets to one state's handler for it.
type reach func(*def.State, *def.Handler) bool

func everywhere(*def.State, *def.Handler) bool { return true }

// selectFor gives the transitions that an event takes. from is the state of the
// party that sent it, or nil for the Machine's own.
func (a *actor) selectFor(event string, from *def.State, reaches reach) ([]*def.Transition, error) {
	offered, err := a.offers(a.m.Root, event, from, reaches)
	return a.withoutConflicts(offered), err
}

// offers asks a state only if no active state below it takes the event.
//
// What a state's own party may send, no other may send in its place. Else the
// right to answer one Gate would pass every open Gate with an event of that name.
func (a *actor) offers(s *def.State, event string, from *def.State, reaches reach) (offered []*def.Transition, err error) {
	reserved := from != nil && from != s && awaits(s, event)
	if reserved && !from.Below(s) {
		return nil, nil
	}
	if from != nil && !from.Within(s) && !s.Below(from) {
		// In another region, a state's handler also serves the parties below it.
		reserved = slices.ContainsFunc(a.activeBelow(s), func(below *def.State) bool { return awaits(below, event) })
	}
	for _, child := range a.activeBelow(s) {
		if child.Parent == s {
			below, err := a.offers(child, event, from, reaches)
			if err != nil {
				return nil, err
			}
			offered = append(offered, below...)
		}
	}
	if h := s.Handler(event); len(offered) == 0 && !reserved && h != nil && reaches(s, h) {
		return a.firstEnabled(h.Transitions)
	}
	return offered, nil
}

// awaits reports whether a Gate or Agent that s invokes may send the event.
func awaits(s *def.State, event string) bool {
	return slices.ContainsFunc(s.Invokes, func(party *def.Invoke) bool { return slices.Contains(party.Accepts, event) })
}

// selectAlways gives the enabled always transitions: for each active leaf its
// own, or else that of its nearest ancestor that has one.
func (a *actor) selectAlways() ([]*def.Transition, error) {
	var offered []*def.Transition
	for _, leaf := range a.active {
		if len(leaf.Children) > 0 {
			continue
		}
		for s := leaf; s != nil; s = s.Parent {
			enabled, err := a.firstEnabled(s.Always)
			if err != nil {
				return nil, err
			}
			if len(enabled) > 0 {
				if !slices.Contains(offered, enabled[0]) {
					offered = append(offered, enabled[0])
				}
				break
			}
		}
	}
	return a.withoutConflicts(offered), nil
}

// withoutConflicts keeps, of two transitions that would exit the same state,
// the first, unless the later one's source lies below the first one's.
func (a *actor) withoutConflicts(offered []*def.Transition) []*def.Transition {
	if len(offered) < 2 {
		return offered
	}
	var kept []*def.Transition
	for _, t := range offered {
		exits := a.exits(t)
		conflicts := func(other *def.Transition) bool { return overlap(exits, a.exits(other)) }
		beats := func(other *def.Transition) bool { return conflicts(other) && !t.Source.Below(other.Source) }
		if !slices.ContainsFunc(kept, beats) {
			kept = append(slices.DeleteFunc(kept, conflicts), t)
		}
	}
	return kept
}

// exits gives the active states that t would exit, in document order.
func (a *actor) exits(t *def.Transition) []*def.State {
	if t.Target == nil {
		return nil
	}
	return a.activeBelow(t.Domain(a.records))
}

// overlap reports whether two unbroken runs of the active states share one.
func overlap(a, b []*def.State) bool {
	return len(a) > 0 && len(b) > 0 && a[0].Index <= b[len(b)-1].Index && b[0].Index <= a[len(a)-1].Index
}
