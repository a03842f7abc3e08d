package machine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// actor is one running Machine: the run's own, or a child.
type actor struct {
	*step
	m      *def.Machine
	caller *call // nil for the root

	input   any
	context map[string]any
	active  []*def.State // in document order
	records def.Records
	timers  []timer
	calls   []*call
	pool    poolState
	params  any // of the guard or action that a Chart is borrowing

	endedBody *call // of a Workspace whose body has ended in this step

	frozen   map[*def.State]bool // the active states that a cleanup has interrupted
	unasked  map[*def.State]bool // those of them that have yet to be offered its event
	offering bool                // whether that event is being offered

	event  map[string]any  // the latest one
	queue  []queued        // raised and done events
	guards map[string]bool // the named guards that the current guard has read
	done   bool
	output any
}

type timer struct {
	state *def.State
	delay *def.Delay
	at    time.Time
	order int64 // breaks ties between deadlines
}

type queued struct {
	event    map[string]any
	finished *def.State // whose done event this is; nil for a raised one
}

func (st *step) newActor(m *def.Machine, caller *call, input any) *actor {
	return &actor{step: st, m: m, caller: caller, input: input, context: map[string]any{}, records: def.Records{}}
}

// walk visits a and the actors below it.
func (a *actor) walk(visit func(*actor)) {
	visit(a)
	for _, c := range a.calls {
		if c.child != nil {
			c.child.walk(visit)
		}
	}
}

func documentOrder(a, b *def.State) int { return a.Index - b.Index }

func (a *actor) isActive(s *def.State) bool {
	_, found := slices.BinarySearchFunc(a.active, s, documentOrder)
	return found
}

// activeBelow gives the active states that lie strictly below s.
func (a *actor) activeBelow(s *def.State) []*def.State {
	if s == nil {
		return a.active
	}
	byIndex := func(s *def.State, index int) int { return s.Index - index }
	from, _ := slices.BinarySearchFunc(a.active, s.Index+1, byIndex)
	to, _ := slices.BinarySearchFunc(a.active, s.End, byIndex)
	return a.active[from:to]
}

// Lookup implements [expr.Vars].
func (a *actor) Lookup(name string) (any, bool) {
	switch name {
	case "input":
		return a.input, true
	case "context":
		return a.context, true
	case "event":
		return a.event, a.event != nil
	case expr.ActiveStates:
		refs := []any{}
		for ref, s := range a.m.StateRefs {
			if a.isActive(s) {
				refs = append(refs, ref)
			}
		}
		return refs, true
	}
	if guard := a.m.Guards[name]; guard != nil {
		return a.namedGuard(name, guard), true
	}
	switch name {
	case def.ParamsVar:
		return OrEmpty(a.params, expr.Any), true
	case def.GrammarsVar:
		return a.grammars(), true
	}
	return a.step.Lookup(name)
}

// namedGuard gives a guard's result, or its error.
func (a *actor) namedGuard(name string, guard *expr.Expr) any {
	holds, known := a.guards[name]
	if !known {
		var err error
		if holds, err = guard.Bool(a); err != nil {
			return err
		}
		if a.guards == nil {
			a.guards = map[string]bool{}
		}
		a.guards[name] = holds
	}
	return holds
}

// eval fills a template whose result the run may keep.
func (a *actor) eval(what string, t *expr.Template) (any, error) {
	return evalIn(a, what, t)
}

func evalIn(vars expr.Vars, what string, t *expr.Template) (any, error) {
	v, err := t.Eval(vars)
	if err != nil {
		return nil, err
	}
	if err := fits(what, v); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Node().Pos, err)
	}
	return v, nil
}

// do runs actions that stand in the state s.
func (a *actor) do(s *def.State, actions []*def.Action) (err error) {
	for _, action := range actions {
		switch action.Verb {
		case def.Answer:
			err = a.answer(s, action.Value)
		case def.Set, def.Append, def.Increment, def.Clear:
			err = a.edit(action)
		case def.Borrow:
			err = a.borrow(action)
		case def.Wake:
			a.pool.wake()
		case def.Expire:
			err = a.caller.expire()
		default:
			err = a.doFields(action)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// doFields runs an action whose value is a mapping.
func (a *actor) doFields(action *def.Action) error {
	v, err := a.eval("the value to "+string(action.Verb), action.Value)
	if err != nil {
		return err
	}
	switch fields := v.(map[string]any); action.Verb {
	case def.Assign:
		a.assign(fields)
	case def.Raise:
		err = a.raise(fields)
	case def.Emit:
		err = a.emit(fields)
	case def.Steer:
		err = a.steer(fields)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", action.Value.Node().Pos, err)
	}
	return nil
}

func (a *actor) assign(fields map[string]any) {
	context := maps.Clone(a.context)
	for key, v := range fields {
		t := a.m.Shape.Fields[key]
		// Only the checker knows the type of a key that starts from an
		// expression, so there a double stays one by what it holds.
		if _, double := context[key].(float64); double && len(a.m.Context.Field(key).Exprs()) > 0 {
			t = expr.Double
		}
		context[key] = t.Conform(v)
	}
	a.context = context
}

func (a *actor) raise(fields map[string]any) error {
	event, err := a.newEvent(value.Text(fields["type"]), fields)
	if err == nil {
		a.queue = append(a.queue, queued{event: event})
	}
	return err
}

func (a *actor) emit(fields map[string]any) error {
	a.emitted = append(a.emitted, fields)
	return a.countEmitted(value.Size(fields))
}

func (st *step) countEmitted(size int) error {
	if st.emittedSize += size; st.emittedSize > MaxValueSize {
		return fmt.Errorf("one step emits more than the limit of %d MiB", MaxValueSize>>20)
	}
	return nil
}

func (a *actor) startTimer(s *def.State, delay *def.Delay) error {
	span := delay.Fixed
	if delay.Computed != nil {
		vars := a
		if delay.Lent {
			vars = a.lender(nil)
		}
		v, err := delay.Computed.Eval(vars)
		if err != nil {
			return err
		}
		if span, err = computedDelay(v); err != nil {
			return fmt.Errorf("%s: the delay %s: %w", delay.Computed.Node().Pos, delay.Key, err)
		}
	}
	a.setTimer(s, delay, span)
	return nil
}

func (a *actor) setTimer(s *def.State, delay *def.Delay, span time.Duration) {
	a.timed++
	a.timers = append(a.timers, timer{state: s, delay: delay, at: a.now.Add(span), order: a.timed})
}

// computedDelay reads milliseconds or a duration. One that is negative, such as
// the time left to a deadline that has passed, is due at once.
func computedDelay(v any) (time.Duration, error) {
	text := value.Text(v)
	if ms, ok := v.(float64); ok {
		text = fmt.Sprintf("%.0f", ms)
	}
	if len(text) > 1 && text[0] == '-' {
		_, err := source.ParseDuration(text[1:])
		return 0, err
	}
	return source.ParseDuration(text)
}
