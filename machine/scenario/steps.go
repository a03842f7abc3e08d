package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/slot"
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
		return p.submit(ev, ev.Type, wantRefusal)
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
		if name, ok := n.Get("type").Text(); ok && m.HasBodies {
			events = append(events, name) // A Chart has events of its own.
		}
	}
	name, _ = r.names.OneOf(n.Get("type"), "event", events...)
	return name, payload
}

func isRefusal(err error) bool {
	return errors.As(err, new(*machine.RefusedError)) || errors.As(err, new(*machine.InputError))
}

// submit steps the run with an event that it must take, or must refuse.
func (p *player) submit(ev machine.Event, name string, wantRefusal bool) error {
	switch err := p.step(ev); {
	case !wantRefusal:
		return err
	case isRefusal(err):
		return nil
	}
	return fmt.Errorf("expected the run to refuse %q, but it took it", name)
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
		output := given
		if effect, ok := inv.Slot.(slot.Echoing); ok {
			output = effect.Echo(p.requests[inv.ID], given)
		}
		output, err = inv.Slot.(slot.Effect).Rehearse(output)
		if err != nil {
			return err
		}
		return p.step(machine.Settle{ID: inv.ID, Output: output})
	}
}

func (r reader) cancel(n *source.Node) func(*player) error {
	f := r.Fields(n, "force", "as")
	ev := machine.Cancel{Force: r.Bool(f["force"]), Sender: r.caller(f["as"])}
	return func(p *player) error { return p.step(ev) }
}

func (r reader) advance(n *source.Node) func(*player) error {
	span, _ := r.Duration(n)
	return func(p *player) error { return p.advance(span) }
}
