package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/source"
)

func (c *compiler) transitions(from *def.State, n *source.Node) (transitions []*def.Transition) {
	unguarded := false
	for _, item := range n.Each() {
		if unguarded {
			c.Rules.Warn(item.Pos, "this transition is never taken: one above it has no guard", "put the unguarded one last")
		}
		t := &def.Transition{Source: from, Pos: item.Pos}
		f := source.Fields{"target": item}
		if item.Kind == source.Mapping {
			f = c.Problems.Fields(item, "target", "guard", "actions", "reenter", "description")
		}
		t.Target, t.Guard = c.target(from, f["target"]), c.guard(f["guard"])
		t.Actions, t.Reenter = c.actionList(f["actions"]), c.Problems.Bool(f["reenter"])
		c.Problems.Text(f["description"])
		// An unknown key may be a guard under another name.
		unguarded = f["guard"] == nil && len(f) >= len(item.Entries)
		transitions = append(transitions, t)
	}
	return transitions
}

func (c *compiler) target(from *def.State, n *source.Node) *def.State {
	if n != nil && n.IsNull() {
		c.Problems.Add(n.Pos, "the target is empty", `name a state, and put "#id" in quotes; {} is a transition that does nothing`)
		return nil
	}
	ref, ok := c.Problems.Text(n)
	if !ok {
		return nil
	}
	return c.resolve(from, ref, func() source.Position { return n.Pos })
}

// resolve finds sibling, .child or #id, each with any further .keys.
func (c *compiler) resolve(from *def.State, ref string, at func() source.Position) *def.State {
	first, rest, _ := strings.Cut(ref, ".")
	base := from
	if id, byID := strings.CutPrefix(first, "#"); byID {
		base = c.ids[id]
	} else if first != "" {
		base, rest = from.Parent, ref
	}
	if base != nil && (rest != "" || strings.HasPrefix(ref, "#") && ref == first) {
		if s := c.m.ByPath[strings.Trim(base.Path+"."+rest, ".")]; s != nil {
			return s
		}
	}
	c.Problems.Add(at(), fmt.Sprintf("unknown state %q", ref), c.suggestTarget(from, ref))
	return nil
}

func (c *compiler) suggestTarget(from *def.State, ref string) string {
	var near, byID []string
	for _, s := range c.m.States[1:] {
		spelling := c.spell(from, s)
		if !strings.HasPrefix(ref, "#") && !strings.HasPrefix(spelling, "#") {
			near = append(near, spelling)
		} else if c.ids[s.ID] == s {
			byID = append(byID, "#"+s.ID)
		}
	}
	if _, ok := source.Closest(ref, slices.Concat(near, byID)); !ok {
		// Perhaps the key is right, and the state is somewhere else.
		key := strings.TrimPrefix(ref[strings.LastIndex(ref, ".")+1:], "#")
		if i := slices.IndexFunc(c.m.States[1:], func(s *def.State) bool { return s.Key == key }); i >= 0 {
			if strings.HasPrefix(ref, "#") {
				return fmt.Sprintf("add id: %s to the state %s", key, c.m.States[i+1].Path)
			}
			return fmt.Sprintf("did you mean %q?", c.spell(from, c.m.States[i+1]))
		}
	}
	if hint := source.Suggest(ref, slices.Concat(near, byID)); hint != "" {
		return hint
	}
	return "add the state, or give an existing one this id"
}

// spell gives a way to write s as a target of from.
func (c *compiler) spell(from, s *def.State) string {
	switch {
	case s.Below(from):
		return "." + strings.TrimPrefix(s.Path, from.Path+".")
	case s.Below(from.Parent):
		return strings.TrimPrefix(s.Path, from.Parent.Path+".")
	}
	return "#" + s.ID
}

func (c *compiler) actionList(n *source.Node) (actions []*def.Action) {
	for _, item := range n.Each() {
		if c.dialect != nil {
			actions = append(actions, c.dialect.Action(item)...)
			continue
		}
		name, isName := item.Text()
		if !isName {
			actions = append(actions, c.inlineAction(item)...)
			continue
		}
		named, ok := c.m.Actions[name]
		if !ok {
			c.unknown(item.Pos, "action", name, slices.Collect(maps.Keys(c.m.Actions)), "actions")
		}
		actions = append(actions, named...)
	}
	return actions
}

// inlineAction gives the action that n spells out, or none after a problem.
func (c *compiler) inlineAction(n *source.Node) (actions []*def.Action) {
	if len(n.Entries) != 1 {
		c.Problems.Add(n.Pos, "an action has exactly one key: assign, raise, emit, answer or steer", "write several actions as a list")
		return nil
	}
	for key, body := range c.Problems.Fields(n, string(def.Assign), string(def.Raise), string(def.Emit), string(def.Answer), string(def.Steer)) {
		verb := def.Verb(key)
		switch {
		case verb == def.Answer, verb == def.Steer && c.steer(body):
			actions = append(actions, &def.Action{Verb: verb, Value: c.template(body)})
		case verb == def.Steer:
		case body.Kind != source.Mapping && verb == def.Assign:
			c.Problems.Expected(body, "a mapping", "write assign: {key: value}")
		case verb != def.Assign && body.Get("type") == nil:
			c.Problems.Add(body.Pos, key+" needs an event with a type", "write "+key+": {type: name}")
		default:
			if verb == def.Raise {
				c.Event(body.Get("type"))
			}
			actions = append(actions, &def.Action{Verb: verb, Value: c.template(body)})
		}
	}
	return actions
}
