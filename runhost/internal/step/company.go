package step

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// MaxDispatches bounds those of one commit, where a run that dispatches in a loop would never let go.
const MaxDispatches = 64

// errApart reports a run that cannot start in this commit, whose premises see none of its own rows.
var errApart = errors.New("it needs a commit of its own")

// company is the drafts of one commit. It grows by the runs that they dispatch.
type company struct {
	drafts     []*Draft
	dispatched int
	current    *assembly.Assembly
}

// carryOn steps a draft further, for the Gates and dispatches that it has begun.
func (c *company) carryOn(ctx context.Context, d *Draft) error {
	for {
		if err := d.writer.Opened(ctx, d); err != nil || len(d.toStart) == 0 {
			return err
		}
		inv := d.toStart[0]
		d.toStart = d.toStart[1:]
		err := errApart
		if c.dispatched++; c.dispatched <= MaxDispatches {
			err = c.dispatch(ctx, d, inv)
		}
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < http.StatusInternalServerError {
			err = d.SettleDispatch(inv, Refusal(refusal))
		} else if errors.Is(err, errApart) {
			d.postpone(inv)
			continue
		}
		if err != nil {
			return err
		}
	}
}

func (c *company) dispatch(ctx context.Context, d *Draft, inv machine.Invocation) error {
	ctx, span := tracer.Start(ctx, "dispatch "+inv.Src)
	defer span.End()
	call, _ := dispatch.Of(inv)
	key := DispatchKey(call.Workflow, call.Key)
	if call.Run != "" {
		key.ID = uuid.MustParse(call.Run)
	}
	span.SetAttributes(attribute.String("jr2.effect.id", inv.ID), attribute.String("jr2.dispatch.run", key.ID.String()))
	if slices.ContainsFunc(c.drafts, func(other *Draft) bool { return other.ID == key.ID && other.base == 0 }) {
		return errApart
	}
	// A run's first step outlives a purge.
	_, err := d.writer.Store.FindStep(ctx, key.ID, key.ID)
	existing := err == nil
	if store.NotFound(err) && call.Run != "" {
		return d.SettleDispatch(inv, Awaited(inv, key.ID, nil, true))
	} else if store.NotFound(err) {
		err = c.begin(ctx, d, inv, key)
	}
	if err != nil {
		return err
	}
	// A premise, so that it is there for an end of the run in this very commit.
	d.Add(store.Premise((*db.Queries).PutDispatch, d.DispatchRow(inv, key.ID, existing)))
	if !call.Wait {
		return d.SettleDispatch(inv, map[string]any{"outcome": dispatch.Started, "run": key.ID.String(), "existing": existing})
	}
	callee := c.drafts[len(c.drafts)-1].Run
	if existing {
		if callee, err = d.writer.LoadKept(ctx, key.ID); err != nil {
			return err
		}
	}
	if callee == nil || !callee.Active() {
		return d.SettleDispatch(inv, Awaited(inv, key.ID, callee, existing))
	}
	if existing {
		d.Add(store.Premise((*db.Queries).ExpectLive, key.ID))
	}
	d.await(inv, call.Deadline)
	return nil
}

// begin adds the draft of a dispatch's run.
func (c *company) begin(ctx context.Context, d *Draft, inv machine.Invocation, key Key) (err error) {
	call, _ := dispatch.Of(inv)
	by, first := d.Chain(inv)
	if err := CheckDepth(by); err != nil {
		return err
	}
	if value.Size(call.Input) > api.MaxBody {
		return api.Errorf(http.StatusRequestEntityTooLarge, "the input is larger than the limit of %d MiB", api.MaxBody>>20)
	}
	var item db.ItemArrivalRow
	if inv.Item != "" {
		if item, err = d.writer.Store.ItemArrival(ctx, d.Workflow, inv.Item); err != nil && !store.NotFound(err) {
			return err
		}
		if json.Unmarshal(item.Arrival, &by.Hook) == nil {
			first = caller.Record{Via: caller.ViaHook, Name: by.Hook.Name}.ID()
		}
	}
	if c.current == nil {
		if c.current, err = d.writer.Catalog.Current(ctx); err != nil {
			return err
		}
	}
	starter := api.Starter{Kind: api.ByRun, Run: by.Run, Slot: by.Slot, Record: caller.Record{Via: api.ByRun, Name: d.Workflow, OnBehalfOf: first}}
	callee, err := d.writer.Begin(ctx, c.current, Start{Workflow: call.Workflow, Input: call.Input, Key: key, By: Origin{Starter: starter, DispatchedBy: &by}})
	if err != nil {
		return err
	}
	for _, other := range c.drafts {
		if slices.ContainsFunc(other.change.Locks, func(line int64) bool { return slices.Contains(callee.change.Locks, line) }) {
			return errApart
		}
	}
	if item.Origin != uuid.Nil {
		callee.Take(item.Origin) // So that its purge finds the delivery.
	}
	c.drafts = append(c.drafts, callee)
	return nil
}
