package load

import (
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
)

// cause is one event that `event` may be.
type cause struct {
	name  string
	typ   *expr.Type
	index int
}

// causes works out which events each expression of a Machine may see.
type causes struct {
	m      *def.Machine
	byName map[causeKey]*cause
	all    []*cause
	// direct are the events of the transitions that enter a state; arrivals
	// adds those that reach it through always transitions.
	direct, arrivals map[*def.State][]*cause
}

type causeKey struct {
	event  string
	invoke *def.Invoke
}

var (
	senderType = func() *expr.Type {
		fields := callerFields()
		fields["party"], fields["id"] = expr.String, expr.String
		return expr.Object(fields)
	}()
	errorType = expr.Object(map[string]*expr.Type{"reason": expr.String, "detail": expr.Any, "isFailure": expr.Bool})
)

func findCauses(m *def.Machine) *causes {
	cs := &causes{m: m, byName: map[causeKey]*cause{}, direct: map[*def.State][]*cause{}, arrivals: map[*def.State][]*cause{}}
	arrive(cs.direct, m.Initial(), cs.of(m.Root, def.Trigger{Event: def.StartEvent}))
	var passing []*def.State
	for _, s := range m.States {
		for _, trigger := range s.Triggers() {
			if trigger.Kind == def.OnAlways {
				passing = append(passing, s)
				continue
			}
			for _, t := range trigger.Transitions {
				arrive(cs.direct, cs.mayEnter(t), cs.of(s, trigger))
			}
		}
	}
	for s, events := range cs.direct {
		cs.arrivals[s] = slices.Clone(events)
	}
	for ; len(passing) > 0; passing = passing[1:] {
		for _, t := range passing[0].Always {
			passing = append(passing, cs.pass(cs.atAlways(t.Source), cs.mayEnter(t))...)
		}
	}
	return cs
}

// maxPassed is how many events are told apart where always transitions bring them together. A state
// with more is taken to see every event, or a chain of n states would need sets of n² events in all.
const maxPassed = 32

// pass lets events arrive at states, and lists those that got a new one. Many see every event, and
// share one list.
func (cs *causes) pass(events []*cause, states []*def.State) (grew []*def.State) {
	for _, s := range states {
		if len(cs.arrivals[s]) == len(cs.all) {
			continue
		}
		many := len(events) == len(cs.all) || len(events) > maxPassed
		if !many && !arrive(cs.arrivals, []*def.State{s}, events...) {
			continue
		}
		if grew = append(grew, s); many {
			cs.arrivals[s] = cs.all
		}
	}
	return grew
}

// arrive adds events to the sorted sets of states.
func arrive(sets map[*def.State][]*cause, states []*def.State, events ...*cause) (grew bool) {
	for _, s := range states {
		for _, event := range events {
			if i, found := slices.BinarySearchFunc(sets[s], event, func(a, b *cause) int { return a.index - b.index }); !found {
				sets[s], grew = slices.Insert(sets[s], i, event), true
			}
		}
	}
	return grew
}

// mayEnter lists the states that t can enter, whatever history remembers.
func (cs *causes) mayEnter(t *def.Transition) []*def.State {
	if t.Target == nil {
		return nil
	}
	entered := t.Entered(t.Domain(nil), nil)
	if parent := t.Target.Parent; t.Target.Type == def.History {
		entered = append(entered, cs.m.States[parent.Index+1:parent.End]...)
	}
	return entered
}

// atAlways gives the events that a state's always transitions may see. With an
// unguarded arm the state is left at once; else any later event may be the one.
func (cs *causes) atAlways(s *def.State) []*cause {
	if slices.ContainsFunc(s.Always, func(t *def.Transition) bool { return t.Guard == nil }) {
		return slices.Clip(cs.arrivals[s])
	}
	return cs.all
}

// of gives the event of one of s's triggers other than always.
func (cs *causes) of(s *def.State, trigger def.Trigger) *cause {
	key := causeKey{trigger.Event, trigger.Invoke}
	if cs.byName[key] == nil {
		cs.byName[key] = &cause{name: trigger.Event, typ: cs.typeOf(s, trigger), index: len(cs.all)}
		cs.all = append(cs.all, cs.byName[key])
	}
	return cs.byName[key]
}

func (cs *causes) typeOf(s *def.State, trigger def.Trigger) *expr.Type {
	t := expr.Object(map[string]*expr.Type{"type": expr.String})
	switch invoke := trigger.Invoke; {
	case trigger.Event == def.FaultEvent:
		t.Fields["reason"], t.Fields["agent"], t.Fields["instanceId"] = expr.String, expr.String, expr.String
	case trigger.Event == def.LostEvent:
		t.Fields["reason"], t.Fields["message"] = expr.String, expr.String
	case trigger.Event == def.CancelEvent:
		t.Fields["interrupted"], t.Fields["sender"] = expr.ListOf(expr.String), senderType
	case trigger.Event == def.ErrorEvent:
		t.Fields["interrupted"], t.Fields["error"], t.Fields["cause"] = expr.ListOf(expr.String), errorType, expr.MapOf(expr.Any)
	case trigger.Kind == def.OnEvent && cs.m.Events[trigger.Event] == nil:
		t.Elem = expr.Any
	case trigger.Kind == def.OnEvent:
		payload := cs.m.Events[trigger.Event].Payload
		maps.Copy(t.Fields, payload.Fields)
		t.Elem, t.Fields["sender"] = payload.Elem, senderType
	case trigger.Kind == def.OnError:
		t.Fields["error"] = errorType
	case trigger.Kind == def.OnDone && invoke == nil:
		t.Fields["output"] = finalOutput(s, (*expr.Template).Shape)
	case trigger.Kind == def.OnDone:
		t.Fields["output"] = expr.Any
		if invoke.Slot != nil && invoke.Slot.Output() != nil {
			t.Fields["output"] = invoke.Slot.Output()
		}
	}
	return t
}

// finalOutput gives the type of what the final children of s give.
func finalOutput(s *def.State, typeOf func(*expr.Template) *expr.Type) (output *expr.Type) {
	for _, child := range s.Children {
		if child.Output != nil {
			output = expr.Union(output, typeOf(child.Output))
		}
	}
	if output == nil || s.Type == def.Parallel {
		return expr.Any
	}
	return output
}
