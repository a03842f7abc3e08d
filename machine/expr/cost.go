package expr

import (
	"fmt"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// MaxCost bounds one evaluation. A unit is about one operation, one item of a
// list, or 128 bytes of a string.
const MaxCost = 1_000_000

const bytesPerUnit = 128

var errTooCostly = fmt.Errorf("the expression costs more than the limit of %d", MaxCost)

// costBySize prices calls by name. CEL's own prices go by overload, which an
// unchecked expression does not know.
type costBySize struct{}

func (costBySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := 1 + callCost(function, args, result)
	return &cost
}

func callCost(function string, args []ref.Val, result ref.Val) uint64 {
	switch function {
	case "size", operators.Index, operators.OptIndex, operators.OptSelect, "cel.@mapInsert", "first", "last", "dyn":
		return 0
	case operators.In:
		if _, ok := args[1].(traits.Mapper); ok {
			return 0
		}
	case operators.Add:
		// Joining lists copies nothing, and map() joins once for each item.
		if _, ok := result.(traits.Lister); ok {
			return min(size(args[0]), size(args[1]))
		}
	case operators.Equals, operators.NotEquals, "startsWith", "endsWith":
		return min(size(args[0]), size(args[1]))
	case "sets.contains", "sets.intersects", "sets.equivalent", "distinct":
		return size(args[0]) * size(args[len(args)-1]) / 8
	}
	cost := size(result)
	for _, arg := range args {
		cost = max(cost, size(arg))
	}
	return cost
}

func size(v ref.Val) uint64 {
	switch v := v.(type) {
	case types.String:
		return uint64(len(v) / bytesPerUnit)
	case types.Bytes:
		return uint64(len(v) / bytesPerUnit)
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		return uint64(n)
	}
	return 0
}
