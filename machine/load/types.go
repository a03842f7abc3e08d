package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// typeChecker checks every expression of a Machine where it is used.
type typeChecker struct {
	*compiler
	causes  *causes
	context *expr.Type // for assign: no key is required
	shared  *expr.Scope
	scopes  map[string]*scope // by set of causes
	outputs map[*expr.Template]*expr.Type
}

// scope is what the expressions of one place see.
type scope struct {
	values, guards *expr.Scope
	checkedGuards  map[string]bool
	events         []*cause
	read           map[string]bool // the fields of event that its expressions read
}

func (c *compiler) checkTypes(top source.Fields, sound bool) {
	tc := &typeChecker{compiler: c, causes: findCauses(c.m), scopes: map[string]*scope{}, outputs: map[*expr.Template]*expr.Type{}}
	known := len(*c.Rules)
	tc.shared = Scope(cmp.Or(c.input, c.m.Input.Type()))
	if c.dialect != nil {
		tc.shared = Scope(c.dialect.Input)
	}
	tc.context = expr.Object(c.Check(c.m.Context, tc.shared, expr.Any).Fields)
	if n := top["context"]; !n.IsNull() && n.Kind != source.Mapping {
		tc.context = expr.Any
	}
	tc.shared = tc.shared.With("context", tc.context).With(expr.ActiveStates, expr.ListOf(expr.String))
	tc.scopeCharts()

	// What has a name is checked even if nothing uses it.
	anywhere := tc.scopeFor(nil)
	for _, guard := range c.m.Guards {
		tc.guard(anywhere, guard)
	}
	for _, actions := range c.m.Actions {
		tc.actionList(anywhere, actions)
	}
	for _, delay := range c.m.Delays {
		tc.delay(anywhere, delay)
	}
	for _, s := range c.m.States {
		tc.state(s)
	}
	tc.output()
	// A misspelt field would also be a param that nothing reads.
	if sound && c.dialect == nil && !(*c.Rules)[known:].HasErrors() {
		tc.checkParamsRead()
	}
}

// scopeCharts adds what the expressions of a wrapper see, and loosens what a Chart edits.
func (tc *typeChecker) scopeCharts() {
	grammars := map[string]*expr.Type{}
	for _, named := range tc.m.Slots {
		if is[def.Body](named.Slot) {
			grammars[named.Name] = expr.String
		}
	}
	if len(grammars) > 0 {
		tc.shared = tc.shared.With(def.GrammarsVar, expr.Object(grammars)).With(def.ParamsVar, expr.MapOf(expr.Any))
	}
	if tc.dialect != nil && tc.context.Fields != nil {
		for _, key := range tc.dialect.Edited {
			tc.context.Fields[key] = expr.Any
		}
	}
}

func (tc *typeChecker) scopeFor(events []*cause) *scope {
	var key strings.Builder
	if len(events) == len(tc.causes.all) {
		key.WriteString("all")
	} else {
		for _, event := range events {
			fmt.Fprint(&key, event.index, " ")
		}
	}
	if tc.scopes[key.String()] == nil {
		sc := &scope{values: tc.shared.With("event", eventType(events)), checkedGuards: map[string]bool{}, events: events, read: map[string]bool{}}
		sc.guards = sc.values.WithAll(slices.Collect(maps.Keys(tc.m.Guards)), expr.Bool)
		tc.scopes[key.String()] = sc
	}
	return tc.scopes[key.String()]
}

// eventType joins by halves, since each union copies the fields of both sides.
func eventType(events []*cause) *expr.Type {
	switch len(events) {
	case 0:
		return expr.MapOf(expr.Any)
	case 1:
		return events[0].typ
	}
	half := len(events) / 2
	return expr.Union(eventType(events[:half]), eventType(events[half:]))
}

func (tc *typeChecker) state(s *def.State) {
	entry := tc.scopeFor(tc.causes.arrivals[s])
	tc.actionList(entry, s.Entry)
	tc.checkArrivals(s, tc.causes.direct[s])
	entry.note(s.Output.Exprs()...)
	tc.outputs[s.Output] = tc.Check(s.Output, entry.values, expr.Any)
	for _, delay := range s.After {
		if !delay.Lent {
			tc.delay(entry, delay.Computed)
		}
	}
	for _, invoke := range s.Invokes {
		tc.invokeInput(entry, invoke)
	}
	if len(s.Exit) > 0 {
		tc.actionList(tc.scopeFor(tc.causes.all), s.Exit)
	}
	for _, trigger := range s.Triggers() {
		var events []*cause
		if trigger.Kind == def.OnAlways {
			events = tc.causes.atAlways(s)
		} else {
			events = append(events, tc.causes.of(s, trigger))
		}
		sc := tc.scopeFor(events)
		for _, t := range trigger.Transitions {
			tc.guard(sc, t.Guard)
			tc.actionList(sc, t.Actions)
		}
	}
}

func (tc *typeChecker) guard(sc *scope, guard *expr.Expr) {
	tc.Check(guard, sc.guards, expr.Bool)
	sc.note(guard)
	for _, name := range tc.guardsBehind(guard) {
		if !sc.checkedGuards[name] {
			sc.checkedGuards[name] = true
			tc.Check(tc.m.Guards[name], sc.guards, expr.Bool)
			sc.note(tc.m.Guards[name])
		}
	}
}

func (tc *typeChecker) delay(sc *scope, delay *expr.Template) {
	sc.note(delay.Exprs()...)
	t := tc.Check(delay, sc.values, expr.Any)
	if len(delay.Exprs()) > 0 && !slices.Contains([]expr.Kind{expr.AnyKind, expr.IntKind, expr.DoubleKind, expr.StringKind}, t.Kind) {
		tc.Rules.Add(delay.Node().Pos, "expected a delay, found "+t.String(), "give milliseconds, a duration, or a string such as 90s")
	}
}

func (tc *typeChecker) actionList(sc *scope, actions []*def.Action) {
	for _, action := range actions {
		values, want := sc.values, tc.context
		switch action.Verb {
		case def.Raise:
			name, _ := action.Value.Node().Get("type").Text()
			want = EventType(tc.m.Events[name])
		case def.Emit:
			want = EventType(nil)
		case def.Answer:
			values, want = values.With("chain", chainType), expr.Any
		case def.Steer:
			want = steerType
		case def.Set, def.Append, def.Borrow:
			want = expr.Any
		case def.Increment:
			want = expr.Double
		}
		tc.Check(action.Value, values, want)
		sc.note(action.Value.Exprs()...)
	}
}

// EventType is the type of an event as a file writes it: its type beside its
// payload's fields. An unknown event, nil, may have any fields.
func EventType(event *def.Event) *expr.Type {
	t := *expr.MapOf(expr.Any)
	if event != nil {
		t = *event.Payload
	}
	fields := map[string]*expr.Type{"type": expr.String}
	maps.Copy(fields, t.Fields)
	t.Fields = fields
	return &t
}

func (tc *typeChecker) invokeInput(sc *scope, invoke *def.Invoke) {
	want := expr.Any
	if invoke.Slot != nil {
		want = invoke.Slot.Input()
	}
	if invoke.Slot != nil && invoke.FromPick != nil {
		want = tc.fromPick(invoke)
	}
	sc.note(invoke.Input.Exprs()...)
	tc.CheckInput(invoke.Input, sc.values, want, invoke.Src, invoke.Pos)
}

// output checks the Machine's output. It sees the event that ended the Machine,
// with the final state's output if that has one.
func (tc *typeChecker) output() {
	root := tc.m.Root
	finals := finalOutput(root, func(t *expr.Template) *expr.Type { return tc.outputs[t] })
	if tc.m.Output == nil {
		tc.m.OutputType = finals
		return
	}
	var events []*cause
	for _, s := range tc.m.States {
		if s.Type != def.Final || root.Type == def.Compound && s.Parent != root {
			continue
		}
		events = append(events, tc.causes.arrivals[s]...)
		tc.scopeFor(tc.causes.arrivals[s]).note(tc.m.Output.Exprs()...)
		if s.Output != nil {
			events = append(events, &cause{typ: expr.Object(map[string]*expr.Type{"output": finals})})
		}
	}
	tc.m.OutputType = tc.Check(tc.m.Output, tc.shared.With("event", eventType(events)), expr.Any)
}
