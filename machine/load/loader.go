// Package load turns the files of the Workflow language into Machines, and
// checks them.
//
// It keeps two kinds of problem apart. Some leave a Machine that cannot run.
// The rest are rules, which apply only while checking: a rule that a later
// release adds must not strand the runs of a stored Assembly.
package load

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/shipped"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Limits of one Machine with the child Machines that it invokes.
const (
	MaxStates     = 10_000
	MaxChildDepth = 16
)

// Folder holds an Instance's Machines.
const Folder = "workflows"

// Kind is one kind of slot.
type Kind struct {
	Name string
	// Load reads the value of the kind's key in an entry of actors. It gives nil
	// if nothing usable is there. A kind without Load has only its Builtin.
	Load func(n *source.Node, env *Env) slot.Slot
	// Builtin is what `src: <Name>` invokes with no entry, if anything.
	Builtin slot.Slot
}

// InvokeChecker is a slot that has rules of its own for its invokes.
type InvokeChecker interface {
	// CheckInvoke is also given the slot's earlier invokes that can be live at the same time.
	CheckInvoke(invoke *def.Invoke, beside []*def.Invoke, env *Env)
}

// Loader loads the Machines of one Instance, each file once.
type Loader struct {
	Kinds              []Kind
	Triggers           func(n *source.Node, env *Env) // loads a Workflow's triggers
	Pool               func(n *source.Node, env *Env) // loads a Machine's pool, once its states exist
	Workspace          func(n *source.Node, env *Env) // fills in a wrapper's Workspace, before its body is loaded
	Charts             map[string]string              // the text of each Chart file, by wrapper/name
	Files              map[string]*source.Node        // by path in the Instance; nil for one that could not be parsed
	Secrets            []string                       // the declared names
	Providers, Servers []string                       // likewise, of models and of MCP
	StdioServers       []string                       // those of Servers that run in a Sandbox
	ServerSecrets      map[string]string              // the secret of each of the others that has one
	Checking           bool                           // whether rules apply
	Problems           source.Problems

	loaded  map[string]*def.Machine
	loading []string
	extents map[*def.Machine]extent
	open    map[*def.Machine][]openPart
	scout   *Loader // finds the types of the Workflows that slots dispatch
	isScout bool
}

// extent is the size of a Machine with its children.
type extent struct{ states, depth int }

// Name gives the name of the Machine in a file.
func Name(file string) string {
	return strings.TrimSuffix(strings.TrimPrefix(file, Folder+"/"), path.Ext(file))
}

// IsWorkflow tells a Workflow's name from that of a Machine that is only for composing.
func IsWorkflow(name string) bool {
	return !strings.HasPrefix(name, "_") && !strings.Contains(name, "/") && !IsShipped(name)
}

// IsShipped reports whether a name is that of a Machine which comes with jr2.
func IsShipped(name string) bool { return strings.HasPrefix(name, "jr2:") }

// Machine loads one of Files. After problems the Machine is good for its names only.
func (l *Loader) Machine(file string) *def.Machine { return l.customized(file, nil) }

// customized loads a file once for each way in which it is customized.
func (l *Loader) customized(file string, layers []*source.Node) *def.Machine {
	if l.loaded == nil {
		l.loaded, l.extents, l.open = map[string]*def.Machine{}, map[*def.Machine]extent{}, map[*def.Machine][]openPart{}
	}
	var spelling strings.Builder
	for _, layer := range layers {
		fmt.Fprintf(&spelling, " %s", layer.Pos)
		fmt.Fprint(&spelling, layer.Value())
	}
	key := file + spelling.String()
	if l.loaded[key] == nil {
		l.loading = append(l.loading, file)
		if c, root := l.newCompiler(file, layers), l.Files[file]; root.Get("workspace") != nil && root.Get("pool") == nil {
			l.loaded[key] = c.wrap(root)
		} else {
			l.loaded[key] = c.compile(root)
		}
		l.loading = l.loading[:len(l.loading)-1]
	}
	return l.loaded[key]
}

// Env is what a [Kind] loads a slot with.
type Env struct {
	Problems *source.Problems // for what cannot run
	Rules    *source.Problems // for what only checking refuses
	Machine  *def.Machine     // with its events
	Slot     string           // the key in actors

	loader       *Loader
	file         string
	customizable bool // whether a composer can change any field of this slot
	*pending
}

// pending is what all the slots of one Machine leave for its compiler.
type pending struct {
	later, last []func()
	layers      []*source.Node // the customize of each composer, from the nearest outward
	bound       map[*source.Node]bool
	open        []openPart
}

// Later runs f once every entry of actors is loaded.
func (e *Env) Later(f func()) { e.later = append(e.later, f) }

// Last runs f once the Machine's states are loaded too.
func (e *Env) Last(f func()) { e.last = append(e.last, f) }

// Charts gives the text of the Machine's Chart files, by name.
func (e *Env) Charts() map[string]string {
	own := map[string]string{}
	for name, text := range e.loader.Charts {
		if name, ok := strings.CutPrefix(name, e.Machine.Name+"/"); ok {
			own[name] = text
		}
	}
	return own
}

// Sibling reads the name of an entry of actors, within [Env.Later]. It gives nil if n is none.
func (e *Env) Sibling(n *source.Node) slot.Slot {
	name, ok := e.Problems.Text(n)
	if !ok {
		return nil
	}
	var names []string
	for _, named := range e.Machine.Slots {
		if named.Name == name {
			return named.Slot
		}
		names = append(names, named.Name)
	}
	e.unknown(n.Pos, "slot", name, names, "actors")
	return nil
}

// Schema compiles a JSON Schema.
func (e *Env) Schema(n *source.Node) *schema.Schema {
	if e.loader.Checking {
		return schema.Compile(n, e.Problems)
	}
	return schema.Open(n, e.Problems)
}

// Checkable is an expression or a template.
type Checkable interface {
	Check(scope *expr.Scope, want *expr.Type, problems *source.Problems) *expr.Type
}

// Check checks types, if the loader is checking.
func (e *Env) Check(c Checkable, scope *expr.Scope, want *expr.Type) *expr.Type {
	if !e.loader.Checking {
		return expr.Any
	}
	return c.Check(scope, want, e.Rules)
}

// CheckInput checks the input, or the lack of one, that the slot or Workflow name is given at a place.
func (e *Env) CheckInput(input *expr.Template, scope *expr.Scope, want *expr.Type, name string, at source.Position) {
	if input != nil {
		e.Check(input, scope, want)
	} else if needed := want.Needed(); len(needed) > 0 {
		e.Rules.Add(at, name+" needs an input", "add input, with "+strings.Join(needed, ", "))
	} else if want.Kind != expr.ObjectKind && want.Kind != expr.AnyKind && !want.Nullable {
		e.Rules.Add(at, name+" needs an input", "add input, with "+want.String())
	}
}

// Secret reads the name of a secret.
func (e *Env) Secret(n *source.Node) string {
	n = e.Open(n, openSecret)
	name, ok := e.Problems.SecretName(n)
	if ok && !e.Rules.PastedSecret(n.Pos, name, e.loader.Secrets) {
		e.declared(n.Pos, "secret", name, e.loader.Secrets, "secrets in jr2.yaml")
	}
	return name
}

// Server reads the name of an MCP server.
func (e *Env) Server(n *source.Node) string {
	name, ok := e.Problems.Text(n)
	if ok {
		e.declared(n.Pos, "MCP server", name, e.loader.Servers, fmt.Sprintf("mcp in jr2.yaml, as %s: {url: ...}", name))
	}
	return name
}

// ServerKind tells a stdio server from a remote one. It is neither if jr2.yaml does not declare it, or is not at hand.
func (e *Env) ServerKind(name string) (stdio, remote bool) {
	stdio = slices.Contains(e.loader.StdioServers, name)
	return stdio, !stdio && slices.Contains(e.loader.Servers, name)
}

// ServerSecret gives the name of a remote server's secret, or "".
func (e *Env) ServerSecret(name string) string { return e.loader.ServerSecrets[name] }

// CheckProvider checks the name of a provider of models.
func (e *Env) CheckProvider(at source.Position, name string) {
	e.declared(at, "provider", name, e.loader.Providers, "providers in jr2.yaml")
}

func (e *Env) declared(at source.Position, what, name string, known []string, section string) {
	if slices.Contains(known, name) {
		return
	}
	hint := "declare it under " + section
	if _, near := source.Closest(name, known); near {
		hint = source.Suggest(name, known)
	}
	if message := fmt.Sprintf("unknown %s %q", what, name); e.customizable && !IsWorkflow(e.Machine.Name) {
		e.leaveUnmet(at, what, message, hint)
	} else {
		e.Rules.Add(at, message, hint)
	}
}

// Literal reads a string in which no expression can stand, once vars are filled in.
func (e *Env) Literal(n *source.Node, instead string) string {
	text, _ := e.Problems.Text(n)
	if n.HasPlaceholder() {
		e.Rules.Add(expr.FirstVarying(n), "an expression cannot stand here", instead)
	}
	return text
}

// Event reads the name of one of the Machine's events. It gives nil if n is none.
func (e *Env) Event(n *source.Node) *def.Event {
	name, ok := e.Problems.Text(n)
	if !ok {
		return nil
	}
	if def.IsMechanism(name) {
		e.Problems.Add(n.Pos, "only jr2 sends "+name, "declare an event of your own, and give it the same target")
	} else if e.Machine.Events[name] == nil {
		e.unknown(n.Pos, "event", name, slices.Collect(maps.Keys(e.Machine.Events)), "events")
	}
	return e.Machine.Events[name]
}

// unknown reports a name that the top-level key section does not declare.
func (e *Env) unknown(at source.Position, what, name string, known []string, section string) {
	hint := source.Suggest(name, known)
	if _, near := source.Closest(name, known); !near {
		hint = strings.TrimSuffix("declare it under "+section+", or "+hint, ", or ")
	}
	e.Problems.Add(at, fmt.Sprintf("unknown %s %q", what, name), hint)
}

// Child loads the Machine in the file that n names, relative to the current file.
func (e *Env) Child(n, customize *source.Node) *def.Machine {
	name, ok := e.Problems.Text(n)
	if !ok {
		e.Problems.Fields(customize, customizeKeys...)
		return nil
	}
	l, folder := e.loader, path.Dir(e.file)
	file := path.Join(folder, name)
	if IsShipped(name) {
		file = name
	}
	root, exists := l.Files[file]
	switch {
	case !exists && IsShipped(name):
		e.Problems.Add(n.Pos, fmt.Sprintf("jr2 ships no Machine %q", name), source.Suggest(name, slices.Collect(maps.Keys(shipped.Files()))))
	case !exists:
		var known []string
		for other := range l.Files {
			if rest, below := strings.CutPrefix(other, folder+"/"); below && other != e.file {
				known = append(known, rest)
			}
		}
		hint := source.Suggest(path.Clean(name), known)
		if hint == "" {
			hint = "put it under " + Folder + "/ and give its path from this file"
		}
		e.Problems.Add(n.Pos, fmt.Sprintf("there is no Machine %q", file), hint)
	case slices.Contains(l.loading, file):
		circle := slices.Concat(l.loading[slices.Index(l.loading, file):], []string{file})
		e.Problems.Add(n.Pos, "a Machine cannot hold itself: "+strings.Join(circle, " > "), "loop with a transition instead")
	case root != nil:
		child := l.customized(file, e.layersBelow(customize))
		if child.Pool != nil && child.Pool.Standing {
			e.Problems.Add(n.Pos, "a standing Pool cannot be a child Machine", "let it stand as a Workflow of its own")
		}
		e.inherit(n.Pos, l.open[child])
		return child
	}
	return nil
}

// The types that many scopes share.
var (
	// Caller is the type of a Caller as expressions see it.
	Caller = &expr.Type{Kind: expr.ObjectKind, Fields: callerFields()}
	// Starter is the type of run.startedBy: a Caller, a run, or jr2 itself.
	Starter = func() *expr.Type {
		fields := callerFields()
		for _, name := range []string{"kind", "run", "slot", "why", "tick"} {
			fields[name] = expr.String
		}
		return expr.Object(fields)
	}()
	// Run is the type of run.
	Run = expr.Object(map[string]*expr.Type{"id": expr.String, "workflow": expr.String, "url": expr.String, "startedBy": Starter})
)

func callerFields() map[string]*expr.Type {
	return map[string]*expr.Type{
		"via": expr.String, "name": expr.String, "shown": expr.String, "onBehalfOf": expr.Any, "checked": expr.ListOf(expr.String),
		"issuer": expr.String, "person": expr.String, "groups": expr.ListOf(expr.String),
	}
}

// Scope is what every expression of a step has, with input of the given type.
func Scope(input *expr.Type) *expr.Scope {
	return expr.NewScope(map[string]*expr.Type{"input": input, "run": Run, "now": expr.Timestamp})
}
