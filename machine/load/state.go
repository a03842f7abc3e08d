package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/source"
)

var (
	commonKeys = strings.Fields("type id description tags meta")
	activeKeys = strings.Fields("entry exit invoke on always after")
	// keysByType are the keys that each type of state has beside the common ones.
	keysByType = map[def.StateType][]string{
		def.Atomic:   activeKeys,
		def.Compound: slices.Concat(activeKeys, []string{"initial", "states", "onDone"}),
		def.Parallel: slices.Concat(activeKeys, []string{"states", "onDone"}),
		def.Final:    {"entry", "exit", "output"},
		def.History:  {"history", "target"},
	}
	stateKeys = slices.Concat(commonKeys, keysByType[def.Compound], []string{"output", "history", "target"})
	homeOfKey = map[string]string{
		"output":  "put it on a final state, or at the top of the file",
		"onDone":  "put it on the invoke, or on a state that has a final child",
		"initial": "it belongs beside states, in a state that is not parallel",
		"history": "add type: history",
		"target":  "put it in a transition, under on, always or after",
	}
)

// declareState makes a state and those below it, so that any can be a target.
func (c *compiler) declareState(parent *def.State, entry source.Entry) *def.State {
	s := &def.State{Key: entry.Key, Parent: parent, Pos: entry.Pos, Index: len(c.m.States)}
	known := stateKeys
	if parent == nil {
		known, s.ID = slices.Concat(stateKeys, machineKeys), c.m.Name
	} else {
		c.checkName(entry.Pos, "a state's key", entry.Key)
		s.Path = strings.TrimPrefix(parent.Path+"."+s.Key, ".")
		s.ID = c.m.States[0].ID + "." + s.Path
	}
	f := c.Problems.Fields(entry.Value, known...)
	c.m.States, c.m.ByPath[s.Path], c.fields[s] = append(c.m.States, s), s, f
	c.declareID(s, f["id"])
	s.Type = c.stateType(s, entry.Value, f)
	s.Description, _ = c.Problems.Text(f["description"])
	s.Meta = f["meta"].Value()
	for _, tag := range f["tags"].Each() {
		text, _ := c.Problems.Text(tag)
		s.Tags = append(s.Tags, text)
	}
	for _, below := range c.Problems.Entries(f["states"]) {
		if child := c.declareState(s, below); child.Type == def.History {
			s.Histories = append(s.Histories, child)
		} else {
			s.Children = append(s.Children, child)
		}
	}
	s.End = len(c.m.States)
	c.initial(s, f["initial"])
	return s
}

func (c *compiler) declareID(s *def.State, n *source.Node) {
	if id, ok := c.Problems.Text(n); ok {
		c.checkName(n.Pos, "an id", id)
		if other := c.ids[id]; other != nil && c.fields[other]["id"] != nil {
			c.Problems.Add(n.Pos, fmt.Sprintf("the id %q is already on line %d", id, c.fields[other]["id"].Pos.Line), "give each state its own")
			return
		}
		s.ID = id
	} else if s.Parent != nil {
		return
	}
	c.ids[s.ID] = s
}

func (c *compiler) stateType(s *def.State, n *source.Node, f source.Fields) def.StateType {
	t := def.Atomic
	if f["states"] != nil {
		t = def.Compound
	}
	if f["type"] != nil {
		choices := []string{"parallel", "final", "history", "atomic", "compound"}
		if s.Parent == nil {
			choices = slices.DeleteFunc(choices, func(choice string) bool { return choice == "history" })
		}
		written, ok := c.Problems.OneOf(f["type"], "state type", choices...)
		if text, _ := f["type"].Text(); !ok {
			if written, ok = source.Closest(text, choices); !ok {
				return t
			}
		}
		t = def.StateType(written)
	}
	for _, key := range n.Keys() {
		atTop := s.Parent == nil && key == "output"
		if s.Parent == nil && key == "onDone" {
			c.Rules.Add(keyPos(n, key), "the run ends when the top level is done, so it has no onDone", "use output or exit")
		} else if slices.Contains(stateKeys, key) && !slices.Contains(commonKeys, key) && !slices.Contains(keysByType[t], key) && !atTop {
			hint, ok := homeOfKey[key]
			if !ok {
				hint = "remove it, or change the state's type"
			}
			c.Rules.Add(keyPos(n, key), fmt.Sprintf("a state of type %s has no %s", t, key), hint)
		}
	}
	return t
}

func keyPos(n *source.Node, key string) source.Position {
	return n.Entries[slices.Index(n.Keys(), key)].Pos
}

func (c *compiler) initial(s *def.State, n *source.Node) {
	if s.Type != def.Compound && s.Type != def.Parallel {
		return
	}
	keys := keysOf(s.Children)
	switch {
	case len(keys) == 0:
		if states := c.fields[s]["states"]; states.IsNull() || states.Kind == source.Mapping {
			c.Problems.Add(s.Pos, fmt.Sprintf("a state of type %s needs a state below it", s.Type), "add one under states")
		}
	case s.Type == def.Parallel:
	case n == nil:
		c.Problems.Add(s.Pos, "initial is missing", "add initial: "+keys[0])
	default:
		if key, ok := c.Problems.OneOf(n, "initial state", keys...); ok {
			s.Initial = s.Children[slices.Index(keys, key)]
		}
	}
}

func keysOf(states []*def.State) []string {
	keys := make([]string, len(states))
	for i, s := range states {
		keys[i] = s.Key
	}
	return keys
}

// defineState loads what a state does.
func (c *compiler) defineState(s *def.State) {
	f := c.fields[s]
	s.Entry, s.Exit = c.actionList(f["entry"]), c.actionList(f["exit"])
	s.Always, s.OnDone = c.transitions(s, f["always"]), c.transitions(s, f["onDone"])
	if s.Parent != nil {
		s.Output = c.template(f["output"])
	}
	for _, entry := range c.Problems.Entries(f["on"]) {
		c.onKey(entry)
		s.On = append(s.On, &def.Handler{Event: entry.Key, Transitions: c.transitions(s, entry.Value)})
	}
	for _, entry := range c.Problems.Entries(f["after"]) {
		s.After = append(s.After, c.delay(s, entry))
	}
	invokes := f["invoke"].Each()
	for i, n := range invokes {
		invoke := c.invoke(s, n)
		if len(invokes) > 1 && n.Get("id") == nil {
			invoke.Name += fmt.Sprint(".", i)
		}
		s.Invokes = append(s.Invokes, invoke)
	}
	if s.Type == def.History {
		c.history(s, f)
	}
}

func (c *compiler) onKey(entry source.Entry) {
	if c.m.Events[entry.Key] != nil || def.IsMechanism(entry.Key) {
		return
	}
	known := slices.Collect(maps.Keys(c.m.Events))
	if _, near := source.Closest(entry.Key, cleanupEvents); near || strings.HasPrefix(entry.Key, "run.") {
		known = append(known, cleanupEvents...)
	}
	if c.isBody() {
		known = append(known, def.LostEvent)
	}
	if c.m.HasAgents {
		known = append(known, def.FaultEvent)
	}
	c.unknown(entry.Pos, "event", entry.Key, known, "events")
}

func (c *compiler) delay(s *def.State, entry source.Entry) *def.Delay {
	delay := &def.Delay{Key: entry.Key, Computed: c.m.Delays[entry.Key], Transitions: c.transitions(s, entry.Value)}
	if c.dialect != nil {
		delay.Computed, delay.Lent = c.dialect.Delays[entry.Key], true
	}
	switch {
	case delay.Computed != nil:
	case strings.Contains(entry.Key, "{{"):
		c.Problems.Add(entry.Pos, "an after key cannot hold an expression", "name the expression under delays, and write that name here")
	case strings.IndexAny(entry.Key, "-0123456789") == 0:
		delay.Fixed, _ = c.Problems.Duration(&source.Node{Pos: entry.Pos, Scalar: entry.Key})
	case c.dialect == nil: // A dialect has its own words for this.
		c.unknown(entry.Pos, "delay", entry.Key, slices.Collect(maps.Keys(c.m.Delays)), "delays")
	}
	return delay
}

func (c *compiler) history(s *def.State, f source.Fields) {
	depth, _ := c.Problems.OneOf(f["history"], "kind of history", "shallow", "deep")
	s.Deep, s.Default = depth == "deep", s.Parent
	if s.Parent.Initial != nil {
		s.Default = s.Parent.Initial
	}
	if target := c.target(s, f["target"]); target != nil && target.Below(s.Parent) && target.Type != def.History {
		s.Default = target
	} else if target != nil {
		c.Problems.Add(f["target"].Pos, "a history's target must be an ordinary state below its parent", source.Suggest("", keysOf(s.Parent.Children)))
	}
}

func (c *compiler) invoke(s *def.State, n *source.Node) *def.Invoke {
	invoke := &def.Invoke{State: s, Name: s.Path, Pos: n.Pos}
	if text, ok := n.Text(); ok {
		c.Problems.Expected(n, "an invoke", "write {src: "+text+"}")
		return invoke
	}
	f := c.Problems.Fields(n, "src", "id", "input", "fromPick", "onDone", "onError")
	c.Problems.Require(n, f, "src")
	if src := f["src"]; src != nil && src.Kind == source.Mapping {
		c.Problems.Expected(src, "a slot's name", "declare the slot under actors, and write its key here")
	} else if name, ok := c.Problems.Text(src); ok {
		invoke.Src, invoke.Pos = name, src.Pos
		if invoke.Slot, ok = c.slots[name]; !ok && c.dialect != nil {
			c.Problems.Add(src.Pos, fmt.Sprintf("%.140q is not lent", name), source.Suggest(name, slices.Collect(maps.Keys(c.slots))))
		} else if !ok {
			c.unknown(src.Pos, "slot", name, slices.Collect(maps.Keys(c.slots)), "actors")
		}
	}
	if id, ok := c.Problems.Text(f["id"]); ok {
		c.checkName(f["id"].Pos, "an invoke's id", id)
		invoke.Name = id
	} else if s.Parent == nil {
		invoke.Name = invoke.Src
	}
	invoke.Input, invoke.FromPick = c.template(f["input"]), c.Event(f["fromPick"])
	invoke.OnDone, invoke.OnError = c.transitions(s, f["onDone"]), c.transitions(s, f["onError"])
	return invoke
}
