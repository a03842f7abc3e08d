// Package schedule starts a run for each tick of a schedule.
//
// A tick's run commits with the row that says how far its schedule has got, so it starts once
// however many replicas try.
package schedule

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine/def"
	calendar "jr2.local/machine/schedule"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// recheck is how often a tick that waits looks at the run before it.
const recheck = time.Second

var (
	tracer = otel.Tracer("jr2.local/runhost/schedule")

	ticksTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_ticks_total", Help: "Ticks, by schedule and result: started, skipped, refused or missed.",
	}, []string{"schedule", "result"})
)

// Clock is the handler of the schedules' queue, whose rows are named after them.
type Clock struct {
	*step.Writer
	Audit *audit.Log
	Queue *work.Queue
}

// tick is one that is due.
type tick struct {
	Clock
	*calendar.Schedule
	current *assembly.Assembly
	row     db.Schedule
	at      time.Time
	missed  int64
}

// Tick deals with the latest tick that is due, and gives the row up until the next.
func (c Clock) Tick(ctx context.Context, l work.Lease) error {
	ctx, span := tracer.Start(ctx, "tick", trace.WithAttributes(attribute.String("jr2.schedule", l.ID)))
	defer span.End()
	return store.Retry(ctx, func(bool) (err error) {
		t := tick{Clock: c}
		if t.row, err = c.Store.GetSchedule(ctx, l.ID); store.NotFound(err) {
			return c.Queue.Finish(ctx, l)
		} else if err != nil {
			return err
		}
		if t.current, err = c.Catalog.Current(ctx); err != nil {
			return err
		}
		all := t.current.Compiled.Schedules
		i := slices.IndexFunc(all, func(s *calendar.Schedule) bool { return s.Name == l.ID && s.Line() == t.row.Line })
		if i < 0 {
			return store.ErrConflict // A publish came between the two reads.
		}
		t.Schedule = all[i]
		until := t.Next(t.row.Through)
		if t.at, t.missed = t.Due(t.row.Through, c.Store.Now()); !t.at.IsZero() {
			if until, err = t.fire(ctx); err != nil {
				return err
			}
		}
		return c.Queue.Postpone(ctx, l, until)
	})
}

func (t tick) by() caller.Record { return caller.Record{Via: api.WhySchedule, Name: t.Name} }

// fire returns when to look again.
func (t tick) fire(ctx context.Context) (time.Time, error) {
	last, err := t.LoadKept(ctx, t.row.RunID)
	switch {
	case err != nil:
		return time.Time{}, err
	case last == nil || !last.Active() || t.Overlap == calendar.OverlapAllow:
		return t.Next(t.at), t.start(ctx)
	case t.Overlap == def.OverlapSkip:
		return t.Next(t.at), t.pass(ctx, api.TickSkipped)
	case t.Overlap == def.OverlapCancel && last.State.Ending() == "":
		_, err = t.Apply(ctx, step.Act{Run: last.ID, Key: step.NewKey(), Decide: func(d *step.Draft) error {
			if !d.Active() || d.State.Ending() != "" {
				return nil
			}
			return d.Step(step.CancelMove(t.by(), false))
		}})
		return t.Store.Now(), err
	}
	return t.Store.Now().Add(recheck), nil
}

func (t tick) start(ctx context.Context) error {
	d, err := t.Begin(ctx, t.current, step.Start{
		Workflow: t.Workflow, Input: t.Input.V, Key: step.NewKey(),
		By: step.Origin{Starter: api.Starter{Kind: api.ByJr2, Why: api.WhySchedule, Tick: t.at, Record: t.by()}},
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < http.StatusInternalServerError {
		if err = t.pass(ctx, api.TickRefused); err == nil {
			t.Audit.Refuse(ctx, api.AuditEntry{Act: api.ActStart, Caller: t.by(), Workflow: t.Workflow}, refusal)
		}
		return err
	} else if err != nil {
		return err
	}
	t.row.RunID = d.ID
	return t.pass(ctx, api.TickStarted, d)
}

func (t tick) pass(ctx context.Context, result string, drafts ...*step.Draft) error {
	err := t.Commit(ctx, store.Statement((*db.Queries).PassTick, db.PassTickParams{
		Name: t.Name, Was: t.row.Through, Through: t.at, Last: result, RunID: t.row.RunID, Missed: t.missed,
	}), drafts...)
	if err == nil {
		ticksTotal.WithLabelValues(t.Name, result).Inc()
		ticksTotal.WithLabelValues(t.Name, "missed").Add(float64(t.missed))
	}
	return err
}
