package machine_test

import (
	"errors"
	"strings"
	"testing"

	"jr2.local/machine"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/gate"
)

const approval = `
context: {n: 0, by: null}
events:
  approve: {input: {type: object, required: [level], properties: {level: {type: integer}}}}
  never: {}
  pick: {audience: agent}
  again: {}
actors: {call: {http: {method: GET, url: "https://h.example"}}}
initial: open
states:
  open:
    invoke: {src: gate}
    after: {24h: {target: open, reenter: true}, 1h: {guard: "false"}}
    on:
      approve:
        guard: event.level > 1
        target: passing
        actions: [{assign: {by: "{{ event.sender }}"}}, {emit: {type: approved}}]
      never: {guard: context.n > 0 && has(event.sender)}
      pick: {}
      again: {target: open, reenter: true}
  passing: {invoke: {src: call, onDone: open}, always: calling}
  calling: {invoke: [{src: call, onDone: end}, {src: call, onDone: {}}]}
  end: {type: final}
`

func TestWorkIsNetOfTheStep(t *testing.T) {
	t.Parallel()
	h := start(t, approval)
	h.wantWork(`["open=r.1"]`, `[]`)
	h.send("again")
	h.wantWork(`["open=r.2"]`, `["open=r.1"]`)
	h.step(machine.Send{From: "r.2", Type: "approve", Payload: map[string]any{"level": 2.0}, Sender: map[string]any{"name": "ci", "id": "forged"}})
	h.wantWork(`["calling.0=r.3","calling.1=r.4"]`, `["open=r.2"]`)
	h.want("emitted", h.work.Emitted, `[{"type":"approved"}]`)
	h.want("sender", h.s.View(h.m).Context["by"], `{"id":"open","name":"ci","party":"gate"}`)
	h.step(machine.Settle{ID: "r.3", Output: map[string]any{"outcome": "unknown"}})
	h.wantWork(`[]`, `["calling.1=r.4"]`)
	h.want("status", h.s.Status, `"done"`)
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	h := start(t, approval)
	for want, ev := range map[string]machine.Send{
		`did you mean "approve"?`:          {Type: "aprove"},
		`does not accept the event "pick"`: {Type: "pick"},
		`/level: is required`:              {Type: "approve"},
		`the field "sender"`:               {Type: "again", Payload: map[string]any{"sender": nil}},
	} {
		ev.From = "r.1"
		if err, ok := errors.AsType[*machine.InputError](h.try(ev)); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("Step(%+v) error = %v, want %s", ev, err, want)
		}
	}
	if err := h.try(machine.Send{From: "r.1", Type: "approve", Payload: map[string]any{"level": int64(1)}}); !errors.As(err, new(*machine.RefusedError)) {
		t.Errorf("a guard that fails gave %v", err)
	}
	for _, ev := range []machine.Event{machine.Send{From: "r.9", Type: "again"}, machine.Settle{ID: "r.1"}} {
		if err := h.try(ev); !errors.Is(err, machine.ErrNotRunning) {
			t.Errorf("Step(%+v) error = %v", ev, err)
		}
	}
	if _, _, err := machine.Step(build(t, "description: other"), run, h.s, machine.Cancel{}, epoch); !errors.Is(err, machine.ErrMismatch) {
		t.Errorf("another Machine gave %v", err)
	}
	h.want("acceptsNow", gate.Open(h.m, run, h.s, epoch)[0].AcceptsNow, `["approve","again"]`)
	h.step(machine.Cancel{})
	h.wantWork(`[]`, `["open=r.1"]`)
	if err := h.try(machine.Timeout{}); !errors.Is(err, machine.ErrEnded) || h.s.Timers() != nil {
		t.Errorf("after the end: error = %v, timers = %v", err, h.s.Timers())
	}
}

func TestStartHoldsInputToItsSchema(t *testing.T) {
	t.Parallel()
	m := build(t, "input: {type: object, required: [pr], properties: {pr: {type: integer}}}")
	for want, input := range map[string]any{
		"/pr: is required":      nil,
		"larger than the limit": map[string]any{"pr": int64(1), "x": strings.Repeat("x", machine.MaxValueSize)},
	} {
		if _, _, err := machine.Start(m, run, input, epoch); !errors.As(err, new(*machine.InputError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("Start() error = %v, want %s", err, want)
		}
	}
}

func TestTimers(t *testing.T) {
	t.Parallel()
	h := start(t, `
context: {n: 3}
delays: {computed: "{{ context.n * 1000 }}", text: "{{ context.n }}s", past: "{{ now - (now + duration('1h')) }}"}
after: {text: {}, 3s: {}, computed: {}, past: {}, 1m: {guard: "false"}}`)
	var fired []string
	for timers := h.s.Timers(); len(timers) > 0; timers = h.s.Timers() {
		fired = append(fired, timers[0].Event+" "+timers[0].At.Sub(epoch).String())
		h.step(machine.Timeout{})
	}
	h.want("fired", fired, `["after.past 0s","after.text 3s","after.3s 3s","after.computed 3s","after.1m 1m0s"]`)
	if err := h.try(machine.Timeout{}); !errors.Is(err, machine.ErrNotRunning) {
		t.Errorf("with no timer: %v", err)
	}
}

func TestNumbersKeepTheirTypes(t *testing.T) {
	t.Parallel()
	h := start(t, `
events: {e: {}, f: {}}
invoke: {src: gate}
context: {a: 0.0, b: "{{ 1.0 }}", c: 9007199254740992, d: null, none: "{{ input.?none }}", text: "\0"}
on:
  e: {actions: {assign: {a: 3, b: 4, c: "{{ context.c + 1 }}", d: "{{ context.a }}"}}}
  f: {actions: {assign: {a: "{{ context.a / 2.0 }}", d: 1}}}`)
	h.send("e")
	h.want("context", h.s.View(h.m).Context, `{"a":3.0,"b":4.0,"c":9007199254740993,"d":0.0,"none":null,"text":"\u0000"}`)
	h.send("f")
	h.want("context", h.s.View(h.m).Context, `{"a":1.5,"b":4.0,"c":9007199254740993,"d":1,"none":null,"text":"\u0000"}`)
}

func TestADefectKeepsTheLastGoodSnapshot(t *testing.T) {
	t.Parallel()
	const big = `"{{ lists.range(3000).map(i, context.s).join() }}"`
	for state, want := range map[string]string{
		`{entry: {assign: {n: "{{ 1 / 0 }}"}}}`: "workflows/w.yaml:6:27: division by zero",
		`{always: b}`:                           "workflows/w.yaml:6:15: one step took more than 10000 microsteps",
		`{entry: {raise: {type: e}}, on: {e: {target: b, reenter: true}}}`:       "more than 10000 microsteps",
		`{always: {actions: {assign: {n: "{{ lists.range(500000).size() }}"}}}}`: "the expressions of one step cost more",
		`{entry: {assign: {s: ` + big + `, t: ` + big + `}}}`:                    "larger than the limit of 4 MiB",
		`{entry: [{assign: {t: ` + big + `}}, {assign: {s: ` + big + `}}]}`:      "the context is larger than the limit of 4 MiB",
		`{always: {actions: {emit: {type: x, s: "{{ context.s }}"}}}}`:           "one step emits more",
		`{invoke: {src: fail, input: {reason: "{{ dyn(1) }}"}}}`:                 "workflows/w.yaml:6:21: invoke fail: the input needs a reason",
	} {
		h := start(t, "context: {n: 0, t: '', s: "+strings.Repeat("x", 1000)+`}
events: {e: {}}
initial: a
states:
  a: {invoke: {src: gate}, after: {1s: a}, on: {e: {target: b, actions: [{assign: {n: 1}}, {emit: {type: x}}]}}}
  b: `+state)
		h.send("e")
		if view := h.s.View(h.m); h.s.Status != machine.Errored || !strings.Contains(h.s.Fault, want) || view.Value != "a" || view.Context["n"] != int64(0) {
			t.Errorf("%s: the run is %s in %v with n = %v: %s", state, h.s.Status, view.Value, view.Context["n"], h.s.Fault)
		}
		h.wantWork(`[]`, `["a=r.1"]`)
		h.want("emitted", h.work.Emitted, `null`)
	}
}

type panicking struct{ slot.Slot }

func (panicking) Start(slot.Call) (slot.Started, error) { panic("broken") }

func TestAPanicEndsOnlyTheRun(t *testing.T) {
	t.Parallel()
	h := start(t, approval)
	invoke := h.m.ByPath["open"].Invokes[0]
	invoke.Slot = panicking{invoke.Slot}
	h.step(machine.Timeout{})
	h.step(machine.Timeout{})
	h.want("fault", h.s.Fault, `"panic: broken"`)
	h.wantWork(`[]`, `["open=r.1"]`)
}

func TestADefectAtTheStartIsARun(t *testing.T) {
	t.Parallel()
	h := start(t, "invoke: {src: gate}\ninitial: a\nstates: {a: {always: b}, b: {always: a}}")
	h.want("status", h.s.Status, `"error"`)
	h.wantWork(`[]`, `[]`)
}

const child = `
events: {finish: {}, giveUp: {}, crash: {}}
exit: {emit: {type: childExit}}
initial: review
states:
  review: {invoke: {src: gate}, after: {1h: end}, on: {finish: end, giveUp: failing, crash: {guard: 1 / 0 > 0}}}
  failing: {invoke: {src: fail, input: {reason: tired, detail: [1]}}}
  end: {type: final, output: {n: 7}}
`

func parent(onError string) string {
	return `
actors: {c: {machine: {file: _child.yaml}}}
exit: {emit: {type: parentExit}}
initial: body
states:
  body: {invoke: {src: c, onDone: end, onError: [` + onError + `]}}
  end: {type: final, output: "{{ event }}"}`
}

func TestChildMachines(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ onError, event, status, output, emitted string }{
		{"", "finish", "done", `{"output":{"n":7},"type":"done.invoke.body"}`, `[{"type":"childExit"},{"type":"parentExit"}]`},
		{"", "giveUp", "failed", `{"detail":[1],"reason":"tired"}`, `null`},
		{"{guard: '!event.error.isFailure', target: end}", "giveUp", "failed", `{"detail":[1],"reason":"tired"}`, `null`},
		{"end", "giveUp", "done", `{"error":{"detail":[1],"isFailure":true,"reason":"tired"},"type":"error.invoke.body"}`, `[{"type":"parentExit"}]`},
		{"{guard: event.error.isFailure, target: end}", "crash", "error", `null`, `null`},
		{"end", "crash", "done", `{"error":{"detail":null,"isFailure":false,"reason":"workflows/_child.yaml:6:101: division by zero, in ` +
			"`1 / 0 > 0`" + `"},"type":"error.invoke.body"}`, `[{"type":"parentExit"}]`},
	} {
		h := start(t, parent(tc.onError), child)
		h.want("children", h.s.View(h.m).Children, `[{"id":"body","src":"c","status":"active","value":"review","children":[]}]`)
		h.want("timers", len(h.s.Timers()), `1`)
		h.send(tc.event)
		h.want("status", h.s.Status, `"`+tc.status+`"`)
		h.want("output", h.s.Output, tc.output)
		h.want("emitted", h.work.Emitted, tc.emitted)
		h.wantWork(`[]`, `["body.review=r.2"]`)
	}
}

func TestRetryingAChildForeverEndsTheRun(t *testing.T) {
	t.Parallel()
	h := start(t, parent("{target: body, reenter: true}"), "invoke: {src: fail, input: {reason: always}}")
	if !strings.Contains(h.s.Fault, "microsteps") {
		t.Errorf("the run is %s: %s", h.s.Status, h.s.Fault)
	}
}

func TestTwoGatesCannotShareAnAddress(t *testing.T) {
	t.Parallel()
	h := start(t, `
events: {e: {}}
actors: {c: {machine: {file: _child.yaml}}}
initial: a
states: {a: {invoke: {src: c}, initial: b, states: {b: {invoke: {src: c}}}}}`, `
events: {e: {}}
on: {e: {}}
type: parallel
states: {c: {invoke: {src: gate}}, b: {initial: c, states: {c: {invoke: {src: gate}}}}}`)
	if !strings.Contains(h.s.Fault, `two open Gates have the address "a.b.c"`) {
		t.Errorf("the run is %s: %s", h.s.Status, h.s.Fault)
	}
}

func TestASnapshotDoesNotGrow(t *testing.T) {
	t.Parallel()
	h := start(t, approval)
	first := len(encode(t, h.s))
	for range 2000 {
		h.send("again")
	}
	// Only the digits of its five counters grow.
	if size := len(encode(t, h.s)); size > first+5*3 {
		t.Errorf("the snapshot grew from %d to %d bytes", first, size)
	}
}

func TestDecodeSnapshotRefusesWhatItCannotStep(t *testing.T) {
	t.Parallel()
	if _, err := machine.DecodeSnapshot([]byte(`{"root":[],"format":3}`)); !errors.Is(err, machine.ErrNewerFormat) {
		t.Errorf("format 3 gave %v", err)
	}
	if _, err := machine.DecodeSnapshot([]byte(`{"format":1}`)); err == nil {
		t.Error("a snapshot with no actor gave no error")
	}
}

func BenchmarkDecodeStepEncode(b *testing.B) {
	m := build(b, approval)
	s, _, _ := machine.Start(m, run, map[string]any{"repo": "acme/shop", "pr": int64(7)}, epoch)
	data := []byte(encode(b, s))
	ev := machine.Send{From: "r.1", Type: "approve", Payload: map[string]any{"level": int64(2)}, Sender: map[string]any{"name": "ci"}}
	b.ReportAllocs()
	for b.Loop() {
		s, err := machine.DecodeSnapshot(data)
		if err == nil {
			s, _, err = machine.Step(m, run, s, ev, epoch)
		}
		if err == nil {
			_, err = s.Encode()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
