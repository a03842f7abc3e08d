package machine

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/source"
)

// start enters the Machine's initial states, and goes on until it rests.
func (a *actor) start() error {
	a.event = map[string]any{"type": def.StartEvent}
	var err error
	if a.context, err = a.initialContext(); err != nil {
		return err
	}
	if err := a.enter(a.m.Initial()); err != nil {
		return err
	}
	if a.m.Pool != nil {
		err = a.beginPool()
	} else {
		err = a.macrostep(nil)
	}
	if err != nil {
		return err
	}
	return a.startCalls()
}

// initialContext has every key, even beside an error.
func (a *actor) initialContext() (map[string]any, error) {
	filled, err := a.eval("the context", a.m.Context)
	fields, _ := filled.(map[string]any)
	context := make(map[string]any, len(a.m.Shape.Fields))
	for key := range a.m.Shape.Fields {
		context[key] = fields[key] // null where an optional was empty
	}
	return context, err
}

// macrostep takes transitions, then always transitions and queued events until
// neither is left.
func (a *actor) macrostep(transitions []*def.Transition) error {
	for {
		err := a.microstep(transitions)
		if err != nil || a.done {
			return err
		}
		if transitions, err = a.selectAlways(); err != nil {
			return err
		}
		if len(transitions) > 0 {
			continue
		}
		if len(a.queue) == 0 {
			return nil
		}
		if transitions, err = a.dequeue(); err != nil {
			return err
		}
	}
}

func (a *actor) dequeue() ([]*def.Transition, error) {
	next := a.queue[0]
	a.queue, a.event = a.queue[1:], next.event
	switch {
	case next.finished == nil:
		return a.selectFor(next.event["type"].(string), nil, everywhere)
	case a.isActive(next.finished):
		return a.firstEnabled(next.finished.OnDone)
	}
	return nil, nil
}

func (a *actor) countMicrostep(at source.Position) error {
	if a.microsteps++; a.microsteps > MaxMicrosteps {
		return fmt.Errorf("%s: one step took more than %d microsteps; always transitions or raised events go round in a loop", at, MaxMicrosteps)
	}
	return a.withinShare()
}

// microstep runs all exits, then the transitions' actions, then all entries.
func (a *actor) microstep(transitions []*def.Transition) error {
	if len(transitions) == 0 {
		return nil
	}
	if err := a.countMicrostep(transitions[0].Pos); err != nil {
		return err
	}
	if err := a.charge(spent{Transitions: 1}); err != nil {
		return err
	}
	a.noteTaken(transitions)
	var exited, entered []*def.State
	domains := make([]*def.State, len(transitions))
	for i, t := range transitions {
		if t.Target != nil {
			domains[i] = t.Domain(a.records)
			exited = append(exited, a.activeBelow(domains[i])...)
		}
	}
	slices.SortFunc(exited, documentOrder)
	if err := a.exit(exited); err != nil {
		return err
	}
	for i, t := range transitions {
		if err := a.do(t.Source, t.Actions); err != nil {
			return err
		}
		if t.Target != nil {
			entered = append(entered, t.Entered(domains[i], a.records)...)
		}
	}
	slices.SortFunc(entered, documentOrder)
	if a.offering {
		a.freezeBystanders(entered, transitions)
	}
	return a.enter(entered)
}

func (a *actor) exit(states []*def.State) error {
	for _, s := range states {
		for _, history := range s.Histories {
			a.records[history] = slices.DeleteFunc(slices.Clone(a.activeBelow(s)), func(below *def.State) bool {
				return history.Deep && len(below.Children) > 0 || !history.Deep && below.Parent != s
			})
		}
	}
	for _, s := range slices.Backward(states) {
		if err := a.do(s, s.Exit); err != nil {
			return err
		}
		a.timers = slices.DeleteFunc(a.timers, func(t timer) bool { return t.state == s })
		a.calls = slices.DeleteFunc(a.calls, func(c *call) bool { return c.invoke.State == s })
		i, _ := slices.BinarySearchFunc(a.active, s, documentOrder)
		a.active = slices.Delete(a.active, i, i+1)
		a.thaw(s)
	}
	return nil
}

func (a *actor) enter(states []*def.State) error {
	for _, s := range states {
		i, _ := slices.BinarySearchFunc(a.active, s, documentOrder)
		a.active = slices.Insert(a.active, i, s)
		if err := a.enterOne(s); err != nil {
			return err
		}
	}
	if !a.done {
		return nil
	}
	// The states stay active, so that the run's value is kept after its end.
	a.timers, a.calls = nil, nil
	for _, s := range slices.Backward(a.active) {
		if err := a.do(s, s.Exit); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) enterOne(s *def.State) error {
	if a.frozen[s] {
		return nil
	}
	if err := a.do(s, s.Entry); err != nil {
		return err
	}
	for _, delay := range s.After {
		if delay.Managed {
			continue
		}
		if err := a.startTimer(s, delay); err != nil {
			return err
		}
	}
	for _, invoke := range s.Invokes {
		if invoke.Managed {
			continue
		}
		input, err := a.inputOf(invoke)
		if err != nil {
			return err
		}
		a.calls = append(a.calls, &call{owner: a, invoke: invoke, input: input})
	}
	if s.Type == def.Final {
		return a.reachFinal(s)
	}
	return nil
}

// reachFinal queues the done events of the states that final finishes, and ends
// the Machine if the root is one of them.
func (a *actor) reachFinal(final *def.State) error {
	output, err := a.eval("the output", final.Output)
	if err != nil {
		return err
	}
	finished := final
	for s := final.Parent; s != nil && a.isFinished(s); s = s.Parent {
		event := map[string]any{"type": s.DoneEvent(), "output": nil}
		if s.Type == def.Compound {
			event["output"] = output
		}
		a.queue = append(a.queue, queued{event: event, finished: s})
		finished = s
	}
	if finished != a.m.Root {
		return nil
	}
	if a.done = true; a.frozen[a.m.Root] {
		return nil // An interrupted Machine has no output.
	}
	if a.m.Output == nil {
		if a.m.Root.Type != def.Parallel {
			a.output = output
		}
		return nil
	}
	cause := a.event
	if final.Output != nil {
		a.event = maps.Clone(cause)
		a.event["output"] = output
	}
	a.output, err = a.eval("the output", a.m.Output)
	a.event = cause
	return err
}

func (a *actor) isFinished(s *def.State) bool {
	switch s.Type {
	case def.Parallel:
		return !slices.ContainsFunc(s.Children, func(region *def.State) bool { return !a.isFinished(region) })
	case def.Compound:
		below := a.activeBelow(s)
		return len(below) > 0 && below[0].Type == def.Final
	}
	return s.Type == def.Final && a.isActive(s)
}
