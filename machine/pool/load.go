// Package pool loads a Machine's pool, and hears the deliveries that its Source is for.
package pool

import (
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

// DefaultHold is how many pushed items wait if a Source does not say.
const DefaultHold = 1000

// Loader gives the [load.Loader]'s Pool, for the given Hook kinds.
func Loader(hookKinds map[string]gate.HookKind) func(*source.Node, *load.Env) {
	return func(n *source.Node, env *load.Env) {
		l := &loader{Env: env, hookKinds: hookKinds, Pool: &def.Pool{}, scope: load.Scope(env.Machine.Input.Type())}
		l.working = env.Machine.ByPath[load.PoolWorking]
		env.Machine.Pool, env.Machine.HasPools = l.Pool, true
		l.load(n)
	}
}

type loader struct {
	*load.Env
	*def.Pool
	hookKinds map[string]gate.HookKind
	working   *def.State
	scope     *expr.Scope
}

func (l *loader) load(n *source.Node) {
	f := l.Problems.Fields(n, "worker", "source", "itemId", "itemInput", "cap", "failures", "onDrained", "standing")
	l.Problems.Require(n, f, "worker", "source")
	failures, _ := l.Problems.OneOf(f["failures"], "failures", "fail", "report")
	l.Reports, l.Standing = failures == "report", l.Problems.Bool(f["standing"])
	l.Cap, _ = l.template(f["cap"], l.scope, expr.Int)
	if limit, ok := f["cap"].Value().(int64); ok && (limit < 1 || limit > def.MaxCap) {
		l.Rules.Add(f["cap"].Pos, fmt.Sprintf("cap must be from 1 to %d", def.MaxCap), "give the most workers at a time")
	}
	item := l.source(f["source"])
	l.identify(f["itemId"], item, n.Pos)
	l.worker(f["worker"], f["itemInput"], item)
	l.end(f["onDrained"], n.Pos)
	if l.Standing {
		l.standing(n, f)
	}
	later := []*expr.Template{l.ItemID, l.Worker.Input, l.OnDrained, l.Next}
	if l.Asks() {
		later = append(later, l.Items, l.Pool.Open)
	}
	if l.Read != nil {
		later = append(later, l.Read.Input)
	}
	for _, t := range later {
		for _, e := range t.Exprs() {
			fields, whole := e.Fields("input")
			l.Keeps, l.KeepsAll = append(l.Keeps, fields...), l.KeepsAll || whole
			l.KeepsSettled = l.KeepsSettled || slices.Contains(e.Names(), "settled")
		}
	}
}

func (l *loader) template(n *source.Node, scope *expr.Scope, want *expr.Type) (*expr.Template, *expr.Type) {
	t := expr.CompileTemplate(n, l.Problems)
	return t, l.Check(t, scope, want)
}

// invoke adds one that the Pool starts itself.
func (l *loader) invoke(src, input *source.Node) *def.Invoke {
	invoke := &def.Invoke{State: l.working, Slot: l.Sibling(src), Input: expr.CompileTemplate(input, l.Problems), Managed: true}
	if invoke.Slot != nil {
		invoke.Src, _ = src.Text()
		invoke.Name, invoke.Pos = invoke.Src, src.Pos
		if invoke.Name == load.PoolGate {
			l.Problems.Add(src.Pos, "source is the name of a Pool's Gate", "give the slot another name")
		}
		l.working.Invokes = append(l.working.Invokes, invoke)
	}
	return invoke
}

func (l *loader) identify(n *source.Node, item *expr.Type, at source.Position) {
	var id *expr.Type
	if l.ItemID, id = l.template(n, expr.NewScope(map[string]*expr.Type{"input": l.Machine.Input.Type(), "item": item}), expr.Any); n != nil {
		at = n.Pos
	} else if id = item; item.Kind == expr.ObjectKind {
		id = item.Fields["id"]
		if len(item.Fields) == 0 {
			id = expr.Any
		}
	}
	if id == nil || !slices.Contains([]expr.Kind{expr.AnyKind, expr.StringKind, expr.IntKind}, id.Kind) {
		l.Rules.Add(at, "an item needs an id that is a string or an integer", `write itemId, such as "{{ item.name }}"`)
	}
}

func (l *loader) worker(n, input *source.Node, item *expr.Type) {
	l.Worker = l.invoke(n, input)
	kind := l.Worker.Slot
	if kind == nil {
		return
	}
	if input != nil {
		l.Check(l.Worker.Input, l.scope.With("item", item), kind.Input())
	} else if why := kind.Input().Mismatch(item); why != "" {
		l.Rules.Add(n.Pos, fmt.Sprintf("%s does not take an item as its input: %s", l.Worker.Src, why), "add itemInput")
	}
	_, isChild := kind.(def.Child)
	switch callee, dispatches := dispatch.CalleeOf(kind); {
	case !isChild && !dispatches:
		l.Problems.Add(n.Pos, fmt.Sprintf("a worker cannot be a %s slot", kind.Kind()), "name a machine slot, whose Machine invokes it")
	case dispatches && !l.Standing:
		l.Problems.Add(n.Pos, "only a standing Pool has a dispatch as its worker", "add standing: true, or name a machine slot whose Machine dispatches")
	case isChild && l.Standing:
		l.Problems.Add(n.Pos, "the worker of a standing Pool is a dispatch", "make the Machine a Workflow, and dispatch it")
	case dispatches && (!callee.Wait || callee.Foreign || callee.OwnKey || callee.OwnTimeout):
		l.Problems.Add(n.Pos, "a Pool's dispatch has wait: true, and no target, key or timeout", "its key is the item's id, and it holds its slot until the run ends")
	}
}

var failure = expr.Object(map[string]*expr.Type{"reason": expr.String, "detail": expr.Any})

func (l *loader) end(onDrained *source.Node, at source.Position) {
	l.End = []*def.Transition{{Source: l.working, Target: l.Machine.ByPath[load.PoolDrained], Pos: at}}
	l.working.OnDone = l.End
	output := expr.Any
	if child, ok := l.Worker.Slot.(def.Child); ok {
		output = child.Output()
	}
	summary := map[string]*expr.Type{"status": expr.Enum("drained", "deadlocked"), "items": expr.MapOf(output), "failures": expr.MapOf(failure)}
	scope := l.scope
	for name, t := range summary {
		scope = scope.With(name, t)
	}
	if l.OnDrained, l.Machine.OutputType = l.template(onDrained, scope, expr.Any); onDrained == nil {
		l.Machine.OutputType = expr.Object(summary, "status", "items", "failures")
	}
}

func (l *loader) standing(n *source.Node, f source.Fields) {
	m, at := l.Machine, f["standing"].Pos
	l.Problems.Require(n, f, "cap")
	for _, key := range []string{"failures", "onDrained"} {
		if f[key] != nil {
			l.Rules.Add(f[key].Pos, "a standing Pool never drains, so it has no "+key, "remove it")
		}
	}
	switch {
	case !load.IsWorkflow(m.Name):
		l.Problems.Add(at, "only a Workflow can be a standing Pool", "remove the _ from the file's name")
	case len(m.Triggers) > 0 || m.Concurrency != nil:
		l.Problems.Add(at, "jr2 starts the one run of a standing Pool, so it has no triggers and no concurrency", "put handlers under the Source's hooks")
	case len(m.Input.Type().Needed()) > 0:
		l.Rules.Add(at, "jr2 starts a standing Pool with no input", "give each required field a default, or use vars")
	}
}

// source reads the Source, and gives the type of its items.
func (l *loader) source(n *source.Node) *expr.Type {
	f := l.Problems.Fields(n, "items", "next", "open", "read", "input", "wake", "pollEvery", "item", "hooks", "hold")
	l.Item = l.Schema(f["item"])
	scope := l.scope.WithAll([]string{"active", "settled"}, expr.ListOf(expr.String))
	if f["read"] != nil {
		scope = scope.With("output", l.read(f, scope))
	}
	var list, item *expr.Type
	if f["read"] == nil && f["next"] == nil {
		scope = l.scope
	}
	l.Items, list = l.template(f["items"], scope, expr.ListOf(expr.Any))
	l.Next, item = l.template(f["next"], scope, expr.Any)
	l.Pool.Open, _ = l.template(f["open"], scope, expr.Int)
	l.poll(f["pollEvery"])
	l.Hold = DefaultHold
	if hold, ok := l.Problems.Int(f["hold"]); ok {
		if l.Hold = hold; hold < 1 || hold > def.MaxHold {
			l.Rules.Add(f["hold"].Pos, fmt.Sprintf("hold must be from 1 to %d", def.MaxHold), "give the most items that may wait")
		}
	}
	if n != nil {
		l.checkKind(n, f)
	}
	l.hooks(f["hooks"])
	switch {
	case l.Item != nil:
		return l.Item.Type()
	case list.Kind == expr.ListKind:
		return list.Elem
	case item.Kind == expr.NullKind: // CEL gives that type to orValue(null), whatever the value.
		return expr.Any
	}
	found := *item
	found.Nullable = false
	return &found
}

func (l *loader) checkKind(n *source.Node, f source.Fields) {
	only := func(has bool, what string, keys ...string) {
		for _, key := range keys {
			if f[key] != nil && !has {
				l.Problems.Add(f[key].Pos, key+" is only for "+what, "remove it")
			}
		}
	}
	pushed := l.Pushed() && f["read"] == nil
	switch {
	case f["items"] != nil && f["next"] != nil:
		l.Problems.Add(f["next"].Pos, "a Source has items or next, and not both", "use items for a list, and next for one item at a time")
	case l.Pushed() && (f["read"] != nil || f["hooks"] == nil):
		l.Problems.Add(n.Pos, "this Source gives no item", `add items or next, such as items: "{{ output.json }}", or hooks that carry one`)
		return
	case pushed:
		l.Problems.Require(n, f, "item")
	case l.Standing && f["read"] == nil:
		l.Problems.Add(n.Pos, "the Source of a standing Pool reads, or is pushed", "add read, or use hooks that carry items")
	case l.Standing && f["pollEvery"] == nil && f["wake"] == nil && f["hooks"] == nil:
		l.Rules.Warn(n.Pos, "once this Source is empty, nothing makes the Pool read again", "add pollEvery")
	}
	only(f["read"] != nil, "a Source that has read", "input", "wake", "pollEvery")
	only(pushed, "a Source that is pushed", "hold")
	only(!pushed, "a Source that has items or next", "open")
	only(l.Standing, "a standing Pool", "hooks")
}

// read gives the type of the read's output.
func (l *loader) read(f source.Fields, scope *expr.Scope) *expr.Type {
	l.Read = l.invoke(f["read"], f["input"])
	read, ok := l.Read.Slot.(slot.Source)
	if !ok {
		if l.Read.Slot != nil {
			l.Problems.Add(f["read"].Pos, fmt.Sprintf("a Source cannot read a %s slot", l.Read.Slot.Kind()), "name an http or mcp slot")
		}
		return expr.Any
	}
	l.CheckInput(l.Read.Input, scope, read.Input(), l.Read.Src, f["read"].Pos)
	return read.Output()
}

func (l *loader) poll(n *source.Node) {
	if l.Read == nil {
		return
	}
	wake := []*def.Action{{Verb: def.Wake}}
	every, given := l.Problems.Duration(n)
	if given && every < time.Second {
		l.Rules.Add(n.Pos, "a Source cannot be read more often than every 1s", "give a longer duration")
	}
	l.Poll = &def.Delay{Key: "poll", Fixed: every, Managed: true, Transitions: []*def.Transition{{Source: l.working, Actions: wake, Pos: l.Read.Pos}}}
	l.working.After = append(l.working.After, l.Poll)
	for _, h := range l.working.On {
		h.Transitions[0].Actions = wake
	}
}
