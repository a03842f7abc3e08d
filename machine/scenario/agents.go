package scenario

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// hearing is what one Agent has been told.
type hearing struct {
	answer   *machine.Answer // of its latest pick, once that has one
	steering []any
}

// hear notes the run's Agents, and what a step has for them.
func (p *player) hear(work machine.Work) {
	if agent.Has(p.m) {
		for _, s := range agent.Slots(p.m, p.snapshot) {
			p.heardBy(s.Agent)
		}
	}
	for _, answer := range work.Answered {
		p.heardBy(answer.PickID).answer = &answer
	}
	for _, steer := range work.Steered {
		heard := p.heardBy(steer.Agent)
		heard.steering = append(heard.steering, steer.Text)
	}
}

func (p *player) heardBy(path string) *hearing {
	if p.heard[path] == nil {
		p.heard[path] = &hearing{steering: []any{}}
	}
	return p.heard[path]
}

func (r reader) pick(n *source.Node) func(*player) error {
	f := r.Fields(n, "agent", "event", "refused")
	r.Require(n, f, "agent", "event")
	name, wantRefusal := r.agent(f["agent"]), r.Bool(f["refused"])
	event, payload := r.event(f["event"])
	return func(p *player) error {
		inv, err := p.turn(name)
		if err != nil {
			return err
		}
		// The pick's id is its Agent's path, so that the answer finds its way back.
		heard := p.heardBy(inv.Turn.Agent)
		if !wantRefusal {
			heard.answer = nil
		}
		return p.submit(machine.Pick{From: inv.ID, ID: inv.Turn.Agent, Type: event, Payload: payload}, event, wantRefusal)
	}
}

func (r reader) fault(n *source.Node) func(*player) error {
	f := r.Fields(n, "agent", "reason")
	r.Require(n, f, "agent", "reason")
	name := r.agent(f["agent"])
	reason, _ := r.Text(f["reason"])
	return func(p *player) error {
		inv, err := p.turn(name)
		if err != nil {
			return err
		}
		return p.step(machine.PartyFault{From: inv.ID, Reason: reason})
	}
}

func (r reader) agent(n *source.Node) string {
	name, ok := r.Text(n)
	if ok && !agent.Has(r.m) {
		r.Add(n.Pos, fmt.Sprintf("%s has no Agent", r.m.Name), "declare one under actors")
	}
	return name
}

// turn finds a live Turn by its Agent's path, or as any other invocation.
func (p *player) turn(name string) (machine.Invocation, error) {
	turns := live[slot.Agent](p)
	byPath := slices.DeleteFunc(slices.Clone(turns), func(inv machine.Invocation) bool { return inv.Turn.Agent != name })
	if len(byPath) == 1 {
		return byPath[0], nil
	}
	return p.one("Turn of", name, turns)
}

// turnKeys are what expect compares of a live Turn.
var turnKeys = []string{"prompt", "cwd", "model", "thinkingLevel", "allowed", "outstanding"}

// agentExpectation is one entry of an expect's agents.
type agentExpectation struct {
	name   string
	fields source.Fields
}

func (r reader) expectAgents(n *source.Node) (all []agentExpectation) {
	r.nonEmpty(n, "agents")
	for _, entry := range r.Entries(n) {
		r.nonEmpty(entry.Value, "Agent")
		f := r.Fields(entry.Value, append([]string{"open", "answer", "steering"}, turnKeys...)...)
		r.Bool(f["open"])
		r.Texts(f["allowed"])
		r.Texts(f["steering"])
		all = append(all, agentExpectation{r.agent(&source.Node{Pos: entry.Pos, Scalar: entry.Key}), f})
	}
	return all
}

func (d *differences) compareAgent(p *player, want agentExpectation) {
	f, what := want.fields, "agents."+want.name+"."
	inv, noTurn := p.turn(want.name)
	path := want.name
	if inBody := def.BodyID + "/" + path; p.m.Workspace != nil && p.heard[inBody] != nil {
		path = inBody
	}
	switch {
	case noTurn == nil:
		path = inv.Turn.Agent
		d.compareTurn(p, inv, f, what)
	case slices.ContainsFunc(turnKeys, func(key string) bool { return f[key] != nil }):
		*d = append(*d, "agents: "+noTurn.Error())
		return
	case p.heard[path] == nil:
		*d = append(*d, fmt.Sprintf("agents: expected the Agent %q, got %s", path, value.JSON(slices.Sorted(maps.Keys(p.heard)))))
		return
	}
	heard := p.heardBy(path)
	d.compare(what+"open", f["open"], slices.ContainsFunc(live[slot.Agent](p), func(inv machine.Invocation) bool { return inv.Turn.Agent == path }))
	d.compare(what+"steering", f["steering"], heard.steering)
	if heard.answer != nil {
		d.compare(what+"answer", f["answer"], heard.answer.Value)
	} else if f["answer"] != nil {
		*d = append(*d, fmt.Sprintf("%sanswer: expected %s, but no pick has its answer", what, value.JSON(f["answer"].Value())))
	}
}

func (d *differences) compareTurn(p *player, inv machine.Invocation, f source.Fields, what string) {
	turn, _ := agent.Of(inv)
	d.compare(what+"prompt", f["prompt"], turn.Prompt)
	d.compare(what+"cwd", f["cwd"], turn.Cwd)
	d.compare(what+"model", f["model"], turn.Model)
	d.compare(what+"thinkingLevel", f["thinkingLevel"], turn.ThinkingLevel)
	var outstanding any
	if inv.Turn.Outstanding != "" {
		outstanding = inv.Turn.Outstanding
	}
	d.compare(what+"outstanding", f["outstanding"], outstanding)
	d.compareSet(what+"allowed", f["allowed"], agent.Allowed(p.m, p.run, p.snapshot, inv, p.now))
}
