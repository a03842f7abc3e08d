package schema

import (
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// ParseLoosely is [Schema.Parse] for what another party sends and changes without notice: a field
// that is added, left out or null is no fault.
func (s *Schema) ParseLoosely(v any) (any, error) {
	v = s.Type().Conform(v)
	return v, s.validate(v, func(leaf *jsonschema.ValidationError) bool { return isDrift(v, leaf) })
}

func isDrift(v any, leaf *jsonschema.ValidationError) bool {
	switch leaf.ErrorKind.(type) {
	case *kind.Required, *kind.DependentRequired, *kind.AdditionalProperties:
		return true
	case *kind.AnyOf, *kind.OneOf:
		isFault := func(inner *jsonschema.ValidationError) bool { return !isDrift(v, inner) }
		return slices.ContainsFunc(leaf.Causes, func(alternative *jsonschema.ValidationError) bool {
			return !slices.ContainsFunc(leaves(alternative, false), isFault)
		})
	}
	for _, step := range leaf.InstanceLocation {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[step]
		case []any:
			index, _ := strconv.Atoi(step) // The validator wrote it.
			v = parent[index]
		}
	}
	return v == nil
}
