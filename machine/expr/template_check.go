package expr

import (
	"fmt"
	"slices"

	"jr2.local/machine/source"
)

// Check checks every placeholder in scope, and that the whole can stand where
// want is: its keys, the keys that it lacks, and its types. It gives the
// template's type, in which null, [] and {} are [Any].
func (t *Template) Check(scope *Scope, want *Type, problems *source.Problems) *Type {
	return t.infer(want, problems, func(e *Expr, want *Type) *Type {
		got := e.Check(scope, want, problems)
		if got.Kind == BytesKind && want.Kind != BytesKind {
			problems.Add(e.node.At(e.offset), "bytes are not JSON", "convert with string(...) or base64.encode(...)")
		}
		return got
	})
}

// Shape is the template's type as far as it shows without the checker.
func (t *Template) Shape() *Type {
	return t.infer(Any, new(source.Problems), func(*Expr, *Type) *Type { return Any })
}

type exprCheck func(e *Expr, want *Type) *Type

func (t *Template) infer(want *Type, problems *source.Problems, check exprCheck) *Type {
	switch {
	case t == nil:
		return Any
	case len(t.parts) == 1:
		return check(t.parts[0].expr, want)
	}
	for _, p := range t.parts {
		check(p.expr, Any)
	}
	got := literalType(t.node)
	if got.Kind == DoubleKind && want.Kind == IntKind {
		got = literalType(&source.Node{Scalar: want.Conform(t.node.Scalar)})
	}
	if why := want.Mismatch(got); why != "" {
		problems.Add(t.node.Pos, why, conversionHint(want))
		want = Any
	}
	if text, ok := t.node.Text(); ok && t.parts == nil && want.Enum != nil && !slices.Contains(want.Enum, text) {
		problems.Unknown(t.node.Pos, "value", text, want.Enum)
	}
	switch got.Kind {
	case ListKind:
		return t.inferList(want, problems, check)
	case ObjectKind:
		return t.inferObject(want, problems, check)
	case NullKind:
		return Any
	}
	return got
}

func literalType(n *source.Node) *Type {
	switch n.Kind {
	case source.List:
		return ListOf(Any)
	case source.Mapping:
		return MapOf(Any)
	}
	switch n.Scalar.(type) {
	case bool:
		return Bool
	case int64:
		return Int
	case float64:
		return Double
	case string:
		return String
	}
	return Null
}

func (t *Template) inferList(want *Type, problems *source.Problems, check exprCheck) *Type {
	if want.Kind != ListKind {
		want = ListOf(Any)
	}
	var elem *Type
	for _, child := range t.children {
		elem = Union(elem, child.infer(want.Elem, problems, check))
	}
	if elem == nil {
		return Any
	}
	return ListOf(elem)
}

func (t *Template) inferObject(want *Type, problems *source.Problems, check exprCheck) *Type {
	if want.Kind != ObjectKind {
		want = MapOf(Any)
	}
	got := Object(map[string]*Type{}, t.node.Keys()...)
	given := t.node.Keys()
	for i, entry := range t.node.Entries {
		field := want.Field(entry.Key)
		if field == nil {
			field = Any
			hint := source.Suggest(entry.Key, want.FieldNames())
			if hint == "" {
				hint = "declare it first, or remove it"
			}
			problems.Add(entry.Pos, fmt.Sprintf("unknown key %q", entry.Key), hint)
			if meant, ok := source.Closest(entry.Key, want.FieldNames()); ok {
				given = append(given, meant)
			}
		}
		got.Fields[entry.Key] = t.children[i].infer(field, problems, check)
	}
	for _, name := range want.Needed() {
		if !slices.Contains(given, name) {
			problems.Add(t.node.Pos, fmt.Sprintf("the key %q is missing", name), "add it")
		}
	}
	if len(got.Fields) == 0 {
		return Any
	}
	return got
}
