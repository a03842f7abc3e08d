package gate

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// HookKind is what a Gate slot needs to know of a Hook kind.
type HookKind = handler.Kind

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
	declared  []string          // delivers as written; nil if the handlers decide it
	unkeyed   []source.Position // the handlers that have no key
}

func (l *loader) load(n *source.Node) {
	g := l.slot
	f := l.Problems.Fields(n, "meta", "key", "delivers", "hooks", "since", "look", "reply")
	g.meta = l.Schema(f["meta"])
	scope := expr.NewScope(map[string]*expr.Type{"meta": g.meta.Type()})
	g.key = handler.LoadKey(f["key"], l.Env, scope)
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
	g.delivers = l.declared
	g.hooks = handler.Load(f["hooks"], l.Env, l.hookKinds, l.handler)
	l.since(f["since"])
	l.look(l.Open(f["look"], load.OpenLook))
	g.reply = handler.LoadReply(f["reply"], l.Env, scope.With("outcome", outcomeType).With("caller", load.Caller).With("run", load.Run).With("gate", gateType))
	if g.reply != nil && len(g.hooks) == 0 {
		l.Rules.Warn(f["reply"].Pos, "a reply answers a delivery, and this slot hears none", "add hooks, or remove reply")
	}
}

func (l *loader) handler(n *source.Node, payload *expr.Type) *rule {
	f := l.Problems.Fields(n, "key", "if", "send")
	l.Problems.Require(n, f, "send")
	// A key finds the Gate, so it cannot depend on the Gate's meta.
	scope := expr.NewScope(map[string]*expr.Type{"payload": payload, "caller": load.Caller})
	h := &rule{payload: payload, key: handler.LoadKey(f["key"], l.Env, scope)}
	if h.key == nil {
		l.unkeyed = append(l.unkeyed, n.Pos)
	} else if l.slot.key == nil {
		l.Rules.Add(f["key"].Pos, "this key has nothing to match: the slot has none", "add a key over meta beside hooks")
	}
	scope = scope.With("meta", l.slot.meta.Type())
	h.when, h.send = handler.LoadIf(f["if"], l.Env, scope), l.send(f["send"], scope)
	return h
}

func (l *loader) send(n *source.Node, scope *expr.Scope) *expr.Template {
	send := expr.CompileTemplate(n, l.Problems)
	if n != nil && n.Get("type") == nil {
		l.Problems.Add(n.Pos, "send needs an event with a type", "write send: {type: name}")
	} else if n != nil {
		l.Check(send, scope, load.EventType(l.sent(n.Get("type"))))
	}
	return send
}

// sent gives the event that a handler sends, or nil if an expression chooses it.
func (l *loader) sent(n *source.Node) *def.Event {
	if n.HasPlaceholder() {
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
