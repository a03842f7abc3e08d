package value

import (
	"errors"
	"fmt"
	"maps"
	"math"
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

// Add gives the sum of two numbers, where null is zero. Two integers give an integer.
func Add(a, b any) (any, error) {
	var whole int64
	var rest float64
	isDouble := false
	for _, n := range []any{a, b} {
		switch n := n.(type) {
		case nil:
		case int64:
			if sum := whole + n; (sum > whole) == (n > 0) {
				whole = sum
			} else {
				return nil, errors.New("the sum is too large")
			}
		case float64:
			rest, isDouble = rest+n, true
		default:
			return nil, fmt.Errorf("%.100s is no number", JSON(n))
		}
	}
	switch {
	case math.IsInf(rest, 0):
		return nil, errors.New("the sum is too large")
	case isDouble:
		return rest + float64(whole), nil
	}
	return whole, nil
}
