package trigger

import (
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

var (
	outcomeType = expr.Object(map[string]*expr.Type{"state": expr.Enum(Started, Existing, Skipped), "reason": expr.String})
	runType     = expr.Object(map[string]*expr.Type{"id": expr.String, "url": expr.String, "workflow": expr.String})
)

// Loader gives the [load.Loader]'s Triggers, for the given Hook kinds.
func Loader(hookKinds map[string]gate.HookKind) func(*source.Node, *load.Env) {
	return func(n *source.Node, env *load.Env) {
		env.Machine.Triggers = handler.Load(n, env, hookKinds, func(n *source.Node, payload *expr.Type) *def.Starter {
			return loadStarter(n, env, payload)
		})
	}
}

func loadStarter(n *source.Node, env *load.Env, payload *expr.Type) *def.Starter {
	f := env.Problems.Fields(n, "if", "key", "input", "reply")
	scope := expr.NewScope(map[string]*expr.Type{"payload": payload, "caller": load.Caller, "delivery": expr.String})
	h := &def.Starter{
		Pos: n.Pos, Payload: payload,
		If:    handler.LoadIf(f["if"], env, scope),
		Key:   handler.LoadKey(f["key"], env, scope),
		Input: expr.CompileTemplate(f["input"], env.Problems),
		Reply: handler.LoadReply(f["reply"], env, scope.With("outcome", outcomeType).With("run", runType)),
	}
	env.CheckInput(h.Input, scope, env.Machine.Input.Type(), env.Machine.Name, n.Pos)
	return h
}
