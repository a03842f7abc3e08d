package machine_test

import (
	"errors"
	"strings"
	"testing"

	"jr2.local/machine"
)

func TestAnAnswerThatNeedsAPersonIsRefusedWithoutOne(t *testing.T) {
	h := start(t, `
context: { first: "", odd: {} }
events: { compare: {}, keep: {}, starter: {}, never: {}, optional: {}, other: {} }
guards: { again: event.sender.person == context.first }
invoke: { src: gate }
on:
  compare: [{ guard: again }, { actions: { assign: { first: passed } } }]
  keep: { actions: { assign: { first: "{{ event.sender.person }}" } } }
  starter: { guard: event.sender.person != run.startedBy.person }
  never: { guard: "false" }
  optional: { guard: "!has(event.sender.person)" }
  other: { guard: context.odd.person == 1 }
initial: waiting
states: { waiting: {} }
`)
	send := func(event string, sender map[string]any) error {
		return h.try(machine.Send{From: "r.1", Type: event, Sender: sender})
	}
	person := map[string]any{"person": "approver-1"}
	for _, c := range []struct {
		event  string
		sender map[string]any
		why    string
	}{
		{"compare", nil, "the sender is no known person"},
		{"keep", nil, "the sender is no known person"},
		{"starter", person, "no known person did"},
		{"never", person, "a guard refused it"},
	} {
		refused, ok := errors.AsType[*machine.RefusedError](send(c.event, c.sender))
		if !ok || !strings.Contains(refused.Why, c.why) {
			t.Errorf("%s: got %v, want a refusal with %q", c.event, refused, c.why)
		}
	}
	if err := errors.Join(send("optional", nil), send("keep", person)); err != nil {
		t.Fatal(err)
	}
	h.want("context", h.s.View(h.m).Context["first"], `"approver-1"`)
	if err := send("other", nil); err != nil || h.s.Status != machine.Errored {
		t.Errorf("another absent field gave %v and the status %s, want a defect", err, h.s.Status)
	}
}
