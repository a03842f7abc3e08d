package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// A Chart has no CEL. Its templates hold paths, and its guards are Go functions.

// plain is an expression that never reaches CEL.
type plain struct {
	eval  func(Vars) (v any, present bool, err error)
	check func(scope *Scope, want *Type, problems *source.Problems) *Type
}

// PathPattern matches a reference.
const PathPattern = `^(context|event|input)(\.[A-Za-z0-9_-]+){0,16}$`

var pathForm = regexp.MustCompile(PathPattern)

// CompilePaths is [CompileTemplate] for a value in which {{a.b}} and {"$ref": "a.b"} are paths.
func CompilePaths(n *source.Node, problems *source.Problems) *Template {
	if n == nil {
		return nil
	}
	if ref := n.Get("$ref"); ref != nil {
		if len(n.Entries) > 1 {
			problems.Add(n.Pos, "$ref stands alone", "remove the other keys")
		}
		return CompilePath(ref, problems)
	}
	t := &Template{node: n}
	for _, item := range n.Items {
		t.children = append(t.children, CompilePaths(item, problems))
	}
	for _, entry := range n.Entries {
		t.children = append(t.children, CompilePaths(entry.Value, problems))
	}
	if text, _ := n.Text(); n.HasPlaceholder() {
		t.parts = split(n, text, problems, compilePath)
	}
	return t
}

// CompilePath gives the template of a string that is a bare path.
func CompilePath(n *source.Node, problems *source.Problems) *Template {
	return &Template{node: &source.Node{Pos: n.Pos}, parts: []part{{placeholder: true, expr: compilePath(n, 0, value.Text(n.Value()), problems)}}}
}

func compilePath(n *source.Node, _ int, text string, problems *source.Problems) *Expr {
	if text = strings.TrimSpace(text); !pathForm.MatchString(text) {
		problems.Add(n.Pos, fmt.Sprintf("%.80q is not a path", text), "write context, event or input, and then .keys; there are no expressions")
		return nil
	}
	p := path{strings.Split(text, "."), n.Pos}
	return &Expr{Text: text, node: n, plain: &plain{p.eval, p.check}}
}

type path struct {
	keys []string
	pos  source.Position
}

// eval finds nothing where any key on the way is absent.
func (p path) eval(vars Vars) (v any, present bool, err error) {
	v, present = vars.Lookup(p.keys[0])
	for _, key := range p.keys[1:] {
		items, _ := v.([]any)
		fields, _ := v.(map[string]any)
		if i, err := strconv.Atoi(key); err == nil && 0 <= i && i < len(items) {
			v = items[i]
		} else if v, present = fields[key]; !present {
			break
		}
	}
	var c converter
	if err = c.weigh(v, 0); err == nil {
		err = spend(vars, c.cost)
	}
	return v, present, err
}

// weigh holds a value to the limits of a result.
func (c *converter) weigh(v any, depth int) error {
	if c.cost++; c.cost > MaxCost {
		return errTooCostly
	}
	if depth > value.MaxDepth {
		return value.ErrTooDeep
	}
	switch v := v.(type) {
	case string:
		c.cost += uint64(len(v) / bytesPerUnit)
	case []any:
		for _, item := range v {
			if err := c.weigh(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, field := range v {
			c.cost += uint64(len(key) / bytesPerUnit)
			if err := c.weigh(field, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p path) check(scope *Scope, want *Type, problems *source.Problems) *Type {
	t := Object(scope.vars)
	for i, key := range p.keys {
		next := t.Field(key)
		if _, err := strconv.Atoi(key); t.Kind == ListKind && err != nil {
			next = nil
		}
		switch {
		case t.Kind == AnyKind:
			return Any
		case next == nil && i == 0:
			problems.Add(p.pos, "there is no "+key+" here", "use input")
			return Any
		case next == nil:
			problems.Add(p.pos, "nothing supplies "+strings.Join(p.keys[:i+1], ".")+" here", source.Suggest(key, t.FieldNames()))
			return Any
		}
		t = next
	}
	if why := want.Mismatch(t); why != "" {
		problems.Add(p.pos, why, "refer to another value")
		return Any
	}
	return t
}

// Condition gives the guard that holds decides. uses has the templates that it evaluates.
func Condition(n *source.Node, text string, uses []*Template, holds func(Vars) (bool, error)) *Expr {
	return &Expr{Text: text, node: n, plain: &plain{
		eval: func(vars Vars) (any, bool, error) {
			ok, err := holds(vars)
			return ok, true, err
		},
		check: func(scope *Scope, _ *Type, problems *source.Problems) *Type {
			for _, t := range uses {
				t.Check(scope, Any, problems)
			}
			return Bool
		},
	}}
}
