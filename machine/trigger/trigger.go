// Package trigger is the triggers at a Workflow's top, through which a delivery starts a run.
package trigger

import (
	"fmt"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/slot/gate"
)

// The states of a trigger's outcome.
const (
	Started  = "started"
	Existing = "existing" // a run with that key is already there
	Skipped  = "skipped"
)

// Start is the run that a delivery asks for.
type Start struct {
	Key   string // the Workflow has one run for each
	Input any

	reply *expr.Template
	vars  expr.Map
}

// Listens reports whether m has a trigger for a kind's event key.
func Listens(m *def.Machine, kind, eventKey string) bool { return len(m.Triggers[kind][eventKey]) > 0 }

// Hear gives the run that d starts: that of the first handler whose if holds.
// With an error nothing starts, and the Start is good only for its reply.
func Hear(m *def.Machine, d gate.Delivery) (t Start, heard bool, err error) {
	for _, h := range m.Triggers[d.Kind][d.Key] {
		vars := expr.Map{"payload": h.Payload.Conform(d.Payload), "caller": d.Caller, "delivery": d.ID}
		if holds, err := handler.Holds(h.If, vars); err != nil {
			return Start{}, false, err
		} else if !holds {
			continue
		}
		t = Start{reply: h.Reply, vars: vars}
		if t.Key, err = key(h, d, vars); err == nil {
			t.Input, err = input(m, h, vars)
		}
		return t, err == nil, err
	}
	return Start{}, false, nil
}

func key(h *def.Starter, d gate.Delivery, vars expr.Vars) (string, error) {
	switch {
	case h.Key != nil:
		return handler.Key(h.Key, vars)
	case d.ID == "":
		return "", fmt.Errorf("%s: the trigger has no key, and the delivery has no id", h.Pos)
	}
	return d.ID, nil
}

func input(m *def.Machine, h *def.Starter, vars expr.Vars) (any, error) {
	given, err := h.Input.Eval(vars)
	if err != nil {
		return nil, err
	}
	if given, err = machine.ParseInput(m, given); err != nil {
		return nil, fmt.Errorf("%s: %w", h.Pos, err)
	}
	return given, nil
}

// Reply gives the text for the person who sent the delivery, or "" if there is none.
func (t Start) Reply(run machine.Run, state, reason string) (string, error) {
	return handler.Reply(t.reply, state != Skipped, expr.Map{
		"payload": t.vars["payload"], "caller": t.vars["caller"], "delivery": t.vars["delivery"],
		"outcome": map[string]any{"state": state, "reason": reason},
		"run":     map[string]any{"id": run.ID, "url": run.URL, "workflow": run.Workflow},
	})
}
