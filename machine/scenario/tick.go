package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/schedule"
	"jr2.local/machine/source"
)

// tick reads the step that moves the clock to a schedule's next tick. The first starts the scenario's run.
func (r reader) tick(n *source.Node) func(*player) error {
	f := r.Fields(n, "schedule", "after", "at")
	r.Require(n, f, "schedule")
	own := slices.DeleteFunc(slices.Clone(r.assembly.Schedules), func(s *schedule.Schedule) bool { return def.Wrapper(s.Workflow) != r.m.Name })
	var names []string
	for _, s := range own {
		names = append(names, s.Name)
	}
	name, _ := r.names.OneOf(f["schedule"], "schedule of this Workflow", names...)
	after, want := r.moment(f["after"]), r.moment(f["at"])
	return func(p *player) error {
		s := own[slices.Index(names, name)]
		tick := s.Next(cmp.Or(after, p.now))
		if !want.IsZero() && !tick.Equal(want) {
			return fmt.Errorf("at: expected %s, got %s", want.Format(time.RFC3339), tick.In(want.Location()).Format(time.RFC3339))
		}
		if p.snapshot != nil {
			return p.advance(max(0, tick.Sub(p.now)))
		}
		input, err := assembly.WithChart(s.Workflow, s.Input.V, r.assembly.Charts[s.Workflow])
		if err != nil {
			return err
		}
		p.now, p.run.StartedBy = tick, s.Starter(tick)
		return p.start(input)
	}
}

func (r reader) moment(n *source.Node) time.Time {
	text, given := r.Text(n)
	at, err := time.Parse(time.RFC3339, text)
	if given && err != nil {
		r.Add(n.Pos, fmt.Sprintf("%.80q is not a time", text), "write it like 2030-03-31T02:30:00+01:00")
	}
	return at
}
