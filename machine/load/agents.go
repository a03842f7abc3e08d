package load

import (
	"cmp"
	"fmt"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

var (
	chainType = expr.ListOf(expr.Object(map[string]*expr.Type{
		"kind": expr.Enum("output", "event"), "src": expr.String, "output": expr.Any, "event": expr.MapOf(expr.Any),
	}, "kind"))
	// The keys of a steer are checked as it is loaded.
	steerType = &expr.Type{Kind: expr.ObjectKind, Fields: map[string]*expr.Type{"text": expr.String}, Elem: expr.Any}
)

// steer reads the body of a steer action, and reports whether it is a mapping.
func (c *compiler) steer(n *source.Node) bool {
	if n.Kind != source.Mapping {
		c.Problems.Expected(n, "a mapping", "write steer: {agent: name, text: ...}")
		return false
	}
	f := c.Problems.Fields(n, "agent", "text", "from")
	c.Problems.Require(n, f, "agent", "text")
	for _, name := range []*source.Node{f["agent"], f["from"]} {
		named := c.Sibling(name)
		if _, ok := named.(slot.Agent); named != nil && !ok {
			c.Problems.Add(name.Pos, fmt.Sprintf("%q is no Agent", name.Scalar), "name an agent slot of this Machine")
		}
	}
	return true
}

// checkAgents applies the rules for Agents' states and the actions that answer them.
func (c *compiler) checkAgents(sound bool) {
	var all []*def.Invoke
	for _, turns := range c.turnsBySlot() {
		all = append(all, turns...)
		for i, invoke := range turns {
			if checker, ok := invoke.Slot.(InvokeChecker); ok {
				apart := func(other *def.Invoke) bool { return !together(other.State, invoke.State) }
				checker.CheckInvoke(invoke, slices.DeleteFunc(slices.Clone(turns[:i]), apart), &c.Env)
			}
			if sound {
				c.checkTurn(invoke)
			}
		}
	}
	if !sound {
		return
	}
	slices.SortFunc(all, func(a, b *def.Invoke) int { return cmp.Or(a.State.Index-b.State.Index, cmp.Compare(a.Name, b.Name)) })
	for _, s := range c.m.States {
		c.checkAnswers(s)
		for _, invoke := range s.Invokes {
			if _, gate := invoke.Slot.(slot.Party); gate {
				c.checkPicksPassNoGate(invoke, all)
			}
		}
	}
}

func (c *compiler) checkTurn(invoke *def.Invoke) {
	home := invoke.State
	for _, s := range c.m.States[home.Index:home.End] {
		if s.Type == def.Parallel {
			c.Rules.Add(s.Pos, fmt.Sprintf("a parallel state cannot be at or under the state of the Agent %s", invoke.Src), "move the regions into a child Machine, or the Agent into one region")
		}
	}
	if !routesFault(home) && c.dialect == nil {
		c.Rules.Add(invoke.Pos, fmt.Sprintf("the state of the Agent %s has no route for %s", invoke.Src, def.FaultEvent), "handle agent.fault under on, in this state or one above it")
	}
	if len(invoke.Accepts) == 0 {
		c.Rules.Add(invoke.Pos, fmt.Sprintf("the Menu of the Agent %s is empty in this state", invoke.Src), "handle an event under on, in this state or one below it")
	}
}

// checkPicksPassNoGate warns of an event that takes the same handler from a Gate and from an Agent, which
// can then approve in a person's place.
func (c *compiler) checkPicksPassNoGate(gate *def.Invoke, turns []*def.Invoke) {
	for _, name := range gate.Accepts {
		for _, turn := range turns {
			if slices.Contains(turn.Accepts, name) && (turn.State == gate.State || sameHandler(gate.State, turn.State, name)) {
				message := fmt.Sprintf("the Agent %s can pick %q, which this Gate waits for", turn.Src, name)
				c.Rules.Warn(gate.Pos, message, "give the event the audience external or agent")
				return
			}
		}
	}
}

func sameHandler(a, b *def.State, event string) bool {
	nearest := func(s *def.State) *def.State {
		for s != nil && s.Handler(event) == nil {
			s = s.Parent
		}
		return s
	}
	return nearest(a) != nil && nearest(a) == nearest(b)
}

func routesFault(s *def.State) bool {
	if s == nil {
		return false
	}
	h := s.Handler(def.FaultEvent)
	return h != nil && len(h.Transitions) > 0 || routesFault(s.Parent)
}

func (c *compiler) checkAnswers(s *def.State) {
	if nearestSender(s, def.AudienceAgent) != nil {
		return
	}
	actions := slices.Concat(s.Entry, s.Exit)
	for _, trigger := range s.Triggers() {
		for _, t := range trigger.Transitions {
			actions = append(actions, t.Actions...)
		}
	}
	for _, action := range actions {
		if action.Verb == def.Answer {
			c.Rules.Add(action.Value.Node().Pos, fmt.Sprintf("no Agent's state encloses this answer, in the state %q", s.ID), "move it to a state that invokes an Agent, or one below that")
		}
	}
}
