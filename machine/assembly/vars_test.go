package assembly_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/machine/assembly"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

func buildWithVars(vars, workflow string) (*assembly.Assembly, source.Problems) {
	return assembly.Build(assembly.Source{
		Files: map[string][]byte{"workflows/w.yaml": []byte(workflow)}, Secrets: []string{"KEY"}, Providers: []string{"local"},
		Kinds: map[string][]byte{"kinds/k.yaml": []byte(`{api: 1, webhook: {token: {header: "{{ 'X-' + vars.h }}"}, event: {path: type}}, events: {ping: {}}}`)},
		Vars:  source.Parse("jr2.yaml", []byte(vars+"\nh: Token"), new(source.Problems)), Environment: "production",
	})
}

// playStored runs a scenario on the Assembly as runhost would open it.
func playStored(t rapid.TB, vars, workflow, steps string) *assembly.Assembly {
	t.Helper()
	built, problems := buildWithVars(vars, workflow)
	if problems.HasErrors() {
		t.Fatalf("%s", problems)
	}
	a, err := assembly.Open(built.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	results, problems := scenario.Run(a, "workflows/w.test.yaml", []byte("tests: [{name: t, input: {n: 2}, steps: "+steps+"}]"))
	if len(problems) > 0 || results[0].Failure != nil {
		t.Fatalf("%s %+v", problems, results)
	}
	return a
}

func TestVarsStandInAnyFieldAndAreStored(t *testing.T) {
	a := playStored(t, `
origin: https://api.example.com
soak: 1h
limits: {low: 1, ratio: 0.5}
regions: [eu, us]
method: PUT
model: local/small
unread: hidden`, `
input: {type: object, properties: {n: {type: integer}}}
context: {left: "{{ vars.regions }}", size: "{{ size(vars.regions.map(input, input + 'x')) * math.greatest(1, 2) }}", absent: "{{ vars.limits[?'no'] }}"}
delays: {soak: "{{ vars.soak }}"}
actors:
  put:
    http:
      method: "{{ vars.method }}"
      url: "{{ vars.origin }}/v1"
      auth: {bearer: KEY}
      request: {json: "{{ vars.regions[0] }}-{{ input }}"}
  clerk: {agent: {model: "{{ vars.model }}", workspace: none}}
initial: soaking
states:
  soaking: {after: {soak: {guard: "input.n > vars.limits.low && vars['limits'].ratio < 1.0", target: calling}}}
  calling: {invoke: {src: put, input: "{{ input.n }}", onDone: done}}
  done: {type: final}`,
		`[{advance: 59m}, {expect: {value: soaking, context: {left: [eu, us], size: 4}}}, {advance: 1m}, {expect: {requests: {put: {method: PUT, json: eu-2}}}}]`)
	if origin := a.Placements()[0].Origin; origin != "https://api.example.com:443" || a.Environment != "production" {
		t.Errorf("origin and environment = %s and %s", origin, a.Environment)
	}
	if strings.Contains(string(a.Bytes()), "hidden") {
		t.Error("the Assembly holds a var that it does not read")
	}
}

func TestAVarsTextIsNeverExpanded(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{{", "}}", " input.n ", "vars.a", "'", `"`, `\`, "\n", "é", "{{ 1 + 1 }}"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "text"), "")
		spelt := "{{ vars.h.substring(0, 0) }}" + strings.ReplaceAll(text, "{{", "{{ '{{' }}") // A scenario reads vars too.
		playStored(t, "a: "+value.JSON(text),
			`{initial: done, states: {done: {type: final}}, output: ["{{ vars.a }}", "{{ vars.a }}!", "{{ vars.a }}{{ input.n }}"]}`,
			"[{expect: {output: "+value.JSON([]any{spelt, spelt + "!", spelt + "2"})+"}}]")
	})
}

func TestTheHashFollowsAVarsValueAndNotItsLine(t *testing.T) {
	hash := func(vars string) string {
		a, _ := buildWithVars(vars, `{output: "{{ vars.a }}", type: final}`)
		return a.Hash()
	}
	if one := hash("a: 1"); one != hash("b: 2\n\na: 1") || one == hash("a: 2") {
		t.Error("the hash depends on something else than the values that are read")
	}
}

func TestEachSlipWithAVarIsOneProblem(t *testing.T) {
	vars := "url: https://a.example.com\nn: 3\nname: KEY\ncel: 'true'\ndb: {host: x}\nodd: 'https://{{ x }}'\nbig: " + strings.Repeat("x", 100_000) +
		"\napi: {version: 1.10}"
	call := func(fields string) string { return "actors: {a: {http: {method: GET, " + fields + "}}}" }
	for workflow, want := range map[string]string{
		call(`url: "{{ vars.ulr }}/x"`):                                        `1:48: unknown var "ulr"; did you mean "url"?`,
		call(`url: "{{ vars.db.hots }}"`):                                      `1:51: unknown field "hots"; did you mean "host"?`,
		call(`url: "{{ vars.url + }}"`):                                        `not valid CEL`,
		call(`url: "{{ vars.url }}/{{ input.x }}"`):                            `1:55: an expression cannot stand here`,
		call(`url: "{{ vars.odd }}"`):                                          `(from vars.odd at jr2.yaml:6:6)`,
		call(`url: "{{ vars.db.host }}/{{ vars.n }}"`):                         `(from vars.db.host at jr2.yaml:5:12 and vars.n at jr2.yaml:2:4)`,
		call(`url: "{{ vars.url }}", timeout: "{{ vars.nope }}"`):              `unknown var "nope"; declare it under vars`,
		call(`url: "{{ vars.url }}", maxBody: "{{ vars.n / 0 }}"`):             `division by zero`,
		call(`url: "{{ vars.url }}", auth: {bearer: "{{ vars.name }}"}`):       `a var cannot name a secret`,
		`guards: {g: "{{ vars.cel }}"}`:                                        `this expression is bare CEL`,
		`guards: {g: "vars.n == 'three'"}`:                                     `"==" does not apply to (int, string)`,
		`guards: {g: "input.n > vars.m"}`:                                      `1:29: unknown var "m"`,
		`guards: {g: "input.n > var.n"}`:                                       `reserved identifier`,
		call(`url: "{{ vars.url }}/v{{ vars.api.version }}"`):                  `jr2.yaml:8:16: YAML reads 1.10 as a number, which as text is 1.1; put it in quotes`,
		`output: "{{ input.n }} v{{ vars.api.version }}"`:                      `YAML reads 1.10 as a number`,
		`output: [{"{{ vars.name }}": "{{ vars.api.version }}"}]`:              `1:11: a key takes no vars`,
		`after: {"{{ vars.n }}s": .s}`:                                         `an after key cannot hold an expression`,
		call(`url: "{{ vars.url }}", auth: {bearer: abc8Q~pasted.value-1234}`): `this is not the name of a declared secret`,
		`guards: {vars: "true"}`:                                               `"vars" cannot be a guard's name`,
		`meta: [` + strings.Repeat(`"{{ vars.big }}", `, 50) + `]`:             `vars put more than 4 MiB into this file`,
	} {
		_, problems := buildWithVars(vars, workflow+"\ninitial: s\nstates: {s: {type: final}}")
		var errs source.Problems
		for _, problem := range problems {
			if !problem.Warning {
				errs = append(errs, problem)
			}
		}
		if len(errs) != 1 || !strings.Contains(errs.String(), want) {
			t.Errorf("%.100s\ngave %.500s\nwant %s", workflow, errs, want)
		}
	}
}
