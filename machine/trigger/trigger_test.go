package trigger_test

import (
	"strings"
	"testing"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/trigger"
	"jr2.local/machine/value"
)

const workflow = `
input: {type: object, required: [n], properties: {n: {type: integer, minimum: 1}, env: {type: string, default: test}}}
triggers:
  github:
    issues.opened:
      if: payload.issue.title != 'no'
      key: "{{ payload.issue.title }}"
      input: {n: "{{ payload.issue.number }}"}
      reply: "{{ outcome.state }}{{ outcome.reason }}"
    push: {input: {n: 1}, reply: "See {{ run.url }}"}
`

func TestAStoredAssemblyHears(t *testing.T) {
	t.Parallel()
	built, problems := assembly.Build(assembly.Source{Files: map[string][]byte{"workflows/w.yaml": []byte(workflow)}})
	a, err := assembly.Open(built.Bytes())
	if len(problems) > 0 || err != nil {
		t.Fatal(problems, err)
	}
	m := a.Workflows["w"]
	if !trigger.Listens(m, "github", "push") || trigger.Listens(m, "github", "issues.closed") {
		t.Error("Listens must know exactly the event keys of the file")
	}
	for _, tc := range []struct{ id, key, payload, start, reply, err string }{
		{"d", "issues.opened", `{"issue":{"title":"a","number":2}}`, `a {"env":"test","n":2}`, "started", ""},
		{"d", "issues.opened", `{"issue":{"title":"no","number":2}}`, "", "", ""},
		{"d", "issues.opened", `{"issue":{"title":"","number":2}}`, "", "skipped!", "a key must have 1 to 1024 bytes"},
		{"d", "issues.opened", `{"issue":{"title":"a","number":0}}`, "", "skipped!", "the input misses its schema"},
		{"d", "push", `{}`, `d {"env":"test","n":1}`, "See here", ""},
		{"", "push", `{}`, "", "", "the delivery has no id"},
	} {
		d := gate.Delivery{ID: tc.id, Kind: "github", Key: tc.key}
		d.Payload, _ = value.Decode([]byte(tc.payload))
		start, heard, err := trigger.Hear(m, d)
		got, state, reason := "", trigger.Skipped, "!"
		if heard {
			got, state, reason = start.Key+" "+value.JSON(start.Input), trigger.Started, ""
		}
		reply, replyErr := start.Reply(machine.Run{URL: "here"}, state, reason)
		if got != tc.start || reply != tc.reply || replyErr != nil || (err != nil) != (tc.err != "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%+v: starts %q, error %v, reply %q, %v", tc, got, err, reply, replyErr)
		}
	}
}
