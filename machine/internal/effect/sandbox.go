package effect

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// The keys of an input that jr2 itself reads.
const (
	WorktreeKey = "worktree"
	SHAKey      = "sha"
)

// Timeout reads that of an Effect in a Sandbox.
func Timeout(n *source.Node, env *load.Env, fallback time.Duration, mostHours int) time.Duration {
	timeout, ok := env.Problems.Duration(n)
	if !ok {
		return fallback
	}
	if timeout < time.Millisecond || timeout > time.Duration(mostHours)*time.Hour {
		env.Rules.Add(n.Pos, fmt.Sprintf("the timeout must be from 1ms to %dh", mostHours), "write it like 10m")
	}
	return timeout
}

// Scope is what the expressions of an Effect's slot see.
func Scope(input *expr.Type) *expr.Scope {
	return load.Scope(input).With("effect", expr.Object(map[string]*expr.Type{"id": expr.String}))
}

// Vars gives them its values.
func Vars(call slot.Call, input any) expr.Vars {
	return expr.With(call.Vars, expr.Map{"input": input, "effect": map[string]any{"id": call.ID}})
}

// InputType gives the type of an input that has worktree, and with pin sha, beside the fields of its schema.
func InputType(n *source.Node, s *schema.Schema, pin bool, env *load.Env) *expr.Type {
	if kind := s.Type().Kind; kind != expr.ObjectKind && kind != expr.AnyKind {
		env.Problems.Add(n.Pos, "this input must be an object, since it names the worktree", "write type: object, with its fields under properties")
	}
	if pin {
		return load.WithFields(s.Type(), map[string]*expr.Type{WorktreeKey: expr.String, SHAKey: expr.String}, SHAKey)
	}
	return load.WithFields(s.Type(), map[string]*expr.Type{WorktreeKey: expr.String})
}

// ParseInput holds such an input to its schema, which need not know those keys.
func ParseInput(s *schema.Schema, input any, dir string) (map[string]any, error) {
	given, ok := input.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("the input must be an object, not %.100s", value.JSON(input))
	}
	own := maps.Clone(given)
	maps.DeleteFunc(own, func(key string, _ any) bool {
		return (key == WorktreeKey || key == SHAKey) && s.Type().Fields[key] == nil
	})
	parsed, err := s.Parse(own)
	if err != nil {
		return nil, fmt.Errorf("the input misses its schema: %w", err)
	}
	fields := maps.Clone(given)
	maps.Copy(fields, parsed.(map[string]any))
	fields[WorktreeKey] = dir
	return fields, nil
}

var fullSHA = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Pin gives the commit that the input of a slot with pin names.
func Pin(input map[string]any) (string, error) {
	sha, _ := input[SHAKey].(string)
	if !fullSHA.MatchString(sha) {
		return "", fmt.Errorf("with pin, the input needs the whole id of a commit as sha, not %.100s", value.JSON(input[SHAKey]))
	}
	return sha, nil
}

// Scalar compiles a template that must give one string, number or bool.
func Scalar(n *source.Node, scope *expr.Scope, env *load.Env) *expr.Template {
	t := expr.CompileTemplate(n, env.Problems)
	env.Rules.CheckNumeral(n)
	if kind := env.Check(t, scope, expr.Any).Kind; n != nil && (n.IsNull() || kind == expr.ListKind || kind == expr.ObjectKind) {
		env.Rules.Add(n.Pos, "expected a string, a number or a boolean", "give exactly one value, in quotes if it starts with {{")
	}
	return t
}

// Text fills such a template.
func Text(t *expr.Template, vars expr.Vars) (string, error) {
	v, err := t.Eval(vars)
	if err != nil {
		return "", err
	}
	switch v.(type) {
	case nil, []any, map[string]any:
		return "", fmt.Errorf("%s: expected a string, a number or a boolean, found %.100s", t.Node().Pos, value.JSON(v))
	}
	return value.Text(v), nil
}

// Start gives an Effect whose request is the JSON of body.
func Start(request slot.Request, body any) (started slot.Started, err error) {
	request.Body, err = json.Marshal(body)
	return slot.Started{Request: &request}, err
}

// Sent gives the fields of such a request.
func Sent(request *slot.Request) map[string]any {
	body, _ := value.Decode(request.Body) // Start wrote it.
	fields, _ := body.(map[string]any)
	return fields
}
