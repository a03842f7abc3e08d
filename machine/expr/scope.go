package expr

import (
	"fmt"
	"maps"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
)

// objectPrefix starts the name under which CEL's checker knows an object type.
const objectPrefix = "object#"

// Scope is the variables that an expression may use, with their types. It is
// for checking only, and not safe for concurrent use.
type Scope struct {
	vars    map[string]*Type
	env     *cel.Env
	objects *objects
}

// NewScope declares vars.
func NewScope(vars map[string]*Type) *Scope { return &Scope{vars: vars} }

// With gives a scope that also has name.
func (s *Scope) With(name string, t *Type) *Scope { return s.WithAll([]string{name}, t) }

// WithAll gives a scope that also has names, all of one type.
func (s *Scope) WithAll(names []string, t *Type) *Scope {
	if len(names) == 0 {
		return s
	}
	vars := map[string]*Type{}
	maps.Copy(vars, s.vars)
	for _, name := range names {
		vars[name] = t
	}
	return NewScope(vars)
}

func (s *Scope) checker() (_ *cel.Env, err error) {
	if s.env == nil {
		s.objects = &objects{Provider: base().CELTypeProvider(), byName: map[string]*Type{}, names: map[*Type]string{}, missed: map[string]*Type{}}
		options := []cel.EnvOption{cel.CustomTypeProvider(s.objects)}
		for name, t := range s.vars {
			options = append(options, cel.Variable(name, s.objects.toCEL(t)))
		}
		s.env, err = base().Extend(options...)
	}
	return s.env, err
}

// objects shows object types to CEL's checker as structs, so that it checks
// their fields.
type objects struct {
	types.Provider
	byName map[string]*Type
	names  map[*Type]string
	missed map[string]*Type // for each unknown field, the object that lacked it
}

func (o *objects) FindStructType(name string) (*types.Type, bool) {
	if o.byName[name] == nil {
		return o.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (o *objects) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	object := o.byName[name]
	if object == nil {
		return o.Provider.FindStructFieldType(name, field)
	}
	t := object.Field(field)
	if t == nil {
		o.missed[field] = object
		return nil, false
	}
	return &types.FieldType{Type: o.toCEL(t)}, true
}

var scalars = map[Kind]*types.Type{
	BoolKind: types.BoolType, IntKind: types.IntType, DoubleKind: types.DoubleType,
	StringKind: types.StringType, BytesKind: types.BytesType, TimestampKind: types.TimestampType,
}

func (o *objects) toCEL(t *Type) *types.Type {
	switch scalar := scalars[t.Kind]; {
	case scalar != nil && t.Nullable:
		return types.NewNullableType(scalar)
	case scalar != nil:
		return scalar
	case t.Kind == ObjectKind && (len(t.Fields) > 0 || t.Elem == nil):
		if o.names[t] == "" {
			o.names[t] = fmt.Sprint(objectPrefix, len(o.names))
			o.byName[o.names[t]] = t
		}
		return types.NewObjectType(o.names[t])
	case t.Nullable:
		return types.DynType
	case t.Kind == ObjectKind:
		return types.NewMapType(types.StringType, o.toCEL(t.Elem))
	case t.Kind == ListKind:
		return types.NewListType(o.toCEL(t.Elem))
	}
	return types.DynType
}

// fromCEL gives the type that a result has once it is a JSON value.
func (o *objects) fromCEL(t *types.Type) *Type {
	switch t.Kind() {
	case types.NullTypeKind:
		return Null
	case types.ListKind:
		return ListOf(o.fromCEL(t.Parameters()[0]))
	case types.MapKind:
		return MapOf(o.fromCEL(t.Parameters()[1]))
	case types.UintKind:
		return Int
	case types.TimestampKind, types.DurationKind:
		return String
	case types.OpaqueKind:
		if strings.HasPrefix(t.TypeName(), "optional") {
			inner := *o.fromCEL(t.Parameters()[0])
			inner.Nullable = true
			return &inner
		}
	case types.StructKind:
		if object := o.byName[t.TypeName()]; object != nil {
			return object
		}
	}
	for kind, scalar := range scalars {
		if t.Kind() == scalar.Kind() {
			return &Type{Kind: kind, Nullable: t.IsAssignableType(types.NullType)}
		}
	}
	return Any
}
