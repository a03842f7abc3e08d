// Package scenario runs the *.test.yaml files of an Instance on the real
// interpreter, with a fake clock and no server.
package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/source"
)

// Result is how one scenario went.
type Result struct {
	Name string
	// Failure is nil if it passed. Else it has the position and number of the
	// step that failed, and what was expected beside what happened.
	Failure *source.Problem
}

type scenario struct {
	name      string
	under     *def.Machine // what its run starts under
	pos       source.Position
	input     *source.Node
	id        string
	startedBy map[string]any
	queued    bool // whether its run waits for a begin step
	waits     bool // whether its Sandboxes wait for sandbox steps
	triggered bool // whether it begins with no run, which a delivery or a tick is to start
	steps     []step
}

// step is one item of a scenario's steps.
type step struct {
	verb string
	pos  source.Position
	do   func(*player) error
}

// Run runs the scenarios in one file, such as workflows/release.test.yaml. If
// the file itself has problems, none is run.
func Run(a *assembly.Assembly, file string, data []byte) (results []Result, problems source.Problems) {
	m, scenarios := read(a, file, data, &problems)
	if a.Bytes() == nil {
		problems.Add(source.Start(file), "the Workflows have problems, so no scenario can run", "mend those first")
	}
	if problems.Sort(); problems.HasErrors() {
		return nil, problems
	}
	for _, sc := range scenarios {
		results = append(results, Result{Name: sc.name, Failure: play(m, sc)})
	}
	return results, problems
}

// Check reports the problems of one file and runs nothing, so the Assembly may have errors.
func Check(a *assembly.Assembly, file string, data []byte, problems *source.Problems) {
	read(a, file, data, problems)
}

func read(a *assembly.Assembly, file string, data []byte, problems *source.Problems) (*def.Machine, []scenario) {
	name := strings.TrimSuffix(load.Name(file), ".test")
	m := a.Machines[name]
	if m == nil {
		problems.Unknown(source.Start(file), "Workflow", name, slices.Collect(maps.Keys(a.Machines)))
		return nil, nil
	}
	r := reader{Problems: problems, m: m, current: m, assembly: a, names: problems}
	if a.Bytes() == nil && slices.ContainsFunc(m.Machines(), partlyRead) {
		r.names = new(source.Problems)
	}
	return m, r.file(expr.Resolve(source.Parse(file, data, problems), a.Vars, problems))
}

// partlyRead reports whether a problem may have kept a Machine's file, or one of its slots, from loading.
func partlyRead(m *def.Machine) bool {
	return len(m.States) == 1 || slices.ContainsFunc(m.Slots, func(named def.Named) bool { return named.Slot == nil })
}

// reader reads the scenarios of one Machine.
type reader struct {
	*source.Problems
	assembly *assembly.Assembly
	m        *def.Machine
	// current is the file's own Machine, which m is unless the run starts under another.
	current *def.Machine
	// names takes the names that m lacks. Nobody reads it where m may lack them only for a problem of its own.
	names *source.Problems
}

func (r reader) file(root *source.Node) (scenarios []scenario) {
	f := r.Fields(root, "tests")
	r.Require(root, f, "tests")
	if tests := f["tests"]; tests != nil && (tests.IsNull() || tests.Kind == source.List && len(tests.Items) == 0) {
		r.Add(tests.Pos, "the file has no scenario", "add one with a name and steps")
	}
	for _, n := range r.List(f["tests"]) {
		scenarios = append(scenarios, r.scenario(n))
	}
	return scenarios
}

func (r reader) scenario(n *source.Node) scenario {
	f := r.Fields(n, "name", "input", "run", "steps")
	r.Require(n, f, "name", "steps")
	run := r.Fields(f["run"], "id", "startedBy", "queued", "under", "sandboxes")
	r.m = r.under(run["under"])
	sc := scenario{pos: n.Pos, under: r.m, input: f["input"], id: defaultRunID, startedBy: r.caller(run["startedBy"])}
	sc.queued, sc.waits = r.queued(run["queued"]), r.waits(run["sandboxes"])
	sc.name, _ = r.Text(f["name"])
	if id, ok := r.Text(run["id"]); ok {
		sc.id = id
	}
	if steps := f["steps"]; steps != nil && (steps.IsNull() || steps.Kind == source.List && len(steps.Items) == 0) {
		r.Add(steps.Pos, "the scenario has no step", "add at least an expect")
	}
	if steps := f["steps"].Each(); sc.input == nil && len(steps) > 0 {
		sc.triggered = r.triggers(steps[0].Get("deliver")) || steps[0].Get("tick") != nil
	}
	if sc.triggered && run["startedBy"] != nil {
		r.Add(run["startedBy"].Pos, "a delivery starts this run, so its sender is startedBy", "write it as that step's as")
	}
	names := slices.Sorted(maps.Keys(r.verbs()))
	for _, item := range r.List(f["steps"]) {
		if len(item.Entries) != 1 {
			r.Add(item.Pos, "a step has exactly one key", "start each with a dash, and "+source.Suggest("", names))
			continue
		}
		for verb, body := range r.Fields(item, names...) {
			sc.steps = append(sc.steps, step{verb, item.Pos, r.verbs()[verb](body)})
			if moves(verb, body) {
				r.m = r.current
			}
		}
	}
	return sc
}

func (r reader) verbs() map[string]func(*source.Node) func(*player) error {
	return map[string]func(*source.Node) func(*player) error{
		"answer": r.answer, "deliver": r.deliver, "look": r.look, "pick": r.pick, "fault": r.fault, "begin": r.begin, "tick": r.tick,
		"settle": r.settle, "cancel": r.cancel, "defect": r.defect, "retry": r.retry, "migrate": r.migrate, "advance": r.advance, "expect": r.expect,
		"sandbox": r.sandbox,
	}
}

// caller reads a name, or the fields of a Caller.
func (r reader) caller(n *source.Node) map[string]any {
	caller := map[string]any{"via": "token", "name": "tester", "checked": []any{"via", "name"}, "groups": []any{}}
	if name, ok := n.Text(); ok {
		caller["name"], caller["person"] = name, name
		return caller
	}
	for key, field := range r.Fields(n, load.Caller.FieldNames()...) {
		caller[key] = field.Value()
	}
	return caller
}

// object reads a mapping as a value.
func (r reader) object(n *source.Node) map[string]any {
	fields := map[string]any{}
	for _, entry := range r.Entries(n) {
		fields[entry.Key] = entry.Value.Value()
	}
	return fields
}

func failure(at source.Position, format string, args ...any) *source.Problem {
	return &source.Problem{File: at.File, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
}
