package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"jr2.local/machine/source"
)

// Check reports what is wrong with e's names and types in scope, and whether
// its result can stand where want is. It gives the result's type, which is
// [Any] after a problem. A nil e has no problems.
func (e *Expr) Check(scope *Scope, want *Type, problems *source.Problems) *Type {
	if e == nil {
		return Any
	}
	if e.plain != nil {
		return e.plain.check(scope, want, problems)
	}
	scope = e.withVars(scope)
	env, err := scope.checker()
	if err != nil {
		problems.Add(e.Pos(), err.Error(), "rename what collides with a name of CEL")
		return Any
	}
	checked, issues := env.Check(e.parsed)
	if issues.Err() != nil {
		for _, issue := range issues.Errors() {
			e.explain(scope, issue, problems)
		}
		return Any
	}
	e.checkEnums(scope, checked.NativeRep(), problems)
	got := scope.objects.fromCEL(checked.OutputType())
	if why := want.Mismatch(got); why != "" {
		problems.Add(e.node.At(e.offset), why, conversionHint(want))
		return Any
	}
	return got
}

func conversionHint(want *Type) string {
	switch want.Kind {
	case BoolKind:
		return "give true or false, or a comparison such as x != ''"
	case IntKind:
		return "give an integer, or convert with int(...)"
	case DoubleKind:
		return "give a number, or convert with double(...)"
	case StringKind:
		return "give a string, or convert with string(...)"
	case ObjectKind:
		if len(want.Fields) > 0 {
			return "give an object with " + strings.Join(want.FieldNames(), ", ")
		}
	}
	return "give " + want.String()
}

var (
	undefinedField = regexp.MustCompile(`^undefined field '(.*)'`)
	undeclared     = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	noOverload     = regexp.MustCompile(`^found no matching overload for '(.*)' applied to '(.*)'`)
	objectName     = regexp.MustCompile(objectPrefix + `\d+`)
)

// explain rewords one of CEL's errors.
func (e *Expr) explain(scope *Scope, issue *cel.Error, problems *source.Problems) {
	if usesObjectAsMap(issue.Message) {
		return
	}
	message := objectName.ReplaceAllString(issue.Message, "object")
	at := e.at(issue.Location)
	if m := undefinedField.FindStringSubmatch(message); m != nil {
		hint := "declare it in the schema"
		if object := scope.objects.missed[m[1]]; object != nil && len(object.Fields) > 0 {
			hint = source.Suggest(m[1], object.FieldNames())
		}
		problems.Add(e.near(issue.Location, m[1]), fmt.Sprintf("unknown field %q", m[1]), hint)
	} else if m := undeclared.FindStringSubmatch(message); m != nil {
		e.explainName(scope, issue.Location, m[1], problems)
	} else if m := noOverload.FindStringSubmatch(message); m != nil {
		name := strings.Trim(m[1], "_@")
		hint := "convert with int(...), double(...) or string(...)"
		if m[2] == "(int, double)" || m[2] == "(double, int)" {
			hint = "integers and doubles do not mix: write 2.0 for 2, or convert with double(...)"
		} else if strings.Contains(m[2], "null") {
			hint = "to mix a value with null, wrap it in dyn(...)"
		}
		problems.Add(at, fmt.Sprintf("%q does not apply to %s", name, m[2]), hint)
	} else {
		problems.Add(at, message, "check the types of its parts")
	}
}

func (e *Expr) explainName(scope *Scope, location common.Location, name string, problems *source.Problems) {
	switch {
	case name == ActiveStates:
		problems.Add(e.node.At(e.offset+strings.Index(e.Text, "inState")), "inState is not available here", "use it in a guard or an action")
	case slices.Contains(e.Names(), name):
		known := slices.DeleteFunc(slices.Collect(maps.Keys(scope.vars)), func(name string) bool { return name == ActiveStates })
		if _, near := source.Closest(name, []string{varsName}); near && e.node.Vars != nil || len(known) == 0 {
			known = append(known, varsName)
		}
		problems.Unknown(e.at(location), "name", name, known)
	default:
		known := append(slices.Collect(maps.Keys(base().Functions())), "inState", "has", "all", "exists", "map", "filter")
		hint := "use a function of CEL or of its strings, lists, sets, math or encoders extensions"
		if _, ok := source.Closest(name, known); ok {
			hint = source.Suggest(name, known)
		}
		problems.Add(e.at(common.NewLocation(location.Line(), location.Column()-len(name))), fmt.Sprintf("unknown function %q", name), hint)
	}
}

// near finds word at or after location: CEL points at the dot before a field.
func (e *Expr) near(location common.Location, word string) source.Position {
	lines := strings.Split(e.Text, "\n")
	if location.Line() < 1 || location.Line() > len(lines) {
		return e.Pos()
	}
	line := []rune(lines[location.Line()-1])
	column := min(max(location.Column(), 0), len(line))
	before, _, found := strings.Cut(string(line[column:]), "."+word)
	if !found {
		before, _, found = strings.Cut(string(line[column:]), "?"+word)
	}
	if found {
		column += len([]rune(before)) + 1
	}
	return e.at(common.NewLocation(location.Line(), column))
}

// usesObjectAsMap recognises the errors that arise only because the checker
// takes objects for structs. When the expression runs they are maps.
func usesObjectAsMap(message string) bool {
	objects := strings.Count(message, objectPrefix)
	if objects == 0 {
		return false
	}
	m := noOverload.FindStringSubmatch(message)
	if m == nil {
		return strings.Contains(message, "range of a comprehension")
	}
	switch m[1] {
	case operators.Index, operators.OptIndex, operators.In, "size":
		return true
	}
	return objects > 1 || strings.Contains(m[2], "map(")
}

// checkEnums reports a comparison of a field with a string that it never holds.
func (e *Expr) checkEnums(scope *Scope, tree *ast.AST, problems *source.Problems) {
	compare := func(field, literal ast.Expr) {
		text, isText := literal.AsLiteral().(types.String)
		if !isText || field.Kind() != ast.SelectKind {
			return
		}
		name := field.AsSelect().FieldName()
		object := scope.objects.byName[tree.GetType(field.AsSelect().Operand().ID()).TypeName()]
		if object == nil {
			return
		}
		if values := object.Field(name).Enum; values != nil && !slices.Contains(values, string(text)) {
			problems.Add(e.atNode(literal), fmt.Sprintf("%s is never %q", name, text), source.Suggest(string(text), values))
		}
	}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(part ast.Expr) {
		switch call := part.AsCall(); call.FunctionName() {
		case operators.Equals, operators.NotEquals:
			compare(call.Args()[0], call.Args()[1])
			compare(call.Args()[1], call.Args()[0])
		case operators.In:
			for _, item := range call.Args()[1].AsList().Elements() {
				compare(call.Args()[0], item)
			}
		}
	}))
}
