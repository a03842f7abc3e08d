package chart

import (
	"fmt"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// confine gives the Chart the timer of its wallClock, and keeps it from entering its root again,
// which would restart that.
func (r *reader) confine(m *def.Machine) {
	for t := range transitions(m.States) {
		if t.Target == m.Root {
			r.Add(t.Pos, "the Chart itself cannot be a target", "name one of its states")
		}
	}
	expire := &def.Transition{Source: m.Root, Actions: []*def.Action{{Verb: def.Expire}}, Pos: m.Root.Pos}
	m.Root.After = []*def.Delay{{Key: "wallClock", Fixed: r.ceilings.WallClock, Transitions: []*def.Transition{expire}}}
	m.Root.NameTransitions()
}

// transitions yields those of some states, each with its event.
func transitions(states []*def.State) func(yield func(*def.Transition, string) bool) {
	return func(yield func(*def.Transition, string) bool) {
		for _, s := range states {
			for _, trigger := range s.Triggers() {
				for _, t := range trigger.Transitions {
					if !yield(t, trigger.Event) {
						return
					}
				}
			}
		}
	}
}

// checkRules refuses what a Workflow's author is trusted with.
func (r *reader) checkRules(m *def.Machine, root *source.Node) {
	handled := map[string]bool{}
	for _, event := range transitions(m.States) {
		handled[event] = true
	}
	for _, entry := range r.Entries(root.Get("events")) {
		if !handled[entry.Key] {
			r.Add(entry.Pos, "no state handles this event", "handle it under on, or remove it")
		}
	}
	for _, s := range m.States {
		if comesBack(s) {
			r.Add(s.Always[0].Pos, "these always transitions go round for ever", "give one a guard")
		}
		for _, invoke := range s.Invokes {
			if dir := slot.NeedOf(invoke.Slot).Dir; r.underRepos && dir != "" && invoke.SpellsInput() && !invoke.Gives(dir) {
				r.Add(invoke.Pos, fmt.Sprintf("the input of %s needs %s", invoke.Src, dir), "give the path of a Worktree")
			}
			if _, isAgent := invoke.Slot.(slot.Agent); isAgent && !hasExit(m, s) {
				r.Add(s.Pos, fmt.Sprintf("nothing leaves the state of the Agent %s", invoke.Src), "give one of its events a target outside it")
			}
		}
	}
}

// comesBack reports whether a state's unguarded always transitions lead to it again.
func comesBack(start *def.State) bool {
	seen := map[*def.State]bool{}
	for pending := []*def.State{start}; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if seen[s] || len(s.Always) == 0 || s.Always[0].Guard != nil {
			continue
		}
		seen[s] = true
		t := s.Always[0]
		if t.Target == nil || t.Target.Within(s) && len(s.Children) == 0 {
			if s == start {
				return true
			}
			continue
		}
		entered := t.Entered(t.Domain(nil), nil)
		if slices.Contains(entered, start) {
			return true
		}
		pending = append(pending, entered...)
	}
	return false
}

func hasExit(m *def.Machine, home *def.State) bool {
	around := slices.DeleteFunc(slices.Clone(m.States), func(s *def.State) bool { return !s.Within(home) && !home.Below(s) })
	for t, event := range transitions(around) {
		if event != def.FaultEvent && t.Target != nil && !t.Target.Within(home) {
			return true
		}
	}
	return false
}
