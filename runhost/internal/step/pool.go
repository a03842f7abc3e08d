package step

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Some of the states of an item's row, which the schema lists.
const (
	itemResent  = 0
	itemRetried = 1
	itemHeld    = 2
	itemRefused = 3
	itemEnded   = 5
)

// OwnPool follows a run's id in the name of its Pools' work row. No Workflow's name ends in it.
const OwnPool = ".0"

// IsStanding reports whether the run is a standing Pool's.
func (r *Run) IsStanding() bool { return r.Machine.Pool != nil && r.Machine.Pool.Standing }

// Shelf names the rows of one of the run's Pools. A standing Pool's outlive each of its runs.
func (r *Run) Shelf(pool string) string {
	if r.IsStanding() {
		return r.Workflow
	}
	return pool
}

// ItemRun returns the id of the run that a standing Pool gives an item.
func ItemRun(p *def.Pool, item string) uuid.UUID {
	callee, _ := dispatch.CalleeOf(p.Worker.Slot)
	return DispatchKey(callee.Workflow, item).ID
}

// DropHeld returns the Change that empties a standing Pool's hold. Items whose runs may be live stay.
func DropHeld(workflow string) store.Change { return dropItems(workflow, itemRetried, itemRefused) }

func dropItems(shelf string, low, high int64) store.Change {
	return store.Statement((*db.Queries).DropItems, db.DropItemsParams{Pool: shelf, Low: low, High: high})
}

// shelve brings the rows of items in line with a step, and returns what history says of them.
func (d *Draft) shelve(changes []machine.ItemChange) (marks []api.ItemMark) {
	for _, change := range changes {
		switch shelf := d.Shelf(change.Pool); change.Verb {
		case machine.Listed:
			d.Add(dropItems(shelf, itemHeld, itemHeld))
			d.holdItems(shelf, change.Items)
		case machine.Found:
			d.holdItems(shelf, change.Items)
		case machine.Drained:
			d.Add(dropItems(shelf, itemResent, itemEnded))
		default:
			marks = append(marks, d.moveItem(shelf, change.Verb, change.Items[0]))
		}
	}
	return marks
}

func (d *Draft) holdItems(shelf string, items []def.Item) {
	rows := db.HoldItemsParams{Pool: shelf, RunID: d.ID}
	for _, item := range items {
		if rows.ID, rows.Value = append(rows.ID, item.ID), append(rows.Value, Stored(item.Value)); d.IsStanding() {
			rows.RunID, rows.Callee = uuid.Nil, append(rows.Callee, ItemRun(d.Machine.Pool, item.ID))
		}
	}
	d.Add(store.Statement((*db.Queries).HoldItems, rows))
}

func (d *Draft) moveItem(shelf string, verb machine.ItemVerb, item def.Item) api.ItemMark {
	mark := api.ItemMark{Mark: api.MarkSettled, Key: item.ID}
	switch {
	case verb == machine.Begun:
		row := db.BeginItemParams{Pool: shelf, ID: item.ID, RunID: d.ID}
		mark.Mark = api.MarkStarted
		if had, err := uuid.Parse(value.Text(item.Value)); err == nil {
			row.RunID = had
		} else if d.IsStanding() {
			row.RunID = ItemRun(d.Machine.Pool, item.ID)
		}
		d.Add(store.Statement((*db.Queries).BeginItem, row))
	case verb == machine.Refused:
		mark.Mark, mark.Reason = api.MarkRefused, fmt.Sprintf("%.*s", maxReason, value.Text(item.Value))
		d.Add(store.Statement((*db.Queries).RefuseItem, db.RefuseItemParams{Pool: shelf, ID: item.ID, Reason: []byte(mark.Reason)}))
	case d.IsStanding():
		d.Add(store.Statements(func(ctx context.Context, q *db.Queries) error { return q.DeleteItem(ctx, shelf, item.ID) }))
	default:
		d.Add(store.Statement((*db.Queries).EndItem, db.EndItemParams{Pool: shelf, ID: item.ID, Value: Stored(item.Value)}))
	}
	return mark
}

// Stored encodes one of a run's values for a row, where 2.0 must stay a double.
func Stored(v any) []byte {
	data, _ := value.Encode(v) // It is a JSON value.
	return data
}

func (d *Draft) wakePools() {
	if len(d.State.Wants(d.Machine)) > 0 || d.IsStanding() && (!d.Active() || d.base == 0) {
		d.Add(d.writer.RousePool(d.Workflow, d.Shelf(d.Info.ID+OwnPool)))
	}
}

// RousePool returns the Change that has some replica see to a run's Pools, or to a standing Workflow.
func (w *Writer) RousePool(workflow, id string) store.Change {
	return store.Rouse(w.Pools.Due(workflow, id, w.Store.Now()))
}
