package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/pool"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
	"jr2.local/machine/trigger"
	"jr2.local/machine/value"
)

// delivery is one that has arrived, as the server keeps it for since.
type delivery struct {
	gate.Delivery
	at    time.Time
	taken bool // by the scenario's run
}

func (r reader) deliver(n *source.Node) func(*player) error {
	f := r.Fields(n, "kind", "key", "id", "payload", "as", "reply", "verdict")
	r.Require(n, f, "kind", "key", "payload")
	given := gate.Delivery{Payload: f["payload"].Value(), Caller: r.caller(f["as"])}
	given.Kind, _ = r.Text(f["kind"])
	given.Key, _ = r.Text(f["key"])
	given.ID, _ = r.Text(f["id"])
	if f["as"].Get("via") == nil {
		given.Caller["via"] = "hook"
	}
	hears := func(l gate.Listener) bool { return l.Hears(given.Kind, given.Key) }
	if given.Kind != "" && given.Key != "" && !slices.ContainsFunc(gate.Listeners(r.m), hears) && !r.triggers(n) && !pool.Listens(r.m, given.Kind, given.Key) {
		r.names.Add(f["key"].Pos, fmt.Sprintf("no Gate slot or trigger has a handler for %s %q", given.Kind, given.Key), "use a kind and key from a slot's hooks, or from triggers")
	}
	if kind := r.assembly.HookKinds[given.Kind]; kind != nil && f["payload"] != nil {
		var issues []string
		if given.Payload, issues = kind.Parse(given.Key, given.Payload); issues != nil {
			r.Add(f["payload"].Pos, "the door would refuse this payload: "+strings.Join(issues, "; "), "")
		}
	}
	want, wantsReply := r.Text(f["reply"])
	verdict, wantsVerdict := r.OneOf(f["verdict"], "verdict", pool.Verdicts...)
	return func(p *player) error {
		p.verdict = ""
		reply, err := p.deliver(given)
		if err == nil && wantsVerdict && p.verdict != verdict {
			return fmt.Errorf("verdict: expected %q, got %q%s", verdict, p.verdict, p.skipped)
		}
		if err == nil && wantsReply && reply != want {
			return fmt.Errorf("reply: expected %s, got %s", value.JSON(want), value.JSON(reply))
		}
		return err
	}
}

// triggers reports whether a trigger listens for the delivery of a deliver step.
func (r reader) triggers(n *source.Node) bool {
	kind, _ := n.Get("kind").Text()
	key, _ := n.Get("key").Text()
	return trigger.Listens(r.m, kind, key)
}

// deliver gives a delivery to the triggers and then the open Gates, and joins their replies.
func (p *player) deliver(given gate.Delivery) (string, error) {
	if given.ID == "" {
		given.ID = fmt.Sprint("delivery-", len(p.deliveries)+1)
	}
	if slices.ContainsFunc(p.deliveries, func(d *delivery) bool { return d.ID == given.ID }) {
		return "", nil
	}
	d := &delivery{Delivery: given, at: p.now}
	p.deliveries = append(p.deliveries, d)
	if pool.Listens(p.m, given.Kind, given.Key) {
		return p.push(given)
	}
	open := live[slot.Party](p)
	reply, err := p.trigger(d)
	if err != nil {
		return "", fmt.Errorf("the trigger could not take the delivery: %w", err)
	}
	replies := []string{reply}
	for _, inv := range open {
		if reply, err = p.offer(inv, d); err != nil {
			return "", fmt.Errorf("the Gate %q could not take the delivery: %w", inv.Address, err)
		}
		if !slices.Contains(replies, reply) {
			replies = append(replies, reply)
		}
	}
	return strings.Join(slices.DeleteFunc(replies, func(text string) bool { return strings.TrimSpace(text) == "" }), "\n"), nil
}

// trigger starts the scenario's run if it has none yet. Any further run only gets an id.
func (p *player) trigger(d *delivery) (reply string, err error) {
	start, heard, err := trigger.Hear(p.m, d.Delivery)
	if errors.As(err, new(*machine.InputError)) {
		// A person's slip, such as a command with a word missing, and no fault of the Workflow.
		p.skipped = "; the trigger was skipped: " + err.Error()
		return start.Reply(machine.Run{Workflow: p.m.Name}, trigger.Skipped, err.Error())
	} else if !heard {
		return "", err
	}
	if run, exists := p.triggered[start.Key]; exists {
		return start.Reply(run, trigger.Existing, "")
	}
	run := p.newRun(fmt.Sprintf("00000000-0000-0000-0000-%012d", len(p.triggered)+1), d.Caller)
	if p.snapshot == nil {
		p.run.StartedBy, d.taken = d.Caller, true
		run = p.run
		if err := p.start(start.Input); err != nil {
			return "", err
		}
	}
	p.triggered[start.Key] = run
	return start.Reply(run, trigger.Started, "")
}

func (p *player) offer(inv machine.Invocation, d *delivery) (reply string, err error) {
	if !p.isOpen(inv) { // An earlier Gate's event has closed it.
		return "", nil
	}
	ev, heard, err := gate.Hear(inv, d.Delivery)
	if !heard {
		return "", err
	}
	outcome := gate.Outcome{State: gate.Delivered, Event: ev.Type}
	switch err := p.take(d, ev); {
	case errors.As(err, new(*machine.RefusedError)):
		outcome.State, outcome.Reason = gate.Refused, err.Error()
	case err != nil:
		return "", err
	}
	if err := p.catchUp(); err != nil {
		return "", err
	}
	outcome.Status = string(p.snapshot.Status)
	return gate.Reply(inv, p.run, d.Delivery, outcome)
}

func (p *player) take(d *delivery, ev machine.Send) error {
	err := p.commit(machine.Step(p.m, p.run, p.snapshot, ev, p.now))
	d.taken = d.taken || err == nil
	return err
}

// catchUp offers each Gate that has opened the earlier deliveries that its since asks for.
// It also gives Pools their items, and makes Sandboxes ready.
func (p *player) catchUp() error {
	for readied := 0; ; {
		if err := p.feed(); err != nil || len(p.opened) == 0 {
			return err
		}
		inv := p.opened[0]
		p.opened = p.opened[1:]
		if p.provisions(inv) {
			if readied++; readied > maxReadied {
				return fmt.Errorf("more than %d Sandboxes began", maxReadied)
			}
			if err := p.commit(machine.Step(p.m, p.run, p.snapshot, machine.Report{ID: inv.ID, Phase: def.Ready}, p.now)); err != nil {
				return err
			}
		}
		opening, _ := gate.Of(inv)
		from, ok := opening.Since.From(p.started, inv.Since)
		if !ok {
			continue
		}
		for _, d := range p.deliveries {
			if d.taken || d.at.Before(from) || !p.isOpen(inv) {
				continue
			}
			// As on the server, what a handler fails on or the run refuses is passed over.
			if ev, heard, _ := gate.Hear(inv, d.Delivery); heard {
				if err := p.take(d, ev); err != nil && !isRefusal(err) {
					return err
				}
			}
		}
	}
}

func (p *player) isOpen(inv machine.Invocation) bool {
	return slices.ContainsFunc(live[slot.Party](p), func(open machine.Invocation) bool { return open.ID == inv.ID })
}

func (r reader) look(n *source.Node) func(*player) error {
	f := r.Fields(n, "gate", "request", "output")
	r.Require(n, f, "gate", "output")
	r.nonEmpty(f["request"], "request")
	r.Entries(f["request"])
	name, _ := r.Text(f["gate"])
	given := r.object(f["output"])
	return func(p *player) error {
		inv, err := p.one("open Gate", name, live[slot.Party](p))
		if err != nil {
			return err
		}
		request, _, err := gate.Look(inv, p.run)
		if err != nil {
			return err
		}
		var d differences
		if d.compareRequest("request", gate.Reads(inv), &request, f["request"]); len(d) > 0 {
			return d.err()
		}
		output, err := gate.Reads(inv).Rehearse(given)
		if err != nil {
			return err
		}
		ev, found, err := gate.Looked(inv, output)
		if found {
			err = p.step(ev)
		}
		if errors.As(err, new(*machine.RefusedError)) { // The look goes on.
			return nil
		}
		return err
	}
}
