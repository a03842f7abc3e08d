package machine_test

import (
	"errors"
	"testing"

	"jr2.local/machine"
)

func TestAnAnswerPassesNoOtherGate(t *testing.T) {
	h := start(t, `
events: {approve: {}}
type: parallel
states:
  legal:
    initial: open
    states: {open: {invoke: {src: gate}, on: {approve: passed}}, passed: {}}
  money:
    invoke: {src: gate}
    initial: open
    states: {open: {on: {approve: passed}}, passed: {}}
  tally:
    initial: none
    states: {none: {on: {approve: one}}, one: {on: {approve: two}}, two: {}}
`)
	h.send("approve")
	h.want("value", h.s.View(h.m).Value, `{"legal":"passed","money":"open","tally":"one"}`)
	h.send("approve")
	h.want("value", h.s.View(h.m).Value, `{"legal":"passed","money":"passed","tally":"two"}`)
}

func TestNestedGatesKeepTheirOwnTransitions(t *testing.T) {
	h := start(t, `
events: {approve: {}}
initial: outer
states:
  outer:
    invoke: {src: gate}
    on: {approve: overridden}
    initial: inner
    states:
      inner: {invoke: {src: gate}, on: {approve: {guard: "event.sender.name == 'a'", target: passed}}}
      passed: {}
  overridden: {}
`)
	open := h.s.Invocations(h.m)
	err := h.try(machine.Send{From: open[1].ID, Type: "approve", Sender: map[string]any{"name": "b"}})
	if !errors.As(err, new(*machine.RefusedError)) {
		t.Fatalf("an answer that the inner guard refuses gave %v", err)
	}
	h.step(machine.Send{From: open[0].ID, Type: "approve", Sender: map[string]any{"name": "a"}})
	h.want("value", h.s.View(h.m).Value, `"overridden"`)
}
