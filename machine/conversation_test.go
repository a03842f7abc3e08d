package machine_test

import (
	"testing"

	"jr2.local/machine"
)

func TestAConversationLastsWhileATurnCouldContinueIt(t *testing.T) {
	t.Parallel()
	h := start(t, `
actors: {child: {machine: {file: _child.yaml}}}
initial: a
states: {a: {invoke: {id: body, src: child, onDone: {target: a, reenter: true}}}}
`, bots+`
events: {next: {}}
initial: once
states:
  once: {invoke: {src: bot, input: {prompt: p}}, on: {next: kept, agent.fault: z}}
  kept: {invoke: {src: bot, input: {prompt: p, continue: true}}, on: {next: between, agent.fault: {target: kept, reenter: true}}}
  between: {after: {1s: z}}
  z: {type: final}
`)
	want := func(names string) {
		t.Helper()
		h.wantText(h.s.Conversations(h.m), names)
	}
	want("[r/body/bot/turn.2]")
	h.pick("body.once", "next")
	want("[r/body/bot]")
	h.fault("body.kept")
	want("[r/body/bot/1]")
	h.pick("body.kept", "next")
	want("[r/body/bot/1]")
	h.step(machine.Timeout{})
	want("[r/body/bot/turn.6]")
	h.step(machine.Cancel{})
	want("[]")
}
