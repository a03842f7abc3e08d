package expr_test

import (
	"strings"
	"testing"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

var (
	user = expr.Object(map[string]*expr.Type{"name": expr.String, "age": expr.Int}, "name")
	vars = expr.Map{
		"x": map[string]any{
			"id": int64(1<<53 + 1), "ratio": 2.0, "text": "{{ x.id }}", "note": nil, "mood": "calm",
			"user": map[string]any{"name": "a"}, "users": []any{map[string]any{"name": "b"}},
			"counts": map[string]any{"d": int64(4), "b": int64(2), "a": int64(1), "c": int64(3), "e": int64(5)},
		},
		"now": time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	types = map[string]*expr.Type{
		"now": expr.Timestamp,
		"x": expr.Object(map[string]*expr.Type{
			"id": expr.Int, "ratio": expr.Double, "text": expr.String, "note": {Kind: expr.StringKind, Nullable: true},
			"mood": expr.Enum("calm", "cross"), "user": user, "users": expr.ListOf(user), "counts": expr.MapOf(expr.Int),
		}),
	}
)

func compile(yaml string, want *expr.Type) (*expr.Template, source.Problems) {
	var problems source.Problems
	template := expr.CompileTemplate(source.Parse("f", []byte(yaml), &problems), &problems)
	template.Check(expr.NewScope(types), want, &problems)
	return template, problems
}

func TestWhatChecksAlsoRuns(t *testing.T) {
	for yaml, want := range map[string]string{
		`"{{ x.id + 1 }}"`: `9007199254740994`,
		`["{{ x.ratio }}", "{{ x.ratio }}x", " {{ 1 }}"]`: `[2.0,"2x"," 1"]`,
		`"<{{ x.text }}>"`: `"<{{ x.id }}>"`,
		`"{{ '{{' }} {{ '}}' }} {{ {'a': {'b': 1}} }}"`:                                       `"{{ }} {\"a\":{\"b\":1}}"`,
		`{a: "{{ x.user.?age }}", b: ["{{ x.user.?age }}"]}`:                                  `{"b":[]}`,
		`"{{ x.user.?age.orValue(7) }}"`:                                                      `7`,
		`"{{ x.note == null }}"`:                                                              `true`,
		`"{{ x.ratio > 1 }}"`:                                                                 `true`,
		`"{{ x.counts.map(k, k).join() }}"`:                                                   `"abcde"`,
		`"{{ x.counts.transformList(k, v, v) }}"`:                                             `[1,2,3,4,5]`,
		`"{{ {'b': 1, 'a': 1, 'c': 1}.filter(k, true) }}"`:                                    `["a","b","c"]`,
		`"{{ x.users.map(u, u.name.upperAscii()) }}"`:                                         `["B"]`,
		`"{{ x.users + [{'name': 'c'}] }}"`:                                                   `[{"name":"b"},{"name":"c"}]`,
		`"{{ ['name' in x.user, x.user['name'], size(x)>0] }}"`:                               `[true,"a",true]`,
		`"{{ x.user.all(k, k == 'name') ? x.user : {} }}"`:                                    `{"name":"a"}`,
		`"{{ now + duration('90m') }} {{ duration('90m') }}"`:                                 `"2030-01-01T01:30:00Z 5400s"`,
		`"{{ math.greatest(1, 2) }} {{ sets.contains([1], [1]) }} {{ base64.encode(b'a') }}"`: `"2 true YQ=="`,
		`"{{ lists.range(50000).map(i, i + 1).size() }}"`:                                     `50000`,
	} {
		template, problems := compile(yaml, expr.Any)
		if len(problems) > 0 {
			t.Errorf("%s: %s", yaml, problems)
			continue
		}
		v, err := template.Eval(vars)
		if got, _ := value.Encode(v); err != nil || string(got) != want {
			t.Errorf("%s = %s, %v, want %s", yaml, got, err, want)
		}
	}
}

func TestCheckerMessages(t *testing.T) {
	for yaml, want := range map[string]string{
		`name: "é {{ x.user.naem }}"`:               `f:1:20: unknown field "naem"; did you mean "name"?`,
		`name: "{{ x.users.map(u, u.nme)[0] }}"`:    `f:1:28: unknown field "nme"; did you mean "name"?`,
		`name: "{{ has(x.usr) ? 'a' : 'b' }}"`:      `f:1:17: unknown field "usr"; did you mean "user"?`,
		`name: "{{ x.?txt.orValue('') }}"`:          `f:1:14: unknown field "txt"; did you mean "text"?`,
		"name: >\n  {{ x.text +\n    y.text }}":     `f:3:5: unknown name "y"; did you mean "x"?`,
		`name: "{{ x.text.trimm() }}"`:              `f:1:18: unknown function "trimm"; did you mean "trim"?`,
		`name: "{{ x.id }}"`:                        `f:1:11: expected a string, found an integer; give a string, or convert with string(...)`,
		`name: "a{{ x.ratio * 2 }}"`:                `f:1:20: "*" does not apply to (double, int); integers and doubles do not mix: write 2.0 for 2, or convert with double(...)`,
		`name: "a{{ x.user + 1 }}"`:                 `f:1:19: "+" does not apply to (object, int); convert with int(...), double(...) or string(...)`,
		`name: "a{{ x.mood in ['calm', 'crss'] }}"`: `f:1:31: mood is never "crss"; did you mean "cross"?`,
		`name: "{{ x.text"`:                         `f:1:8: this {{ is never closed; close it with }}, or write {{ '{{' }} for the characters themselves`,
		`name: "{{ inState('#a') }}"`:               `f:1:11: inState is not available here; use it in a guard or an action`,
		`nme: a`:                                    `f:1:1: unknown key "nme"; did you mean "name"?`,
		`age: 1`:                                    `f:1:1: the key "name" is missing; add it`,
		`"{{ x }}"`:                                 `f:1:5: the field "name" is missing; give an object with age, name`,
	} {
		if _, problems := compile(yaml, user); problems.String() != want {
			t.Errorf("%s:\n got %s\nwant %s", yaml, problems, want)
		}
	}
}

func TestEvaluationErrors(t *testing.T) {
	double := func(start, step string) string {
		return "cel.bind(a, " + start + ", " + strings.Repeat("cel.bind(a, "+step+", ", 40) + "a" + strings.Repeat(")", 41)
	}
	for text, want := range map[string]string{
		"x.user.age":  "f:1:1: no such key: age, in `x.user.age`",
		"1.0 / 0.0":   "not a JSON number",
		"{1: 2}":      "must be strings",
		"x.id * x.id": "overflow",
		"lists.range(2000).all(i, lists.range(2000).all(j, true))": "costs more than the limit",
		double("'text'", "a + a"):                                  "costs more than the limit",
		double("[1]", "a + a"):                                     "costs more than the limit",
		double("dyn(1)", "dyn([a, a])"):                            "costs more than the limit",
	} {
		template, problems := compile(`"{{ `+text+` }}"`, expr.Any)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		if _, err := template.Eval(vars); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: error = %v, want %q in it", text, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(`a {{ x.users.map(u, {'k': u.?name}) }} b {{ '}}' }}`)
	f.Fuzz(func(t *testing.T, text string) {
		var problems source.Problems
		template := expr.CompileTemplate(&source.Node{Scalar: text}, &problems)
		if template.Check(expr.NewScope(types), expr.Any, &problems); len(problems) > 0 {
			return
		}
		if v, err := template.Eval(vars); err == nil {
			if _, err := value.Encode(v); err != nil {
				t.Fatalf("the result is not JSON: %v", err)
			}
		}
	})
}
