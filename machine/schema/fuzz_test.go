package schema_test

import (
	"testing"

	"jr2.local/machine/schema"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// A value that a schema has taken is taken again, unchanged.
func FuzzSchema(f *testing.F) {
	f.Add(`{type: object, required: [n], properties: {n: {type: number}, l: {type: array, items: {enum: [1, a]}, default: [a]}}}`, `{"n":3}`)
	f.Add(`{$defs: {t: {properties: {next: {$ref: "#/$defs/t"}}}}, anyOf: [{$ref: "#/$defs/t"}, {type: [integer, "null"]}]}`, `{"next":{}}`)
	f.Fuzz(func(t *testing.T, text, given string) {
		var problems source.Problems
		s := schema.Compile(source.Parse("f", []byte(text), &problems), &problems)
		v, err := value.Decode([]byte(given))
		if err != nil || problems.HasErrors() {
			return
		}
		if v, err = s.Parse(v); err != nil {
			return
		}
		if again, err := s.Parse(v); err != nil || !value.Equal(again, v) {
			t.Fatalf("%s became %s: %v", value.JSON(v), value.JSON(again), err)
		}
	})
}
