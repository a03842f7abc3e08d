package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/value"
)

// spent is what a Chart has used of its ceilings, as it is stored.
type spent struct {
	Turns       int64 `json:"turns,omitempty"`
	Transitions int64 `json:"transitions,omitempty"`
}

// ceiling ends a Chart. It climbs past every onError, up to its Open body.
type ceiling struct {
	body         *call
	name, detail string
}

func (c *ceiling) Error() string { return "a Chart reached its ceiling: " + c.detail }

// Charts gives the text of the last Chart that each Open body has bound, by the invoke ids that
// lead to it, joined by slashes. The caller must not change them.
func (s *Snapshot) Charts() map[string]string { return s.saved.Charts }

// body gives a call's slot, if it has one that is an Open body.
func (c *call) body() def.Body {
	if c == nil {
		return nil
	}
	body, _ := c.invoke.Slot.(def.Body)
	return body
}

func (a *actor) openBody(c *call, body def.Body, data any) error {
	input := maps.Clone(data.(map[string]any))
	chart := input["chart"]
	delete(input, "chart")
	if err := a.countMicrostep(c.invoke.Pos); err != nil {
		return err
	}
	if err := a.Spend(uint64(min(int64(value.Size(chart)), body.Ceilings().Size))); err != nil {
		return err
	}
	text, report := body.Admit(chart)
	if report != nil {
		lines := make([]any, len(report))
		for i, line := range report {
			lines[i] = line
		}
		c.refusal = map[string]any{"outcome": "refused", "report": lines}
		return nil
	}
	m, err := body.Bind(text)
	if err != nil {
		return err
	}
	charts := map[string]string{}
	maps.Copy(charts, a.charts)
	charts[c.key()], a.charts = text, charts
	c.child = a.newActor(m, c, input)
	return c.child.start()
}

// bodyOutcome gives the end of a Chart as its wrapper sees it. Any other call's is as it was.
func (c *call) bodyOutcome(output any, cause error) (any, error) {
	if reached, ok := errors.AsType[*ceiling](cause); ok {
		return map[string]any{"outcome": "ceiling", "ceiling": reached.name, "detail": reached.detail}, nil
	}
	if c.body() != nil && c.child != nil && cause == nil {
		return map[string]any{"outcome": "done", "output": output}, nil
	}
	return output, cause
}

// bodies yields the Open bodies that a runs in, from the nearest outward. No ceiling cuts a cleanup short.
func (a *actor) bodies(yield func(*call) bool) {
	for c := a.caller; c != nil; c = c.owner.caller {
		if c.body() != nil && !c.owner.frozen[c.invoke.State] && !yield(c) {
			return
		}
	}
}

func (a *actor) charge(more spent) error {
	for c := range a.bodies {
		c.spent = spent{c.spent.Turns + more.Turns, c.spent.Transitions + more.Transitions}
		switch most := c.body().Ceilings(); {
		case more.Turns > 0 && c.spent.Turns > most.Turns:
			return &ceiling{c, "turns", fmt.Sprintf("it may take %d Turns", most.Turns)}
		case more.Transitions > 0 && c.spent.Transitions > most.Transitions:
			return &ceiling{c, "transitions", fmt.Sprintf("it may take %d transitions", most.Transitions)}
		}
	}
	return nil
}

// withinShare stops a Chart at half of a step's limits, so that its wrapper can still go on.
func (a *actor) withinShare() error {
	if a.microsteps > MaxMicrosteps/2 || a.cost > MaxStepCost/2 {
		for c := range a.bodies {
			return &ceiling{c, "transitions", "it did too much without waiting for anything"}
		}
	}
	return nil
}

// Spend implements [expr.Meter].
func (a *actor) Spend(cost uint64) error {
	if err := a.step.Spend(cost); err != nil {
		return err
	}
	return a.withinShare()
}

func (a *actor) checkFanOut() error {
	body := a.caller.body()
	if body == nil {
		return nil
	}
	started := slices.DeleteFunc(slices.Clone(a.calls), func(c *call) bool { return c.number == 0 })
	if most := body.Ceilings().FanOut; int64(len(started)) > most {
		return &ceiling{a.caller, "fanOut", fmt.Sprintf("it may have %d invokes at a time", most)}
	}
	return nil
}

func (c *call) expire() error {
	return &ceiling{c, "wallClock", fmt.Sprintf("it may last %s", c.body().Ceilings().WallClock)}
}

func (a *actor) grammars() map[string]any {
	grammars := map[string]any{}
	for _, named := range a.m.Slots {
		if body, ok := named.Slot.(def.Body); ok {
			grammars[named.Name] = body.Grammar()
		}
	}
	return grammars
}

// lender gives the wrapper of a Chart, ready for what it has lent: that sees the wrapper's own
// context and input, and the Chart's event.
func (a *actor) lender(params any) *actor {
	wrapper := a.caller.owner
	wrapper.event, wrapper.params = a.event, params
	clear(wrapper.guards)
	return wrapper
}

// Borrow implements [def.Borrower].
func (a *actor) Borrow(guard *expr.Expr, params any) (bool, error) {
	defer a.lender(nil)
	holds, err := guard.Bool(a.lender(params))
	if err == nil {
		err = a.withinShare()
	}
	return holds, err
}

func (a *actor) borrow(action *def.Action) error {
	params, err := a.eval("the params", action.Value)
	if err != nil {
		return err
	}
	defer a.lender(nil)
	wrapper := a.lender(params)
	context := wrapper.context
	if err = wrapper.do(nil, action.Lent); err == nil {
		err = a.keep(wrapper.context)
	}
	if err != nil {
		wrapper.context = context // The wrapper goes on, so it must not be left too large to save.
	}
	return err
}

// keep checks a context that a Chart has changed. The check takes as long as the context is large.
func (a *actor) keep(context map[string]any) error {
	const bytesPerCost = 16
	if err := a.Spend(uint64(value.Size(context) / bytesPerCost)); err != nil {
		return err
	}
	return fits("the context", context)
}

func (a *actor) edit(action *def.Action) error {
	given, err := a.eval("the value to "+string(action.Verb), action.Value)
	if err != nil {
		return err
	}
	context, err := edited(a.context, action.Path, func(old any) (any, error) { return change(action.Verb, old, given) })
	if err == nil {
		err = a.keep(context)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", action.Verb, strings.Join(action.Path, "."), err)
	}
	a.context = context
	return nil
}

// edited gives a copy of v in which what path leads to has changed. It makes the objects on the way.
func edited(v any, path []string, change func(any) (any, error)) (_ map[string]any, err error) {
	old, isObject := v.(map[string]any)
	if !isObject && v != nil {
		return nil, fmt.Errorf("%.100s has no keys", value.JSON(v))
	}
	fields := map[string]any{}
	if maps.Copy(fields, old); len(path) == 1 {
		fields[path[0]], err = change(old[path[0]])
	} else {
		fields[path[0]], err = edited(old[path[0]], path[1:], change)
	}
	return fields, err
}

// change takes null for an empty list, and for zero.
func change(verb def.Verb, old, given any) (any, error) {
	switch items, isList := old.([]any); {
	case verb == def.Append && !isList && old != nil:
		return nil, fmt.Errorf("%.100s is no list", value.JSON(old))
	case verb == def.Append:
		return slices.Concat(items, []any{given}), nil
	case verb == def.Increment:
		return value.Add(old, given)
	}
	return given, nil
}
