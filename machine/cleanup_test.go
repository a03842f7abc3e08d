package machine_test

import (
	"errors"
	"strings"
	"testing"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
)

const callSlot = `
events: {go: , boom: }
actors:
  call: {http: {method: POST, url: "https://h.example"}}
`

const access = callSlot + `
context: {n: 0, saw: null}
initial: asking
on:
  run.cancel: {target: .revoking, actions: {assign: {saw: "{{ event.interrupted }}"}}}
  run.error: {target: .revoking, actions: {assign: {saw: "{{ [event.cause.type, event.error.reason.contains('zero')] }}"}}}
states:
  asking:
    invoke: {src: gate}
    after: {1h: {actions: {assign: {n: "{{ 1 / context.n }}"}}}}
    on: {go: granting, boom: {actions: {assign: {n: "{{ 1 / context.n }}"}}}}
  granting: {invoke: {src: call, onDone: {target: asking, actions: {assign: {n: "{{ 1 / context.n }}"}}}}}
  revoking: {invoke: {src: call, onDone: [{guard: "event.output.outcome == 'unknown' && 1 / context.n > 0", target: over}, over]}}
  over: {type: final}
`

// settle ends the oldest running Effect.
func (h *host) settle(outcome string) {
	h.Helper()
	for _, inv := range h.s.Invocations(h.m) {
		if inv.Slot.Kind() == "http" {
			h.step(machine.Settle{ID: inv.ID, Output: object{"outcome": outcome}})
			return
		}
	}
	h.Fatal("no Effect is running")
}

// wantRun compares the status, then the ending if there is one, and the state value.
func (h *host) wantRun(status, value string) {
	h.Helper()
	h.want("status", strings.TrimSpace(string(h.s.Status)+" "+string(h.s.Ending())), `"`+status+`"`)
	h.want("value", h.s.View(h.m).Value, value)
}

func TestCancelCleansUp(t *testing.T) {
	t.Parallel()
	h := start(t, access)
	h.send("go")
	h.step(machine.Cancel{})
	h.wantWork(`["revoking=r.3"]`, `["granting=r.2"]`)
	h.want("saw", h.s.View(h.m).Context["saw"], `["granting"]`)
	h.step(machine.Cancel{})
	h.wantWork(`[]`, `[]`)
	h.wantRun("active cancelled", `"revoking"`)
	cleaning := h.s
	h.settle("refused")
	h.wantRun("cancelled", `"over"`)

	h.s = cleaning
	h.step(machine.Cancel{Force: true})
	h.wantWork(`[]`, `["revoking=r.3"]`)
	h.wantRun("cancelled", `"revoking"`)

	h.s = cleaning
	h.settle("unknown")
	h.wantRun("error", `"revoking"`)
	if !strings.Contains(h.s.Fault, "> 0`; that ended the cleanup after a cancel") {
		t.Errorf("the fault is %q", h.s.Fault)
	}
}

func TestDefectCleansUp(t *testing.T) {
	t.Parallel()
	for cause, provoke := range map[string]func(*host){
		"boom":                 func(h *host) { h.send("boom") },
		"after.1h":             func(h *host) { h.step(machine.Timeout{}) },
		"done.invoke.granting": func(h *host) { h.send("go"); h.settle("refused") },
		"run.start": func(h *host) {
			*h = *start(t, strings.Replace(access, "  asking:\n", "  asking:\n    entry: {assign: {n: \"{{ 1 / context.n }}\"}}\n", 1))
		},
	} {
		h := start(t, access)
		provoke(h)
		h.wantRun("active error", `"revoking"`)
		h.want("saw", h.s.View(h.m).Context["saw"], `["`+cause+`",true]`)
		cleaning := h.s
		h.settle("refused")
		h.wantRun("error", `"over"`)
		if err := h.s.Retryable(); !errors.Is(err, machine.ErrCleanedUp) || h.s.Fault != cleaning.Fault {
			t.Errorf("after %s: Retryable() = %v, and the fault is %q", cause, err, h.s.Fault)
		}
		h.s = cleaning
		if h.settle("unknown"); strings.Count(h.s.Fault, "zero") != 2 {
			t.Errorf("the fault lacks a cause: %q", h.s.Fault)
		}
	}
}

func TestCleanupGoesFromTheInsideOut(t *testing.T) {
	t.Parallel()
	for end, output := range map[string]string{"{type: final}": "null", "{invoke: {src: fail, input: {reason: stuck}}}": `{"reason":"stuck"}`} {
		h := start(t, callSlot+`  child: {machine: {file: _child.yaml}}
initial: work
on: {run.cancel: .outer}
states:
  work:
    initial: body
    after: {1h: deploy}
    onDone: deploy
    states:
      body: {invoke: {src: child, onDone: "#deploy", onError: "#deploy"}, on: {run.cancel: inner}}
      inner: {invoke: {src: call, onDone: end}}
      end: {type: final}
  deploy: {id: deploy, invoke: {src: call, onDone: over}}
  outer: {invoke: {src: call, onDone: over}}
  over: {type: final}
`, callSlot+`
initial: held
states:
  held: {invoke: {src: gate}, on: {go: end, run.cancel: undo}}
  undo: {invoke: {src: call, onDone: end}}
  end: `+end)
		h.step(machine.Cancel{})
		h.wantWork(`["work.body.undo=r.3"]`, `["work.body.held=r.2"]`)
		h.want("timers", len(h.s.Timers()), "0")
		h.settle("refused")
		h.wantRun("active cancelled", `{"work":"inner"}`)
		h.settle("refused")
		h.wantRun("active cancelled", `"outer"`)
		h.settle("refused")
		h.wantRun("cancelled", `"over"`)
		h.want("output", h.s.Output, output)
	}
}

func TestOtherRegionsStandStill(t *testing.T) {
	t.Parallel()
	const regions = callSlot + `
type: parallel
context: {undone: false}
states:
  a:
    initial: held
    states:
      held: {HELD}
      undo: {entry: [{assign: {undone: true}}, {raise: {type: go}}], invoke: {src: call, onDone: end}}
      end: {type: final}
  b:
    initial: asking
    states:
      asking: {invoke: {src: gate}, after: {1h: deploy}, always: {guard: context.undone, target: deploy}, on: {go: deploy}}
      deploy: {invoke: {src: call, onDone: asking}}
`
	for _, text := range []string{
		strings.Replace(regions, "HELD", "on: {run.cancel: undo}", 1),
		strings.Replace(regions, "HELD", "", 1) + "on: {run.cancel: .a.undo}",
	} {
		h := start(t, text)
		h.step(machine.Cancel{})
		h.wantWork(`["a.undo=r.2"]`, `["b.asking=r.1"]`)
		h.settle("refused")
		h.wantRun("cancelled", `{"a":"end","b":"asking"}`)
	}
}

func TestARegionThatLeavesWaitsForTheOthers(t *testing.T) {
	t.Parallel()
	h := start(t, callSlot+`
initial: both
states:
  both:
    type: parallel
    states:
      a: {on: {run.cancel: "#over"}}
      b: {initial: held, states: {held: {on: {run.cancel: undo}}, undo: {invoke: {src: call, onDone: end}}, end: {type: final}}}
  over: {id: over, type: final}
`)
	h.step(machine.Cancel{})
	h.wantWork(`["both.b.undo=r.1"]`, `[]`)
	h.settle("refused")
	h.wantRun("cancelled", `"over"`)
}

func TestAStateCanWaitForItsEffect(t *testing.T) {
	t.Parallel()
	h := start(t, callSlot+`
initial: granting
states:
  granting: {invoke: {src: call, onDone: over}, on: {run.cancel: {}}}
  over: {type: final}
`)
	h.step(machine.Cancel{})
	h.wantWork(`[]`, `[]`)
	h.settle("refused")
	h.wantRun("cancelled", `"over"`)
}

func TestCleanupRules(t *testing.T) {
	t.Parallel()
	for states, want := range map[string]string{
		`a: {on: {run.cancel: b}}, b: {invoke: {src: call, onDone: c}}, c: {type: final}`:    "",
		`a: {on: {run.cancel: b}}, b: {invoke: {src: call, onDone: c}}, c: {after: {1s: b}}`: "can never end",
		`a: {on: {run.error: b}}, b: {invoke: {src: call, onDone: a}}`:                       "back to the initial state",
		`a: {on: {run.cancel: {}}}`:                                          "does nothing",
		`a: {always: b, on: {run.cancel: b}}, b: {type: final}`:              "never rests",
		`a: {entry: {raise: {type: run.cancel}}}`:                            "only jr2 sends run.cancel",
		`a: {on: {run.cancelled: b}}, b: {}`:                                 `did you mean "run.cancel"`,
		`a: {on: {run.error: {guard: "event.eror == 1", target: b}}}, b: {}`: `did you mean "error"`,
		`a: {invoke: {src: child, onError: b}}, b: {}`:                       "does not get run.error",
	} {
		_, problems := assembly.Build(assembly.Source{Files: map[string][]byte{
			"workflows/w.yaml":      []byte(callSlot + "  child: {machine: {file: _child.yaml}}\ninitial: a\nstates: {" + states + "}"),
			"workflows/_child.yaml": []byte("initial: a\nstates: {a: {on: {run.error: b}}, b: {type: final}}"),
		}})
		if got := problems.String(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gave %q, want %q", states, got, want)
		}
	}
}
