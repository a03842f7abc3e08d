package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// HookKind is what a Gate slot needs to know of a Hook kind.
type HookKind interface {
	Payload(eventKey string) (*schema.Schema, bool)
	Keys() []string
}

// Kind loads `gate: {...}` slots that hear the given Hook kinds, and makes
// `src: gate` work.
func Kind(hookKinds map[string]HookKind) load.Kind {
	return load.Kind{Name: kindName, Builtin: &gateSlot{}, Load: func(n *source.Node, env *load.Env) slot.Slot {
		l := loader{Env: env, hookKinds: hookKinds, slot: &gateSlot{id: env.Machine.Name + "/" + env.Slot}}
		l.load(n)
		return l.slot
	}}
}

type loader struct {
	*load.Env
	hookKinds map[string]HookKind
	slot      *gateSlot
	declared  []string // delivers as written; nil if the handlers decide it
}

func (l *loader) load(n *source.Node) {
	g := l.slot
	f := l.Problems.Fields(n, "meta", "key", "delivers", "hooks", "look")
	l.Problems.OneOf(f["look"], "look", "none")
	g.meta, g.key = l.Schema(f["meta"]), expr.CompileTemplate(f["key"], l.Problems)
	l.checkKey(g.key, expr.NewScope(map[string]*expr.Type{"meta": g.meta.Type()}))
	if f["delivers"] != nil {
		l.declared = []string{}
	}
	for _, item := range l.Problems.List(f["delivers"]) {
		if event := l.Event(item); event != nil {
			l.declared = append(l.declared, event.Name)
		} else if meant, ok := source.Closest(fmt.Sprint(item.Scalar), slices.Collect(maps.Keys(l.Machine.Events))); ok {
			l.declared = append(l.declared, meant)
		}
	}
	g.delivers, g.hooks = l.declared, map[string]map[string][]*handler{}
	for _, kind := range l.Problems.Entries(f["hooks"]) {
		if l.hookKinds[kind.Key] == nil {
			l.Rules.Unknown(kind.Pos, "Hook kind", kind.Key, slices.Collect(maps.Keys(l.hookKinds)))
		}
		g.hooks[kind.Key] = map[string][]*handler{}
		for _, event := range l.Problems.Entries(kind.Value) {
			payload := l.payloadType(l.hookKinds[kind.Key], event)
			for _, item := range event.Value.Each() {
				g.hooks[kind.Key][event.Key] = append(g.hooks[kind.Key][event.Key], l.handler(item, payload))
			}
		}
	}
}

func (l *loader) payloadType(kind HookKind, event source.Entry) *expr.Type {
	if kind == nil {
		return expr.Any
	}
	payload, ok := kind.Payload(event.Key)
	if !ok {
		l.Rules.Unknown(event.Pos, "event key", event.Key, kind.Keys())
	}
	return payload.Type()
}

func (l *loader) checkKey(key *expr.Template, scope *expr.Scope) {
	if t := l.Check(key, scope, expr.Any); t.Kind == expr.ListKind || t.Kind == expr.ObjectKind {
		l.Rules.Add(key.Node().Pos, "expected a string or a number, found "+t.String(), `join its parts in one string, such as "{{ a }}#{{ b }}"`)
	}
}

func (l *loader) handler(n *source.Node, payload *expr.Type) *handler {
	f := l.Problems.Fields(n, "key", "if", "send")
	l.Problems.Require(n, f, "send")
	h := &handler{
		payload: payload, key: expr.CompileTemplate(f["key"], l.Problems),
		when: expr.Compile(f["if"], l.Problems), send: expr.CompileTemplate(f["send"], l.Problems),
	}
	if h.key != nil && l.slot.key == nil {
		l.Rules.Add(f["key"].Pos, "this key has nothing to match: the slot has none", "add a key over meta beside hooks")
	}
	// A key finds the Gate, so it cannot depend on the Gate's meta.
	scope := expr.NewScope(map[string]*expr.Type{"payload": payload, "caller": load.Caller})
	l.checkKey(h.key, scope)
	scope = scope.With("meta", l.slot.meta.Type())
	l.Check(h.when, scope, expr.Bool)
	if send := f["send"]; send != nil && send.Get("type") == nil {
		l.Problems.Add(send.Pos, "send needs an event with a type", "write send: {type: name}")
	} else if send != nil {
		l.Check(h.send, scope, load.EventType(l.sent(send.Get("type"))))
	}
	return h
}

// sent gives the event that a handler sends, or nil if an expression chooses it.
func (l *loader) sent(n *source.Node) *def.Event {
	if name, _ := n.Text(); strings.Contains(name, "{{") {
		if l.declared == nil {
			l.Rules.Add(n.Pos, "an expression chooses this event, so the slot must list the choices", "add delivers beside hooks")
		}
		return nil
	}
	event := l.Event(n)
	switch {
	case event == nil || slices.Contains(l.slot.delivers, event.Name):
	case l.declared == nil:
		l.slot.delivers = append(l.slot.delivers, event.Name)
	default:
		l.Rules.Add(n.Pos, fmt.Sprintf("the event %q is not in delivers", event.Name), "add it there")
	}
	return event
}
