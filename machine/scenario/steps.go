package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

// Each method here reads one kind of step, and gives the function that plays it.

func (r reader) answer(n *source.Node) func(*player) error {
	f := r.Fields(n, "gate", "event", "as", "refused")
	r.Require(n, f, "gate", "event")
	name, _ := r.Text(f["gate"])
	ev := machine.Send{Sender: r.caller(f["as"])}
	ev.Type, ev.Payload = r.event(f["event"])
	wantRefusal := r.Bool(f["refused"])
	return func(p *player) error {
		inv, err := p.one("open Gate", name, live[slot.Party](p))
		if err != nil {
			return err
		}
		ev.From = inv.ID
		return p.offer(ev, ev.Type, wantRefusal)
	}
}

// event reads {type, ...fields}.
func (r reader) event(n *source.Node) (name string, payload map[string]any) {
	payload = r.object(n)
	delete(payload, "type")
	r.Require(n, source.Fields{"type": n.Get("type")}, "type")
	var events []string
	for _, m := range r.m.Machines() {
		events = slices.AppendSeq(events, maps.Keys(m.Events))
	}
	name, _ = r.OneOf(n.Get("type"), "event", events...)
	return name, payload
}

// offer steps the run with an event that it must take, or must refuse.
func (p *player) offer(ev machine.Event, name string, wantRefusal bool) error {
	switch err := p.step(ev); {
	case !wantRefusal:
		return err
	case errors.As(err, new(*machine.RefusedError)), errors.As(err, new(*machine.InputError)):
		return nil
	}
	return fmt.Errorf("expected the run to refuse %q, but it took it", name)
}

func (r reader) deliver(n *source.Node) func(*player) error {
	f := r.Fields(n, "kind", "key", "payload", "as")
	r.Require(n, f, "kind", "key", "payload")
	d := gate.Delivery{Payload: f["payload"].Value(), Caller: r.caller(f["as"])}
	d.Kind, _ = r.Text(f["kind"])
	d.Key, _ = r.Text(f["key"])
	if f["as"].Get("via") == nil {
		d.Caller["via"] = "hook"
	}
	hears := func(l gate.Listener) bool { return l.Hears(d.Kind, d.Key) }
	if d.Kind != "" && d.Key != "" && !slices.ContainsFunc(gate.Listeners(r.m), hears) {
		r.Add(f["key"].Pos, fmt.Sprintf("no Gate slot has a handler for %s %q", d.Kind, d.Key), "use a kind and key from a slot's hooks")
	}
	return func(p *player) error {
		for _, inv := range live[slot.Party](p) {
			ev, heard, err := gate.Hear(inv, d)
			if heard {
				err = p.step(ev)
			}
			// As on the server, a guard may refuse it, or an earlier Gate's event may have closed this one.
			if err != nil && !errors.As(err, new(*machine.RefusedError)) && !errors.Is(err, machine.ErrNotRunning) && !errors.Is(err, machine.ErrEnded) {
				return fmt.Errorf("the Gate %q could not take the delivery: %w", inv.Address, err)
			}
		}
		return nil
	}
}

func (r reader) settle(n *source.Node) func(*player) error {
	f := r.Fields(n, "slot", "output")
	r.Require(n, f, "slot", "output")
	name, _ := r.Text(f["slot"])
	given := r.object(f["output"])
	return func(p *player) error {
		inv, err := p.one("running Effect", name, live[slot.Effect](p))
		if err != nil {
			return err
		}
		output, err := inv.Slot.(slot.Effect).Rehearse(given)
		if err != nil {
			return err
		}
		return p.step(machine.Settle{ID: inv.ID, Output: output})
	}
}

func (r reader) cancel(n *source.Node) func(*player) error {
	for _, entry := range r.Entries(n) {
		r.Add(entry.Pos, fmt.Sprintf("unknown key %q", entry.Key), "write cancel: {}")
	}
	return func(p *player) error { return p.step(machine.Cancel{}) }
}

func (r reader) advance(n *source.Node) func(*player) error {
	span, _ := r.Duration(n)
	return func(p *player) error { return p.advance(span) }
}
