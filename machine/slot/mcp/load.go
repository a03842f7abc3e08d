package mcp

import (
	"fmt"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Kind loads `mcp: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	f := env.Problems.Fields(n, "server", opCall, opRead, opPrompt, "input", "timeout", "maxBody", "idempotent")
	env.Problems.Require(n, f, "server")
	s := &mcpSlot{input: env.Schema(f["input"]), idempotent: env.Problems.Bool(f["idempotent"])}
	server := env.Open(f["server"], load.OpenServer)
	s.fixed.Server = env.Server(server)
	if stdio, _ := env.ServerKind(s.fixed.Server); stdio {
		message := fmt.Sprintf("%s is a stdio server, which only an Agent can use", s.fixed.Server)
		env.Rules.Add(server.Pos, message, fmt.Sprintf("for an Effect, declare a remote one under mcp in jr2.yaml, as %s: {url: ...}", s.fixed.Server))
	}
	s.fixed.Op, s.fixed.Name = operation(n, f, env)
	s.timeout, s.fixed.MaxBody = effect.Limits(f, env, 0)
	switch kind := s.input.Type().Kind; {
	case s.fixed.Op == opRead && f["input"] != nil:
		env.Rules.Add(f["input"].Pos, "a read has no arguments", "remove input")
	case kind != expr.ObjectKind && kind != expr.AnyKind:
		env.Rules.Add(f["input"].Pos, "the arguments must be an object", "write type: object, with its fields under properties")
	}
	fields := map[string]*expr.Type{
		"outcome": expr.Enum(outcomes...), "reason": expr.String, "text": expr.String, "structured": expr.Any, "truncated": expr.Bool,
	}
	if s.fixed.Op == opCall {
		fields["isError"] = expr.Bool
	}
	s.output = expr.Object(fields, "outcome")
	return s
}

func operation(n *source.Node, f source.Fields, env *load.Env) (op, name string) {
	for _, key := range []string{opCall, opRead, opPrompt} {
		switch {
		case f[key] == nil:
		case op != "":
			env.Problems.Add(f[key].Pos, "an mcp slot has both "+op+" and "+key, "give each a slot of its own")
		default:
			named := f[key]
			if key == opCall {
				named = env.Open(named, load.OpenTool)
			}
			op, name = key, env.Literal(named, "write the name itself; only the arguments can vary")
			if named != nil && named.Scalar == "" {
				env.Rules.Add(named.Pos, key+" is empty", "name a tool, a resource's URI or a prompt")
			}
		}
	}
	if op == "" {
		env.Problems.Add(n.Pos, "an mcp slot needs one of call, read and prompt", "write call: with the tool's name")
	}
	return op, name
}
