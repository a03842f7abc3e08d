package load

import (
	"fmt"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// checkRules applies the rules that are not about types. Those that judge the
// Machine as a whole wait until it is sound, since a misspelt target would
// otherwise also be an unreachable state.
func (c *compiler) checkRules(sound bool) {
	byName := map[string][]*def.Invoke{}
	for _, s := range c.m.States {
		for _, invoke := range s.Invokes {
			for _, other := range byName[invoke.Name] {
				if together(other.State, s) {
					c.Rules.Add(invoke.Pos, fmt.Sprintf("the invoke id %q is also live from line %d", invoke.Name, other.Pos.Line), "give each its own id")
				}
			}
			byName[invoke.Name] = append(byName[invoke.Name], invoke)
			c.checkEnding(invoke)
			if checker, ok := invoke.Slot.(InvokeChecker); ok && isEffect(invoke) {
				checker.CheckInvoke(invoke, nil, &c.Env)
			}
			if party, ok := invoke.Slot.(slot.Party); ok {
				c.checkAccepts(invoke, party)
				if sound && party.MayMiss() && !hasDeadline(s) {
					c.Rules.Warn(invoke.Pos, "this Gate waits forever if its delivery comes early or is lost", "give the slot since or a look, or the state an after")
				}
			}
		}
	}
	c.checkAddresses(byName)
	c.checkAgents(sound)
	if sound {
		c.checkReachable()
		c.checkCleanups()
		c.checkLoss()
	}
}

// checkAddresses refuses a Gate whose name is also the address of a Gate in a child Machine beside it.
func (c *compiler) checkAddresses(byName map[string][]*def.Invoke) {
	for _, s := range c.m.States {
		for _, gate := range s.Invokes {
			if _, ok := gate.Slot.(slot.Party); !ok {
				continue
			}
			for at, letter := range gate.Name {
				if letter == '.' && slices.ContainsFunc(byName[gate.Name[:at]], func(other *def.Invoke) bool {
					return together(other.State, s) && hasGateAt(other, gate.Name)
				}) {
					c.Rules.Add(gate.Pos, fmt.Sprintf("a Gate of the child Machine %q has the address %q too", gate.Name[:at], gate.Name), "give one of them another id")
				}
			}
		}
	}
}

// hasGateAt reports whether an invoke is a Gate of that address, or a child Machine that has one.
func hasGateAt(invoke *def.Invoke, address string) bool {
	child, isChild := invoke.Slot.(def.Child)
	if rest, below := strings.CutPrefix(address, invoke.Name+"."); isChild && below && child.Machine() != nil {
		return slices.ContainsFunc(child.Machine().States, func(s *def.State) bool {
			return slices.ContainsFunc(s.Invokes, func(inner *def.Invoke) bool { return hasGateAt(inner, rest) })
		})
	}
	_, isGate := invoke.Slot.(slot.Party)
	return isGate && invoke.Name == address
}

func hasDeadline(s *def.State) bool { return s != nil && (len(s.After) > 0 || hasDeadline(s.Parent)) }

// together reports whether two states can be active at once.
func together(a, b *def.State) bool {
	if a.Within(b) || b.Below(a) {
		return true
	}
	for !b.Below(a) {
		a = a.Parent
	}
	return a.Type == def.Parallel
}

// checkEnding makes sure that the run goes on when an invocation ends.
func (c *compiler) checkEnding(invoke *def.Invoke) {
	var last *def.Transition
	if len(invoke.OnDone) > 0 {
		last = invoke.OnDone[len(invoke.OnDone)-1]
	}
	isEffect := is[slot.Effect](invoke.Slot) || is[def.Body](invoke.Slot) // Both have several outcomes.
	switch {
	case invoke.Slot == nil:
	case invoke.Slot.Output() == nil && last != nil:
		c.Rules.Add(invoke.OnDone[0].Pos, fmt.Sprintf("%s is never done, so it has no onDone", invoke.Src), "handle a Gate's events and an Agent's picks under on, and a Failure under onError")
	case isEffect && last == nil:
		if c.fields[invoke.State]["onDone"] == nil || invoke.State.Type != def.Atomic { // else it is reported as misplaced
			c.Rules.Add(invoke.Pos, fmt.Sprintf("the Effect %s has no onDone", invoke.Src), "add onDone, with a last arm that has no guard")
		}
	case isEffect && !slices.ContainsFunc(invoke.OnDone, func(t *def.Transition) bool { return t.Guard == nil }):
		c.Rules.Add(last.Pos, "the last arm of an Effect's onDone has a guard", "add an arm without one, for every other outcome")
	}
	if isEffect {
		c.checkOutcomeFirst(invoke)
	}
}

// checkOutcomeFirst warns of an arm that reads what only some outcomes have,
// before any arm has looked at the outcome.
func (c *compiler) checkOutcomeFirst(invoke *def.Invoke) {
	output := invoke.Slot.Output()
	for _, t := range invoke.OnDone {
		exprs := []*expr.Expr{t.Guard}
		for _, name := range c.guardsBehind(t.Guard) {
			exprs = append(exprs, c.m.Guards[name])
		}
		var reads []expr.Read
		for _, e := range slices.Concat(exprs, actionExprs(t.Actions)) {
			reads = append(reads, e.Reads("event.output")...)
		}
		if slices.ContainsFunc(reads, func(r expr.Read) bool { return r.Tested || r.Field == "outcome" }) {
			return
		}
		for _, r := range reads {
			if output.Fields[r.Field] != nil && !slices.Contains(output.Required, r.Field) {
				c.Rules.Warn(r.Pos, fmt.Sprintf("not every outcome has %s, and reading it then ends the run as error", r.Field), "test event.output.outcome first")
				return
			}
		}
	}
}

func actionExprs(actions []*def.Action) (exprs []*expr.Expr) {
	for _, action := range actions {
		exprs = append(exprs, action.Value.Exprs()...)
	}
	return exprs
}

func (c *compiler) checkAccepts(invoke *def.Invoke, party slot.Party) {
	// A misspelt key of on may be the very event that seems to be missing.
	if slices.ContainsFunc(invoke.State.On, func(h *def.Handler) bool { return c.m.Events[h.Event] == nil && !def.IsMechanism(h.Event) }) {
		return
	}
	hint := "handle it under on, and give it the audience " + party.Audience() + " or any"
	for _, name := range party.Delivers() {
		if !slices.Contains(invoke.Accepts, name) {
			c.Rules.Add(invoke.Pos, fmt.Sprintf("%s delivers %q, which this state does not accept", invoke.Src, name), hint)
		}
	}
	if len(invoke.Accepts) == 0 && len(party.Delivers()) == 0 {
		report := c.Rules.Add
		if invoke.State == c.m.Root {
			report = c.Rules.Warn
		}
		report(invoke.Pos, "this Gate accepts no event", "handle one under on, in this state or one below it")
	}
}

func (c *compiler) checkReachable() {
	for _, s := range c.m.Unreachable() {
		c.Rules.Warn(s.Pos, s.UnreachableWarning(), "add a transition to it, or remove it")
	}
}

// checkArrivals warns of a field that an event which enters the state never has.
func (c *compiler) checkArrivals(s *def.State, events []*cause) {
	exprs := slices.Concat(actionExprs(s.Entry), s.Output.Exprs())
	for _, invoke := range s.Invokes {
		exprs = append(exprs, invoke.Input.Exprs()...)
	}
	for _, e := range exprs {
		reads := e.Reads("event")
		if slices.ContainsFunc(reads, func(r expr.Read) bool { return r.Tested || r.Field == "type" }) {
			continue
		}
		for _, r := range reads {
			warnAbsent(c.Rules, r, events)
		}
	}
}

func warnAbsent(rules *source.Problems, r expr.Read, events []*cause) {
	has := func(event *cause) bool { return event.typ.Field(r.Field) != nil }
	if i := slices.IndexFunc(events, func(event *cause) bool { return !has(event) }); i >= 0 && slices.ContainsFunc(events, has) {
		message := fmt.Sprintf("%s also leads here and has no %s, so reading it then ends the run as error", events[i].name, r.Field)
		rules.Warn(r.Pos, message, fmt.Sprintf("test has(event.%s), or assign it to the context in the transition", r.Field))
	}
}
