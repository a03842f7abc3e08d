package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// Migrate gives the snapshot of a run of from, which began at started, as one of to. Its error says
// why the run does not fit.
//
// No transition is taken and no action runs. Every Gate, Turn and Effect keeps its id, and every
// timer its deadline. A timer that is new to an active state counts from now.
func Migrate(from, to *def.Machine, run Run, s *Snapshot, started, now time.Time) (next *Snapshot, err error) {
	defer func() {
		if r := recover(); r != nil {
			next, err = nil, fmt.Errorf("panic: %v", r)
		}
	}()
	old, err := restore(from, run, s, now)
	if err != nil {
		return nil, err
	}
	st := newStep(run, s, now)
	st.root = st.newActor(to, nil, nil)
	if err := st.root.adopt(old.root, started); err != nil {
		return nil, err
	}
	if _, err := st.root.weigh(); err != nil {
		return nil, err
	}
	moved := *s
	moved.saved.Timed, moved.saved.Root, moved.saved.Workspaces = st.timed, st.root.save(), to.HasWorkspaces
	return &moved, nil
}

// adopt makes a what old is, in a's own Machine.
func (a *actor) adopt(old *actor, started time.Time) (err error) {
	if len(old.active) > 0 && (old.m.Pool != nil || a.m.Pool != nil) {
		return a.adoptPool(old)
	}
	if a.input, err = a.m.Input.Parse(OrEmpty(old.input, a.m.Input.Type())); err != nil {
		return fmt.Errorf("the input misses the new schema: %w", err)
	}
	if c := a.caller; c != nil && c.owner.m.Workspace != nil {
		a.input = c.owner.m.Workspace.BodyInput(c.owner.input)
	}
	if len(old.active) == 0 {
		return nil // Its start met a defect.
	}
	if err := a.adoptWorkspace(old); err != nil {
		return err
	}
	if err := a.adoptStates(old); err != nil {
		return err
	}
	if err := a.adoptContext(old, started); err != nil {
		return err
	}
	for _, c := range old.calls {
		if err := a.adoptCall(c); err != nil {
			return err
		}
	}
	for _, s := range a.active {
		if a.frozen[s] {
			continue
		}
		was := old.m.ByPath[s.Path]
		for _, invoke := range s.Invokes {
			if invokeNamed(was, invoke.Name) == nil {
				return fmt.Errorf("%s now invokes %s, which begins only as the state is entered", stateName(s), invoke.Src)
			}
		}
		if err := a.adoptTimers(old, was, s); err != nil {
			return err
		}
	}
	return nil
}

func stateName(s *def.State) string {
	if s.Parent == nil {
		return "the top level"
	}
	return fmt.Sprintf("the state %q", s.Path)
}

func (a *actor) adoptStates(old *actor) error {
	for _, was := range old.active {
		switch s := a.m.ByPath[was.Path]; {
		case s == nil:
			return fmt.Errorf("%s is gone", stateName(was))
		case s.Type != was.Type:
			return fmt.Errorf("%s was %s and is now %s", stateName(s), was.Type, s.Type)
		default:
			a.active = append(a.active, s)
		}
	}
	slices.SortFunc(a.active, documentOrder)
	for _, s := range a.active {
		if i := slices.IndexFunc(s.Children, func(region *def.State) bool { return !a.isActive(region) }); s.Type == def.Parallel && i >= 0 {
			return fmt.Errorf("%s has the new region %q", stateName(s), s.Children[i].Key)
		}
	}
	a.frozen, a.unasked = a.activeAmong(pathsOf(old.frozen)), a.activeAmong(pathsOf(old.unasked))

	for was, remembered := range old.records {
		history := a.m.ByPath[was.Path]
		if history == nil || history.Type != def.History {
			continue
		}
		for _, state := range remembered {
			s := a.m.ByPath[state.Path]
			if s == nil || s.Type == def.History {
				return fmt.Errorf("the history state %q remembers %s, which is gone", history.Path, stateName(state))
			}
			a.records[history] = append(a.records[history], s)
		}
	}
	return nil
}

// contextAtStart gives the context with which a began, or would have.
func (a *actor) contextAtStart(started time.Time) (map[string]any, error) {
	then := *a.step
	then.now = started.UTC()
	return then.newActor(a.m, nil, a.input).initialContext()
}

func (a *actor) adoptContext(old *actor, started time.Time) error {
	before, _ := old.contextAtStart(started) // A run that handled this error began with nulls.
	initial, failed := a.contextAtStart(started)
	for _, key := range slices.Sorted(maps.Keys(old.context)) {
		if _, kept := initial[key]; !kept && !value.Equal(old.context[key], before[key]) {
			return fmt.Errorf("the context key %q is gone, and the run has assigned it", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(initial)) {
		held, has := old.context[key]
		switch {
		case !has && failed != nil:
			return fmt.Errorf("the new context key %q gets no initial value: %w", key, failed)
		case !has:
			a.context[key] = initial[key]
		case alike(initial[key], before[key]) && alike(before[key], initial[key]) && (before[key] != nil || initial[key] == nil):
			a.context[key] = held // Its type is as it was.
		default:
			if held = a.m.Shape.Fields[key].Conform(held); !alike(initial[key], held) {
				return fmt.Errorf("the context key %q holds a value of another type than its new initial one", key)
			}
			a.context[key] = held
		}
	}
	return nil
}

// alike reports whether v has the type that an initial value gives its key.
func alike(initial, v any) bool {
	switch initial := initial.(type) {
	case nil:
		return true
	case []any:
		items, ok := v.([]any)
		return ok && !slices.ContainsFunc(items, func(item any) bool {
			return len(initial) > 0 && !slices.ContainsFunc(initial, func(sample any) bool { return alike(sample, item) })
		})
	case map[string]any:
		fields, ok := v.(map[string]any)
		for name, sample := range initial {
			field, has := fields[name]
			ok = ok && has && alike(sample, field)
		}
		return ok
	}
	return fmt.Sprintf("%T", initial) == fmt.Sprintf("%T", v)
}

func invokeNamed(s *def.State, name string) *def.Invoke {
	if i := slices.IndexFunc(s.Invokes, func(invoke *def.Invoke) bool { return invoke.Name == name }); i >= 0 {
		return s.Invokes[i]
	}
	return nil
}

func (a *actor) adoptCall(old *call) (err error) {
	was := old.invoke
	c := *old
	c.owner, c.invoke = a, invokeNamed(a.m.ByPath[was.State.Path], was.Name)
	// A Gate is known by its address, and may change its slot.
	if c.invoke == nil || c.invoke.Slot.Kind() != was.Slot.Kind() || c.invoke.Src != was.Src && !isGate(was) {
		return fmt.Errorf("%s no longer invokes %s under the id %q", stateName(was.State), was.Src, was.Name)
	}
	a.calls = append(a.calls, &c)
	switch kind := c.invoke.Slot.(type) {
	case slot.Strict:
		if !kind.Continues(was.Slot) {
			return fmt.Errorf("%s is under way, and now calls something else", was.Src)
		}
	case slot.Party:
		if c.data, err = kind.Adopt(old.data); err != nil {
			return fmt.Errorf("the Gate %q: %w", was.Name, err)
		}
	case def.Body:
		if _, report := kind.Admit(a.charts[c.key()]); report != nil {
			return fmt.Errorf("%s no longer admits its Chart: %s", was.Src, report[0])
		}
	}
	if old.child == nil {
		return nil
	}
	m, err := c.machine()
	if err == nil {
		c.child = a.newActor(m, &c, nil)
		err = c.child.adopt(old.child, old.since)
	}
	if err != nil {
		return fmt.Errorf("in the child Machine %q: %w", c.name(), err)
	}
	return nil
}

// adoptPool moves a Pool's workers. Its items stay as they are, so its Source must be of the same kind.
func (a *actor) adoptPool(old *actor) error {
	was, p := old.m.Pool, a.m.Pool
	switch {
	case was == nil || p == nil || was.Standing != p.Standing || (was.Next == nil) != (p.Next == nil) || (was.Read == nil) != (p.Read == nil):
		return errors.New("it is no longer a Pool with the same kind of Source")
	case !was.KeepsAll && (p.KeepsAll || slices.ContainsFunc(p.Keeps, func(field string) bool { return !slices.Contains(was.Keeps, field) })):
		return errors.New("the Pool now reads a part of its input that the run has not kept")
	case p.KeepsSettled && !was.KeepsSettled:
		return errors.New("the Pool now reads settled, which the run has not kept")
	}
	if err := a.adoptStates(old); err != nil {
		return err
	}
	a.input, a.pool = old.input, old.pool
	for _, t := range old.timers {
		a.timers = append(a.timers, timer{p.Worker.State, p.Poll, t.at, t.order})
	}
	for _, c := range old.calls {
		if err := a.adoptCall(c); err != nil {
			return err
		}
	}
	return nil
}

// adoptTimers keeps the deadlines of one active state, and sets those that are new to it.
func (a *actor) adoptTimers(old *actor, was, s *def.State) error {
	successors, fresh := pairDelays(was.After, s.After)
	for _, t := range old.timers {
		if t.state != was {
			continue
		}
		if successors[t.delay] == nil {
			return fmt.Errorf("%s no longer has its timer %s", stateName(s), t.delay.Key)
		}
		a.timers = append(a.timers, timer{s, successors[t.delay], t.at, t.order})
	}
	for _, delay := range fresh {
		if err := a.startTimer(s, delay); err != nil {
			return fmt.Errorf("the new timer %s of %s: %w", delay.Key, stateName(s), err)
		}
	}
	return nil
}

// pairDelays finds each old delay among the new: by its key, or else by where it leads.
func pairDelays(old, current []*def.Delay) (successors map[*def.Delay]*def.Delay, fresh []*def.Delay) {
	sameKey := func(a, b *def.Delay) bool { return a.Key == b.Key }
	sameTargets := func(a, b *def.Delay) bool {
		return slices.EqualFunc(a.Transitions, b.Transitions, func(t, u *def.Transition) bool {
			return (t.Target == nil) == (u.Target == nil) && (t.Target == nil || t.Target.Path == u.Target.Path)
		})
	}
	successors, fresh = map[*def.Delay]*def.Delay{}, slices.Clone(current)
	for _, same := range []func(a, b *def.Delay) bool{sameKey, sameTargets} {
		for _, was := range old {
			if i := slices.IndexFunc(fresh, func(delay *def.Delay) bool { return same(was, delay) }); i >= 0 && successors[was] == nil {
				successors[was] = fresh[i]
				fresh = slices.Delete(fresh, i, i+1)
			}
		}
	}
	return successors, fresh
}
