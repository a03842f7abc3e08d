package step

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// A step reads its run's line outside any transaction. It then commits under the line's lock, and
// only if the slot or the place that it counted on is still there. A step that leaves a line, or
// joins it to wait, also commits a work row, from which any replica moves the line on.

const (
	// MaxQueued bounds the runs that wait under one key.
	MaxQueued = 1000
	// maxHolders bounds the holders that an answer names.
	maxHolders = 10
)

// Line is the live runs of one Workflow and concurrency key, oldest first. Holders come before
// those that wait.
type Line []db.ListLineRow

// Waiting returns those that hold no slot.
func (l Line) Waiting() Line {
	if i := slices.IndexFunc(l, func(row db.ListLineRow) bool { return !row.Held }); i >= 0 {
		return l[i:]
	}
	return nil
}

// Holders returns the ids of the first few that hold one.
func (l Line) Holders() (ids []string) {
	for _, row := range l[:min(len(l)-len(l.Waiting()), maxHolders)] {
		ids = append(ids, row.RunID.String())
	}
	return ids
}

// Position counts from 1, and is 0 for a run that is not in l.
func (l Line) Position(run uuid.UUID) int {
	return 1 + slices.IndexFunc(l, func(row db.ListLineRow) bool { return row.RunID == run })
}

// Admits reports whether a slot is free, and nobody waits ahead of the run.
func (l Line) Admits(run uuid.UUID, limit int64) bool {
	waiting := l.Waiting()
	return int64(len(l)-len(waiting)) < limit && (len(waiting) == 0 || waiting[0].RunID == run)
}

// busy refuses a run that cannot wait. It leaves the key out, since no purge finds a refused start.
func (l Line) busy(why string) error {
	who := "run " + l[0].RunID.String() + " is next"
	if holders := l.Holders(); len(holders) > 0 {
		who = "held by run " + strings.Join(holders, ", run ")
	}
	refusal := api.Errorf(http.StatusConflict, "no slot is free under this concurrency key (%s): %s", who, why)
	refusal.Holders = l.Holders()
	return refusal
}

func (r *Run) lineDigest() []byte {
	digest := sha256.Sum256([]byte(def.Wrapper(r.Workflow) + "\x00" + r.State.ConcurrencyKey()))
	return digest[:]
}

func (r *Run) lineID() string { return hex.EncodeToString(r.lineDigest()) }

// LineOf reads the line of a run that has a concurrency key.
func (w *Writer) LineOf(ctx context.Context, run *Run) (Line, error) {
	return w.Store.ListLine(ctx, run.lineID())
}

// Limit returns the limit that the current Assembly gives a Workflow, or else the run's own.
func (w *Writer) Limit(ctx context.Context, workflow string, own int64) (int64, error) {
	current, err := w.Catalog.Current(ctx)
	if err != nil {
		return 0, err
	}
	if m := current.Workflows[def.Wrapper(workflow)]; m != nil && m.Concurrency != nil {
		return int64(m.Concurrency.Limit), nil
	}
	return own, nil
}

// concurrency returns the rule of the run's own Machine. One that it has migrated to may have none.
func (r *Run) concurrency() def.Concurrency {
	if r.Machine.Concurrency == nil {
		return def.Concurrency{Limit: def.MaxSlots}
	}
	return *r.Machine.Concurrency
}

// arrive gives a new run, which is still queued, its first states if it needs no slot or finds one.
func (d *Draft) arrive(ctx context.Context) (*machine.Snapshot, machine.Work, error) {
	if d.State.ConcurrencyKey() == "" {
		return machine.Begin(d.Machine, d.Info, d.State, d.Now)
	}
	line, err := d.readLine(ctx)
	switch rule := d.concurrency(); {
	case err != nil:
	case line.Admits(d.ID, int64(rule.Limit)):
		return d.begin(int64(rule.Limit))
	case rule.Overlap == def.OverlapSkip:
		err = line.busy("the Workflow has overlap: skip, so nothing was started")
	case len(line.Waiting()) >= MaxQueued:
		err = api.Errorf(http.StatusTooManyRequests, "%d runs already wait under this concurrency key, which is the limit", MaxQueued)
	default:
		d.underLock(store.Premise((*db.Queries).ExpectRoomInLine, db.ExpectRoomInLineParams{Line: d.lineID(), RunID: d.ID, Most: MaxQueued}))
	}
	return d.State, machine.Work{}, err
}

// readLine is LineOf for a run that is about to join it.
func (d *Draft) readLine(ctx context.Context) (Line, error) {
	line, err := d.writer.LineOf(ctx, d.Run)
	if line.Position(d.ID) > 0 {
		return nil, store.ErrConflict // A repeat of this very request came first.
	}
	return line, err
}

// TakeSlot begins a queued run. Its commit fails unless the run's line still admits it.
func (d *Draft) TakeSlot(limit int64) error {
	first, todo, err := d.begin(limit)
	if err != nil {
		return err
	}
	return d.take(Move{Cause: api.CauseBegin, Record: Record{Type: api.CauseBegin}}, first, todo)
}

func (d *Draft) begin(limit int64) (*machine.Snapshot, machine.Work, error) {
	d.expectSlot(limit)
	return machine.Begin(d.Machine, d.Info, d.State, d.Now)
}

func (d *Draft) expectSlot(limit int64) {
	d.underLock(store.Premise((*db.Queries).ExpectFreeSlot, db.ExpectFreeSlotParams{Line: d.lineID(), RunID: d.ID, Slots: limit}))
}

func (d *Draft) underLock(premise store.Change) {
	premise.Locks = []int64{int64(binary.BigEndian.Uint64(d.lineDigest()))}
	d.Add(premise)
}

// followStatus adds what a change of the run's status means for its labels and its slot. Every
// commit comes through here, so a slot is freed whatever ends its run.
func (d *Draft) followStatus(ctx context.Context) error {
	if d.Status == d.was {
		return nil
	}
	d.indexLabels()
	wasInLine := d.base > 0 && !api.Ended(d.was)
	switch {
	case d.State.ConcurrencyKey() == "" || !wasInLine && !d.Active():
	case !d.Active():
		d.Add(store.Statement((*db.Queries).LeaveLine, d.ID))
		d.wakeLine()
	case wasInLine:
		d.Add(store.Statement((*db.Queries).HoldSlot, d.ID))
	case d.base > 0:
		return d.rejoinLine(ctx)
	default:
		d.joinLine()
	}
	return nil
}

// followEnding tells the run's line that it has begun to clean up, and so is about to leave.
func (d *Draft) followEnding() {
	if !d.wasEnding && d.State.Ending() != "" && d.State.ConcurrencyKey() != "" {
		d.Add(store.Statement((*db.Queries).NoteLeaving, d.ID))
	}
}

func (d *Draft) joinLine() {
	rule, queued := d.concurrency(), d.Status == api.StatusQueued
	d.Add(store.Statement((*db.Queries).JoinLine, db.JoinLineParams{
		RunID: d.ID, Line: d.lineID(), Workflow: d.Workflow,
		Held: !queued, OwnLimit: int64(rule.Limit), Displaces: rule.Overlap == def.OverlapCancel,
	}))
	if queued {
		d.wakeLine()
	}
}

// rejoinLine gives a retried run a slot again. It neither waits for one nor cancels a newer run.
func (d *Draft) rejoinLine(ctx context.Context) error {
	limit, err := d.writer.Limit(ctx, d.Workflow, int64(d.concurrency().Limit))
	if err != nil {
		return err
	}
	line, err := d.readLine(ctx)
	if err != nil {
		return err
	}
	if !line.Admits(d.ID, limit) {
		return line.busy("retry once there is one")
	}
	d.expectSlot(limit)
	d.joinLine()
	return nil
}

// wakeLine writes a row of its own for each change, so that no two commits meet on one.
func (d *Draft) wakeLine() {
	d.change.Scheduled = append(d.change.Scheduled, d.writer.Lines.Due(d.Workflow, d.lineID()+"."+uuid.NewString(), d.Now))
}
