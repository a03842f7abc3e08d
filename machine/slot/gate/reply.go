package gate

import (
	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
)

// The states of an [Outcome].
const (
	Delivered = "delivered"
	Refused   = "refused"
)

// Outcome is what became of a delivery at one Gate.
type Outcome struct {
	State  string
	Event  string // "" if the handler failed
	Reason string // of a refusal
	Status string // the run's, afterwards
}

var outcomeType = expr.Object(map[string]*expr.Type{
	"state": expr.Enum(Delivered, Refused), "event": expr.String, "reason": expr.String,
	"status": expr.Enum(machine.Statuses()...),
})

var gateType = expr.Object(map[string]*expr.Type{"url": expr.String})

// Reply gives the text for the person who sent d, or "" if the Gate's slot has none.
func Reply(inv machine.Invocation, run machine.Run, d Delivery, o Outcome) (string, error) {
	opening, ok := Of(inv)
	if !ok {
		return "", nil
	}
	return handler.Reply(inv.Slot.(*gateSlot).reply, o.State == Delivered, expr.Map{
		"outcome": map[string]any{"state": o.State, "event": o.Event, "reason": o.Reason, "status": o.Status},
		"meta":    opening.Meta, "caller": d.Caller, "run": run.Value(),
		"gate": map[string]any{"url": run.GatesURL + inv.ID},
	})
}
