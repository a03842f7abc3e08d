package chaos

import (
	"context"
	"time"
)

const (
	workflowFamily = "family/three"
	workflowIntake = "intake"
	workflowPiece  = "piece"
	// poolCap is that of both Pools in instance/.
	poolCap = 2
)

// items end the story of each item's run.
var items = []string{"/a", "/b", "/c"}

// family starts a named Chart, whose finite Pool dispatches a run for each item and waits for it.
func (s *story) family(ctx context.Context) { s.start(ctx, workflowFamily, map[string]any{}) }

// push sends the standing Pool more items at once than its cap, and repeats some in other bytes.
func (s *story) push(ctx context.Context) {
	for _, item := range items {
		op := s.op(opStart, "push"+item, hookInsider)
		op.Story += item
		s.after(ctx, 0, s.delivery(op, "push", map[string]any{}))
		if s.chance(40) {
			s.after(ctx, pick(s.random, 0, s.upTo(time.Second)), s.delivery(op, "push", map[string]any{"again": true}))
		}
	}
}

// itemsRunOnce is for the finite Pool. A pushed item is a start, which [startsAreKept] checks.
func itemsRunOnce(x index, broken report) {
	for _, run := range x.Runs {
		for _, item := range items {
			if n := len(x.runs[run.story()+item]); run.Workflow == workflowFamily && n != 1 {
				broken("the item %s of run %s has %d runs", item, run.ID, n)
			}
		}
	}
}

func capsHold(x index, broken report) {
	for held, beside := range x.holds(workflowPiece) {
		if beside >= poolCap {
			broken("run %s began beside %d others of %s", held.run, beside, held.key)
		}
	}
}

func ticksStartOneRun(x index, broken report) {
	first := map[int64]string{}
	for _, run := range x.Runs {
		if other, taken := first[run.Tick.Unix()]; taken && !run.Tick.IsZero() {
			broken("runs %s and %s are both of the tick at %s", other, run.ID, run.Tick)
		}
		first[run.Tick.Unix()] = run.ID
	}
}

func (x index) weighPools() []Count {
	var full int
	for _, beside := range x.holds(workflowPiece) {
		if beside == poolCap-1 {
			full++
		}
	}
	return []Count{
		{"Charts that drained a Pool", count(x.Runs, func(run Told) bool { return run.Workflow == workflowFamily }), 5},
		{"pushed items that got a run", count(x.Runs, func(run Told) bool { return len(run.Steps) > 0 && eventOf(run.Steps[0]).Input.Key == workflowIntake }), 15},
		{"items that filled their Pool's cap", full, 5},
		{"ticks", count(x.Runs, func(run Told) bool { return !run.Tick.IsZero() }), 5},
	}
}
