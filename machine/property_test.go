package machine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/value"
)

type object = map[string]any

// drawMachine makes a random Machine with history, timers, Gates and Effects.
func drawMachine(t *rapid.T) string {
	chance := func(n int) bool { return rapid.IntRange(1, n).Draw(t, "chance") == n }
	var ids []string
	var ordinary []object
	var draw func(depth int) object
	draw = func(depth int) object {
		s := object{"id": fmt.Sprint("s", len(ids))}
		ids, ordinary = append(ids, s["id"].(string)), append(ordinary, s)
		if depth == 3 || depth > 0 && chance(2) {
			return s
		}
		states := object{"a": draw(depth + 1), "b": draw(depth + 1)}
		if s["states"] = states; chance(3) {
			s["type"] = "parallel"
		} else {
			s["initial"] = "a"
		}
		for _, extra := range []object{{"type": "history", "history": "deep"}, {"type": "history"}, {"type": "final"}} {
			if id := fmt.Sprint("s", len(ids)); chance(3) {
				extra["id"], states[id], ids = id, extra, append(ids, id)
			}
		}
		return s
	}
	root := draw(0)
	arm := func() object {
		count := object{"assign": object{"n": "{{ context.n + 1 }}"}}
		return object{"target": "#" + rapid.SampledFrom(ids).Draw(t, "target"), "reenter": chance(4), "actions": count}
	}
	for _, s := range ordinary {
		s["on"] = object{rapid.SampledFrom([]string{"e", "f"}).Draw(t, "event"): arm()}
		if s["invoke"] = (object{"src": "gate"}); chance(3) {
			s["invoke"] = object{"src": "call", "onDone": arm()}
		}
		if chance(3) {
			s["after"] = object{"1s": arm()}
		}
	}
	root["context"], root["events"] = object{"n": int64(0)}, object{"e": nil, "f": nil}
	root["actors"] = object{"call": object{"http": object{"method": "GET", "url": "https://h.example"}}}
	return value.JSON(root)
}

func drawEvent(t *rapid.T, m *def.Machine, s *machine.Snapshot) machine.Event {
	events := []machine.Event{machine.Timeout{}}
	for _, inv := range s.Invocations(m) {
		events = append(events, machine.Settle{ID: inv.ID, Output: object{"outcome": "unknown"}})
		for _, event := range inv.Accepts {
			events = append(events, machine.Send{From: inv.ID, Type: event.Name})
		}
	}
	return rapid.SampledFrom(events).Draw(t, "event")
}

// A host that knows only Work must know exactly what is live, and saving between
// steps must change nothing.
func TestRandomRuns(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := build(t, drawMachine(t))
		s, work, _ := machine.Start(m, run, nil, epoch)
		live := work.Started
		for i := 0; i < 30 && s.Status == machine.Active; i++ {
			ev, before := drawEvent(t, m, s), encode(t, s)
			next, work, err := machine.Step(m, run, s, ev, epoch)
			again, _, againErr := machine.Step(m, run, reopen(t, s), ev, epoch)
			if encode(t, s) != before || (err == nil) != (againErr == nil) {
				t.Fatalf("Step changed its snapshot, or saving changed its answer: %v, %v", err, againErr)
			}
			if err != nil {
				continue
			}
			if s = next; encode(t, s) != encode(t, again) || s.Status == machine.Errored {
				t.Fatalf("got %s, and after a save %s", encode(t, s), encode(t, again))
			}
			settled, _ := ev.(machine.Settle)
			live = append(slices.DeleteFunc(live, func(inv machine.Invocation) bool {
				return inv.ID == settled.ID || slices.ContainsFunc(work.Stopped, func(stopped machine.Invocation) bool { return stopped.ID == inv.ID })
			}), work.Started...)
			if got, want := labels(live), labels(s.Invocations(m)); !slices.Equal(got, want) {
				t.Fatalf("Work says that %v is live, and the snapshot %v", got, want)
			}
			checkValue(t, m.Root, s.View(m).Value)
			if same, err := machine.Migrate(m, m, run, s, epoch, epoch); err != nil || !value.Equal(same.View(m).Value, s.View(m).Value) ||
				!slices.Equal(same.Timers(), s.Timers()) || !slices.Equal(labels(same.Invocations(m)), labels(live)) {
				t.Fatalf("moving %s to its own Machine changed it: %v", encode(t, s), err)
			}
		}
	})
}

// Whatever the handlers, a cancel leaves nothing of the normal course live, and a run that
// is cleaning up always has something to wait for.
func TestRandomCleanups(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := build(t, strings.ReplaceAll(drawMachine(t), `"on":{"f":`, `"on":{"run.cancel":{"target":"#s1"},"f":`))
		s, _, _ := machine.Start(m, run, nil, epoch)
		if s.Status != machine.Active {
			return
		}
		before := s.Invocations(m)
		s, work, err := machine.Step(m, run, s, machine.Cancel{}, epoch)
		if err != nil || !slices.Equal(labels(work.Stopped), labels(before)) {
			t.Fatalf("the cancel stopped %v of %v: %v", labels(work.Stopped), labels(before), err)
		}
		for i := 0; i < 30 && s.Status == machine.Active; i++ {
			if len(s.Invocations(m))+len(s.Timers()) == 0 {
				t.Fatalf("the cleanup waits for nothing: %s", encode(t, s))
			}
			checkValue(t, m.Root, s.View(m).Value)
			if next, _, err := machine.Step(m, run, reopen(t, s), drawEvent(t, m, s), epoch); err == nil {
				s = next
			}
		}
		if s.Status != machine.Cancelled && s.Ending() != machine.Cancelled {
			t.Fatalf("got %s", encode(t, s))
		}
	})
}

// checkValue holds that one child of a compound state is active, and all of a parallel one.
func checkValue(t *rapid.T, s *def.State, v any) {
	below, _ := v.(object)
	if _, leaf := v.(string); s.Type == def.Compound && !leaf && len(below) != 1 || s.Type == def.Parallel && len(below) != len(s.Children) {
		t.Fatalf("the %s state %s has the value %v", s.Type, s.ID, v)
	}
	for _, child := range s.Children {
		if v, active := below[child.Key]; active {
			checkValue(t, child, v)
		}
	}
}
