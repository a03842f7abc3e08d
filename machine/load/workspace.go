package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// The states of a wrapper, beside those that are named for a phase.
const (
	wrapperRunning  = "running"
	wrapperTeardown = "teardown"
	wrapperFailing  = "failing"
)

// wrapperKeys are the keys of a file that belong to its wrapper, and not to its body.
var wrapperKeys = strings.Fields("description input triggers labels concurrency")

// wrap loads a file that has a workspace, and gives its wrapper.
func (c *compiler) wrap(root *source.Node) *def.Machine {
	l, m, at := c.loader, c.m, keyPos(root, "workspace")
	outer, inner := wrapperStates(at), root.Without("workspace")
	for _, entry := range root.Entries {
		if slices.Contains(wrapperKeys, entry.Key) {
			outer.Entries, inner = append(outer.Entries, entry), inner.Without(entry.Key)
		}
	}
	m.Root = c.declareState(nil, source.Entry{Key: m.Name, Pos: source.Start(c.file), Value: outer})
	f := c.fields[m.Root]
	m.Description, m.Input, m.Shape = m.Root.Description, c.Schema(f["input"]), expr.Any
	c.triggers(outer, f["triggers"])
	c.filing(outer, f)

	body := l.newCompiler(c.file, nil)
	m.Workspace = &def.Workspace{Body: body.m}
	l.Workspace(root.Get("workspace"), &c.Env)
	body.pending, body.input = c.pending, c.bodyInput(f["input"])
	body.compile(inner)

	c.addSlot(def.Named{Name: def.BodyID, Slot: bodySlot{m.Workspace}, Pos: at})
	c.wire(at)
	m.HasWorkspaces, m.OutputType, l.open[m] = true, body.m.OutputType, c.open
	c.measure()
	return m
}

func wrapperStates(at source.Position) *source.Node {
	mapping := func(entries ...source.Entry) *source.Node {
		return &source.Node{Kind: source.Mapping, Pos: at, Entries: entries}
	}
	entry := func(key string, v any) source.Entry {
		return source.Entry{Key: key, Pos: at, Value: source.FromValue(v, func([]string) source.Position { return at })}
	}
	state := func(key, description string) source.Entry {
		return entry(key, map[string]any{"description": description})
	}
	return mapping(entry("initial", def.Placing), source.Entry{Key: "states", Pos: at, Value: mapping(
		state(def.Placing, "Waits for capacity."),
		state(def.Provisioning, "Starts the Sandbox."),
		state(def.Attaching, "Clones the Repo Slots."),
		state(wrapperRunning, "Runs the body."),
		entry(wrapperTeardown, map[string]any{"type": "final", "output": "{{ event.output }}"}),
		state(wrapperFailing, "The Sandbox never became ready."),
	)})
}

// wire gives a wrapper's states their invokes and transitions. No file can write those events.
func (c *compiler) wire(at source.Position) {
	m := c.m
	to := func(from, target string) []*def.Transition {
		return []*def.Transition{{Source: m.ByPath[from], Target: m.ByPath[target], Pos: at}}
	}
	path := []string{def.Placing, def.Provisioning, def.Attaching, wrapperRunning}
	for i, from := range path[:len(path)-1] {
		m.ByPath[from].On = []*def.Handler{
			{Event: def.PhaseEvent(def.Phases[i+1]), Transitions: to(from, path[i+1])},
			{Event: def.PhaseEvent(def.Unusable), Transitions: to(from, wrapperFailing)},
		}
	}
	running, teardown := m.ByPath[wrapperRunning], m.ByPath[wrapperTeardown]
	m.Root.Invokes = []*def.Invoke{{State: m.Root, Name: def.SandboxID, Src: def.SandboxID, Slot: m.Workspace.Sandbox, Pos: at}}
	running.Invokes = []*def.Invoke{{
		State: running, Name: def.BodyID, Src: def.BodyID, Slot: c.slots[def.BodyID], OnDone: to(wrapperRunning, wrapperTeardown), Pos: at,
	}}
	teardown.Output = c.template(c.fields[teardown]["output"])
	for _, s := range m.States {
		s.NameTransitions()
	}
}

// bodyInput gives the type of [def.Workspace.BodyInput].
func (c *compiler) bodyInput(n *source.Node) *expr.Type {
	w, input := c.m.Workspace, c.m.Input.Type()
	switch {
	case input.Kind != expr.ObjectKind && input.Kind != expr.AnyKind:
		c.Problems.Add(n.Pos, "the input of a Machine with a workspace must be an object", "write type: object, with its fields under properties")
	case input.Fields[def.WorkspaceField] != nil:
		c.Rules.Add(n.Pos, fmt.Sprintf("this input cannot have the field %q: jr2 sets it", def.WorkspaceField), "rename the field")
	}
	repos := expr.MapOf(expr.String)
	if !w.OpenRepos {
		repos = expr.Object(map[string]*expr.Type{}, w.SlotNames()...)
		for _, name := range w.SlotNames() {
			repos.Fields[name] = expr.String
		}
	}
	field := expr.Object(map[string]*expr.Type{"repos": repos, "slots": expr.ListOf(expr.String)}, "repos", "slots")
	return WithFields(input, map[string]*expr.Type{def.WorkspaceField: field}, def.WorkspaceField)
}

// WithFields gives an object's type with some more fields. Any other type counts as an object with any keys.
func WithFields(t *expr.Type, fields map[string]*expr.Type, required ...string) *expr.Type {
	with := *expr.MapOf(expr.Any)
	if t.Kind == expr.ObjectKind {
		with = *t
	}
	with.Fields, with.Required = maps.Clone(fields), slices.Concat(with.Required, required)
	maps.Copy(with.Fields, t.Fields)
	return &with
}

// bodySlot runs a Workspace's body.
type bodySlot struct{ *def.Workspace }

func (bodySlot) Kind() string            { return "machine" }
func (bodySlot) Input() *expr.Type       { return expr.Any }
func (s bodySlot) Output() *expr.Type    { return s.Body.OutputType }
func (s bodySlot) Machine() *def.Machine { return s.Body }

func (s bodySlot) Start(call slot.Call) (slot.Started, error) {
	return slot.Started{Data: s.BodyInput(call.Input)}, nil
}

// UnderRepos reports whether the Machine's own file has a Workspace with Repo Slots.
func (e *Env) UnderRepos() bool { return e.loader.Files[e.file].Get("workspace").Get("repos") != nil }

func (c *compiler) isBody() bool { return c.input != nil }

// checkLoss makes sure that a body hears of its Sandbox's loss wherever it rests, and that nothing else waits for that.
func (c *compiler) checkLoss() {
	if c.dialect != nil {
		return // It has its own words for this.
	}
	if !c.isBody() {
		for _, s := range c.m.States {
			if on := c.fields[s]["on"]; s.Handler(def.LostEvent) != nil {
				c.Rules.Add(keyPos(on, def.LostEvent), "only the file that has the workspace gets "+def.LostEvent, "handle it there")
			}
		}
	} else if deaf := deafToLoss(c.m.Root); len(deaf) > 0 {
		where := stateWords(deaf[0]) + " has"
		if len(deaf) > 1 {
			where = fmt.Sprintf("%s and %d more have", stateWords(deaf[0]), len(deaf)-1)
		}
		c.Rules.Add(deaf[0].Pos, where+" no route for "+def.LostEvent, "handle it under on at the top level, which serves every state")
	}
}

func stateWords(s *def.State) string {
	if s.Parent == nil {
		return "the top level"
	}
	return fmt.Sprintf("the state %q", s.Path)
}

// deafToLoss lists the states at or below s in which a run can rest with no route for the loss.
func deafToLoss(s *def.State) (deaf []*def.State) {
	h := s.Handler(def.LostEvent)
	switch {
	case h != nil && len(h.Transitions) > 0, leavesAtOnce(s), slices.ContainsFunc(s.Invokes, isFail):
		return nil
	case s.Type == def.Final && (s.Parent == nil || s.Parent.Type == def.Compound && (s.Parent.Parent == nil || len(s.Parent.OnDone) > 0)):
		return nil
	case len(s.Children) == 0:
		return []*def.State{s}
	}
	for _, child := range s.Children {
		below := deafToLoss(child)
		if len(below) == 0 && s.Type == def.Parallel {
			return nil // One region that always hears it is enough.
		}
		deaf = append(deaf, below...)
	}
	return deaf
}
