package load

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

var cleanupEvents = []string{def.CancelEvent, def.ErrorEvent}

func (c *compiler) checkCleanups() {
	for _, s := range c.m.States {
		for _, h := range s.On {
			if def.IsCleanup(h.Event) {
				for _, t := range h.Transitions {
					c.checkCleanup(h.Event, t)
				}
			}
		}
		for _, invoke := range s.Invokes {
			c.checkShadowedCleanup(invoke)
		}
	}
}

func (c *compiler) checkCleanup(event string, t *def.Transition) {
	s := t.Source
	waits := t.Target == nil && slices.ContainsFunc(s.Invokes, isEffect)
	switch {
	case leavesAtOnce(s):
		c.Rules.Warn(t.Pos, fmt.Sprintf("a run never rests in this state, so it never gets %s here", event), "handle it in a state that waits, or in one above")
	case (t.Target == nil || t.Target == s && len(s.Children) == 0 && !t.Reenter) && len(t.Actions) == 0 && !waits:
		c.Rules.Warn(t.Pos, fmt.Sprintf("this does nothing: the run still ends, and the states above still get %s", event), "give it a target that cleans up, or remove it")
	case t.Target != nil || waits:
		course := cleanupCourse(t)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(course)), func(s *def.State) bool { return mayEndIn(s, course) }) {
			c.Rules.Warn(t.Pos, fmt.Sprintf("the cleanup after %s can never end", event), "lead it to a final state")
		} else if first := c.m.Initial(); t.Target != nil && course[first[len(first)-1]] {
			c.Rules.Warn(t.Pos, fmt.Sprintf("the cleanup after %s can lead back to the initial state, and so into the run's normal course", event), "give the cleanup states of its own")
		}
	}
}

func isEffect(invoke *def.Invoke) bool { return is[slot.Effect](invoke.Slot) }

// isFail reports an invoke that ends its Machine at once: it is never done, and sends nothing.
func isFail(invoke *def.Invoke) bool {
	_, sends := invoke.Slot.(slot.Sender)
	return !sends && invoke.Slot != nil && invoke.Slot.Output() == nil
}

func leavesAtOnce(s *def.State) bool {
	return slices.ContainsFunc(s.Always, func(t *def.Transition) bool { return t.Guard == nil && t.Target != nil && !t.Target.Within(s) })
}

// cleanupCourse gives the states that can be at work in the cleanup that t begins.
func cleanupCourse(t *def.Transition) map[*def.State]bool {
	if t.Target == nil {
		return reachedFrom([]*def.State{t.Source})
	}
	return reachedFrom(slices.DeleteFunc(t.Entered(t.Domain(nil), nil), func(s *def.State) bool { return !t.Aims(s) }))
}

func reachedFrom(pending []*def.State) map[*def.State]bool {
	reached := map[*def.State]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if reached[s] {
			continue
		}
		reached[s] = true
		for _, trigger := range s.Triggers() {
			for _, t := range trigger.Transitions {
				if t.Target != nil && !def.IsCleanup(trigger.Event) {
					pending = append(pending, t.Entered(t.Domain(nil), nil)...)
				}
			}
		}
	}
	return reached
}

// mayEndIn reports whether a cleanup can be left with nothing to wait for in s.
func mayEndIn(s *def.State, course map[*def.State]bool) bool {
	if len(s.Children) > 0 || leavesAtOnce(s) || s.Type == def.Final && course[s.Parent] && len(s.Parent.OnDone) > 0 {
		return false
	}
	stays := func(t *def.Transition) bool { return t.Target == nil }
	lasts := func(i *def.Invoke) bool { return !isFail(i) && !slices.ContainsFunc(i.OnDone, stays) }
	leads := func(d *def.Delay) bool { return !slices.ContainsFunc(d.Transitions, stays) }
	return !slices.ContainsFunc(s.Invokes, lasts) && !slices.ContainsFunc(s.After, leads)
}

// checkShadowedCleanup warns of an onError that takes every defect from a child which means to clean up after one.
func (c *compiler) checkShadowedCleanup(invoke *def.Invoke) {
	child, ok := invoke.Slot.(def.Child)
	i := slices.IndexFunc(invoke.OnError, func(t *def.Transition) bool { return t.Guard == nil })
	if !ok || i < 0 {
		return
	}
	for _, m := range child.Machine().Machines() {
		if slices.ContainsFunc(m.States, func(s *def.State) bool { return s.Handler(def.ErrorEvent) != nil }) {
			message := fmt.Sprintf("this onError takes the defects of %s, so %s does not get run.error for them", invoke.Src, m.Name)
			c.Rules.Warn(invoke.OnError[i].Pos, message, "add the guard event.error.isFailure")
			return
		}
	}
}
