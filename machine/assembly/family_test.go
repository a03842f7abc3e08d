package assembly_test

import (
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/source"
)

// Pieces of the Machines below.
const (
	aPool    = child + "pool:\n  worker: c\n  itemId: '{{ item.n }}'\n  "
	listed   = "source: {items: [{n: 1}]}\n  "
	ceilings = "ceilings: {turns: 1, wallClock: 1m, transitions: 9, fanOut: 1, size: 999}"
)

func TestEachMistakeWithAPoolADispatchOrABodyIsOneProblemAtItsPlace(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{aPool + listed + "cap: »501", `cap must be from 1 to 500`},
		{aPool + listed + "itemInput: {n: »x}", `expected an integer, found a string`},
		{aPool + listed + "onDrained: '{{ items.a.»twise }}'", `unknown field "twise"; did you mean "twice"?`},
		{aPool + listed + "failures: »ignore", `unknown failures "ignore"`},
		{aPool + "source: {items: [{n: 1}], next: »{n: 2}}", `a Source has items or next, and not both`},
		{aPool + "source: {items: [{n: 1}], hold: »5}", `hold is only for a Source that is pushed`},
		{aPool + "source: {items: [{n: 1}], read: »c}", `a Source cannot read a machine slot`},
		{aPool + listed + "\n»initial: a", `a file with a pool has no initial`},
		{child + "pool: »{worker: c, source: {items: [{n: 1}]}}", `an item needs an id`},
		{child + "pool: {worker: »c, source: {items: [a]}}", `c does not take an item as its input`},
		{aSlot + "dispatch: {workflow: w, wait: true}\npool: {worker: »s, source: {items: [a]}}", `only a standing Pool has a dispatch as its worker`},

		{aSlot + "dispatch: {workflow: »ww}", `unknown Workflow "ww"; did you mean "w"?`},
		{aSlot + "dispatch: {workflow: »w/weekly}", `w can have no Chart "w/weekly"`},
		{aSlot + "dispatch: {workflow: w, timeout: »5}", `the timeout must be at least 1s`},
		{aSlot + "dispatch: {workflow: w, input: »{type: object}}\ninput: {required: [n], properties: {n: {type: integer}}}", `the Workflow w does not take this input`},
		{aSlot + "dispatch: {workflow: far, target: {url: »'https://h.example/a', token: TOKEN}}", `this url is an origin`},
		{aSlot + "dispatch: {workflow: far, target: {url: »'http://h.example', token: TOKEN}}", `a secret would cross the network in clear text`},
		{aSlot + "dispatch: {workflow: w}\ninvoke: {src: »s}", `the Effect s has no onDone`},

		{aSlot + "openBody: {lends: {effects: [»cal]}, " + ceilings + "}\n  call: {http: {method: GET, url: 'https://h.example'}}", `unknown Effect "cal"; did you mean "call"?`},
		{aSlot + "openBody: {allows: {models: [»far/m]}, " + ceilings + "}", `unknown provider "far"`},
		{aSlot + "openBody: {" + strings.Replace(ceilings, "fanOut: 1", "fanOut: »0", 1) + "}", `a ceiling is at least 1`},
		{aSlot + "openBody: {" + strings.Replace(ceilings, "{turns: 1, ", "»{", 1) + "}", `the key "turns" is missing`},
		{events + "actions: {push: {raise: {type: go}}}\n" + aSlot + "openBody: {lends: {actions: [»push]}, " + ceilings + "}", `a lent action can only assign and emit`},
		{get + "url: »open}", `a Workflow cannot leave a part Open`},
	} {
		wantOneProblem(t, tc[0], tc[1])
	}
}

func compose(customize string) (*assembly.Assembly, source.Problems) {
	return assembly.Build(assembly.Source{Secrets: []string{"TOKEN"}, Providers: []string{"local"}, Files: map[string][]byte{
		"workflows/w.yaml":      []byte("actors: {outer: {machine: {file: _outer.yaml, " + customize + "}}}"),
		"workflows/_outer.yaml": []byte("actors: {inner: {machine: {file: _inner.yaml}}, fixed: {http: {method: GET, url: 'https://fixed.example'}}}"),
		"workflows/_inner.yaml": []byte("actors: {bot: {agent: {model: open, workspace: none}}, post: {http: {method: POST, url: open, auth: {bearer: open}}}}"),
	}})
}

func TestTheLinesThatARefusalGivesBindEveryOpenPart(t *testing.T) {
	t.Parallel()
	_, problems := compose("")
	if len(problems) != 1 || problems[0].File != "workflows/w.yaml" {
		t.Fatalf("got %s", problems)
	}
	lines := strings.NewReplacer("beside file, add ", "", "PROVIDER/ID", "local/m", "URL", "'https://bound.example'", "SECRET", "TOKEN").Replace(problems[0].Suggestion)
	built, problems := compose(lines)
	if len(problems) > 0 {
		t.Fatalf("with %s: %s", lines, problems)
	}
	a, err := assembly.Open(built.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	secrets := map[string]string{}
	for _, p := range a.Placements() {
		secrets[p.Origin] = strings.Join(p.Secrets, " ")
	}
	if len(secrets) != 2 || secrets["https://bound.example:443"] != "TOKEN" || secrets["https://fixed.example:443"] != "" {
		t.Errorf("the secrets go to %v", secrets)
	}

	for wrong, want := range map[string]string{
		strings.Replace(lines, "https://bound", "http://bound", 1):                                              "a secret would cross the network in clear text",
		strings.Replace(lines, "customize: {", "customize: {effects: {fixed: {url: 'https://h.example'}}, ", 1): "_outer leaves no url of fixed Open",
		strings.Replace(lines, "customize: {", "customize: {agents: {bot: {}}, ", 1):                            `_outer has no Agent "bot"`,
	} {
		if _, problems := compose(wrong); len(problems) != 1 || problems[0].File != "workflows/w.yaml" || !strings.Contains(problems.String(), want) {
			t.Errorf("%s: got %s, want %s", wrong, problems, want)
		}
	}
}

func TestAChartFileIsCheckedHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	build := func(chart string) (*assembly.Assembly, source.Problems) {
		return assembly.Build(assembly.Source{Files: map[string][]byte{
			"workflows/w.yaml":           []byte("input: {properties: {chart: {type: string}}}\n" + aSlot + "openBody: {" + ceilings + "}"),
			"workflows/w/one.chart.json": []byte(chart),
		}})
	}
	const chart = "{\n  \"initial\": \"a\",\n  \"states\": {\"a\": {\"description\": \"é\"}}\n}\n"
	clean, _ := build(chart)
	if saved, problems := build("\uFEFF" + strings.ReplaceAll(chart, "\n", "\r\n\r\n")); len(problems) > 0 || saved.Hash() != clean.Hash() {
		t.Errorf("another Assembly, or %s", problems)
	}
	if _, problems := build(strings.Replace(chart, `"initial": "a"`, `"initial": "b"`, 1)); !strings.HasPrefix(problems.String(), "workflows/w/one.chart.json:2:14: unknown initial state") {
		t.Errorf("got %s", problems)
	}
}
