package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"jr2.local/machine/source"
)

// Read is one field that an expression selects.
type Read struct {
	Field  string
	Pos    source.Position
	Tested bool // by has() or ?., so the field may be absent
}

// Reads lists the fields that the expression selects from a path such as
// "event.output".
func (e *Expr) Reads(path string) (reads []Read) {
	if e == nil {
		return nil
	}
	e.walk(func(part ast.Expr) {
		if sel := part.AsSelect(); part.Kind() == ast.SelectKind && pathOf(sel.Operand()) == path {
			at := e.near(e.parsed.NativeRep().SourceInfo().GetStartLocation(part.ID()), sel.FieldName())
			reads = append(reads, Read{Field: sel.FieldName(), Pos: at, Tested: sel.IsTestOnly()})
		} else if call := part.AsCall(); call.FunctionName() == operators.OptSelect && pathOf(call.Args()[0]) == path {
			field, _ := call.Args()[1].AsLiteral().Value().(string)
			reads = append(reads, Read{Field: field, Pos: e.atNode(part), Tested: true})
		}
	})
	return reads
}

func pathOf(e ast.Expr) string {
	if e.Kind() == ast.SelectKind {
		return pathOf(e.AsSelect().Operand()) + "." + e.AsSelect().FieldName()
	}
	return e.AsIdent()
}

// Fields lists the fields that the expression reads of a variable, and whether it also uses that as one value.
func (e *Expr) Fields(variable string) (fields []string, whole bool) {
	if e == nil {
		return nil, false
	}
	for _, r := range e.Reads(variable) {
		fields = append(fields, r.Field)
	}
	mentions := slices.DeleteFunc(e.Names(), func(name string) bool { return name != variable })
	return fields, len(mentions) > len(fields)
}
