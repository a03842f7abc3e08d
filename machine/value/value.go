package value

import (
	"maps"
	"slices"
)

// Size estimates the bytes that v takes as JSON, without writing it.
func Size(v any) int {
	size := 2
	switch v := v.(type) {
	case string:
		size += len(v)
	case []any:
		for _, item := range v {
			size += Size(item) + 1
		}
	case map[string]any:
		for key, item := range v {
			size += len(key) + Size(item) + 4
		}
	default:
		size = 8
	}
	return size
}

// Equal reports whether a and b are the same JSON. 2 equals 2.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return JSON(a) == JSON(b)
}
