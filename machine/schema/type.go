package schema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"jr2.local/machine/expr"
)

// typer gives schemas their types, each once.
type typer map[*jsonschema.Schema]*expr.Type

var kinds = map[string]expr.Kind{
	"null": expr.NullKind, "boolean": expr.BoolKind, "integer": expr.IntKind, "number": expr.DoubleKind,
	"string": expr.StringKind, "array": expr.ListKind, "object": expr.ObjectKind,
}

func (known typer) of(s *jsonschema.Schema) *expr.Type {
	if t, ok := known[s]; ok {
		return t
	}
	known[s] = expr.Any // where a schema holds itself
	t := known.own(s)
	for _, part := range s.AllOf {
		t = both(t, known.of(part))
	}
	if s.Ref != nil {
		t = both(t, known.of(s.Ref))
	}
	if alternatives := slices.Concat(s.AnyOf, s.OneOf); len(alternatives) > 0 {
		t = both(t, known.either(alternatives))
	}
	known[s] = t
	return t
}

func (known typer) own(s *jsonschema.Schema) *expr.Type {
	t := &expr.Type{Enum: stringsOf(s)}
	var names []string
	if s.Types != nil {
		names = s.Types.ToStrings()
	}
	if t.Nullable = len(names) > 1 && slices.Contains(names, "null"); t.Nullable {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "null" })
	}
	switch {
	case len(names) == 1:
		t.Kind = kinds[names[0]]
	case len(names) == 0 && len(s.Properties) > 0:
		t.Kind = expr.ObjectKind
	case len(names) == 0 && t.Enum != nil:
		t.Kind = expr.StringKind
	}
	switch t.Kind {
	case expr.ListKind:
		t.Elem = expr.Any
		if items, ok := s.Items.(*jsonschema.Schema); ok {
			t.Elem = known.of(items)
		} else if s.Items2020 != nil && len(s.PrefixItems) == 0 {
			t.Elem = known.of(s.Items2020)
		}
	case expr.ObjectKind:
		known.fields(t, s)
	}
	return t
}

// fields fills in an object. One that names its properties is taken to have no
// others unless it says so, which is what lets the checker catch a misspelling.
func (known typer) fields(t *expr.Type, s *jsonschema.Schema) {
	t.Fields, t.Defaults, t.Required = map[string]*expr.Type{}, map[string]any{}, s.Required
	for _, name := range s.Required {
		t.Fields[name] = expr.Any
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		t.Fields[name] = known.of(s.Properties[name])
		if fallback := s.Properties[name].Default; fallback != nil {
			t.Defaults[name] = *fallback
		}
	}
	others, typed := s.AdditionalProperties.(*jsonschema.Schema)
	switch {
	case len(s.PatternProperties) > 0:
		t.Elem = expr.Any
	case typed:
		t.Elem = known.of(others)
	case s.AdditionalProperties == true, s.AdditionalProperties == nil && len(s.Properties) == 0:
		t.Elem = expr.Any
	}
}

func (known typer) either(alternatives []*jsonschema.Schema) *expr.Type {
	var union *expr.Type
	nullable := false
	for _, alternative := range alternatives {
		if t := known.of(alternative); t.Kind == expr.NullKind {
			nullable = true
		} else {
			union = expr.Union(union, t)
		}
	}
	if union == nil {
		return expr.Null
	}
	t := *union
	t.Nullable = t.Nullable || nullable
	return &t
}

// both is the type of a value that fits a and b.
func both(a, b *expr.Type) *expr.Type {
	switch {
	case a.Kind == expr.AnyKind:
		return b
	case a.Kind != expr.ObjectKind || b.Kind != expr.ObjectKind:
		return a
	}
	t := expr.Object(map[string]*expr.Type{}, slices.Concat(a.Required, b.Required)...)
	t.Nullable, t.Defaults = a.Nullable && b.Nullable, map[string]any{}
	for _, part := range []*expr.Type{a, b} {
		maps.Copy(t.Defaults, part.Defaults)
		for name, field := range part.Fields {
			if first, ok := t.Fields[name]; ok {
				field = both(first, field)
			}
			t.Fields[name] = field
		}
	}
	if a.Elem != nil && b.Elem != nil {
		t.Elem = both(a.Elem, b.Elem)
	}
	return t
}

// stringsOf gives a schema's enum or const, if it holds only strings.
func stringsOf(s *jsonschema.Schema) (texts []string) {
	var values []any
	if s.Enum != nil {
		values = s.Enum.Values
	} else if s.Const != nil {
		values = []any{*s.Const}
	}
	for _, v := range values {
		text, ok := v.(string)
		if !ok {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}
