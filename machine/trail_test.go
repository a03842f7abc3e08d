package machine_test

import (
	"testing"
	"time"

	"jr2.local/machine/def"
)

func TestAStepNamesItsTransitionsAndAGateItsExpiry(t *testing.T) {
	t.Parallel()
	h := start(t, `
actors: {child: {machine: {file: _child.yaml}}}
initial: body
states:
  body:
    invoke: {src: child, onDone: passing}
    after: {1m: {actions: {emit: {type: reminded}}}, 3h: over}
  passing: {always: [{guard: "false", target: body}, over]}
  over: {type: final}
`, `
events: {go: }
initial: first
states:
  first: {invoke: {src: gate}, on: {go: second}, after: {2h: end}}
  second: {invoke: {src: gate}, on: {go: end}, after: {4h: end}}
  end: {type: final}
`)
	expiresIn := func(want time.Duration) {
		t.Helper()
		if got := h.s.Expiries(h.m)[h.s.Invocations(h.m)[0].ID].Sub(epoch); got != want {
			t.Errorf("the Gate expires in %s, want %s", got, want)
		}
	}
	expiresIn(2 * time.Hour)
	h.send("go")
	h.want("taken", h.work.Taken[0], `"body/first#0"`)
	expiresIn(3 * time.Hour)
	h.send("go")
	if got := h.work.Taken; len(got) != 3 || got[0] != "body/second#0" || got[1] != "body#2" || got[2] != "passing#1" {
		t.Errorf("taken = %q", got)
	}
	if last := def.Describe("w", h.m).Transitions[4]; last.ID != "passing#1" || last.Targets[0] != "w.over" {
		t.Errorf("the picture's last transition is %+v", last)
	}
}
