package scenario

import (
	"fmt"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// MaxTimeouts bounds the timers that fire in one step of a scenario.
const MaxTimeouts = 50_000

const defaultRunID = "00000000-0000-0000-0000-000000000000"

var startOfTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// player is the host of one scenario's run.
type player struct {
	m        *def.Machine
	run      machine.Run
	now      time.Time
	snapshot *machine.Snapshot
	requests map[string]*slot.Request // by invocation id
	heard    map[string]*hearing      // by the Agent's path
	// faultSeen says that an expect has asked for the run's defect.
	faultSeen bool
}

func play(m *def.Machine, sc scenario) *source.Problem {
	p := &player{m: m, now: startOfTime, requests: map[string]*slot.Request{}, heard: map[string]*hearing{}}
	p.run = machine.Run{ID: sc.id, Workflow: m.Name, URL: "http://jr2.test/runs/" + sc.id, StartedBy: sc.startedBy}
	at := sc.pos
	if sc.input != nil {
		at = sc.input.Pos
	}
	err := p.commit(machine.Start(m, p.run, sc.input.Value(), p.now))
	if err == nil {
		err = p.advance(0)
	}
	if err != nil {
		return failure(at, "the run did not start: %v", err)
	}
	for i, st := range sc.steps {
		if p.snapshot.Status != machine.Errored {
			at = st.pos
		}
		err := st.do(p)
		if err == nil {
			err = p.advance(0)
		}
		if err != nil {
			return failure(st.pos, "step %d (%s): %v%s", i+1, st.verb, err, p.faultNote())
		}
	}
	if p.snapshot.Status == machine.Errored && !p.faultSeen {
		return failure(at, "no step expects the status error%s", p.faultNote())
	}
	return nil
}

func (p *player) faultNote() string {
	if p.snapshot.Status != machine.Errored || p.faultSeen {
		return ""
	}
	return "; the run ended as error: " + p.snapshot.Fault
}

// commit saves and restores the snapshot, as the server does between steps.
func (p *player) commit(next *machine.Snapshot, work machine.Work, err error) error {
	if err != nil {
		return err
	}
	for _, inv := range work.Started {
		p.requests[inv.ID] = inv.Request
	}
	data, err := next.Encode()
	if err == nil {
		next, err = machine.DecodeSnapshot(data)
	}
	if err == nil {
		p.snapshot = next
		p.hear(work)
	}
	return err
}

func (p *player) step(ev machine.Event) error {
	return p.commit(machine.Step(p.m, p.run, p.snapshot, ev, p.now))
}

// advance moves the clock, stopping at each deadline on the way.
func (p *player) advance(span time.Duration) error {
	end := p.now.Add(span)
	for range MaxTimeouts {
		timers := p.snapshot.Timers()
		if len(timers) == 0 || timers[0].At.After(end) {
			p.now = end
			return nil
		}
		p.now = timers[0].At
		if err := p.step(machine.Timeout{}); err != nil {
			return err
		}
	}
	return fmt.Errorf("more than %d timers fired", MaxTimeouts)
}

// one picks the live invocation that name stands for: an address, or else the
// name or slot of just one.
func (p *player) one(what, name string, among []machine.Invocation) (machine.Invocation, error) {
	var matches []machine.Invocation
	for _, inv := range among {
		if inv.Address == name {
			return inv, nil
		}
		if inv.Name == name || inv.Src == name {
			matches = append(matches, inv)
		}
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return machine.Invocation{}, fmt.Errorf("expected the %s %q, got %s; the run is %s in %s",
			what, name, value.JSON(addresses(among)), p.snapshot.Status, value.JSON(p.snapshot.View(p.m).Value))
	}
	return machine.Invocation{}, fmt.Errorf("%q is ambiguous; use one of the addresses %s", name, value.JSON(addresses(matches)))
}

// live lists the invocations whose slot is an S.
func live[S slot.Slot](p *player) (found []machine.Invocation) {
	for _, inv := range p.snapshot.Invocations(p.m) {
		if _, ok := inv.Slot.(S); ok {
			found = append(found, inv)
		}
	}
	return found
}

func addresses(invocations []machine.Invocation) []string {
	found := make([]string, len(invocations))
	for i, inv := range invocations {
		found[i] = inv.Address
	}
	return found
}
