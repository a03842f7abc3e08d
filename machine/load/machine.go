package load

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// compiler loads one file.
type compiler struct {
	Env
	m       *def.Machine
	fields  map[*def.State]source.Fields
	ids     map[string]*def.State
	slots   map[string]slot.Slot
	dialect *Dialect   // nil for the Workflow language itself
	input   *expr.Type // of a Workspace's body, and else nil
}

var machineKeys = strings.Fields("input context events actors guards actions delays triggers labels concurrency pool workspace")

func (l *Loader) newCompiler(file string, layers []*source.Node) *compiler {
	m := &def.Machine{
		Name: Name(file), OutputType: expr.Any, Events: map[string]*def.Event{}, Guards: map[string]*expr.Expr{},
		Actions: map[string][]*def.Action{}, Delays: map[string]*expr.Template{},
		ByPath: map[string]*def.State{}, StateRefs: map[string]*def.State{},
	}
	c := &compiler{
		Env: Env{Problems: &l.Problems, Rules: &l.Problems, Machine: m, loader: l, file: file},
		m:   m, fields: map[*def.State]source.Fields{}, ids: map[string]*def.State{}, slots: map[string]slot.Slot{},
	}
	c.pending = &pending{layers: layers, bound: map[*source.Node]bool{}}
	if !l.Checking {
		c.Rules = new(source.Problems)
	}
	return c
}

func (c *compiler) compile(root *source.Node) *def.Machine {
	l, m, known := c.loader, c.m, len(*c.Problems)
	if root != nil && (root.IsNull() || root.Kind == source.Mapping && len(root.Entries) == 0) {
		c.Rules.Add(root.Pos, "the file holds no Machine", "add initial and states")
	}
	pool := root.Get("pool")
	if pool != nil {
		root = c.poolStates(root)
	}
	m.Root = c.declareState(nil, source.Entry{Key: m.Name, Pos: source.Start(c.file), Value: root})
	f := c.fields[m.Root]
	m.Description, m.Input = m.Root.Description, c.Schema(f["input"])
	c.context(f["context"])
	c.events(f["events"])
	c.actors(f["actors"])
	c.triggers(root, f["triggers"])
	c.filing(root, f)
	c.named(f)
	for _, s := range m.States {
		c.defineState(s)
	}
	m.Output = c.template(f["output"])
	c.deriveAccepts()
	c.deriveMenus()
	for _, finish := range c.last {
		finish()
	}
	if l.Checking {
		sound := !l.Problems[known:].HasErrors()
		c.checkRules(sound && pool == nil)
		c.checkTypes(f, sound)
	}
	if pool != nil {
		l.Pool(pool, &c.Env)
	}
	for _, s := range m.States {
		s.NameTransitions()
	}
	c.measure()
	if l.open[m] = c.open; IsWorkflow(m.Name) && c.layers == nil {
		c.checkBound()
	}
	return m
}

// template compiles n, and finds the states that it asks about.
func (c *compiler) template(n *source.Node) *expr.Template {
	if c.dialect != nil {
		return c.dialect.Template(n)
	}
	t := expr.CompileTemplate(n, c.Problems)
	for _, e := range t.Exprs() {
		c.resolveStateRefs(e)
	}
	return t
}

func (c *compiler) guard(n *source.Node) *expr.Expr {
	if c.dialect != nil {
		return c.dialect.Guard(n)
	}
	e := expr.Compile(n, c.Problems)
	if e != nil {
		c.resolveStateRefs(e)
	}
	return e
}

func (c *compiler) resolveStateRefs(e *expr.Expr) {
	e.States(func(ref string, at func() source.Position) {
		if !strings.HasPrefix(ref, "#") {
			c.Problems.Add(at(), fmt.Sprintf("inState takes an id, not %q", ref), "give the state an id and write inState('#id')")
		} else if s := c.resolve(c.m.Root, ref, at); s != nil {
			c.m.StateRefs[ref] = s
		}
	})
}

func (c *compiler) context(n *source.Node) {
	switch {
	case len(c.Problems.Entries(n)) == 0:
	case c.dialect != nil:
		c.m.Context = c.dialect.Template(n)
	default:
		c.m.Context = expr.CompileTemplate(n, c.Problems)
	}
	c.m.Shape = c.m.Context.Shape()
}

var (
	nameForm  = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]{0,127}$`)
	eventForm = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.:-]{0,127}$`)
	guardForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// checkName keeps names usable in a path, an address and a URL.
func (c *compiler) checkName(at source.Position, what, name string) {
	if !nameForm.MatchString(name) {
		c.Rules.Add(at, fmt.Sprintf("%.140q cannot be %s", name, what), "use up to 128 letters, digits, _ and -")
	}
}

// mechanismPrefixes start the events that jr2 itself sends.
var mechanismPrefixes = strings.Fields("run. after. done.state. done.invoke. error.invoke. agent. workspace.")

func (c *compiler) events(n *source.Node) {
	for _, entry := range c.Problems.Entries(n) {
		if !eventForm.MatchString(entry.Key) {
			c.Rules.Add(entry.Pos, fmt.Sprintf("%.140q cannot be an event's name", entry.Key), "use up to 128 letters, digits and _ - . :")
		}
		for _, prefix := range mechanismPrefixes {
			if strings.HasPrefix(entry.Key, prefix) {
				c.Rules.Add(entry.Pos, fmt.Sprintf("event names that start with %q belong to jr2", prefix), "rename the event")
			}
		}
		f := c.Problems.Fields(entry.Value, "input", "description", "audience")
		event := &def.Event{Name: entry.Key, Audience: def.AudienceAny, Input: c.Schema(f["input"])}
		event.Description, _ = c.Problems.Text(f["description"])
		if audience, ok := c.Problems.OneOf(f["audience"], "audience", def.AudienceAny, def.AudienceExternal, def.AudienceAgent); ok {
			event.Audience = audience
		}
		event.Payload = c.payloadType(f["input"], event.Input.Type())
		c.m.Events[entry.Key] = event
	}
}

func (c *compiler) payloadType(n *source.Node, t *expr.Type) *expr.Type {
	if n == nil {
		return expr.Object(nil)
	}
	if t.Kind != expr.ObjectKind {
		if t.Kind != expr.AnyKind {
			c.Rules.Add(n.Pos, "an event's input must be an object", "write type: object, with its fields under properties")
		}
		return expr.MapOf(expr.Any)
	}
	for _, reserved := range []string{"type", "sender"} {
		if t.Fields[reserved] != nil {
			c.Rules.Add(n.Pos, fmt.Sprintf("an event cannot have the field %q: jr2 sets it", reserved), "rename the field")
		}
	}
	return t
}

func (c *compiler) actors(n *source.Node) {
	kinds := map[string]Kind{}
	var names []string
	for _, kind := range c.loader.Kinds {
		if kind.Builtin != nil {
			c.slots[kind.Name] = kind.Builtin
		}
		if kind.Load != nil {
			kinds[kind.Name], names = kind, append(names, kind.Name)
		}
	}
	for _, entry := range c.Problems.Entries(n) {
		c.checkName(entry.Pos, "a slot's name", entry.Key)
		if c.slots[entry.Key] != nil {
			c.Rules.Add(entry.Pos, fmt.Sprintf("%q is a built-in slot", entry.Key), "give this one another name")
		}
		env, named := c.Env, def.Named{Name: entry.Key, Pos: entry.Pos}
		env.Slot = entry.Key
		if len(entry.Value.Entries) != 1 {
			c.Problems.Add(entry.Pos, "an entry of actors has exactly one key, its kind", source.Suggest("", names))
		} else {
			for kind, body := range c.Problems.Fields(entry.Value, names...) {
				named.Slot = kinds[kind].Load(body, &env)
			}
		}
		c.addSlot(named)
	}
	for _, finish := range c.later {
		finish()
	}
	for _, layer := range c.layers {
		c.checkCustomize(layer)
	}
}

func (c *compiler) addSlot(named def.Named) {
	m := c.m
	c.slots[named.Name], m.Slots = named.Slot, append(m.Slots, named)
	switch s := named.Slot.(type) {
	case slot.Agent:
		m.HasAgents = true
	case def.Child:
		below := s.Machine()
		m.HasAgents, m.HasPools = m.HasAgents || below.HasAgents, m.HasPools || below.HasPools
		m.HasBodies, m.Dispatches = m.HasBodies || below.HasBodies, m.Dispatches || below.Dispatches
		m.HasWorkspaces = m.HasWorkspaces || below.HasWorkspaces
	case def.Body:
		m.HasBodies = true
	}
}

func (c *compiler) triggers(root, n *source.Node) {
	if root.Get("triggers") != nil && !IsWorkflow(c.m.Name) {
		c.Rules.Add(keyPos(root, "triggers"), "only a Workflow has triggers, and this Machine is for composing", "move them to the Workflow that invokes it")
		return
	}
	c.loader.Triggers(n, &c.Env)
}

var variables = strings.Fields("input context event run now vars")

// named loads the guards, actions and delays that states use by name.
func (c *compiler) named(f source.Fields) {
	for _, entry := range c.Problems.Entries(f["guards"]) {
		if !guardForm.MatchString(entry.Key) || slices.Contains(variables, entry.Key) {
			c.Problems.Add(entry.Pos, fmt.Sprintf("%q cannot be a guard's name", entry.Key), "use a new CEL identifier, such as isReady")
			continue
		}
		c.m.Guards[entry.Key] = c.guard(entry.Value)
	}
	for _, entry := range c.Problems.Entries(f["guards"]) {
		if slices.Contains(c.guardsBehind(c.m.Guards[entry.Key]), entry.Key) {
			c.Problems.Add(entry.Pos, fmt.Sprintf("the guard %q depends on itself", entry.Key), "break the circle")
		}
	}
	for _, entry := range c.Problems.Entries(f["actions"]) {
		c.m.Actions[entry.Key] = nil
		for _, item := range entry.Value.Each() {
			c.m.Actions[entry.Key] = append(c.m.Actions[entry.Key], c.inlineAction(item)...)
		}
	}
	for _, entry := range c.Problems.Entries(f["delays"]) {
		c.checkName(entry.Pos, "a delay's name", entry.Key)
		c.m.Delays[entry.Key] = c.template(entry.Value)
		if !entry.Value.HasPlaceholder() {
			c.Problems.Duration(entry.Value)
		}
	}
}

// guardsBehind lists the named guards that e reads, at any remove.
func (c *compiler) guardsBehind(e *expr.Expr) (names []string) {
	seen := map[string]bool{}
	for pending := []*expr.Expr{e}; len(pending) > 0; pending = pending[1:] {
		if pending[0] == nil {
			continue
		}
		for _, name := range pending[0].Names() {
			if guard := c.m.Guards[name]; guard != nil && !seen[name] {
				seen[name], names, pending = true, append(names, name), append(pending, guard)
			}
		}
	}
	return names
}

func (c *compiler) measure() {
	size := extent{states: len(c.m.States)}
	for _, s := range c.m.States {
		for _, invoke := range s.Invokes {
			if child, ok := invoke.Slot.(def.Child); ok {
				below := c.loader.extents[child.Machine()]
				size = extent{size.states + below.states, max(size.depth, below.depth+1)}
			}
		}
	}
	switch {
	case size.states > MaxStates:
		c.Rules.Add(c.m.Root.Pos, fmt.Sprintf("the Machine and its children have more than %d states", MaxStates), "split it into several Workflows")
	case size.depth > MaxChildDepth:
		c.Rules.Add(c.m.Root.Pos, fmt.Sprintf("child Machines nest more than %d deep", MaxChildDepth), "flatten them")
	default:
		c.loader.extents[c.m] = size
	}
}
