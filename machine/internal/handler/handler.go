// Package handler is what a Gate slot's hooks and a Workflow's triggers share:
// the table by kind and event key, keys, and replies.
package handler

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/schema"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// MaxKeySize bounds a key, in bytes.
const MaxKeySize = 1024

// Kind is what handlers need to know of a Hook kind.
type Kind interface {
	Payload(eventKey string) (*schema.Schema, bool)
	Keys() []string
}

// Load reads handlers by kind, then event key. one reads each, given the type of its payload.
func Load[H any](n *source.Node, env *load.Env, kinds map[string]Kind, one func(*source.Node, *expr.Type) H) map[string]map[string][]H {
	table := map[string]map[string][]H{}
	for _, kind := range env.Problems.Entries(n) {
		if kinds[kind.Key] == nil {
			env.Rules.Unknown(kind.Pos, "Hook kind", kind.Key, slices.Collect(maps.Keys(kinds)))
		}
		env.Machine.Hears = append(env.Machine.Hears, def.Hearing{Kind: kind.Key, Slot: env.Slot, Pos: kind.Pos})
		table[kind.Key] = map[string][]H{}
		for _, event := range env.Problems.Entries(kind.Value) {
			payload := payloadType(env, kinds[kind.Key], event)
			for _, item := range event.Value.Each() {
				table[kind.Key][event.Key] = append(table[kind.Key][event.Key], one(item, payload))
			}
		}
	}
	return table
}

func payloadType(env *load.Env, kind Kind, event source.Entry) *expr.Type {
	if kind == nil {
		return expr.Any
	}
	payload, ok := kind.Payload(event.Key)
	if !ok {
		env.Rules.Unknown(event.Pos, "event key", event.Key, kind.Keys())
	}
	return payload.Type()
}

// LoadKey compiles the template of a key.
func LoadKey(n *source.Node, env *load.Env, scope *expr.Scope) *expr.Template {
	key := expr.CompileTemplate(n, env.Problems)
	if t := env.Check(key, scope, expr.Any); t.Kind == expr.ListKind || t.Kind == expr.ObjectKind {
		env.Rules.Add(n.Pos, "expected a string or a number, found "+t.String(), `join its parts in one string, such as "{{ a }}#{{ b }}"`)
	} else if text, isText := n.Text(); n != nil && (n.IsNull() || isText && text == "") {
		env.Rules.Add(n.Pos, "a key cannot be empty", "write a template, or remove the key")
	}
	return key
}

// Key fills the template of a key.
func Key(t *expr.Template, vars expr.Vars) (string, error) {
	v, err := t.Eval(vars)
	if err != nil {
		return "", err
	}
	key := value.Text(v)
	if v == nil || key == "" || len(key) > MaxKeySize {
		return "", fmt.Errorf("%s: a key must have 1 to %d bytes, and cannot be null", t.Node().Pos, MaxKeySize)
	}
	return key, nil
}

// LoadIf compiles a handler's condition.
func LoadIf(n *source.Node, env *load.Env, scope *expr.Scope) *expr.Expr {
	when := expr.Compile(n, env.Problems)
	env.Check(when, scope, expr.Bool)
	return when
}

// Holds evaluates a handler's condition. An absent one holds.
func Holds(when *expr.Expr, vars expr.Vars) (bool, error) {
	if when == nil {
		return true, nil
	}
	return when.Bool(vars)
}

// LoadReply compiles the template of the text that a person reads.
func LoadReply(n *source.Node, env *load.Env, scope *expr.Scope) *expr.Template {
	reply := expr.CompileTemplate(n, env.Problems)
	env.Check(reply, scope, expr.String)
	return reply
}

// Reply fills the template of a reply. One that never reads outcome was written
// for success, so it says nothing otherwise: a refused click must not read "Approved".
func Reply(t *expr.Template, succeeded bool, vars expr.Vars) (string, error) {
	readsOutcome := func(e *expr.Expr) bool { return slices.Contains(e.Names(), "outcome") }
	if !succeeded && !slices.ContainsFunc(t.Exprs(), readsOutcome) {
		return "", nil
	}
	v, err := t.Eval(vars)
	if v == nil || err != nil {
		return "", err
	}
	return value.Text(v), nil
}
