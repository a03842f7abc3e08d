package command

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Defaults and limits of a command.
const (
	DefaultTimeout = 10 * time.Minute
	MaxHours       = 24
	DefaultTail    = 4096 // characters
	MaxTail        = 256 << 10
)

// Kind loads `command: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

type loader struct {
	*load.Env
	slot  *commandSlot
	scope *expr.Scope
}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	if n.Kind != source.Mapping {
		env.Problems.Expected(n, "a mapping", "write {argv: [program, argument, ...]}")
		return nil
	}
	f := env.Problems.Fields(n, "argv", "input", "env", "timeout", "tail", "pin")
	env.Problems.Require(n, f, "argv")
	s := &commandSlot{
		schema: env.Schema(f["input"]), pin: env.Problems.Bool(f["pin"]), timeout: effect.Timeout(f["timeout"], env, DefaultTimeout, MaxHours),
		tail: DefaultTail, texts: map[string]*expr.Template{}, secrets: map[string]envValue{},
	}
	s.input = effect.InputType(f["input"], s.schema, s.pin, env)
	l := loader{env, s, effect.Scope(s.input)}
	l.argv(env.Open(f["argv"], load.OpenArgv))
	l.env(f["env"])
	if tail, ok := env.Problems.Int(f["tail"]); ok {
		if s.tail = tail; tail < 1 || tail > MaxTail {
			env.Rules.Add(f["tail"].Pos, fmt.Sprintf("tail must be from 1 to %d characters", MaxTail), "the run's history has more of the output")
		}
	}
	if s.pin && !s.credentialed() {
		env.Rules.Add(f["pin"].Pos, "only a command that names a secret has pin", "any other runs in the Worktree itself: cut a detached one at the commit")
	}
	s.output = s.outcomes().Type(nil)
	return s
}

func (l loader) argv(n *source.Node) {
	switch {
	case n == nil:
		return
	case n.Kind != source.List:
		l.Problems.Expected(n, "a list", "write each argument as an item; for a shell, write [sh, -c, TEXT]")
		return
	case len(n.Items) == 0 || n.Items[0].Scalar == "":
		l.Problems.Add(n.Pos, "argv names no program", "write it like [make, test]")
		return
	}
	if program, _ := n.Items[0].Text(); len(n.Items) == 1 && strings.Contains(program, " ") && !n.Items[0].HasPlaceholder() && !strings.Contains(program, "/") {
		l.Rules.Warn(n.Pos, fmt.Sprintf("no shell splits %.140q, so that is the program's whole name", program), "write each argument as an item")
	}
	for _, item := range n.Items {
		if item.Get("secret") != nil || item.Get("secretFile") != nil {
			l.Problems.Add(item.Pos, "a secret cannot be an argument, which any process can read", "name it under env")
			continue
		}
		l.slot.argv = append(l.slot.argv, effect.Scalar(item, l.scope, l.Env))
	}
}

func (l loader) env(n *source.Node) {
	entries := l.Problems.Entries(n)
	for _, entry := range entries {
		if entry.Value.Kind != source.Mapping {
			l.slot.texts[entry.Key] = effect.Scalar(entry.Value, l.scope, l.Env)
			continue
		}
		f := l.Problems.Fields(entry.Value, "secret", "secretFile")
		if len(entry.Value.Entries) != 1 {
			l.Problems.Add(entry.Value.Pos, "a variable has one of secret and secretFile", "write text, {secret: NAME} or {secretFile: NAME}")
		}
		l.slot.secrets[entry.Key] = envValue{Secret: l.Secret(f["secret"]), SecretFile: l.Secret(f["secretFile"])}
	}
	for _, entry := range entries {
		if why := VariableFault(entry.Key, l.slot.credentialed()); why != "" {
			l.Rules.Add(entry.Pos, why, "give it another name")
		}
	}
}

// CheckInvoke implements [load.InvokeChecker]. It warns where a model's free text can be an option of the program.
func (s *commandSlot) CheckInvoke(invoke *def.Invoke, _ []*def.Invoke, env *load.Env) {
	if invoke.FromPick == nil {
		return
	}
	var before string
	for i, item := range s.argv {
		text, _ := item.Node().Text()
		if text == "--" || text == "-c" { // No options follow, or only a script's arguments.
			return
		}
		if exprs := item.Exprs(); i > 0 && len(exprs) > 0 && strings.HasPrefix(text, "{{") && !strings.HasPrefix(before, "-") {
			fields, _ := exprs[0].Fields("input")
			if len(fields) == 1 && strings.TrimSpace(exprs[0].Text) == "input."+fields[0] && isFreeText(invoke.FromPick, fields[0]) {
				message := fmt.Sprintf("the param %q of the pick %s can start with -, and so be an option", fields[0], invoke.FromPick.Name)
				env.Rules.Warn(item.Node().Pos, message, "put -- or ./ before it, or give the param a pattern")
			}
		}
		before = text
	}
}

func isFreeText(pick *def.Event, param string) bool {
	var written struct {
		Properties map[string]struct{ Pattern string }
	}
	_ = json.Unmarshal(pick.InputJSON(), &written) // A schema of another shape shows no pattern.
	t := pick.Payload.Fields[param]
	return t != nil && t.Kind == expr.StringKind && t.Enum == nil && written.Properties[param].Pattern == ""
}

var (
	variableForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// confining variables say where a program finds other programs, its folders and its way out.
	confining = strings.Fields("PATH HOME TMPDIR HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy")
)

// VariableFault says why a file cannot set a variable of this name, or gives "". Beside a secret, fewer can be set.
func VariableFault(name string, besideSecret bool) string {
	switch {
	case !variableForm.MatchString(name):
		return fmt.Sprintf("%.140q cannot be a variable's name, which has letters, digits and _", name)
	case strings.HasPrefix(name, "JR2_"), besideSecret && slices.Contains(confining, name):
		return fmt.Sprintf("jr2 sets the variable %s itself", name)
	}
	return ""
}
