// Package expr compiles, checks and evaluates CEL expressions and the {{ }}
// templates that hold them.
//
// Compiling and checking are separate. What runs is always the parsed
// expression, over plain values, so a stored Assembly opens without the checker.
package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"jr2.local/machine/source"
)

// Vars gives an expression the values of its variables: JSON values, and also
// time.Time and []byte. A value that is an error fails whatever depends on it.
type Vars interface {
	Lookup(name string) (any, bool)
}

// Map is [Vars] whose values are all at hand.
type Map map[string]any

// Lookup implements [Vars].
func (m Map) Lookup(name string) (any, bool) {
	v, ok := m[name]
	return v, ok
}

// With gives vars with some more, which come first.
func With(vars Vars, more Map) Vars { return layered{vars, more} }

type layered struct {
	below Vars
	more  Map
}

func (l layered) Lookup(name string) (any, bool) {
	if v, ok := l.more[name]; ok {
		return v, true
	}
	return l.below.Lookup(name)
}

func (l layered) Spend(cost uint64) error { return spend(l.below, cost) }

// Meter is implemented by [Vars] that budget many evaluations together.
type Meter interface {
	// Spend is told each evaluation's cost. Its error becomes the evaluation's.
	Spend(cost uint64) error
}

// Error is a failed evaluation.
type Error struct {
	Pos source.Position
	Err error

	expr *Expr
}

// Lacks reports whether the evaluation failed on reading parent.field, which was absent.
func (e *Error) Lacks(parent, field string) (lacks bool) {
	if e.expr == nil || !strings.HasPrefix(e.Err.Error(), "no such key: "+field+",") {
		return false
	}
	e.expr.walk(func(part ast.Expr) {
		if read := part.AsSelect(); read.FieldName() == field && read.Operand().AsSelect().FieldName() == parent {
			lacks = true
		}
	})
	return lacks
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Err.Error() }

// Unwrap gives the cause.
func (e *Error) Unwrap() error { return e.Err }

// Where gives the position of the expression that caused err, or "". Unlike the error's own words,
// it quotes no data, and so may be logged.
func Where(err error) string {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Pos.String()
	}
	return ""
}

// Expr is one compiled expression. It is safe for concurrent use.
type Expr struct {
	Text string

	node    *source.Node // the string that holds Text
	offset  int          // of Text in that string
	parsed  *cel.Ast
	program cel.Program
	plain   *plain // in place of those two, for what is no CEL

	declared  *source.Node   // the vars that it reads, as a mapping; nil if it reads none
	constants map[string]any // their values
}

// Compile reads n as bare CEL. It gives nil if n is absent or has a problem.
func Compile(n *source.Node, problems *source.Problems) *Expr {
	if n == nil {
		return nil
	}
	text, ok := n.Text()
	if b, isBool := n.Scalar.(bool); isBool {
		text, ok = fmt.Sprint(b), true
	}
	switch {
	case n.FromVars():
		problems.Add(n.Pos, "this expression is bare CEL", "remove the {{ }}, and write vars.name in it")
		return nil
	case !ok:
		problems.Expected(n, "an expression", "write CEL, in quotes if YAML reads it as something else")
		return nil
	case strings.HasPrefix(strings.TrimSpace(text), "{{"):
		problems.Add(n.Pos, "this expression is bare CEL", "remove the {{ }}")
		return nil
	}
	return compile(n, 0, text, problems)
}

func compile(n *source.Node, offset int, text string, problems *source.Problems) *Expr {
	e := &Expr{Text: text, node: n, offset: offset}
	parsed, issues := base().Parse(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(strings.TrimPrefix(first.Message, "Syntax error: "), " expecting ")
		hint := "compare with ==, join with && and ||, and put strings in 'quotes'"
		if strings.ContainsFunc(message, func(r rune) bool { return r != ' ' && unicode.Is(unicode.Zs, r) }) {
			hint = "type a plain space in place of this no-break or other special space"
		}
		problems.Add(e.at(first.Location), "not valid CEL: "+message, hint)
		return nil
	}
	orderRanges(parsed.NativeRep())
	program, err := base().Program(parsed, cel.CostTracking(costBySize{}), cel.CostLimit(MaxCost))
	if err != nil {
		problems.Add(n.At(offset), "not valid CEL: "+err.Error(), "write an object as {'key': value}")
		return nil
	}
	e.parsed, e.program = parsed, program
	if !e.bindVars(problems) {
		return nil
	}
	return e
}

// Pos is where the string that holds the expression starts.
func (e *Expr) Pos() source.Position { return e.node.Pos }

// at turns a place in the expression into a place in its file.
func (e *Expr) at(location common.Location) source.Position {
	line, column := 1, 0
	for i, r := range e.Text {
		if line > location.Line() || line == location.Line() && column >= location.Column() {
			return e.node.At(e.offset + i)
		}
		if column++; r == '\n' {
			line, column = line+1, 0
		}
	}
	return e.node.At(e.offset + len(e.Text))
}

func (e *Expr) atNode(part ast.Expr) source.Position {
	return e.at(e.parsed.NativeRep().SourceInfo().GetStartLocation(part.ID()))
}

func (e *Expr) walk(visit func(ast.Expr)) {
	if e.plain == nil {
		ast.PreOrderVisit(e.parsed.NativeRep().Expr(), ast.NewExprVisitor(visit))
	}
}

// Names lists the identifiers that the expression mentions.
func (e *Expr) Names() (names []string) {
	e.walk(func(part ast.Expr) {
		if part.Kind() == ast.IdentKind {
			names = append(names, part.AsIdent())
		}
	})
	return names
}

// States calls visit with the argument of each inState call.
func (e *Expr) States(visit func(id string, at func() source.Position)) {
	e.walk(func(part ast.Expr) {
		if call := part.AsCall(); call.FunctionName() == operators.In && call.Args()[1].AsIdent() == ActiveStates {
			id, _ := call.Args()[0].AsLiteral().(types.String)
			visit(string(id), func() source.Position { return e.atNode(call.Args()[0]) })
		}
	})
}

// Eval gives the expression's result as a JSON value. A timestamp or duration
// becomes a string, and an empty optional becomes null.
func (e *Expr) Eval(vars Vars) (any, error) {
	v, _, err := e.evalValue(vars)
	return v, err
}

// Bool evaluates a condition.
func (e *Expr) Bool(vars Vars) (bool, error) {
	if e.plain != nil {
		v, _, err := e.evalValue(vars)
		return v == true, err
	}
	result, err := e.eval(vars)
	if err != nil {
		return false, err
	}
	b, ok := result.(types.Bool)
	if !ok {
		return false, e.fail(fmt.Errorf("expected a bool, found %s", result.Type().TypeName()))
	}
	return bool(b), nil
}

// Bytes evaluates an expression that gives bytes or a string.
func (e *Expr) Bytes(vars Vars) ([]byte, error) {
	result, err := e.eval(vars)
	if err != nil {
		return nil, err
	}
	b, ok := result.ConvertToType(types.BytesType).(types.Bytes)
	if !ok {
		return nil, e.fail(fmt.Errorf("expected bytes, found %s", result.Type().TypeName()))
	}
	return b, nil
}

func (e *Expr) evalValue(vars Vars) (v any, present bool, err error) {
	if e.plain != nil {
		if v, present, err = e.plain.eval(vars); err != nil {
			return nil, false, e.fail(err)
		}
		return v, present, nil
	}
	result, err := e.eval(vars)
	if err != nil {
		return nil, false, err
	}
	if optional, ok := result.(*types.Optional); ok && !optional.HasValue() {
		return nil, false, nil
	}
	var c converter
	if v, err = c.convert(result, 0); err == nil {
		err = spend(vars, c.cost)
	}
	if err != nil {
		return nil, false, e.fail(err)
	}
	return v, true, nil
}

func (e *Expr) eval(vars Vars) (ref.Val, error) {
	result, details, err := e.program.Eval(activation{vars, e.constants})
	if cost := details.ActualCost(); cost != nil {
		if *cost > MaxCost {
			err = errTooCostly
		}
		if spent := spend(vars, *cost); spent != nil {
			err = spent
		}
	}
	if err != nil {
		return nil, e.fail(err)
	}
	return result, nil
}

func (e *Expr) fail(err error) error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return inner
	}
	return &Error{Pos: e.Pos(), expr: e, Err: fmt.Errorf("%w, in `%.200s`", err, strings.Join(strings.Fields(e.Text), " "))}
}

func spend(vars Vars, cost uint64) error {
	if meter, ok := vars.(Meter); ok {
		return meter.Spend(cost)
	}
	return nil
}

type activation struct {
	vars      Vars
	constants map[string]any
}

func (a activation) Parent() cel.Activation { return nil }

func (a activation) ResolveName(name string) (any, bool) {
	if a.constants != nil && name == varsName {
		return a.constants, true
	}
	v, ok := a.vars.Lookup(name)
	if err, failed := v.(error); failed {
		return types.WrapErr(err), true
	}
	return v, ok
}
