// Package line moves on the runs that wait for a slot of their Workflow's concurrency.
//
// Its work rows commit with the step that frees a slot or queues a run, so a crash after that
// commit delays the next run by a lease and no more.
package line

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

var (
	tracer = otel.Tracer("jr2.local/runhost/line")

	waited = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "jr2_queued_seconds", Help: "How long a queued run waited for its slot, by Workflow.",
		Buckets: prometheus.ExponentialBuckets(0.1, 4, 11),
	}, []string{"workflow"})
)

// Usher is the handler of the lines' queue.
type Usher struct{ *step.Writer }

// Advance moves a line as far as it goes. Several may work on one line at once.
func (u Usher) Advance(ctx context.Context, l work.Lease) error {
	ctx, span := tracer.Start(ctx, "advance line")
	defer span.End()
	id, _, _ := strings.Cut(l.ID, ".")
	for {
		moved, err := u.move(ctx, id)
		if err != nil {
			return err
		}
		if !moved {
			return u.Lines.Finish(ctx, l)
		}
	}
}

// move makes one change to a line, and reports whether the line may need another.
func (u Usher) move(ctx context.Context, id string) (moved bool, err error) {
	var line step.Line
	if line, err = u.Store.ListLine(ctx, id); err != nil || len(line.Waiting()) == 0 {
		return false, err
	}
	next := line.Waiting()[0]
	limit, err := u.Limit(ctx, next.Workflow, next.OwnLimit)
	if err != nil {
		return false, err
	}
	if moved, err := u.displace(ctx, line, limit); moved || err != nil {
		return moved, err
	}
	if !line.Admits(next.RunID, limit) {
		return false, nil
	}
	return true, u.begin(ctx, next.RunID, limit)
}

func (u Usher) begin(ctx context.Context, run uuid.UUID, limit int64) error {
	var begun *step.Draft
	_, err := u.Apply(ctx, step.Act{Run: run, Key: step.NewKey(), Decide: func(d *step.Draft) error {
		begun = nil
		line, err := u.LineOf(ctx, d.Run)
		if err != nil || d.Status != api.StatusQueued || !line.Admits(run, limit) {
			return err
		}
		begun = d
		return d.TakeSlot(limit)
	}})
	if err == nil && begun != nil {
		waited.WithLabelValues(begun.Workflow).Observe(begun.Now.Sub(begun.StartedAt).Seconds())
	}
	return err
}

// displace makes room for the newest waiting run that started under overlap: cancel, by cancelling
// the oldest of those ahead of it. A holder keeps its slot until it has cleaned up, and one that is
// doing so already makes room as it is.
func (u Usher) displace(ctx context.Context, line step.Line, limit int64) (moved bool, err error) {
	staying := slices.DeleteFunc(slices.Clone(line), func(row db.ListLineRow) bool { return row.Leaving })
	newest := -1
	for i, row := range staying {
		if row.Displaces && !row.Held {
			newest = i
		}
	}
	if newest < int(limit) {
		return false, nil
	}
	newcomer, err := u.Load(ctx, staying[newest].RunID)
	if err != nil {
		return false, err
	}
	cancel := step.CancelMove(newcomer.Origin.Record, false)
	cancel.Fields = map[string]any{"displacedBy": newcomer.Info.ID}
	cancel.Audit.DisplacedBy = newcomer.Info.ID
	for _, row := range staying[:newest-int(limit)+1] {
		_, err := u.Apply(ctx, step.Act{Run: row.RunID, Key: step.NewKey(), Decide: func(d *step.Draft) error {
			if !d.Active() || d.State.Ending() != "" {
				return nil
			}
			return d.Step(cancel)
		}})
		if err != nil {
			return false, err
		}
	}
	return true, nil
}
