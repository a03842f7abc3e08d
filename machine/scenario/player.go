package scenario

import (
	"errors"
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

// noRun is the status of a scenario whose trigger has started nothing.
const noRun = "none"

var errNoRun = errors.New("no trigger has started the run")

var startOfTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// player is the host of one scenario's run.
type player struct {
	m        *def.Machine
	run      machine.Run
	now      time.Time
	started  time.Time
	queued   bool                     // whether the run is to find no free slot
	waits    bool                     // whether Sandboxes wait for sandbox steps
	snapshot *machine.Snapshot        // nil until a trigger starts the run, in a scenario that begins with one
	requests map[string]*slot.Request // by invocation id
	heard    map[string]*hearing      // by the Agent's path

	deliveries []*delivery            // oldest first
	triggered  map[string]machine.Run // by the trigger's key
	skipped    string                 // why the last trigger that could not start a run did not
	opened     []machine.Invocation   // what has started since the last catchUp

	shelves map[string]*shelf // by Pool
	verdict string            // of the Source on the last delivery

	// faultSeen says that an expect has asked for the run's defect.
	faultSeen bool
}

func play(m *def.Machine, sc scenario) *source.Problem {
	p := &player{m: m, now: startOfTime, requests: map[string]*slot.Request{}, triggered: map[string]machine.Run{}, heard: map[string]*hearing{}}
	p.run, p.queued, p.waits = p.newRun(sc.id, sc.startedBy), sc.queued, sc.waits
	p.m, p.shelves = sc.under, map[string]*shelf{}
	at := sc.pos
	if sc.input != nil {
		at = sc.input.Pos
	}
	if !sc.triggered {
		if err := p.start(sc.input.Value()); err != nil {
			return failure(at, "the run did not start: %v", err)
		}
	}
	for i, st := range sc.steps {
		if !p.metDefect() || st.verb == "retry" {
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
	if p.metDefect() && !p.faultSeen {
		return failure(at, "no step expects the status error%s", p.faultNote())
	}
	return nil
}

func (p *player) newRun(id string, startedBy map[string]any) machine.Run {
	return machine.Run{ID: id, Workflow: p.m.Name, URL: "http://jr2.test/console/runs/" + id, GatesURL: "http://jr2.test/console/gates/", StartedBy: startedBy}
}

func (p *player) start(input any) error {
	p.started = p.now
	queued, err := machine.Enqueue(p.m, p.run, input, p.now)
	if err := p.commit(queued, machine.Work{}, err); err != nil || p.queued {
		return err
	}
	return p.begin()
}

func (p *player) status() machine.Status {
	if p.snapshot == nil {
		return noRun
	}
	return p.snapshot.Status
}

func (p *player) metDefect() bool {
	return p.snapshot != nil && (p.snapshot.Fault != "" || p.status() == machine.Errored)
}

func (p *player) faultNote() string {
	if p.snapshot == nil {
		return p.skipped
	}
	if !p.metDefect() || p.faultSeen {
		return ""
	}
	if p.status() != machine.Errored {
		return "; the run met a defect: " + p.snapshot.Fault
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
	p.opened = append(p.opened, work.Started...)
	data, err := next.Encode()
	if err == nil {
		next, err = machine.DecodeSnapshot(data)
	}
	if err == nil {
		p.snapshot = next
		p.hear(work)
		p.shelve(work.Items)
	}
	return err
}

func (p *player) step(ev machine.Event) error {
	if p.snapshot == nil {
		return errNoRun
	}
	if err := p.commit(machine.Step(p.m, p.run, p.snapshot, ev, p.now)); err != nil {
		return err
	}
	return p.catchUp()
}

// advance moves the clock, stopping at each deadline on the way.
func (p *player) advance(span time.Duration) error {
	end := p.now.Add(span)
	for range MaxTimeouts {
		var timers []machine.Timer
		if p.snapshot != nil {
			timers = p.snapshot.Timers()
		}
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
	if p.snapshot == nil {
		return machine.Invocation{}, errNoRun
	}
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
			what, name, value.JSON(addresses(among)), p.snapshot.Status, value.JSON(p.value()))
	}
	return machine.Invocation{}, fmt.Errorf("%q is ambiguous; use one of the addresses %s", name, value.JSON(addresses(matches)))
}

// live lists the invocations whose slot is an S.
func live[S slot.Slot](p *player) (found []machine.Invocation) {
	if p.snapshot == nil {
		return nil
	}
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
