package schema_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

func compile(yaml string) (*schema.Schema, source.Problems) {
	var problems source.Problems
	return schema.Compile(source.Parse("f", []byte(yaml), &problems), &problems), problems
}

const order = `
type: object
required: [count]
additionalProperties: false
properties:
  count: {type: integer}
  region: {type: string, default: eu}
  at: {type: string, format: date-time}
  lines: {type: array, items: {$ref: "#/$defs/line"}}
$defs:
  line:
    properties:
      price: {type: [number, "null"]}
      parts: {type: array, items: {$ref: "#/$defs/line"}}
`

func TestParse(t *testing.T) {
	s, problems := compile(order)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	for text, want := range map[string]string{
		`{"count":3.0,"lines":[{"price":3},{"price":9007199254740993}]}`: `{"count":3,"lines":[{"price":3.0},{"price":9007199254740993}],"region":"eu"}`,
		`{"count":1.5,"lines":[{"price":"a"}]}`:                          `/count: got number, want integer; /lines/0/price: got string, want null or number`,
		`{"cuont":1}`:                                                    `/count: is required; /cuont: is not allowed`,
		`{"count":1,"at":"soon"}`:                                        `/at: 'soon' is not valid date-time: less than 20 characters long`,
		`[]`:                                                             `/: got array, want object`,
	} {
		given, _ := value.Decode([]byte(text))
		before, _ := value.Encode(given)
		parsed, err := s.Parse(given)
		got, _ := value.Encode(parsed)
		if err != nil {
			got = []byte(err.Error())
		}
		if after, _ := value.Encode(given); string(got) != want || !cmp.Equal(before, after) {
			t.Errorf("Parse(%s) = %s, want %s; the argument is now %s", text, got, want, after)
		}
	}
}

func TestTypes(t *testing.T) {
	s, _ := compile(`
allOf:
  - properties: {a: {enum: [x, y]}}
  - properties: {b: {oneOf: [{type: integer}, {type: "null"}]}, c: {type: object}}`)
	typ := s.Type()
	if a, b := typ.Field("a"), typ.Field("b"); len(a.Enum) != 2 || b.Kind != expr.IntKind || !b.Nullable {
		t.Errorf("a = %#v, b = %#v", a, b)
	}
	if typ.Field("d") != nil || typ.Field("c").Field("d") != expr.Any {
		t.Error("an object must have other fields only if it names none")
	}
}

func TestProblems(t *testing.T) {
	for yaml, want := range map[string]string{
		`{type: object, requird: [a]}`:              `f:1:16: unknown schema keyword "requird"; did you mean "required"?`,
		`{repo: {type: string}}`:                    `f:1:2: unknown schema keyword "repo"; fields go under properties`,
		`{properties: {a: {type: strng}}}`:          `f:1:25: unknown type "strng"; did you mean "string"?`,
		`{properties: {a: string}}`:                 `f:1:18: expected a schema, found the string "string"`,
		`{properties: {repo: {}}, required: [rep]}`: `f:1:37: unknown property "rep"; did you mean "repo"?`,
		`{properties: {a: {required: true}}}`:       `f:1:29: expected a list of names, found true`,
		`{properties: {a: {minLength: -1}}}`:        `f:1:30: not a valid schema: minimum: got -1, want 0`,
		`{pattern: "("}`:                            `f:1:11: not a valid schema`,
		`{$ref: "other.json"}`:                      `f:1:8: a $ref cannot leave its schema`,
		`{$ref: "#/$defs/a"}`:                       `f:1:1: not a valid schema`,
	} {
		if s, problems := compile(yaml); s != nil || len(problems) != 1 || !strings.HasPrefix(problems.String(), want) {
			t.Errorf("%s:\n got %s\nwant %s", yaml, problems, want)
		}
	}
}
