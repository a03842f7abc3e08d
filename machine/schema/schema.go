// Package schema compiles the JSON Schemas in users' files, validates values
// against them, and gives their types to the expression checker.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const (
	resource  = "jr2:///schema"
	maxIssues = 10 // that one Error lists
)

var english = message.NewPrinter(language.English)

// Schema is a compiled JSON Schema, draft 2020-12 unless it names another. A
// nil Schema accepts anything. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	json     json.RawMessage
	typ      *expr.Type
}

// Compile reads n as a schema, and also reports misspelt keywords. It gives nil
// if n is absent or cannot be compiled.
func Compile(n *source.Node, problems *source.Problems) *Schema {
	var found source.Problems
	lint(n, &found)
	*problems = append(*problems, found...)
	if found.HasErrors() {
		return nil
	}
	return Open(n, problems)
}

// Open is [Compile] for a schema that was checked before it was stored.
func Open(n *source.Node, problems *source.Problems) *Schema {
	if n == nil {
		return nil
	}
	doc := n.Value()
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // no scheme, so no file and no network
	c.AssertFormat()
	var compiled *jsonschema.Schema
	err := c.AddResource(resource, doc)
	if err == nil {
		compiled, err = c.Compile(resource)
	}
	if err != nil {
		explain(n, err, problems)
		return nil
	}
	return &Schema{compiled: compiled, json: json.RawMessage(value.JSON(doc)), typ: typer{}.of(compiled)}
}

func explain(n *source.Node, err error, problems *source.Problems) {
	const hint = "see JSON Schema draft 2020-12"
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			seen := map[*source.Node]bool{}
			for _, leaf := range leaves(cause, true) {
				if at := n.Descend(leaf.InstanceLocation); !seen[at] {
					seen[at] = true
					problems.Add(at.Pos, "not a valid schema: "+leaf.ErrorKind.LocalizedString(english), hint)
				}
			}
			return
		}
	}
	problems.Add(n.Pos, "not a valid schema: "+strings.ReplaceAll(err.Error(), resource, ""), hint)
}

// JSON gives the schema as its author wrote it, or nil for a nil Schema.
func (s *Schema) JSON() json.RawMessage {
	if s == nil {
		return nil
	}
	return s.json
}

// Type gives the type of the values that [Schema.Parse] returns.
func (s *Schema) Type() *expr.Type {
	if s == nil {
		return expr.Any
	}
	return s.typ
}

// Error says where a value misses its schema.
type Error struct {
	Issues []string // each "path: what is wrong", such as "/items/0/id: got string, want integer"
}

func (e *Error) Error() string { return strings.Join(e.Issues, "; ") }

// Validate gives an [*Error] if v misses the schema.
func (s *Schema) Validate(v any) error {
	return s.validate(v, func(*jsonschema.ValidationError) bool { return false })
}

func (s *Schema) validate(v any, excused func(*jsonschema.ValidationError) bool) error {
	if s == nil {
		return nil
	}
	err := s.compiled.Validate(v)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var issues []string
	for _, leaf := range slices.DeleteFunc(leaves(invalid, false), excused) {
		issues = append(issues, describe(leaf)...)
	}
	if issues == nil {
		return nil
	}
	slices.Sort(issues)
	if issues = slices.Compact(issues); len(issues) > maxIssues {
		issues = append(issues[:maxIssues], fmt.Sprintf("and %d more", len(issues)-maxIssues))
	}
	return &Error{Issues: issues}
}

// Parse fills in v's defaults, validates it, and gives its numbers the types
// that the schema names.
func (s *Schema) Parse(v any) (any, error) {
	v = s.Type().Conform(v)
	return v, s.Validate(v)
}

// leaves gives the innermost causes. Those of an anyOf or oneOf are each only
// one way of being right, so they are left out unless alternatives is set.
func leaves(err *jsonschema.ValidationError, alternatives bool) (found []*jsonschema.ValidationError) {
	switch err.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		if !alternatives {
			return []*jsonschema.ValidationError{err}
		}
	}
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	for _, cause := range err.Causes {
		found = append(found, leaves(cause, alternatives)...)
	}
	return found
}

func describe(err *jsonschema.ValidationError) (issues []string) {
	add := func(what string, field ...string) {
		issues = append(issues, fmt.Sprintf("/%.200s: %.300s", strings.Join(slices.Concat(err.InstanceLocation, field), "/"), what))
	}
	switch k := err.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			add("is required", name)
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			add("is not allowed", name)
		}
	case *kind.AnyOf, *kind.OneOf:
		add("does not fit the schema's alternatives")
	default:
		add(k.LocalizedString(english))
	}
	return issues
}
