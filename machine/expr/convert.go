package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"jr2.local/machine/value"
)

// converter turns a result into a JSON value. It counts its work, because a
// cheap result can share one part many times over.
type converter struct{ cost uint64 }

func (c *converter) convert(v ref.Val, depth int) (any, error) {
	if c.cost++; c.cost > MaxCost {
		return nil, errTooCostly
	}
	switch v := v.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(v), nil
	case types.Int:
		return int64(v), nil
	case types.Uint:
		return value.ParseNumber(strconv.FormatUint(uint64(v), 10))
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return nil, fmt.Errorf("%v is not a JSON number", float64(v))
		}
		return float64(v), nil
	case types.String:
		c.cost += size(v)
		return string(v), nil
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339Nano), nil
	case types.Duration:
		return strconv.FormatFloat(v.Seconds(), 'f', -1, 64) + "s", nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return c.convert(v.GetValue(), depth)
	case traits.Lister:
		return c.list(v, depth+1)
	case traits.Mapper:
		return c.object(v, depth+1)
	}
	return nil, fmt.Errorf("a value of type %s is not JSON", v.Type().TypeName())
}

func (c *converter) list(list traits.Lister, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	items := make([]any, 0, min(size(list), MaxCost))
	for it := list.Iterator(); it.HasNext() == types.True; {
		item, err := c.convert(it.Next(), depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (c *converter) object(m traits.Mapper, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	fields := make(map[string]any, size(m))
	for it := m.Iterator(); it.HasNext() == types.True; {
		key, ok := it.Next().(types.String)
		if !ok {
			return nil, errors.New("the keys of a JSON object must be strings")
		}
		field, err := c.convert(m.Get(key), depth)
		if err != nil {
			return nil, err
		}
		fields[string(key)] = field
	}
	return fields, nil
}
