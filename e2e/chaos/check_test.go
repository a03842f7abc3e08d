package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func told(story, kind, name, by string, statuses ...int) Op {
	op := Op{ID: story + "/" + name, Kind: kind, Story: story, Caller: by, Intruder: name == "intrude"}
	for _, status := range statuses {
		op.Tries = append(op.Tries, Try{Status: status})
	}
	return op
}

func runOf(story string, steps ...api.Step) Told {
	start := api.Step{At: noon, Cause: api.CauseStart, Event: fmt.Appendf(nil, `{"input":{"story":%q,"wait":1000}}`, story)}
	return Told{ID: "run-of-" + story, Workflow: story, Status: api.StatusDone, Steps: append([]api.Step{start}, steps...)}
}

func took(op, by string) api.Step {
	return api.Step{At: noon, Cause: api.CauseAnswer, Event: fmt.Appendf(nil, `{"op":%q}`, op), Sender: &caller.Record{Name: by}}
}

func effect(id, slot, outcome string) api.Step {
	end := api.EffectMark{Effect: id, Slot: slot, Stage: api.StageSettled, Outcome: outcome}
	if outcome == "" {
		end.Stage, end.MayHaveRun = api.StageAborted, new(false)
	}
	return api.Step{Effects: []api.EffectMark{{Effect: id, Slot: slot, Stage: api.StageStarted}, end}}
}

// The runs of sound.
const race, tally, calls, lock, errand, coding, lost = 0, 1, 2, 3, 5, 6, 7

// sound breaks no promise, though it has doubt, repeats and every outcome.
func sound() *History {
	doubted := told("doubted", opStart, "start", callerOperator, 0)
	doubted.Once = true
	h := &History{
		Ops: []Op{
			doubted,
			told("race", opStart, "start", callerOperator, 503, 200),
			told("race", opAnswer, "intrude", callerBystander, 403),
			told("race", opAnswer, "approve", callerApprover, 0, 200),
			told("race", opAnswer, "reject", callerApprover, 404),
			told("race", opCancel, "cancel", callerOperator, 409),
			told("tally", opStart, "start", callerOperator, 201),
			told("tally", opDelivery, "intrude", hookOutsider, 200),
			told("tally", opAnswer, "answer", callerApprover, 200),
			told("tally", opDelivery, "delivery", hookInsider, 200),
			told("tally", opDelivery, "delivery", hookInsider, 200),
			told("calls", opStart, "start", hookInsider, 200),
		},
		Arrivals: []Arrival{{Effect: "answered"}, {Effect: "resent"}, {Effect: "resent"}, {Effect: "dropped"}},
		Runs: []Told{
			runOf(workflowRace, took("race/approve", callerApprover)),
			runOf(workflowTally, took("tally/answer", callerApprover), took("tally/delivery", hookInsider)),
			runOf(workflowCalls,
				effect("answered", slotPlain, outcomeResponse), effect("resent", slotIdempotent, outcomeResponse),
				effect("dropped", slotPlain, outcomeUnknown), effect("down", slotPlain, outcomeUnreachable),
				effect("bad", slotPlain, outcomeRefused), effect("stopped", slotPlain, "")),
		},
	}
	holds("first", 0, time.Second)(h)
	holds("second", 2*time.Second, 3*time.Second)(h)
	addAgents(h)
	return h
}

// doctor changes a History.
type doctor func(*History)

func edit(id string, change func(*Op)) doctor {
	return func(h *History) { change(&h.Ops[slices.IndexFunc(h.Ops, func(op Op) bool { return op.ID == id })]) }
}

func ends(id string, status int) doctor {
	return edit(id, func(op *Op) { op.Tries = []Try{{Status: status}} })
}

func arrives(id string) doctor {
	return func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{Effect: id}) }
}

// holds adds a run of lock, whose two calls arrive so long after noon.
func holds(name string, from, to time.Duration) doctor {
	return func(h *History) {
		run := runOf(name, effect(name+"/take", "take", outcomeResponse), effect(name+"/release", slotRelease, outcomeResponse))
		run.Workflow, run.Steps[0].Status = workflowLock, api.StatusActive
		h.Runs = append(h.Runs, run)
		h.Arrivals = append(h.Arrivals, Arrival{Effect: name + "/take", At: noon.Add(from)}, Arrival{Effect: name + "/release", At: noon.Add(to)})
	}
}

func takes(run int, step api.Step) doctor {
	return func(h *History) { h.Runs[run].Steps = append(h.Runs[run].Steps, step) }
}

func TestASoundHistoryBreaksNoPromiseAndProvesTooLittle(t *testing.T) {
	data, err := json.Marshal(sound())
	var saved History
	if err != nil || json.Unmarshal(data, &saved) != nil {
		t.Fatalf("the History does not survive a file: %v", err)
	}
	if violations := Check(&saved); len(violations) > 0 {
		t.Errorf("Check() = %v, want none", violations)
	}
	if err := Judge(io.Discard, &saved); err == nil || !strings.Contains(err.Error(), "too little") {
		t.Errorf("Judge() = %v, want too little", err)
	}
}

func TestNothingCountsThatDidNotHappen(t *testing.T) {
	missed := History{Confines: true, Faults: slices.Repeat([]Fault{{Hits: 1}}, longRun)}
	for _, kind := range kindsFor(true) {
		missed.Faults = append(missed.Faults, Fault{Kind: kind.name})
	}
	for _, c := range Weigh(&missed) {
		if !c.short() {
			t.Errorf("%s: %d is enough", c.What, c.Seen)
		}
	}

	h := sound()
	if n := newIndex(h).racesWon(api.CauseAnswer); n != 0 {
		t.Errorf("requests that came one after another make %d races", n)
	}
	overlap := func(op *Op) { op.Tries = []Try{{Sent: noon, Ended: noon.Add(time.Millisecond)}} }
	edit("race/approve", overlap)(h)
	edit("race/cancel", overlap)(h)
	if n := newIndex(h).racesWon(api.CauseAnswer); n != 1 {
		t.Errorf("requests that overlap make %d races, want 1", n)
	}
}

func TestEachDoctoredHistoryIsCaught(t *testing.T) {
	rolling := func(op *Op) { op.Rolling = true }
	cases := map[Promise]map[string]doctor{
		NothingLost: {
			"a lost start":         func(h *History) { h.Runs = h.Runs[1:] },
			"a start made twice":   func(h *History) { h.Runs = append(h.Runs, runOf(workflowCalls)) },
			"another run's id":     edit("race/start", func(op *Op) { op.Run = "another" }),
			"a lost answer":        func(h *History) { h.Runs[tally].Steps = slices.Delete(h.Runs[tally].Steps, 1, 2) },
			"a lost delivery":      func(h *History) { h.Runs[tally].Steps = h.Runs[tally].Steps[:2] },
			"a delivery repeated":  takes(tally, took("tally/delivery", hookInsider)),
			"a cancel that is not": func(h *History) { h.Ops = append(h.Ops, told("calls", opCancel, "cancel", callerOperator, 200)) },
		},
		AtMostOnce: {
			"a second arrival":          arrives("answered"),
			"a resend after an unknown": arrives("dropped"),
			"an Effect of no run":       arrives("forgotten"),
		},
		DidNotRun: {
			"unreachable":             arrives("down"),
			"refused":                 arrives("bad"),
			"stopped as never sent":   arrives("stopped"),
			"a response from nowhere": func(h *History) { h.Arrivals = h.Arrivals[1:] },
		},
		OneWinner: {
			"two answers":              ends("race/reject", 200),
			"an answer and a cancel":   ends("race/cancel", 200),
			"an answer and a timeout":  takes(race, api.Step{Cause: api.CauseTimer}),
			"the winner was refused":   ends("race/approve", 404),
			"no winner":                func(h *History) { h.Runs[race].Steps = h.Runs[race].Steps[:1] },
			"an answer after its time": func(h *History) { h.Runs[race].Steps[1].At = noon.Add(time.Second) },
			"a status of the loser":    func(h *History) { h.Runs[race].Status = api.StatusCancelled },
			"an early timeout": func(h *History) {
				ends("race/approve", 404)(h)
				h.Runs[race].Steps[1] = api.Step{Cause: api.CauseTimer, At: noon}
			},
		},
		Scoped: {
			"an intruder is acknowledged": ends("race/intrude", 200),
			"a refused answer lands":      func(h *History) { h.Runs[race].Steps[1] = took("race/intrude", callerBystander) },
			"another Hook's delivery":     takes(tally, took("tally/intrude", hookOutsider)),
			"under another name":          func(h *History) { h.Runs[race].Steps[1].Sender.Name = callerBystander },
		},
		MovesOn: {
			"a run stands":           func(h *History) { h.Runs[calls].Status = api.StatusActive },
			"a slot has leaked":      func(h *History) { h.Runs[lock].Status = api.StatusQueued },
			"a run meets a defect":   func(h *History) { h.Runs[calls].Status = api.StatusError },
			"a body fails at a loss": func(h *History) { h.Runs[lost].Status = api.StatusFailed },
			"a Sandbox is not found": ends("lost/remove", 404),
			"an outage goes on":      ends("tally/answer", 503),
			"a good token is a 401":  ends("race/reject", 401),
		},
		Limited: {"two hold one slot": holds("third", time.Second/2, 3*time.Second/2)},
		CleansUp: {"no release": func(h *History) {
			h.Runs[lock].Status, h.Runs[lock].Steps = api.StatusCancelled, h.Runs[lock].Steps[:2]
		}},
		Pooled: {
			"an item with no run": func(h *History) { h.Runs = append(h.Runs, runOf(workflowFamily)) },
			"three under a cap of two": func(h *History) {
				for _, item := range items {
					holds(item, 0, time.Second)(h)
					h.Runs[len(h.Runs)-1].Workflow = workflowPiece
				}
			},
		},
		Ticks: {"two runs of one": func(h *History) { h.Runs[race].Tick, h.Runs[calls].Tick = noon, noon }},
		Sandboxed: {
			"a tool runs twice":          branch(func(b *Branch) { b.Lines = append(b.Lines, "tool") }),
			"a stdio call runs twice":    branch(func(b *Branch) { b.Lines = append(b.Lines, "stdio") }),
			"a command runs twice":       both(gives(slotCommand, `{"outcome":"unknown"}`), branch(func(b *Branch) { b.Lines = append(b.Lines, "command") })),
			"a command only says it ran": branch(func(b *Branch) { b.Lines = b.Lines[:2] }),
			"a command denies it ran":    gives(slotCommand, `{"outcome":"exited","code":127}`),
			"a push makes two commits":   branch(func(b *Branch) { b.Commits = append(b.Commits, "another") }),
			"a rejected push arrives":    gives(slotPush, `{"outcome":"rejected"}`),
			"another commit arrives":     branch(func(b *Branch) { b.Commits = []string{"another"} }),
		},
		Pinned: {
			"no signature":               branch(func(b *Branch) { b.Signed = false }),
			"a line from past the pin":   both(branch(func(b *Branch) { b.Lines = append(b.Lines, "stray") }), uploads("tool\nstdio\ncommand\nstray\n")),
			"a push of another commit":   gives(slotPush, `{"outcome":"pushed","source":"tip","published":"squash"}`),
			"a deploy of another commit": gives(slotDeploy, `{"outcome":"exited","tail":"deployed\n","commit":"tip"}`),
			"a deploy with no secret":    gives(slotDeploy, `{"outcome":"exited","tail":"\n","commit":"pin"}`),
			"a deploy denies it ran":     gives(slotDeploy, `{"outcome":"exited","code":127,"tail":"deployed\n","commit":"pin"}`),
			"half a file":                uploads("tool\n"),
		},
		TornDown: {
			"a process is left":     func(h *History) { h.LeftBehind = []string{"sandboxd"} },
			"a removed one is left": shows("kept/removed", api.SandboxReady),
		},
		HearsLoss: {
			"a removal goes unheard": func(h *History) { h.Runs[lost].Steps = h.Runs[lost].Steps[:2] },
			"a loss from nowhere":    takes(coding, phase(api.SandboxLost, "ws-coding")),
			"a loss is heard twice":  takes(lost, phase(api.SandboxLost, "ws-lost")),
			"it is made again":       takes(lost, phase(api.SandboxReady, "ws-lost")),
			"a second Sandbox":       takes(coding, phase(api.SandboxReady, "ws-second")),
		},
		Kept: {
			"it is gone": shows("kept/kept"),
			"it is lost": shows("kept/kept", api.SandboxLost),
		},
		Brokered: {
			"a second call":         func(h *History) { h.Notes = append(h.Notes, workflowErrand) },
			"did not run":           reads("This call did not run: jr2 cannot reach its MCP servers now."),
			"a result from nowhere": func(h *History) { h.Notes = nil },
		},
		Seamless: {
			"a failed request":     edit("race/approve", rolling),
			"an unknown":           edit("calls/start", rolling),
			"an unknown tool call": both(edit("errand/start", rolling), reads("The outcome of this call is unknown")),
		},
	}
	for _, promise := range Promises() {
		if len(cases[promise]) == 0 {
			t.Errorf("no case breaks %q", promise)
		}
		for name, doctor := range cases[promise] {
			h := sound()
			doctor(h)
			if got := Check(h); !slices.ContainsFunc(got, func(v Violation) bool { return v.Promise == promise }) {
				t.Errorf("%s: Check() = %v, want a violation of %q", name, got, promise)
			}
		}
	}
}
