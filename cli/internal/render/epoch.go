package render

import (
	"fmt"

	"jr2.local/kit/api"
)

// Epoch writes whether the Instance is held, and what to do about it.
func (p *Printer) Epoch(e api.Epoch) {
	p.field("Epoch", bold(e.Name), faint(", since "+moment(e.BeganAt)))
	if e.InDoubt > 0 {
		p.field("In doubt", yellow(fmt.Sprint(e.InDoubt)), plain(" of its Effects were open: see `jr2 runs --outcome unknown`"))
	}
	if e.Held {
		p.field("State", yellow("held"), plain(": timers, Effects and Agents wait for `jr2 epoch resume`"))
	} else {
		p.field("State", green("running"))
	}
}
