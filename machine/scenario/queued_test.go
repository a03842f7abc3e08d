package scenario_test

import (
	"strings"
	"testing"

	"jr2.local/machine/scenario"
)

func TestLabelsAndQueuedRuns(t *testing.T) {
	t.Parallel()
	a := build(t, `
input: {properties: {pr: {type: integer}, team: {}}}
labels: {pr: "{{ input.?pr }}", team: "{{ input.?team }}", kind: release}
concurrency: {key: "{{ input.?pr }}"}
initial: a
states:
  a: {after: {1h: b}}
  b: {type: final}
`)
	for _, tc := range [][2]string{
		{"input: {pr: 7}, steps: [expect: {labels: {pr: 7, kind: release}, concurrencyKey: 7}]", ""},
		{"input: {pr: 7}, steps: [expect: {labels: {pr: 7}}]", `labels: expected {"pr":"7"}, got {"kind":"release","pr":"7"}`},
		{"input: {pr: 7}, steps: [expect: {concurrencyKey: 8}]", `concurrencyKey: expected 8, got "7"`},
		{"input: {}, steps: [expect: {status: active}]", "the concurrency key: it is empty"},
		{"input: {pr: 7, team: [a]}, steps: [expect: {status: active}]", "the label team: it must be a string"},
		{"input: {pr: 7}, steps: [begin: {}]", "expected a queued run"},
		{"input: {pr: 7}, run: {queued: true}, steps: [cancel: {}, expect: {status: cancelled, value: {}}]", ""},
		{"input: {pr: 7}, run: {queued: true}, steps: [advance: 2h, migrate: {}, expect: {status: queued}, begin: {}, advance: 59m," +
			" expect: {value: a}, advance: 1m, expect: {status: done, concurrencyKey: 7}]", ""},
	} {
		results, problems := scenario.Run(a, "workflows/w.test.yaml", []byte("tests: [{name: x, "+tc[0]+"}]"))
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		if failure := results[0].Failure; (failure == nil) != (tc[1] == "") || failure != nil && !strings.Contains(failure.Message, tc[1]) {
			t.Errorf("%s: %v, want %q", tc[0], failure, tc[1])
		}
	}
}
