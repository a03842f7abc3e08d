package pool

import (
	"fmt"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// MaxItem bounds a pushed item, in bytes. A run's input can be no larger.
const MaxItem = 1 << 20

// What a Source makes of a delivery.
const (
	Held     = "held"
	Existing = "existing" // the item is held, or has had its run
	HoldFull = "hold-full"
	Reread   = "reread"
	Paused   = "paused" // it asks for a read, which a paused Pool does not make
	Skipped  = "skipped"
)

// Verdicts lists them.
var Verdicts = []string{Held, Existing, HoldFull, Reread, Paused, Skipped}

var outcomeType = expr.Object(map[string]*expr.Type{"state": expr.Enum(Verdicts...), "reason": expr.String, "key": expr.String})

func (l *loader) hooks(n *source.Node) {
	l.Hooks = handler.Load(n, l.Env, l.hookKinds, func(n *source.Node, payload *expr.Type) *def.Feeder {
		f := l.Problems.Fields(n, "if", "carry", "reread", "skip", "reply")
		scope := expr.NewScope(map[string]*expr.Type{"payload": payload, "caller": load.Caller, "delivery": expr.String, "input": l.Machine.Input.Type()})
		h := &def.Feeder{Payload: payload, If: handler.LoadIf(f["if"], l.Env, scope), Reply: handler.LoadReply(f["reply"], l.Env, scope.With("outcome", outcomeType))}
		h.Carry, _ = l.template(f["carry"], scope, l.Item.Type())
		h.Skip, _ = l.template(f["skip"], scope, expr.String)
		carries, rereads := h.Carry != nil, l.Problems.Bool(f["reread"])
		switch given := slices.DeleteFunc([]bool{carries, rereads, h.Skip != nil}, func(has bool) bool { return !has }); {
		case len(given) != 1:
			l.Problems.Add(n.Pos, "a Source's handler has one of carry, reread and skip", "write carry: with the item, or reread: true")
		case carries && !l.Pushed():
			l.Problems.Add(f["carry"].Pos, "a Source that reads takes no pushed item", "write reread: true")
		case rereads && l.Pushed():
			l.Problems.Add(f["reread"].Pos, "this Source has nothing to read", "write carry: with the item")
		}
		return h
	})
}

// Heard is what a Source's handlers make of a delivery. The host may yet find a Held item Existing, or its hold full.
type Heard struct {
	Verdict string
	Reason  string // of a skip
	Item    def.Item

	reply     *expr.Template
	vars      expr.Map
	meantSkip bool
}

// Listens reports whether m is a Pool whose Source has a handler for a kind's event key.
func Listens(m *def.Machine, kind, eventKey string) bool {
	return m.Pool != nil && len(m.Pool.Hooks[kind][eventKey]) > 0
}

// Hear gives the word of the first handler whose if holds. One that fails is a skip.
func Hear(m *def.Machine, d gate.Delivery) Heard {
	input, _ := machine.ParseInput(m, nil) // The checker has seen to it that it needs nothing.
	for _, h := range m.Pool.Hooks[d.Kind][d.Key] {
		heard := Heard{Verdict: Skipped, reply: h.Reply, vars: expr.Map{"payload": h.Payload.Conform(d.Payload), "caller": d.Caller, "delivery": d.ID, "input": input}}
		holds, err := handler.Holds(h.If, heard.vars)
		if holds {
			err = heard.apply(m.Pool, h)
		}
		if err != nil {
			heard.Verdict, heard.Reason = Skipped, fmt.Sprintf("%.500s", err)
		}
		if holds || err != nil {
			return heard
		}
	}
	return Heard{Verdict: Skipped, Reason: "`if` was false"}
}

func (heard *Heard) apply(p *def.Pool, h *def.Feeder) error {
	switch {
	case h.Skip != nil:
		reason, err := h.Skip.Eval(heard.vars)
		heard.Reason, heard.meantSkip = fmt.Sprintf("%.500s", value.Text(reason)), err == nil
		return err
	case h.Carry == nil:
		heard.Verdict = Reread
		return nil
	}
	carried, err := h.Carry.Eval(heard.vars)
	if err != nil {
		return err
	}
	if value.Size(carried) > MaxItem {
		return fmt.Errorf("the item is larger than the limit of %d MiB", MaxItem>>20)
	}
	heard.Verdict = Held
	heard.Item, err = p.Identify(carried, expr.Map{"input": heard.vars["input"]})
	return err
}

// Reply gives the text for the person who sent the delivery, or "" if there is none.
func (heard Heard) Reply() (string, error) {
	meant := heard.Verdict != HoldFull && heard.Verdict != Paused && (heard.Verdict != Skipped || heard.meantSkip)
	outcome := map[string]any{"state": heard.Verdict, "reason": heard.Reason, "key": heard.Item.ID}
	return handler.Reply(heard.reply, meant, expr.With(heard.vars, expr.Map{"outcome": outcome}))
}
