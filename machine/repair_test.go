package machine_test

import (
	"strings"
	"testing"
	"time"

	"jr2.local/machine"
)

// moveTo migrates the run, a minute after its start.
func (h *host) moveTo(texts ...string) error {
	m := build(h, texts...)
	s, err := machine.Migrate(h.m, m, run, h.s, epoch, epoch.Add(time.Minute))
	if err == nil {
		h.m, h.s = m, reopen(h, s)
	}
	return err
}

func (h *host) retry(neverSent ...string) {
	h.Helper()
	s, work, err := machine.Retry(h.m, run, h.s, neverSent, epoch)
	if err != nil {
		h.Fatal(err)
	}
	h.s, h.work = reopen(h, s), work
}

func (h *host) fix(broken string) {
	h.Helper()
	if err := h.moveTo(strings.ReplaceAll(broken, "1 / context.n", "context.n + 1")); err != nil {
		h.Fatal(err)
	}
}

const siblings = callSlot + `
type: parallel
context: {n: 0, a: "", b: "", c: ""}
after: {1h: {actions: {assign: {n: "{{ 1 / context.n }}"}}}}
states:
  a: {invoke: {src: call, onDone: {actions: {assign: {a: "{{ event.output.outcome }}", n: "{{ 1 / context.n }}"}}}}}
  b: {invoke: {src: call, onDone: {actions: {assign: {b: "{{ event.output.outcome }}"}}}}}
  c: {invoke: {src: call, onDone: {actions: {assign: {c: "{{ event.output.outcome }}"}}}}}
  d: {invoke: {src: gate}, on: {boom: {actions: {assign: {n: "{{ 1 / context.n }}"}}}}}
`

func TestRetryRepeatsNoEffect(t *testing.T) {
	t.Parallel()
	for context, provoke := range map[string]func(*host){
		`{"a":"refused","b":"unknown","c":"unreachable","n":1}`: func(h *host) { h.settle("refused") },
		`{"a":"unknown","b":"unknown","c":"unreachable","n":2}`: func(h *host) { h.step(machine.Send{From: "r.4", Type: "boom"}) },
	} {
		h := start(t, siblings)
		provoke(h)
		h.retry()
		h.want("status under the same Machine", h.s.Status, `"error"`)
		h.wantWork(`[]`, `[]`)
		h.fix(siblings)
		h.retry("r.3")
		h.want("context", h.s.View(h.m).Context, context)
		h.wantWork(`["d=r.4"]`, `[]`)
		h.want("deadline", h.s.Timers()[0].At.Sub(epoch).String(), `"1h0m0s"`)
	}
}

func TestARetriedCancelStillWaitsForItsEffect(t *testing.T) {
	t.Parallel()
	const granting = callSlot + `
context: {n: 0}
initial: granting
states:
  granting:
    on: {run.cancel: {actions: {assign: {n: "{{ 1 / context.n }}"}}}}
    invoke: {src: call, onDone: revoking}
  revoking: {invoke: {id: revoke, src: call, onDone: revoked}}
  revoked: {type: final}
`
	h := start(t, granting)
	h.step(machine.Cancel{})
	h.retry()
	h.wantWork(`[]`, `[]`)
	h.fix(granting)
	h.retry()
	h.wantWork(`["revoke=r.2"]`, `[]`)
	h.want("presumed", h.work.Presumed[0].Outcome, `"unknown"`)
	h.settle("refused")
	h.want("status", h.s.Status, `"cancelled"`)
}

func TestRetryOfAStartATimerAndACleanup(t *testing.T) {
	t.Parallel()
	const boom = `{assign: {n: "{{ 1 / context.n }}"}}`
	for states, provoke := range map[string]func(*host){
		`a: {entry: ` + boom + `, always: b}`:                                            func(*host) {},
		`a: {after: {1h: {target: b, actions: ` + boom + `}}}`:                           func(h *host) { h.step(machine.Timeout{}) },
		`a: {on: {run.cancel: {target: b, actions: ` + boom + `}}}`:                      func(h *host) { h.step(machine.Cancel{}) },
		`a: {on: {run.cancel: c}}, c: {after: {1h: {target: b, actions: ` + boom + `}}}`: func(h *host) { h.step(machine.Cancel{}); h.step(machine.Timeout{}) },
	} {
		text := callSlot + "context: {n: 0}\ninitial: a\nstates: {" + states + ", b: {invoke: {src: call, onDone: over}}, over: {type: final}}"
		h := start(t, text)
		provoke(h)
		h.fix(text)
		h.retry()
		h.want("started after "+states, labels(h.work.Started), `["b=r.1"]`)
		h.settle("refused")
		h.wantRun(map[bool]string{true: "cancelled", false: "done"}[strings.Contains(states, "run.cancel")], `"over"`)
	}
}

func TestRetryFaultsAStoppedTurn(t *testing.T) {
	t.Parallel()
	const text = `
events: {note: }
context: {n: 0}
actors: {bot: {agent: {model: p/m, workspace: none}}}
initial: a
states:
  a: {invoke: {src: bot, input: {prompt: Go.}}, on: {note: {actions: {assign: {n: "{{ 1 / context.n }}"}}}, agent.fault: b}}
  b: {}
`
	h := start(t, text)
	h.step(machine.Pick{From: "r.1", ID: "1", Type: "note"})
	h.fix(text)
	h.retry()
	h.wantRun("active", `"b"`)
	h.want("context and answers", []any{h.s.View(h.m).Context, len(h.work.Answered)}, `[{"n":1},0]`)
}

const parked = callSlot + `  child: {machine: {file: _child.yaml}}
  ask: {gate: {meta: {type: object, properties: {pr: {type: integer}}}}}
input: {type: object, properties: {who: {type: string}}}
context: {n: 0, spare: 0}
initial: both
states:
  both:
    type: parallel
    states:
      asking: {invoke: {src: ask, input: {meta: {pr: 1}}}, after: {1h: "#over"}, on: {go: {actions: {assign: {n: 5}}}}}
      calling: {invoke: {src: call, onDone: "#over"}}
      nested: {invoke: {src: child}}
  over: {id: over, type: final}
`

const parkedChild = "initial: inner\nstates: {inner: {after: {2h: end}}, end: {type: final}}"

func TestMigrateKeepsWhatIsLive(t *testing.T) {
	t.Parallel()
	h := start(t, parked, parkedChild)
	h.send("go")
	before := labels(h.s.Invocations(h.m))
	edit := strings.NewReplacer(`1h: "#over"`, `9h: "#over", 3h: {}`, "spare: 0", `began: "{{ now }}", who: "{{ input.who }}"`, "n: 0", "n: 0.5", "type: string", "type: string, default: x")
	if err := h.moveTo(edit.Replace(parked), parkedChild); err != nil {
		t.Fatal(err)
	}
	h.want("live", labels(h.s.Invocations(h.m)), `["`+strings.Join(before, `","`)+`"]`)
	h.want("context", h.s.View(h.m).Context, `{"began":"2030-01-01T00:00:00Z","n":5.0,"who":"x"}`)
	var timers []string
	for _, timer := range h.s.Timers() {
		timers = append(timers, timer.Event+" in "+timer.At.Sub(epoch).String())
	}
	h.want("timers", timers, `["after.9h in 1h0m0s","after.2h in 2h0m0s","after.3h in 3h1m0s"]`)
}

func TestMigrateSaysWhyARunDoesNotFit(t *testing.T) {
	t.Parallel()
	h := start(t, parked, parkedChild)
	h.send("go")
	for reason, edit := range map[string][]string{
		`the state "both.asking" is gone`:                               {"asking:", "waiting:"},
		`in the child Machine "both.nested": the state "inner" is gone`: {"inner", "other"},
		`the state "both" was parallel and is now compound`:             {"type: parallel", "initial: asking"},
		`the state "both" has the new region "extra"`:                   {"      nested:", "      extra: {}\n      nested:"},
		`no longer invokes call under the id "both.calling"`:            {"{src: call,", "{src: call, id: other,"},
		`the top level now invokes call`:                                {"initial: both", "initial: both\ninvoke: {src: call, onDone: .over}"},
		`no longer has its timer 1h`:                                    {`1h: "#over"`, "2h: {}"},
		`the Gate "both.asking": the meta misses its schema`:            {"type: integer", "type: string", "pr: 1", "pr: x"},
		`the input misses the new schema`:                               {"input: {type: object,", "input: {type: object, required: [who],"},
		`the context key "n" is gone`:                                   {"n: 0", "m: 0", "n: 5", "m: 5"},
		`the context key "n" holds a value of another type`:             {"n: 0", "n: []", "n: 5", "n: [5]"},
		`the new context key "who" gets no initial value`:               {"spare: 0", `who: "{{ input.who }}"`},
	} {
		edited := strings.NewReplacer(edit...)
		if err := h.moveTo(edited.Replace(parked), edited.Replace(parkedChild)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Fatalf("got %v, want %s", err, reason)
		}
	}
}
