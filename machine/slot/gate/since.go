package gate

import (
	"time"

	"jr2.local/machine/source"
)

// RunGrace is how far `since: run` reaches back before the run's start, so that
// a delivery that was sent at the same instant is taken.
const RunGrace = time.Second

// Since says which earlier deliveries a Gate is offered when it opens. The zero
// Since is that of a slot with none.
type Since struct {
	run  bool
	span time.Duration
}

// From gives the start of the period, for a run and a Gate that began at these times.
func (s Since) From(started, opened time.Time) (time.Time, bool) {
	switch {
	case s.run:
		return started.Add(-RunGrace), true
	case s.span > 0:
		return opened.Add(-s.span), true
	}
	return time.Time{}, false
}

func (l *loader) since(n *source.Node) {
	if n == nil {
		return
	}
	if n.Scalar == "run" {
		l.slot.since.run = true
	} else if span, ok := new(source.Problems).Duration(n); ok && span > 0 {
		l.slot.since.span = span
	} else {
		l.Problems.Expected(n, "run or a duration above zero", "write since: run, or a duration such as 15m or 24h")
	}
	switch {
	case len(l.slot.hooks) == 0:
		l.Rules.Add(n.Pos, "since offers earlier deliveries, and this slot hears none", "add hooks, or remove since")
	case l.slot.key == nil:
		l.Rules.Add(n.Pos, "since finds earlier deliveries by key, and the slot has none", "add a key over meta, and one to each handler")
	default:
		for _, at := range l.unkeyed {
			l.Rules.Add(at, "since finds earlier deliveries by key, and this handler has none", "add a key over payload")
		}
	}
}
