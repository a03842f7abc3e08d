package expr

import (
	"cmp"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

// ActiveStates is the variable behind inState: the list of those arguments of
// inState that name an active state. A [Scope] without it has no inState.
const ActiveStates = "@states"

const orderedFunction = "@ordered"

// base is the language without any variable.
var base = sync.OnceValue(func() *cel.Env {
	t := cel.TypeParamType("T")
	env, err := cel.NewEnv(
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.EagerlyValidateDeclarations(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.Encoders(), ext.Bindings(), ext.TwoVarComprehensions(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		cel.Macros(cel.GlobalMacro("inState", 1, expandInState)),
		cel.Function(orderedFunction, cel.Overload("ordered", []*cel.Type{t}, t, cel.UnaryBinding(ordered))),
	)
	if err != nil {
		panic(err) // the options are constants
	}
	return env
})

func expandInState(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if _, ok := args[0].AsLiteral().(types.String); !ok {
		return nil, f.NewError(args[0].ID(), "inState takes a literal such as '#id'")
	}
	return f.NewCall(operators.In, args[0], f.NewIdent(ActiveStates)), nil
}

// orderRanges makes every comprehension visit a map's keys in sorted order.
// Go's own order is random, and a step must give the same result each time.
func orderRanges(tree *ast.AST) {
	f, id := ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.ComprehensionKind || e.AsComprehension().IterRange().Kind() == ast.ListKind {
			return
		}
		id++
		c := e.AsComprehension()
		if place, ok := tree.SourceInfo().GetOffsetRange(c.IterRange().ID()); ok {
			tree.SourceInfo().SetOffsetRange(id, place)
		}
		e.SetKindCase(f.NewComprehensionTwoVar(e.ID(), f.NewCall(id, orderedFunction, c.IterRange()),
			c.IterVar(), c.IterVar2(), c.AccuVar(), c.AccuInit(), c.LoopCondition(), c.LoopStep(), c.Result()))
	}))
}

func ordered(v ref.Val) ref.Val {
	if m, ok := v.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return v
}

type orderedMap struct{ traits.Mapper }

func (m orderedMap) Iterator() traits.Iterator {
	var keys []ref.Val
	for it := m.Mapper.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if key, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
			order, _ := key.Compare(b).(types.Int)
			return int(order)
		}
		return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
	})
	return types.NewRefValList(types.DefaultTypeAdapter, keys).Iterator()
}
