package gate

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
)

// Delivery is a verified event from a Hook.
type Delivery struct {
	ID        string // as its service names it
	Kind, Key string // such as "github" and "pull_request_review.submitted"
	Payload   any
	Caller    map[string]any // via, name, shown, onBehalfOf and checked
}

// rule turns a delivery, or a look's output, into an event.
type rule struct {
	payload *expr.Type     // of a delivery
	key     *expr.Template // of a delivery
	when    *expr.Expr
	send    *expr.Template
}

func (h *rule) vars(d Delivery) expr.Map {
	return expr.Map{"payload": h.payload.Conform(d.Payload), "caller": d.Caller}
}

// Listener is a Gate slot that hears Hooks.
type Listener struct {
	ID    string // the same in every Assembly, while the file and the slot keep their names
	Keeps bool   // whether it has since, and so wants the deliveries that come before it opens

	slot *gateSlot
}

// Listeners lists the Gate slots of m and its children that hear Hooks.
func Listeners(m *def.Machine) (listeners []Listener) {
	for _, each := range m.Machines() {
		for _, named := range each.Slots {
			if g, ok := named.Slot.(*gateSlot); ok && len(g.hooks) > 0 {
				listeners = append(listeners, Listener{ID: g.id, Keeps: g.since != Since{}, slot: g})
			}
		}
	}
	return listeners
}

// Kinds lists, sorted, the Hook kinds that the slot hears.
func (l Listener) Kinds() []string { return slices.Sorted(maps.Keys(l.slot.hooks)) }

// Hears reports whether the slot has a handler for a kind's event key.
func (l Listener) Hears(kind, key string) bool { return len(l.slot.hooks[kind][key]) > 0 }

// Keys gives the keys of the open Gates that may hear d. With all, every open
// Gate of the slot must be asked: a handler has no key. A key that fails finds no
// Gate, and failed says why.
func (l Listener) Keys(d Delivery) (keys []string, all bool, failed error) {
	for _, h := range l.slot.hooks[d.Kind][d.Key] {
		if h.key == nil {
			return nil, true, nil
		}
		if key, err := handler.Key(h.key, h.vars(d)); err != nil {
			failed = err
		} else if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, false, failed
}

// Hear gives the event that an open Gate makes of d: that of its first handler
// whose key is the Gate's and whose if holds. An error is the handler's own,
// and leaves the run as it is. A key that fails is an error only if the handler's
// if does not rule d out, and no other handler finds the Gate.
func Hear(inv machine.Invocation, d Delivery) (ev machine.Send, heard bool, err error) {
	opening, ok := Of(inv)
	if !ok {
		return machine.Send{}, false, nil
	}
	g := inv.Slot.(*gateSlot)
	var found bool
	var badKey error
	for _, h := range g.hooks[d.Kind][d.Key] {
		vars := h.vars(d)
		vars["meta"] = opening.Meta
		if h.key != nil {
			if key, err := handler.Key(h.key, vars); err != nil {
				if holds, ifErr := handler.Holds(h.when, vars); holds || ifErr != nil {
					badKey = err
				}
				continue
			} else if key != opening.Key {
				continue
			}
		}
		found = true
		if ev, heard, err = g.apply(h, inv, vars, d.Caller); heard || err != nil {
			break
		}
	}
	if !found {
		err = badKey
	}
	return ev, heard, err
}

// apply gives a rule's event, if its condition holds.
func (g *gateSlot) apply(r *rule, inv machine.Invocation, vars expr.Vars, sender map[string]any) (machine.Send, bool, error) {
	if holds, err := handler.Holds(r.when, vars); !holds || err != nil {
		return machine.Send{}, false, err
	}
	sent, err := r.send.Eval(vars)
	if err != nil {
		return machine.Send{}, false, err
	}
	payload, _ := sent.(map[string]any)
	name, _ := payload["type"].(string)
	if !slices.Contains(g.delivers, name) {
		return machine.Send{}, false, fmt.Errorf("%s: the event %.100q is not in delivers", r.send.Node().Pos, name)
	}
	delete(payload, "type")
	return machine.Send{From: inv.ID, Type: name, Payload: payload, Sender: sender}, true, nil
}
