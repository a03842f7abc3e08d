package hookkind

import "jr2.local/machine/expr"

// The functions here change a payload in place, before anyone shares it.

// drop removes the fields at path. A path passes through lists, and ** stands for any depth.
func drop(v any, path []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			drop(item, path)
		}
	case map[string]any:
		rest := path
		if len(path) > 1 && path[0] == "**" {
			rest = path[1:]
			for _, field := range v {
				drop(field, path)
			}
		}
		if len(rest) == 1 {
			delete(v, rest[0])
		} else {
			drop(v[rest[0]], rest[1:])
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
