package dispatch

import (
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/http"
	"jr2.local/machine/source"
)

// How long a dispatch lasts if its slot does not say.
const (
	DefaultTimeout     = 30 * time.Second
	DefaultWaitTimeout = 10 * time.Minute
)

// Kind loads `dispatch: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

var failureType = expr.Object(map[string]*expr.Type{"reason": expr.String, "detail": expr.Any})

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	f := env.Problems.Fields(n, "workflow", "input", "key", "wait", "timeout", "target")
	env.Problems.Require(n, f, "workflow")
	env.Machine.Dispatches = true
	s := &dispatchSlot{schema: env.Schema(f["input"]), timeout: DefaultTimeout}
	s.Workflow, s.input = env.Literal(f["workflow"], "write the Workflow's name itself"), s.schema.Type()
	if s.Wait = env.Problems.Bool(f["wait"]); s.Wait {
		s.timeout = DefaultWaitTimeout
	}
	if timeout, ok := env.Problems.Duration(f["timeout"]); ok {
		if s.timeout = timeout; timeout < time.Second {
			env.Rules.Add(f["timeout"].Pos, "the timeout must be at least 1s", "give the duration its unit")
		}
	}
	output := expr.Any
	s.OwnKey, s.OwnTimeout = f["key"] != nil, f["timeout"] != nil
	if s.Foreign = f["target"] != nil; s.Foreign {
		s.Target = http.LoadPeer(env.Open(f["target"], load.OpenTarget), env)
		if named := f["workflow"]; named != nil && !load.WorkflowForm.MatchString(s.Workflow) {
			env.Rules.Add(named.Pos, fmt.Sprintf("%.140q cannot be a Workflow's name", s.Workflow), "write it as jr2 run takes it")
		}
	} else if callee, ok := env.Callee(f["workflow"]); ok {
		if output = expr.Union(callee.Output, failureType); s.schema == nil {
			s.input = callee.Input
		} else if why := misfit(s.input, callee.Input); why != "" {
			env.Rules.Add(f["input"].Pos, fmt.Sprintf("the Workflow %s does not take this input: %s", s.Workflow, why), "remove input, and the Workflow's own schema applies")
		}
	}
	s.key = handler.LoadKey(f["key"], env, load.Scope(s.input))
	s.output = expr.Object(map[string]*expr.Type{
		"outcome": expr.Enum(outcomes...), "run": expr.String, "existing": expr.Bool, "status": expr.Any, "output": output,
		"reason": expr.String, "report": expr.ListOf(expr.String),
	}, "outcome")
	return s
}

func misfit(given, wanted *expr.Type) string {
	for _, name := range wanted.Needed() {
		if _, fallback := given.Defaults[name]; !fallback && !slices.Contains(given.Required, name) {
			return fmt.Sprintf("it requires the field %q", name)
		}
	}
	return wanted.Mismatch(given)
}
