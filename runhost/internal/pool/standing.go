package pool

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// A standing Pool's items are rows under its Workflow's name, so a hand-over moves nothing. The new
// run first takes again the items that had workers, and waits for their runs.

// A run hands over after this many items, or at this age, so that its history stays short.
const (
	maxItems = 500
	maxAge   = 24 * time.Hour
)

// backOffs follow the runs in a row that ended badly and started nothing. One more pauses the Pool.
var backOffs = []time.Duration{time.Second, 4 * time.Second, 16 * time.Second}

var pausesTotal = promauto.NewCounter(prometheus.CounterOpts{
	Name: "jr2_pools_paused_total", Help: "Standing Pools that their errors have paused.",
})

// standing is a Workflow's Pool, as it was read.
type standing struct {
	Keeper
	row     db.Pool
	run     *step.Run // nil if it has had none, or that is deleted
	current *assembly.Assembly
}

func (k Keeper) read(ctx context.Context, workflow string) (s standing, err error) {
	s.Keeper = k
	if s.row, err = k.Store.GetPool(ctx, workflow); err != nil {
		return s, err
	}
	if s.current, err = k.Catalog.Current(ctx); err != nil {
		return s, err
	}
	s.run, err = k.LoadKept(ctx, s.row.RunID)
	return s, err
}

func (s standing) live() bool { return s.run != nil && s.run.Active() }

// keep returns when to look again, if nothing else happens before.
func (k Keeper) keep(ctx context.Context, workflow string) (until time.Time, err error) {
	s, err := k.read(ctx, workflow)
	switch {
	case err != nil:
		return until, err
	case s.live():
		return s.carryOn(ctx)
	case s.row.Paused != "":
		return until, nil
	case s.run != nil && s.run.Status == api.StatusCancelled:
		return until, s.pause(ctx, api.PausedByCancel)
	case s.current.Standing(workflow) == nil:
		return until, nil
	case s.run == nil:
		return until, s.follow(ctx, 0)
	}
	streak := s.row.Streak + 1
	if fruitful, err := k.Store.HasStartedAny(ctx, s.run.ID); err != nil {
		return until, err
	} else if fruitful {
		streak = 0
	}
	if streak > int64(len(backOffs)) {
		if err = s.pause(ctx, api.PausedByErrors); err == nil {
			pausesTotal.Inc()
			slog.WarnContext(ctx, "a standing Pool is paused, since its runs keep ending badly", "workflow", workflow)
		}
		return until, err
	}
	if until = s.run.SteppedAt.Add(backOffs[max(streak-1, 0)]); until.After(k.Store.Now()) {
		return until, nil
	}
	return time.Time{}, s.follow(ctx, streak)
}

func (s standing) carryOn(ctx context.Context) (until time.Time, err error) {
	until, fresh := s.run.StartedAt.Add(maxAge), s.run.State.Pools(s.run.Machine)[0].Fresh
	if s.run.Assembly != s.current.Hash || fresh >= maxItems || !until.After(s.Store.Now()) {
		if reading(s.run) {
			return s.Store.Now().Add(time.Second), nil
		}
		return time.Time{}, s.handOver(ctx, fresh)
	}
	return until, s.feed(ctx, s.run.ID, func(d *step.Draft) error {
		if s.row.Rereads == 0 || !d.Active() || d.Machine.Pool.Read == nil {
			return nil
		}
		d.Add(Reread(s.Writer, s.row.Workflow, -s.row.Rereads))
		return d.Step(move(machine.Reread{}, "reread"))
	})
}

// Reread returns the Change by which deliveries ask a standing Pool's Source for a read.
func Reread(w *step.Writer, workflow string, more int64) store.Change {
	change := store.Statements(func(ctx context.Context, q *db.Queries) error { return q.AddRereads(ctx, more, workflow) })
	change.Add(w.RousePool(workflow, workflow))
	return change
}

// handOver ends the live run, and starts the next in the same commit if there is to be one now.
func (s standing) handOver(ctx context.Context, fresh int64) error {
	fruitful, err := s.Store.HasStartedAny(ctx, s.run.ID)
	if err != nil {
		return err
	}
	unlock, err := s.Lock(ctx, s.run.ID)
	if err != nil {
		return err
	}
	defer unlock()
	latest, err := s.Load(ctx, s.run.ID)
	if err != nil {
		return err
	}
	old, err := s.Draft(ctx, latest)
	if err != nil {
		return err
	}
	if old.Stepped() || !old.Active() || reading(latest) {
		return s.Commit(ctx, s.RousePool(s.row.Workflow, s.row.Workflow), old)
	}
	retire, drafts := move(machine.Retire{}, "hand-over"), []*step.Draft{old}
	if s.current.Standing(s.row.Workflow) != nil && (fruitful || fresh < maxItems) {
		if fruitful {
			s.row.Streak = 0
		}
		next, err := s.next(ctx, s.ownStart(), s.row.Streak)
		if err != nil {
			return err
		}
		retire.Record.HandedOverTo, drafts = next.Info.ID, append(drafts, next)
	}
	if err := old.Step(retire); err != nil {
		return err
	}
	return s.Commit(ctx, store.Change{}, drafts...)
}

// reading reports a read under way. It may have claimed an item, which only its answer brings.
func reading(run *step.Run) bool {
	read := run.Machine.Pool.Read
	return read != nil && slices.ContainsFunc(run.State.Invocations(run.Machine), func(inv machine.Invocation) bool { return inv.Slot == read.Slot })
}

func (s standing) ownStart() step.Start {
	why := api.WhyHandOver
	if s.run == nil || s.run.Assembly != s.current.Hash {
		why = api.WhyPublish
	}
	return step.Start{Key: step.NewKey(), By: byJr2(why)}
}

func byJr2(why string) step.Origin {
	return step.Origin{Starter: api.Starter{Kind: api.ByJr2, Why: why, Record: caller.Record{Via: api.ByJr2, Name: why}}}
}

func (s standing) follow(ctx context.Context, streak int64) error {
	d, err := s.next(ctx, s.ownStart(), streak)
	if err != nil {
		return err
	}
	return s.Commit(ctx, store.Change{}, d)
}

// next returns the draft of the Pool's next run. Its commit fails if another has become that.
func (s standing) next(ctx context.Context, start step.Start, streak int64) (*step.Draft, error) {
	start.Workflow, start.Standing = s.row.Workflow, true
	d, err := s.Begin(ctx, s.current, start)
	if err != nil {
		return nil, err
	}
	d.Add(store.Statement((*db.Queries).SeatPool, db.SeatPoolParams{Workflow: s.row.Workflow, Was: s.row.RunID, RunID: d.ID, Streak: streak}))
	d.Add(store.Statement((*db.Queries).RenewItems, s.row.Workflow))
	return d, nil
}

func (s standing) pause(ctx context.Context, why string) error {
	return s.Store.Commit(ctx, store.Statement((*db.Queries).SeatPool, db.SeatPoolParams{Workflow: s.row.Workflow, Was: s.row.RunID, RunID: s.row.RunID, Paused: why}))
}
