package machine_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// author draws a Machine that may use all of the language.
type author struct {
	*rapid.T
	mayNest  bool
	ids      []string
	ordinary []object
	actors   object
}

func (a *author) chance(n int) bool { return rapid.IntRange(1, n).Draw(a.T, "chance") == n }

func oneOf[V any](t *rapid.T, choices ...V) V { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawRichMachine(t *rapid.T, mayNest bool) string {
	a := &author{T: t, mayNest: mayNest, actors: object{"call": object{"http": object{
		"method": "POST", "url": "https://h.example", "request": object{"json": object{"id": "{{ effect.id }}", "now": "{{ string(now) }}"}},
	}}}}
	if mayNest {
		a.actors["child"] = object{"machine": object{"file": "_child.yaml"}}
	}
	root := a.state(0, false)
	for _, s := range a.ordinary {
		a.transitions(s)
	}
	// Each of these would lose its type or some of its value in a careless encoding.
	root["context"] = object{"n": int64(1<<53 + 1), "whole": "{{ 2.0 }}", "text": "\x00é<", "last": nil}
	root["events"] = object{"e": object{"audience": "external"}, "f": object{"audience": "external"}, "p": object{"audience": "agent"}}
	root["actors"], root["delays"] = a.actors, object{"computed": "{{ 1 + context.n % 1500 }}"}
	root["actions"] = object{
		"count":   object{"assign": object{"n": "{{ context.n + 1 }}", "whole": "{{ context.whole * 2.0 }}"}},
		"note":    object{"assign": object{"last": "{{ event }}"}},
		"tell":    object{"emit": object{"type": "moved", "context": "{{ context }}"}},
		"stumble": object{"assign": object{"n": "{{ 1 / (context.n % 2) }}"}},
	}
	return value.JSON(root)
}

func (a *author) name(s object) string {
	id := fmt.Sprint("s", len(a.ids))
	s["id"], a.ids = id, append(a.ids, id)
	return id
}

func (a *author) state(depth int, inTurn bool) object {
	s := object{}
	id := a.name(s)
	a.ordinary = append(a.ordinary, s)
	src := oneOf(a.T, "gate", "call", "agent", "child")
	switch {
	case src == "agent" && !inTurn && depth > 0:
		a.actors[id], inTurn = object{"agent": object{"model": "p/m", "workspace": "none"}}, true
		s["invoke"] = object{"src": id, "input": object{"prompt": "{{ context.text }}", "continue": a.chance(2)}}
	case src == "call" || src == "child" && a.mayNest:
		s["invoke"] = object{"src": src, "id": id}
	default:
		s["invoke"] = object{"src": "gate"}
	}
	if depth == 3 || depth == 2 && !a.mayNest || depth > 0 && !a.chance(3) {
		return s
	}
	states := object{"a": a.state(depth+1, inTurn), "b": a.state(depth+1, inTurn)}
	if s["states"] = states; !inTurn && a.chance(3) {
		s["type"] = "parallel"
	} else {
		s["initial"] = "a"
	}
	for _, extra := range []object{{"type": "history", "history": "deep"}, {"type": "history"}, {"type": "final", "output": "{{ context.n }}"}} {
		if a.chance(3) {
			states[a.name(extra)] = extra
		}
	}
	return s
}

func (a *author) arm() object {
	arm := object{"actions": oneOf[any](a.T, []any{}, []any{}, []any{}, "count", "count", "note", "tell", "stumble")}
	if !a.chance(6) {
		arm["target"], arm["reenter"] = "#"+oneOf(a.T, a.ids...), a.chance(4)
	}
	return arm
}

func (a *author) transitions(s object) {
	on, invoke := object{oneOf(a.T, "e", "f"): a.arm()}, s["invoke"].(object)
	switch s["on"] = on; invoke["src"] {
	case "gate":
	case "call", "child":
		invoke["onDone"] = a.arm()
	default:
		on["p"], on[def.FaultEvent] = a.arm(), a.arm()
	}
	for _, event := range []string{def.CancelEvent, def.ErrorEvent} {
		if a.chance(3) {
			on[event] = a.arm()
		}
	}
	if a.chance(3) {
		s["after"] = object{oneOf(a.T, "1s", "computed"): a.arm()}
	}
}

// drawRichEvent returns nil for a retry.
func drawRichEvent(t *rapid.T, m *def.Machine, s *machine.Snapshot) machine.Event {
	if s.Status != machine.Active {
		return nil
	}
	if rapid.IntRange(0, 11).Draw(t, "interrupt") == 7 {
		return oneOf[machine.Event](t, machine.Cancel{}, machine.Cancel{Sender: object{"name": "reviewer-1"}}, machine.Fault{Reason: "planted"}, machine.Cancel{Force: true})
	}
	var events []machine.Event
	for _, inv := range s.Invocations(m) {
		switch inv.Slot.(type) {
		case slot.Effect:
			events = append(events, machine.Settle{ID: inv.ID, Output: object{"outcome": "response", "status": int64(200), "json": []any{1.0, int64(-1 << 63)}}})
		case slot.Agent:
			events = append(events, machine.Pick{From: inv.ID, ID: "pick", Type: "p"}, machine.PartyFault{From: inv.ID, Reason: "lost"})
		default:
			events = append(events, machine.Send{From: inv.ID, Type: oneOf(t, inv.Accepts...).Name})
		}
	}
	return oneOf(t, append(events, machine.Timeout{})...)
}

// stepped is all that a host learns from a step.
type stepped struct {
	Error, Bytes, Fault string
	Status, Ending      machine.Status
	Output              any
	Work                machine.Work
	View                machine.View
	Timers              []machine.Timer
	Live                []machine.Invocation
	Accepts             [][]string
}

func advance(t *rapid.T, m *def.Machine, s *machine.Snapshot, ev machine.Event, now time.Time) (*machine.Snapshot, stepped) {
	next, work, err := machine.Retry(m, run, s, nil, now)
	if ev != nil {
		next, work, err = machine.Step(m, run, s, ev, now)
	}
	if err != nil {
		return s, stepped{Error: err.Error()}
	}
	seen := stepped{
		Bytes: encode(t, next), Fault: next.Fault, Status: next.Status, Ending: next.Ending(), Output: next.Output,
		Work: work, View: next.View(m), Timers: next.Timers(), Live: next.Invocations(m),
	}
	for _, inv := range seen.Live {
		seen.Accepts = append(seen.Accepts, next.AcceptsNow(m, run, inv.ID, now))
	}
	return next, seen
}

// Of two copies of a run, one is never saved, and one is saved and restored after every step.
// No host could tell them apart, down to the type of each number.
func TestSavingAfterEveryStepChangesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m, now := build(t, drawRichMachine(t, true), drawRichMachine(t, false)), epoch
		kept, _, _ := machine.Start(m, run, nil, now)
		saved := kept
		for i := 0; i < 20 && (kept.Status == machine.Active || kept.Retryable() == nil); i++ {
			now = now.Add(time.Duration(rapid.Int64Range(0, 2e9).Draw(t, "nanoseconds")))
			ev := drawRichEvent(t, m, kept)
			var want, got stepped
			kept, want = advance(t, m, kept, ev, now)
			if saved, got = advance(t, m, reopen(t, saved), ev, now); !reflect.DeepEqual(got, want) {
				t.Fatalf("after %#v the saved run has\n%+v\nand the other\n%+v", ev, got, want)
			}
			planted := func(fault string) bool { return strings.Contains(want.Fault, fault) }
			if want.Fault != "" && (planted("panic") || !slices.ContainsFunc([]string{"planted", "by zero", "lost"}, planted)) {
				t.Fatalf("%#v met the defect %s", ev, want.Fault)
			}
		}
	})
}
