// Package pool gives Pools their items, and keeps one run of each standing Pool going.
//
// Whatever gives a Pool something to do also commits a work row, so a crash delays it by a lease
// and no more.
package pool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// pageBytes ends a page of large items early.
const pageBytes = 4 << 20

var tracer = otel.Tracer("jr2.local/runhost/pool")

// Keeper is the handler of the Pools' queue.
type Keeper struct{ *step.Writer }

// Tend does one commit's worth for a run's Pools, or for a standing Workflow. A step that leaves
// more to do takes the row away, and so has it tended again.
func (k Keeper) Tend(ctx context.Context, l work.Lease) error {
	ctx, span := tracer.Start(ctx, "tend pool")
	defer span.End()
	var until time.Time
	err := store.Retry(ctx, func(bool) (err error) {
		if run, isRun := strings.CutSuffix(l.ID, step.OwnPool); isRun {
			return k.feed(ctx, uuid.MustParse(run), nil)
		}
		until, err = k.keep(ctx, l.ID)
		return err
	})
	switch {
	case err != nil:
		return err
	case until.IsZero():
		return k.Pools.Finish(ctx, l)
	}
	return k.Pools.Postpone(ctx, l, until)
}

// feed steps a run with what its Pools want, unless first has stepped it.
func (k Keeper) feed(ctx context.Context, run uuid.UUID, first func(*step.Draft) error) error {
	_, err := k.Apply(ctx, step.Act{Run: run, Key: step.NewKey(), Decide: func(d *step.Draft) error {
		if first != nil {
			if err := first(d); err != nil {
				return err
			}
		}
		if d.Stepped() { // The rows do not show those steps yet.
			return nil
		}
		return k.supply(ctx, d)
	}})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusNotFound {
		return nil // It has ended and been deleted.
	}
	return err
}

func move(event machine.Event, name string) step.Move {
	return step.Move{Cause: api.CausePool, Event: event, Record: step.Record{Type: "pool." + name}}
}

// supply serves the first Pool that it can, since the rows that it reads lack the draft's own changes.
func (k Keeper) supply(ctx context.Context, d *step.Draft) error {
	for _, want := range d.State.Wants(d.Machine) {
		serve := k.fill
		if want.Results {
			serve = k.drain
		}
		if err := serve(ctx, d, want); err != nil || d.Stepped() {
			return err
		}
	}
	return nil
}

func (k Keeper) fill(ctx context.Context, d *step.Draft, want machine.Want) error {
	// More than there is room for, since a worker may end at once.
	rows, err := k.Store.NextItems(ctx, db.NextItemsParams{Pool: d.Shelf(want.Pool), Page: int64(min(2*want.Room+2, step.MaxDispatches)), Budget: pageBytes})
	if err != nil {
		return err
	}
	if len(rows) == 0 && (!d.IsStanding() || !d.Machine.Pool.Pushed()) {
		return d.Step(move(machine.Dry{Pool: want.Pool}, "dry"))
	}
	for _, row := range rows {
		item, err := decode(row.ID, row.Value)
		if err != nil {
			return err
		}
		take := move(machine.Take{Pool: want.Pool, Item: item, Again: row.Again, Run: row.Run}, "take")
		take.Fields = map[string]any{"key": item.ID}
		if err := d.Step(take); errors.Is(err, machine.ErrNotRunning) || errors.Is(err, machine.ErrEnded) {
			break // It has no room left.
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (k Keeper) drain(ctx context.Context, d *step.Draft, want machine.Want) error {
	rows, err := k.Store.ItemResults(ctx, want.Pool)
	if err != nil {
		return err
	}
	results := make([]def.Item, len(rows))
	for i, row := range rows {
		if results[i], err = decode(row.ID, row.Value); err != nil {
			return err
		}
	}
	return d.Step(move(machine.Drain{Pool: want.Pool, Results: results}, "drain"))
}

func decode(id string, data []byte) (def.Item, error) {
	var stored value.Stored
	if err := stored.UnmarshalJSON(data); err != nil {
		return def.Item{}, fmt.Errorf("read a Pool's item: %w", err)
	}
	return def.Item{ID: id, Value: stored.V}, nil
}
