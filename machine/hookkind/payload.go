package hookkind

import "jr2.local/machine/expr"

// The functions here change a payload in place, before anyone shares it.

func (f *file) dropCredentials(payload any) {
	for _, path := range f.credentials {
		visit(payload, path, func(object map[string]any, name string) { delete(object, name) })
	}
}

// visit calls found for each place at path. A path passes through lists, and ** stands for any depth.
func visit(v any, path []string, found func(object map[string]any, name string)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			visit(item, path, found)
		}
	case map[string]any:
		rest := path
		if len(path) > 1 && path[0] == "**" {
			rest = path[1:]
			for _, field := range v {
				visit(field, path, found)
			}
		}
		if len(rest) == 1 {
			found(v, rest[0])
		} else {
			visit(v[rest[0]], rest[1:], found)
		}
	}
}

// fillLists makes an empty list of each null that stands where t has a list. A schema cannot say
// "or null" of a list without hiding its items from the checker, and a null must not refuse.
func fillLists(t *expr.Type, v any) any {
	switch v := v.(type) {
	case nil:
		if t.Kind == expr.ListKind && !t.Nullable {
			return []any{}
		}
	case []any:
		if t.Kind == expr.ListKind {
			for i, item := range v {
				v[i] = fillLists(t.Elem, item)
			}
		}
	case map[string]any:
		for name, field := range v {
			if fieldType := t.Fields[name]; fieldType != nil {
				v[name] = fillLists(fieldType, field)
			}
		}
	}
	return v
}
