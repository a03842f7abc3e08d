package machine_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// wrapper lends one part of each kind, and keeps another, whose name begins with kept.
func wrapper(t fataler, c def.Ceilings) *def.Machine {
	return build(t, fmt.Sprintf(`
input: {properties: {chart: {}, data: {}}}
context: {moves: 0, kept: private}
guards: {yes: "true", keptGuard: "true"}
delays: {soon: 1s, keptDelay: 2s}
actions:
  count: {assign: {moves: "{{ context.moves + 1 }}"}}
  keptAction: {assign: {kept: changed}}
actors:
  call: {http: {method: POST, url: "https://lent.example", request: {json: "{{ input }}"}}}
  keptCall: {http: {method: POST, url: "https://kept.example"}}
  bot: {agent: {model: p/lent, workspace: none}}
  keptBot: {agent: {model: p/kept, workspace: none}}
  child: {machine: {file: _child.yaml}}
  keptChild: {machine: {file: _child.yaml}}
  body:
    openBody:
      lends: {effects: [call], agents: [bot], machines: [child], guards: [yes], actions: [count], delays: [soon], gate: true}
      allows: {models: [p/small]}
      ceilings: {turns: %d, transitions: %d, fanOut: %d, size: %d, wallClock: %s}
initial: running
states:
  running: {invoke: {src: body, input: {chart: "{{ input.chart }}", data: "{{ input.?data }}"}, onDone: over}}
  over: {type: final, output: "{{ event.output }}"}
`, c.Turns, c.Transitions, c.FanOut, c.Size, c.WallClock), "initial: a\nstates: {a: {after: {1s: b}}, b: {type: final}}")
}

var roomy = def.Ceilings{Turns: 9, Transitions: 1_000_000, FanOut: 9, Size: 9999, WallClock: time.Hour}

func runChart(t fataler, m *def.Machine, chart, data any) (*machine.Snapshot, machine.Work) {
	s, work, err := machine.Start(m, run, object{"chart": chart, "data": data}, epoch)
	if err != nil {
		t.Fatalf("Start: %v", err)
	}
	return reopen(t, s), work
}

func TestAdmissionGivesOneLineForEachProblem(t *testing.T) {
	t.Parallel()
	body := load.Door(wrapper(t, roomy))
	inA := func(state string) string { return `{"initial": "a", "states": {"a": {` + state + `}}}` }
	for chart, want := range map[string][]string{
		`{"initial"`:                    {"chart: not usable JSON"},
		`[]`:                            {"chart: expected an object"},
		`{"name": "x", "states": null}`: {"chart: a Chart needs states", `chart.name: unknown key "name"`},
		inA(`"description": "` + strings.Repeat("x", 9999) + `"`): {"chart: it has 10"},
		inA(`"entry": "keptAction", "always": {"guard": "keptGuard"}, "after": {"keptDelay": "a"}, "invoke": {"src": "keptCall"}`): {
			`chart.states.a.after.keptDelay: "keptDelay" is neither`, `chart.states.a.always.guard: the guard "keptGuard" is not lent`,
			`chart.states.a.entry: the action "keptAction" is not lent`, `chart.states.a.invoke.src: "keptCall" is not lent`,
		},
		inA(`"invoke": {"src": "fail", "input": {"reason": "x"}}`):   {`chart.states.a.invoke.src: "fail" is not lent`},
		inA(`"always": {"guard": "1 == 1"}`):                         {`chart.states.a.always.guard: the guard "1 == 1" is not lent`},
		inA(`"entry": {"assign": {"n": 1}}`):                         {"chart.states.a.entry: expected a name, or {type, params}"},
		inA(`"type": "final", "output": "{{context.kept}}"`):         {"chart.states.a.output: nothing supplies context.kept"},
		inA(`"always": "a"`):                                         {"chart.states.a.always: these always transitions go round"},
		inA(`"after": {"1": {"target": "#chart", "reenter": true}}`): {"chart.states.a.after.1: the Chart itself cannot be a target"},
		`{"actors": {}, "initial": "a", "states": {"a": {}}}`:        {`chart.actors: unknown key "actors"`},
		`{"agents": {"x": {"model": "p/kept", "mcp": []}}, "initial": "a", "states": {"a": {}}}`: {
			`chart.agents.x.mcp: unknown key "mcp"`, `chart.agents.x.model: the model "p/kept" is not allowed`,
		},
	} {
		_, report := body.Admit(chart)
		same := len(report) == len(want)
		for i := 0; same && i < len(want); i++ {
			same = strings.HasPrefix(report[i], want[i])
		}
		if !same {
			t.Errorf("%.200s\n got %q\nwant %q", chart, report, want)
		}
	}
}

func TestAChartEditsItsOwnContext(t *testing.T) {
	t.Parallel()
	s, _ := runChart(t, wrapper(t, roomy), `{"context": {"gone": 1}, "initial": "a", "states": {"a": {"type": "final", "output": {"$ref": "context"}, "entry": [
		{"type": "set", "params": {"path": "a.b", "from": "input.data"}}, {"append": {"path": "list", "from": "text"}},
		{"type": "increment", "path": "n", "by": 2}, {"increment": {"path": "n"}}, {"clear": {"path": "gone"}}, "count"]}}}`, "given")
	if got, want := value.JSON(s.Output), `{"outcome":"done","output":{"a":{"b":"given"},"gone":null,"list":["text"],"n":3}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAChartThatSpinsLeavesItsWrapperRunning(t *testing.T) {
	t.Parallel()
	s, _ := runChart(t, wrapper(t, roomy), `{"initial": "a", "states": {"a": {"always": {"guard": "yes", "target": "b"}}, "b": {"always": "a"}}}`, nil)
	if s.Status != machine.Done || s.Output.(object)["ceiling"] != "transitions" {
		t.Errorf("the run is %s with %v %s", s.Status, s.Output, s.Fault)
	}
}

// drawChart counts each transition in the wrapper's context, and now and then names a part that is kept.
func drawChart(t *rapid.T) object {
	mostly := func(lent, kept string) string {
		if rapid.Uint64().Draw(t, "slip")%61 == 60 {
			return kept
		}
		return lent
	}
	names := []string{"a", "b", "c"}
	move := func(from string) object {
		to := oneOf(t, names...)
		if to == from {
			to = "b" + from
		}
		return object{"target": to, "actions": []any{"count", mostly("count", "keptAction")}}
	}
	states := object{"ba": object{"always": "b"}, "bb": object{"always": "c"}, "bc": object{"always": "a"}}
	for _, name := range names {
		guarded := move(name)
		guarded["guard"] = mostly("yes", "keptGuard")
		invokes := []any{oneOf(t,
			object{"id": "one", "src": mostly("bot", "keptBot"), "input": object{"prompt": "p", "model": mostly("p/small", "p/kept")}},
			object{"id": "one", "src": "own", "input": object{"prompt": "p"}},
			object{"id": "one", "src": "gate"},
		)}
		for i := range rapid.IntRange(0, 2).Draw(t, "more") {
			src := oneOf(t, mostly("call", "keptCall"), mostly("child", "keptChild"))
			invokes = append(invokes, object{"id": fmt.Sprint("more", i), "src": src, "input": object{"a": mostly("{{input.data}}", "{{context.kept}}")}, "onDone": move(name)})
		}
		states[name] = object{"invoke": invokes, "on": object{"e": guarded}, "after": object{mostly("soon", "keptDelay"): move(name)}}
	}
	return object{"events": object{"e": object{}}, "agents": object{"own": object{"model": mostly("p/small", "p/kept")}}, "initial": "a", "states": states}
}

// drawNext gives something that can happen next, and when.
func drawNext(t *rapid.T, m *def.Machine, s *machine.Snapshot, now time.Time) (machine.Event, time.Time) {
	live := s.Invocations(m)
	i := rapid.IntRange(0, len(live)).Draw(t, "event")
	if i == 0 {
		return machine.Timeout{}, s.Timers()[0].At
	}
	switch inv := live[i-1]; inv.Slot.(type) {
	case slot.Agent:
		return machine.Pick{From: inv.ID, Type: "e"}, now
	case slot.Party:
		return machine.Send{From: inv.ID, Type: "e"}, now
	default:
		return machine.Settle{ID: inv.ID, Output: object{"outcome": "unknown", "reason": "drawn"}}, now
	}
}

func TestNoAdmittedChartReachesWhatIsKeptOrPassesACeiling(t *testing.T) {
	t.Parallel()
	ends := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		c := def.Ceilings{
			Turns: oneOf[int64](t, 99, 1, 2), Transitions: oneOf[int64](t, 99, 3, 9), FanOut: oneOf[int64](t, 3, 3, 2),
			Size: oneOf[int64](t, 9999, 9999, 9999, 1100), WallClock: oneOf(t, time.Second, 3*time.Second),
		}
		m, chart := wrapper(t, c), drawChart(t)
		s, work := runChart(t, m, chart, "public")
		text, now, turns := value.JSON(chart), epoch, int64(0)
		if output, _ := s.Output.(object); (output["outcome"] == "refused") != (strings.Contains(text, "kept") || int64(len(text)) > c.Size) {
			t.Fatalf("%s gave %v", text, output)
		}
		for {
			for _, inv := range work.Started {
				if _, isAgent := inv.Slot.(slot.Agent); isAgent {
					turns++
				}
				if seen := fmt.Sprint(inv.Src, inv.Data, inv.Request); strings.Contains(seen, "kept") || strings.Contains(seen, "private") {
					t.Fatalf("the Chart began %s", seen)
				}
			}
			context, invokes := s.View(m).Context, int64(len(s.Invocations(m)))
			for _, body := range s.View(m).Children {
				invokes += int64(len(body.Children))
			}
			moves := context["moves"].(int64) / 2
			if context["kept"] != "private" || turns > c.Turns || moves > c.Transitions || s.Status == machine.Active && (invokes > c.FanOut || now.Sub(epoch) > c.WallClock) {
				t.Fatalf("under %+v it has %v, %d Turns and %d invokes after %s", c, context, turns, invokes, now.Sub(epoch))
			}
			if s.Status != machine.Active {
				break
			}
			var ev machine.Event
			var err error
			ev, now = drawNext(t, m, s, now)
			if s, work, err = machine.Step(m, run, s, ev, now); err != nil {
				t.Fatalf("Step(%+v): %v", ev, err)
			}
			s = reopen(t, s)
		}
		if s.Status != machine.Done {
			t.Fatalf("the wrapper is %s: %s", s.Status, s.Fault)
		}
		ends[fmt.Sprint(s.Output.(object)["outcome"], " ", s.Output.(object)["ceiling"])]++
	})
	if len(ends) != 5 {
		t.Errorf("the Charts must be refused and reach each of four ceilings, and ended as %v", ends)
	}
}

func TestAChartsPlaceholderIsAPathAndNeverAnExpression(t *testing.T) {
	t.Parallel()
	m, path := wrapper(t, roomy), regexp.MustCompile(`^input(\.[\w-]+)*$`)
	data := object{"n": int64(1), "text": "{{input.data.n}}", "list": []any{"first"}}
	known := map[string]any{"input.data.n": data["n"], "input.data.text": data["text"], "input.data.list.0": "first", "input.data.n-1": nil}
	rapid.Check(t, func(t *rapid.T) {
		text := oneOf(t, "input.data.n", "input.data.text", "input.data.list.0", "input.data.n-1", "1", "run.id", "now", "vars.a", "size(input.data)", "'text'")
		text += oneOf(t, "", "", " + 1", ".size()", "[0]", " == 1 ? 2 : 3", ".?a.orValue(1)")
		output := oneOf[any](t, "{{"+text+"}}", "{{ "+text+" }}", object{"$ref": text})
		s, _ := runChart(t, m, object{"initial": "a", "states": object{"a": object{"type": "final", "output": output}}}, data)
		got := s.Output.(object)
		if (got["outcome"] == "done") != path.MatchString(text) || !value.Equal(got["output"], known[text]) {
			t.Fatalf("%v gave %v", output, got)
		}
	})
}

// Whatever is admitted runs, and leaves its wrapper a run that can be saved.
func FuzzChart(f *testing.F) {
	f.Add(`{"initial": "a", "states": {"a": {"entry": {"set": {"path": "x", "from": "input.data"}}, "invoke": {"src": "call", "onDone": "b"}}, "b": {"type": "final"}}}`)
	f.Add(`{"events": {"e": {}}, "initial": "a", "states": {"a": {"invoke": {"src": "gate"}, "on": {"e": {"guard": {"not": {"or": ["yes"]}}}}}}}`)
	m := wrapper(f, roomy)
	f.Fuzz(func(t *testing.T, chart string) {
		if text, report := load.Door(m).Admit(chart); report == nil {
			runChart(t, m, text, "data")
		}
	})
}
