package expr

import (
	"maps"
	"math"
	"slices"
)

// Kind is the family of a [Type].
type Kind uint8

// The kinds of [Type]. Timestamps and bytes exist only inside expressions.
const (
	AnyKind Kind = iota
	NullKind
	BoolKind
	IntKind
	DoubleKind
	StringKind
	BytesKind
	TimestampKind
	ListKind
	ObjectKind
)

// Type is what the checker knows of a value. Types are shared, and never changed.
type Type struct {
	Kind     Kind
	Nullable bool
	Enum     []string         // the only strings, if known
	Elem     *Type            // a list's items, or an object's other fields; nil if it has no others
	Fields   map[string]*Type // an object's named fields
	Required []string         // the fields that are always there
	Defaults map[string]any   // for fields that are left out
}

// The types that have no parts.
var (
	Any       = &Type{}
	Null      = &Type{Kind: NullKind}
	Bool      = &Type{Kind: BoolKind}
	Int       = &Type{Kind: IntKind}
	Double    = &Type{Kind: DoubleKind}
	String    = &Type{Kind: StringKind}
	Bytes     = &Type{Kind: BytesKind}
	Timestamp = &Type{Kind: TimestampKind}
)

// ListOf is the type of a list of elem.
func ListOf(elem *Type) *Type { return &Type{Kind: ListKind, Elem: elem} }

// MapOf is the type of an object with any keys.
func MapOf(elem *Type) *Type { return &Type{Kind: ObjectKind, Elem: elem} }

// Object is the type of an object with these fields and no others.
func Object(fields map[string]*Type, required ...string) *Type {
	return &Type{Kind: ObjectKind, Fields: fields, Required: required}
}

// Enum is the type of a string that is one of values.
func Enum(values ...string) *Type { return &Type{Kind: StringKind, Enum: values} }

// Field gives the type of an object's field, or nil if it has none such.
func (t *Type) Field(name string) *Type {
	if field, ok := t.Fields[name]; ok {
		return field
	}
	return t.Elem
}

// FieldNames lists an object's named fields, sorted.
func (t *Type) FieldNames() []string { return slices.Sorted(maps.Keys(t.Fields)) }

// Needed lists the fields that a value must give: required, and with no default.
func (t *Type) Needed() []string {
	return slices.DeleteFunc(slices.Clone(t.Required), func(name string) bool {
		_, ok := t.Defaults[name]
		return ok
	})
}

// String words the type for a message: "a list of strings".
func (t *Type) String() string {
	names := [...]string{"anything", "null", "a bool", "an integer", "a double", "a string", "bytes", "a timestamp", "a list", "an object"}
	plurals := [...]string{"", "", " of bools", " of integers", " of doubles", " of strings", "", "", " of lists", " of objects"}
	if t.Kind == ListKind {
		return names[t.Kind] + plurals[t.Elem.Kind]
	}
	return names[t.Kind]
}

// Union is the type of a value that is an a or a b; nil stands for neither. An
// object has the fields of both, and requires those that both require.
func Union(a, b *Type) *Type {
	switch {
	case a == nil:
		return b
	case b == nil || a == b:
		return a
	case a.Kind != b.Kind:
		return Any
	}
	u := &Type{Kind: a.Kind, Nullable: a.Nullable || b.Nullable, Elem: Union(a.Elem, b.Elem)}
	if a.Enum != nil && b.Enum != nil {
		u.Enum = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Enum, b.Enum))))
	}
	if a.Kind == ObjectKind {
		u.Fields = map[string]*Type{}
		for _, name := range slices.Concat(a.FieldNames(), b.FieldNames()) {
			u.Fields[name] = Union(a.Field(name), b.Field(name))
		}
		u.Required = slices.DeleteFunc(slices.Clone(a.Required), func(name string) bool { return !slices.Contains(b.Required, name) })
	}
	return u
}

// Conform gives v the numbers and defaults that t promises: 3 becomes 3.0 where
// t is a double, and 3.0 becomes 3 where it is an integer. It does not change v.
func (t *Type) Conform(v any) any {
	conformed, _ := t.conform(v)
	return conformed
}

func (t *Type) conform(v any) (_ any, changed bool) {
	if t == nil {
		return v, false
	}
	switch v := v.(type) {
	case int64:
		// Past 2^53 a double would lose digits, so the integer stays.
		if t.Kind == DoubleKind && -1<<53 <= v && v <= 1<<53 {
			return float64(v), true
		}
	case float64:
		if t.Kind == IntKind && v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v), true
		}
	case []any:
		if t.Kind == ListKind {
			return t.conformList(v)
		}
	case map[string]any:
		if t.Kind == ObjectKind {
			return t.conformObject(v)
		}
	}
	return v, false
}

func (t *Type) conformList(items []any) (_ any, changed bool) {
	for i, item := range items {
		if item, ok := t.Elem.conform(item); ok {
			if !changed {
				items, changed = slices.Clone(items), true
			}
			items[i] = item
		}
	}
	return items, changed
}

func (t *Type) conformObject(fields map[string]any) (_ any, changed bool) {
	out := fields
	set := func(name string, v any) {
		if !changed {
			out, changed = make(map[string]any, len(fields)+1), true
			maps.Copy(out, fields)
		}
		out[name] = v
	}
	for name, field := range fields {
		if field, ok := t.Field(name).conform(field); ok {
			set(name, field)
		}
	}
	for name, fallback := range t.Defaults {
		if _, given := fields[name]; !given {
			set(name, t.Field(name).Conform(fallback))
		}
	}
	return out, changed
}

// Mismatch words why a got cannot stand where t is wanted, or gives "".
func (t *Type) Mismatch(got *Type) string {
	switch {
	case t.Kind == AnyKind, got.Kind == AnyKind, t.Nullable && got.Kind == NullKind, t.Kind == DoubleKind && got.Kind == IntKind:
		return ""
	case t.Kind != got.Kind, t.Kind == ListKind && t.Elem.Kind != ObjectKind && t.Elem.Mismatch(got.Elem) != "":
		return "expected " + t.String() + ", found " + got.String()
	case t.Kind == ListKind:
		return t.Elem.Mismatch(got.Elem)
	}
	for _, name := range t.FieldNames() {
		field, has := got.Fields[name]
		if !has && got.Elem == nil && slices.Contains(t.Needed(), name) {
			return "the field \"" + name + "\" is missing"
		}
		if has {
			if why := t.Fields[name].Mismatch(field); why != "" {
				return "in the field \"" + name + "\": " + why
			}
		}
	}
	return ""
}
