package def

import "fmt"

// Unreachable lists the outermost states that no transition leads to.
func (m *Machine) Unreachable() (states []*State) {
	reached := map[*State]bool{}
	for pending := m.Initial(); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if reached[s] {
			continue
		}
		reached[s] = true
		for _, trigger := range s.Triggers() {
			for _, t := range trigger.Transitions {
				if t.Target != nil {
					pending = append(append(pending, t.Target), t.Entered(t.Domain(nil), nil)...)
				}
			}
		}
	}
	for _, s := range m.States[1:] {
		if !reached[s] && reached[s.Parent] {
			states = append(states, s)
		}
	}
	return states
}

// UnreachableWarning words the warning about a state of [Machine.Unreachable].
func (s *State) UnreachableWarning() string {
	return fmt.Sprintf("nothing leads to the state %q", s.Path)
}
