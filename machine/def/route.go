package def

import "slices"

// Records is what each history state remembers.
type Records map[*State][]*State

// targets gives the states that the transition really leads to.
func (t *Transition) targets(records Records) []*State {
	switch {
	case t.Target.Type != History:
		return []*State{t.Target}
	case len(records[t.Target]) > 0:
		return records[t.Target]
	}
	return []*State{t.Target.Default}
}

// Domain gives the state below which a targeted transition exits and enters.
// It is nil when the root itself is entered again.
func (t *Transition) Domain(records Records) *State {
	targets := t.targets(records)
	if !t.Reenter && !slices.ContainsFunc(targets, func(s *State) bool { return s != t.Source && !s.Below(t.Source) }) {
		return t.Source
	}
	root := t.Source
	for above := t.Source.Parent; above != nil; above = above.Parent {
		if !slices.ContainsFunc(targets, func(s *State) bool { return !s.Below(above) }) {
			return above
		}
		root = above
	}
	if t.Reenter {
		return nil
	}
	return root
}

// Entered lists, in document order, the states that a targeted transition
// enters: its targets, their ancestors below domain, and the defaults of
// whatever is left open.
func (t *Transition) Entered(domain *State, records Records) []*State {
	targets := t.targets(records)
	if domain != nil {
		return enterBelow(nil, domain, targets)
	}
	root := t.Source
	for root.Parent != nil {
		root = root.Parent
	}
	return enterBelow([]*State{root}, root, targets)
}

// Initial lists, in document order, the states that the Machine starts in.
func (m *Machine) Initial() []*State { return enterBelow([]*State{m.Root}, m.Root, nil) }

func enterBelow(entered []*State, s *State, targets []*State) []*State {
	if s.Type == Parallel {
		for _, region := range s.Children {
			entered = enterBelow(append(entered, region), region, targets)
		}
		return entered
	}
	child := s.Initial
	if i := slices.IndexFunc(targets, func(target *State) bool { return target.Below(s) }); i >= 0 {
		for child = targets[i]; child.Parent != s; {
			child = child.Parent
		}
	}
	if child == nil {
		return entered
	}
	return enterBelow(append(entered, child), child, targets)
}

// Aims reports whether s is the transition's target, or lies above or below it.
func (t *Transition) Aims(s *State) bool {
	target := t.Target
	if target != nil && target.Type == History {
		target = target.Parent
	}
	return target != nil && (s.Within(target) || target.Below(s))
}
