package expr

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"jr2.local/machine/source"
)

// varsName is the variable that holds the constants of jr2.yaml.
const varsName = "vars"

// bindVars gives e the values of the vars that it reads, and reports whether they all exist.
func (e *Expr) bindVars(problems *source.Problems) bool {
	declared, known := e.node.Vars, len(*problems)
	if declared == nil {
		return true
	}
	for _, ident := range e.freeNames() {
		if ident.AsIdent() != varsName {
			continue
		}
		if e.constants == nil {
			e.constants, e.declared = map[string]any{}, &source.Node{Kind: source.Mapping}
		}
		parent, _ := ident.Parent()
		name, one := selected(parent)
		names := []string{name}
		if !one {
			names = declared.Names()
		}
		for _, name := range names {
			found := declared.Read(name)
			if _, bound := e.constants[name]; found == nil {
				at := e.near(e.parsed.NativeRep().SourceInfo().GetStartLocation(ident.ID()), name)
				problems.Add(at, fmt.Sprintf("unknown var %q", name), suggestVar(name, declared.Names()))
			} else if !bound {
				e.constants[name] = found.Value
				e.declared.Entries = append(e.declared.Entries, source.Entry{Key: name, Value: found.Node})
			}
		}
	}
	return len(*problems) == known
}

func suggestVar(name string, known []string) string {
	if _, near := source.Closest(name, known); near {
		return source.Suggest(name, known)
	}
	return "declare it under vars in jr2.yaml"
}

// selected gives the name that part takes from its operand, as x.name, x.?name and x['name'] do.
func selected(part ast.Expr) (name string, ok bool) {
	if part == nil {
		return "", false
	}
	if part.Kind() == ast.SelectKind {
		return part.AsSelect().FieldName(), true
	}
	switch call := part.AsCall(); call.FunctionName() {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		text, ok := call.Args()[1].AsLiteral().(types.String)
		return string(text), ok
	}
	return "", false
}

// freeNames lists the identifiers whose values must come from outside the expression.
func (e *Expr) freeNames() []ast.NavigableExpr {
	idents := ast.MatchDescendants(ast.NavigateAST(e.parsed.NativeRep()), ast.KindMatcher(ast.IdentKind))
	return slices.DeleteFunc(idents, func(ident ast.NavigableExpr) bool { return ofCEL(ident) || bound(ident) })
}

// ofCEL recognises a type, and the first part of a function's name, as in base64.encode.
func ofCEL(ident ast.NavigableExpr) bool {
	if _, isType := base().CELTypeProvider().FindIdent(ident.AsIdent()); isType {
		return true
	}
	parent, ok := ident.Parent()
	return ok && base().HasFunction(ident.AsIdent()+"."+parent.AsCall().FunctionName())
}

// bound recognises the variable of a comprehension around ident.
func bound(ident ast.NavigableExpr) bool {
	for part := ident; ; {
		parent, ok := part.Parent()
		if !ok {
			return false
		}
		if c := parent.AsComprehension(); parent.Kind() == ast.ComprehensionKind && part.ID() != c.IterRange().ID() && part.ID() != c.AccuInit().ID() &&
			slices.Contains([]string{c.IterVar(), c.IterVar2(), c.AccuVar()}, ident.AsIdent()) {
			return true
		}
		part = parent
	}
}

// constant reports whether e needs nothing but vars.
func (e *Expr) constant() bool {
	return !slices.ContainsFunc(e.freeNames(), func(ident ast.NavigableExpr) bool { return ident.AsIdent() != varsName })
}

// withVars adds to scope the vars that e reads, each with the type of its value.
func (e *Expr) withVars(scope *Scope) *Scope {
	if e.declared == nil {
		return scope
	}
	return scope.With(varsName, dataTemplate(e.declared).Shape())
}

// dataTemplate is the template of n with no placeholder in it.
func dataTemplate(n *source.Node) *Template {
	origin := new(source.Origin)
	return CompileTemplate(n.Moved(func(source.Position) source.Position { return source.Position{Origin: origin} }), nil)
}

// named gives the var, or the part of one, that part names and does nothing else with; or nil.
func (e *Expr) named(part ast.Expr) *source.Node {
	switch {
	case part.Kind() == ast.SelectKind && !part.AsSelect().IsTestOnly():
		return e.named(part.AsSelect().Operand()).Get(part.AsSelect().FieldName())
	case part.AsIdent() == varsName:
		return e.declared
	}
	return nil
}
