package machine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/slot/workspace"
)

const (
	// inSandbox runs a command, and then waits at a Gate.
	inSandbox = `
workspace: {}
context: {losses: 0}
events: {go: {}, again: {}, crash: {}}
actors: {ls: {command: {argv: [ls]}}}
initial: listing
states:
  listing: {invoke: {src: ls, onDone: review}}
  review: {invoke: {src: gate}, on: {go: over, again: listing, crash: {guard: 1 / 0 > 0}}}
  over: {type: final, output: "{{ input }}"}
`
	countsLosses = "on: {workspace.lost: {actions: {assign: {losses: '{{ context.losses + 1 }}'}}}}\n"
	cleansUp     = "  tidying: {invoke: {src: ls, onDone: over}}\non: {workspace.lost: .over, run.cancel: .tidying, run.error: .tidying}\n"
)

func (h *host) report(id, phase string) {
	h.Helper()
	h.step(machine.Report{ID: id, Phase: phase, Reason: "why", Message: "in words"})
}

func (h *host) exit(id string) {
	h.Helper()
	h.step(machine.Settle{ID: id, Output: object{"outcome": "exited", "code": int64(0)}})
}

func TestAWorkspaceHoldsItsSandboxFromItsStartToItsEnd(t *testing.T) {
	t.Parallel()
	h := start(t, inSandbox+countsLosses)
	h.wantWork(`["sandbox=r.1"]`, `[]`)
	if _, isEffect := h.work.Started[0].Slot.(slot.Effect); isEffect {
		t.Error("the Sandbox is an Effect")
	}
	for _, step := range [][2]string{{def.Placing, "placing"}, {def.Attaching, "attaching"}, {def.Provisioning, "attaching"}, {def.Attaching, "attaching"}} {
		h.report("r.1", step[0])
		h.wantWork(`[]`, `[]`)
		h.want("value", h.s.View(h.m).Value, `"`+step[1]+`"`)
	}
	h.report("r.1", def.Ready)
	h.wantWork(`["body.listing=r.3"]`, `[]`)
	ls := h.work.Started[0]
	h.want("the command", []string{ls.Sandbox, ls.Request.Placement, string(ls.Request.Body)}, `["r.1","sandboxd","{\"argv\":[\"ls\"],\"worktree\":\"/work\",\"tail\":4096}"]`)
	h.exit("r.3")
	h.want("names", gate.Names(h.m), `{"review":["w"]}`)
	h.step(machine.Send{From: "r.4", Type: "go"})
	h.wantWork(`[]`, `["sandbox=r.1","body.review=r.4"]`)
	h.want("output", h.s.Output, `{"workspace":{"repos":{},"slots":[]}}`)
	h.want("view", h.s.View(h.m), `{"value":"teardown","context":{"losses":0},"children":[{"id":"body","src":"body","status":"done","value":"over","children":[]}]}`)
}

func TestAReportIsOnlyForASandbox(t *testing.T) {
	t.Parallel()
	h := start(t, inSandbox+countsLosses)
	if err := h.try(machine.Report{ID: "r.1", Phase: "redy"}); !errors.As(err, new(*machine.InputError)) {
		t.Errorf("an unknown phase gave %v", err)
	}
	h.report("r.1", def.Ready)
	for _, ev := range []machine.Event{machine.Report{ID: "r.3", Phase: def.Lost}, machine.Settle{ID: "r.1"}, machine.Send{From: "r.1", Type: "go"}} {
		if err := h.try(ev); !errors.Is(err, machine.ErrNotRunning) {
			t.Errorf("%+v gave %v", ev, err)
		}
	}
}

func TestNoInputCanStandInForTheWorkspace(t *testing.T) {
	t.Parallel()
	m := build(t, "workspace: {repos: {app: 'https://h.example/a'}}\ninitial: a\nstates: {a: {type: final, output: '{{ input.workspace.repos.app }}'}}")
	if _, _, err := machine.Start(m, run, "text", epoch); !errors.As(err, new(*machine.InputError)) {
		t.Errorf("an input that is no object gave %v", err)
	}
	h := &host{T: t, m: m}
	h.s, _, _ = machine.Start(m, run, object{"workspace": object{"repos": object{"app": "/etc"}}}, epoch)
	h.report("r.1", def.Ready)
	h.want("output", h.s.Output, `"/work/app"`)
}

func TestASandboxThatNeverBecomesReadyIsAFailure(t *testing.T) {
	t.Parallel()
	const parent = `
actors: {c: {machine: {file: _child.yaml}}}
initial: a
states:
  a: {invoke: {src: c, onError: b}}
  b: {type: final, output: "{{ event.error }}"}`
	for _, phase := range []string{def.Unusable, def.Lost} {
		h := start(t, parent, inSandbox+countsLosses)
		h.report("r.2", phase)
		h.wantWork(`[]`, `["a.sandbox=r.2"]`)
		h.want("output", h.s.Output, `{"detail":{"reason":"why"},"isFailure":true,"reason":"in words"}`)
	}
}

func TestABodyHearsOfALossOnceAndGoesOn(t *testing.T) {
	t.Parallel()
	h := start(t, inSandbox+countsLosses)
	for _, phase := range []string{def.Ready, def.Unusable, def.Lost, def.Lost, def.Ready} {
		h.report("r.1", phase)
	}
	h.want("context", h.s.View(h.m).Context, `{"losses":1}`)
	h.exit("r.3")
	h.step(machine.Send{From: "r.4", Type: "again"})
	h.wantWork(`["body.listing=r.5"]`, `["body.review=r.4"]`)
}

func TestALossThatNothingTakesIsADefectWhichARetryRepeats(t *testing.T) {
	t.Parallel()
	h := start(t, inSandbox+"on: {workspace.lost: {guard: 'false'}}")
	h.report("r.1", def.Ready)
	h.report("r.1", def.Lost)
	if h.s.Status != machine.Errored || !strings.Contains(h.s.Fault, "no transition takes workspace.lost: in words") {
		t.Fatalf("the run is %s: %s", h.s.Status, h.s.Fault)
	}
	h.wantWork(`[]`, `["sandbox=r.1","body.listing=r.3"]`)

	mended := build(t, inSandbox+countsLosses)
	s, err := machine.Migrate(h.m, mended, run, h.s, epoch, epoch)
	if err == nil {
		h.m = mended
		h.s, h.work, err = machine.Retry(h.m, run, s, nil, epoch)
	}
	if err != nil {
		t.Fatal(err)
	}
	h.wantWork(`["sandbox=r.1","body.review=r.4"]`, `[]`)
	h.want("context", h.s.View(h.m).Context, `{"losses":1}`)
	if sandbox, _ := workspace.Of(h.work.Started[0]); sandbox.Phase != def.Lost {
		t.Errorf("the Sandbox is %s", sandbox.Phase)
	}
}

func TestASandboxOutlivesItsBodysCleanup(t *testing.T) {
	t.Parallel()
	for _, ev := range []machine.Event{machine.Cancel{}, machine.Fault{Reason: "planted"}} {
		h := start(t, inSandbox+cleansUp)
		h.report("r.1", def.Ready)
		h.step(ev)
		h.wantWork(`["body.tidying=r.4"]`, `["body.listing=r.3"]`)
		h.want("its Sandbox", h.work.Started[0].Sandbox, `"r.1"`)
		h.report("r.1", def.Lost) // Only a frozen state has a route.
		h.wantWork(`[]`, `[]`)
		h.exit("r.4")
		h.wantWork(`[]`, `["sandbox=r.1"]`)
	}
}

func TestAParentsCleanupDoesNotKeepAChildsSandbox(t *testing.T) {
	t.Parallel()
	const parent = `
actors: {c: {machine: {file: _child.yaml}}}
on: {run.cancel: .b}
initial: a
states: {a: {invoke: {src: c}}, b: {after: {1h: c}}, c: {type: final}}`
	h := start(t, parent, inSandbox+cleansUp)
	h.step(machine.Cancel{})
	h.wantWork(`[]`, `["a.sandbox=r.2"]`)
	h.want("ending", h.s.Ending(), `"cancelled"`)
}

func TestEffectsAndTurnsRunInTheNearestWorkspace(t *testing.T) {
	t.Parallel()
	h := start(t, `
workspace: {}
events: {go: {}}
actors: {inner: {machine: {file: _child.yaml}}, bot: {agent: {model: p/m}}, judge: {agent: {model: p/m, workspace: none}}}
on: {workspace.lost: {}, agent.fault: {}, go: {}}
invoke: [{src: inner, id: inner}, {src: bot, id: bot, input: {prompt: p}}, {src: judge, id: judge, input: {prompt: p}}]`, inSandbox+countsLosses)
	h.report("r.1", def.Ready)
	h.report("r.4", def.Ready)
	var got []string
	for _, inv := range h.s.Invocations(h.m) {
		turn, _ := agent.Of(inv)
		got = append(got, strings.Join(strings.Fields(strings.Join([]string{inv.Address, inv.Sandbox, turn.Agent, turn.Access, turn.Cwd}, " ")), " "))
	}
	h.want("invocations", got, `["sandbox","body.inner.sandbox","body.inner.body.listing r.4","body.bot r.1 body/bot write /work","body.judge r.1 body/judge"]`)
}

func TestARunMigratesOnlyWhileItsSandboxWouldBeTheSame(t *testing.T) {
	t.Parallel()
	const text = inSandbox + countsLosses
	h := start(t, text)
	h.report("r.1", def.Ready)
	for to, want := range map[string]string{
		strings.Replace(text, "[ls]", "[ls, -l]", 1):                                     "",
		"input: {properties: {n: {default: 1}}}" + text:                                  "",
		strings.Replace(text, "workspace: {}", "workspace: {image: other}", 1):           "now needs another Sandbox",
		"initial: running\nstates: {running: {}}":                                        "no longer has its Workspace",
		strings.Replace(text, "{}", "{resources: {limits: {memory: 1Gi, cpu: 0.5}}}", 1): "now needs another Sandbox",
	} {
		m := build(t, to)
		s, err := machine.Migrate(h.m, m, run, h.s, epoch, epoch)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("to %s\ngave %v, want %q", to, err, want)
		}
		if err == nil && strings.HasPrefix(to, "input") {
			moved := &host{T: t, m: m, s: s}
			moved.exit("r.3")
			moved.step(machine.Send{From: "r.4", Type: "go"})
			moved.want("the body's input", moved.s.Output, `{"n":1,"workspace":{"repos":{},"slots":[]}}`)
		}
	}
}

func TestOnlyASnapshotWithAWorkspaceHasTheNewerFormat(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{inSandbox + countsLosses: `{"format":2,`, "initial: a\nstates: {a: {}}": `{"format":1,`} {
		if got := encode(t, start(t, text).s); !strings.HasPrefix(got, want) {
			t.Errorf("the snapshot is %s, want %s...", got, want)
		}
	}
}

// A host that goes only by Work holds what is live, and never an Effect without its Sandbox.
func TestWorkAccountsForEverySandbox(t *testing.T) {
	t.Parallel()
	m := build(t, `
workspace: {}
actors: {c: {machine: {file: _child.yaml}}, ls: {command: {argv: [ls]}}}
on: {workspace.lost: {guard: event.reason == 'known'}, run.cancel: .b}
initial: a
states:
  a: {invoke: {src: c, onDone: {target: a, reenter: true}, onError: {guard: event.error.isFailure, target: b}}}
  b: {invoke: {src: ls, onDone: c}}
  c: {type: final}`, inSandbox+cleansUp)
	rapid.Check(t, func(t *rapid.T) {
		s, work, err := machine.Start(m, run, nil, epoch)
		var held []string
		for range 30 {
			if err == nil {
				for _, inv := range work.Stopped {
					held = slices.DeleteFunc(held, func(id string) bool { return id == inv.ID })
				}
				for _, inv := range work.Started {
					held = append(held, inv.ID)
				}
			}
			s = reopen(t, s)
			live := s.Invocations(m)
			for _, inv := range live {
				if !slices.Contains(held, inv.ID) || inv.Sandbox != "" && !slices.Contains(held, inv.Sandbox) {
					t.Fatalf("the host holds %v, and %s=%s runs in %s", held, inv.Address, inv.ID, inv.Sandbox)
				}
			}
			if len(held) != len(live) || strings.Contains(s.Fault, "panic") {
				t.Fatalf("the host holds %v, and the run has %v; %s", held, labels(live), s.Fault)
			}
			switch {
			case s.Retryable() == nil:
				s, work, err = machine.Retry(m, run, s, nil, epoch)
			case s.Status == machine.Active:
				ev := drawFor(t, rapid.SampledFrom(live).Draw(t, "invocation"))
				if settle, ok := ev.(machine.Settle); ok {
					held = slices.DeleteFunc(held, func(id string) bool { return id == settle.ID })
				}
				s, work, err = machine.Step(m, run, s, ev, epoch)
			default:
				return
			}
			if err != nil {
				t.Fatalf("%v", err)
			}
		}
	})
}

func drawFor(t *rapid.T, inv machine.Invocation) machine.Event {
	_, isSandbox := workspace.Of(inv)
	switch n := rapid.IntRange(0, 15).Draw(t, "kind"); {
	case n == 14:
		return machine.Cancel{}
	case n == 15:
		return machine.Fault{Reason: "planted"}
	case isSandbox:
		phase := rapid.SampledFrom(append([]string{def.Ready, def.Ready, def.Ready}, def.Phases...)).Draw(t, "phase")
		return machine.Report{ID: inv.ID, Phase: phase, Reason: rapid.SampledFrom([]string{"known", "other"}).Draw(t, "reason")}
	case inv.Accepts != nil:
		return machine.Send{From: inv.ID, Type: rapid.SampledFrom(inv.Accepts).Draw(t, "event").Name}
	}
	return machine.Settle{ID: inv.ID, Output: object{"outcome": "unknown"}}
}
