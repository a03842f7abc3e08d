package expr

import (
	"strings"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Template is a value whose strings may hold {{ }} placeholders. A nil Template
// is an absent one: it gives null. It is safe for concurrent use.
type Template struct {
	node     *source.Node
	parts    []part      // of a string with placeholders
	children []*Template // of a list or mapping, in the node's order
}

// part is literal text or a placeholder.
type part struct {
	text        string
	placeholder bool
	expr        *Expr // nil after a problem
}

// CompileTemplate compiles every placeholder in n. Keys are never templates.
func CompileTemplate(n *source.Node, problems *source.Problems) *Template {
	if n == nil {
		return nil
	}
	t := &Template{node: n}
	for _, item := range n.Items {
		t.children = append(t.children, CompileTemplate(item, problems))
	}
	for _, entry := range n.Entries {
		t.children = append(t.children, CompileTemplate(entry.Value, problems))
	}
	if text, _ := n.Text(); n.HasPlaceholder() {
		t.parts = split(n, text, problems, compile)
	}
	return t
}

// A compiler reads the text of one placeholder, which stands at offset in n.
type compiler func(n *source.Node, offset int, text string, problems *source.Problems) *Expr

func split(n *source.Node, text string, problems *source.Problems, compile compiler) (parts []part) {
	for at := 0; at < len(text); {
		literal, rest, found := strings.Cut(text[at:], "{{")
		if literal != "" {
			parts = append(parts, part{text: literal})
		}
		if !found {
			break
		}
		at += len(literal) + 2
		length := placeholderLength(rest)
		if length < 0 {
			problems.Add(n.At(at-2), "this {{ is never closed", "close it with }}, or write {{ '{{' }} for the characters themselves")
			return []part{{placeholder: true}}
		}
		parts = append(parts, part{placeholder: true, expr: compile(n, at, rest[:length], problems)})
		at += length + 2
	}
	return parts
}

// placeholderLength finds the }} that stands outside CEL's own strings and braces.
func placeholderLength(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return strings.Index(text, "}}") // CEL will say what is left open
}

// Node is what the template was compiled from.
func (t *Template) Node() *source.Node { return t.node }

// Field gives the template of a mapping's key, or nil.
func (t *Template) Field(key string) *Template {
	if t != nil {
		for i, entry := range t.node.Entries {
			if entry.Key == key {
				return t.children[i]
			}
		}
	}
	return nil
}

// Exprs lists every expression in the template.
func (t *Template) Exprs() (exprs []*Expr) {
	if t == nil {
		return nil
	}
	for _, p := range t.parts {
		if p.expr != nil {
			exprs = append(exprs, p.expr)
		}
	}
	for _, child := range t.children {
		exprs = append(exprs, child.Exprs()...)
	}
	return exprs
}

// Eval fills the template. A string that is one placeholder keeps its value's
// type, and an empty optional there leaves its key or item out.
func (t *Template) Eval(vars Vars) (any, error) {
	v, _, err := t.eval(vars)
	return v, err
}

func (t *Template) eval(vars Vars) (v any, present bool, err error) {
	switch {
	case t == nil:
		return nil, false, nil
	case len(t.parts) == 1:
		return t.parts[0].expr.evalValue(vars)
	case len(t.parts) > 1:
		v, err = t.join(vars)
		return v, true, err
	case t.node.Kind == source.Scalar:
		return t.node.Scalar, true, nil
	}
	items, fields := []any{}, map[string]any{}
	for i, child := range t.children {
		switch v, present, err := child.eval(vars); {
		case err != nil:
			return nil, false, err
		case !present:
		case t.node.Kind == source.List:
			items = append(items, v)
		default:
			fields[t.node.Entries[i].Key] = v
		}
	}
	if t.node.Kind == source.List {
		return items, true, nil
	}
	return fields, true, nil
}

func (t *Template) join(vars Vars) (string, error) {
	var text strings.Builder
	for _, p := range t.parts {
		text.WriteString(p.text)
		if !p.placeholder {
			continue
		}
		v, present, err := p.expr.evalValue(vars)
		if err != nil {
			return "", err
		}
		if present {
			text.WriteString(value.Text(v))
		}
	}
	return text.String(), nil
}
