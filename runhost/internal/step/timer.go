package step

import (
	"context"
	"time"

	"github.com/google/uuid"

	"jr2.local/runhost/internal/work"
)

// FireTimers is the handler of the timers' queue, whose rows are named after runs.
func (w *Writer) FireTimers(ctx context.Context, l work.Lease) error {
	run, err := uuid.Parse(l.ID)
	if err != nil {
		return err
	}
	var fired bool
	var deadline time.Time
	// Opening the draft fires them, and its commit moves the row to the next deadline.
	_, err = w.Apply(ctx, Act{Run: run, Key: NewKey(), Decide: func(d *Draft) error {
		fired, deadline = d.Stepped(), d.Deadline()
		return nil
	}})
	switch {
	case err != nil || fired:
		return err
	case deadline.IsZero():
		return w.Timers.Finish(ctx, l)
	default:
		return w.Timers.Postpone(ctx, l, deadline) // This replica's clock is a moment behind.
	}
}
