package schema

import (
	"slices"
	"strings"

	"jr2.local/machine/source"
)

// The keywords of JSON Schema, by what they hold.
var (
	holdSchemas = strings.Fields(`items prefixItems additionalItems unevaluatedItems contains additionalProperties
		unevaluatedProperties propertyNames allOf anyOf oneOf not if then else contentSchema`)
	holdNamedSchemas = strings.Fields(`properties patternProperties dependentSchemas $defs definitions`)
	keywords         = slices.Concat(holdSchemas, holdNamedSchemas, strings.Fields(`$schema $id $ref $anchor $comment
		type enum const required dependentRequired format pattern minLength maxLength minimum maximum exclusiveMinimum
		exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains minProperties maxProperties
		title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType`))
	typeNames = strings.Fields("object array string integer number boolean null")
)

// lint reports what JSON Schema would silently ignore, or word badly.
func lint(n *source.Node, problems *source.Problems) {
	if n == nil {
		return
	}
	if _, isBool := n.Scalar.(bool); !isBool && n.Kind != source.Mapping {
		problems.Expected(n, "a schema", "write a mapping such as {type: string}")
	}
	for _, entry := range n.Entries {
		switch {
		case slices.Contains(holdSchemas, entry.Key):
			for _, inner := range entry.Value.Each() {
				lint(inner, problems)
			}
		case slices.Contains(holdNamedSchemas, entry.Key):
			for _, inner := range problems.Entries(entry.Value) {
				lint(inner.Value, problems)
			}
		case entry.Key == "type":
			lintType(entry.Value, problems)
		case entry.Key == "required":
			lintRequired(n, entry.Value, problems)
		case entry.Key == "$ref":
			if ref, ok := problems.Text(entry.Value); ok && !strings.HasPrefix(ref, "#") {
				problems.Add(entry.Value.Pos, "a $ref cannot leave its schema", `put the schema under $defs and write "#/$defs/name"`)
			}
		case !slices.Contains(keywords, entry.Key) && !strings.HasPrefix(entry.Key, "x-"):
			hint := "fields go under properties"
			if _, ok := source.Closest(entry.Key, keywords); ok {
				hint = source.Suggest(entry.Key, keywords)
			}
			problems.Add(entry.Pos, `unknown schema keyword "`+entry.Key+`"`, hint)
		}
	}
}

func lintType(n *source.Node, problems *source.Problems) {
	for _, name := range n.Each() {
		if name.IsNull() {
			problems.Add(name.Pos, "a type is a string", `write "null" in quotes`)
		} else {
			problems.OneOf(name, "type", typeNames...)
		}
	}
}

// lintRequired reports a required name that is nearly one of the properties.
func lintRequired(schema, required *source.Node, problems *source.Problems) {
	if required.Kind != source.List {
		problems.Expected(required, "a list of names", "write required: [name] beside properties")
	}
	properties := schema.Get("properties").Keys()
	for _, item := range required.Items {
		if name, ok := problems.Text(item); ok && !slices.Contains(properties, name) {
			if _, near := source.Closest(name, properties); near && len(name) > 2 {
				problems.Unknown(item.Pos, "property", name, properties)
			}
		}
	}
}
