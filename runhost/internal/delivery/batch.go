package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
)

const (
	// maxListed bounds each list of an outcome. Further Gates are only counted.
	maxListed = 1000
	// maxWords bounds a reason or a reply. No chat service shows more.
	maxWords = 4000
)

// batch is what one commit does with a delivery.
type batch struct {
	// outcome builds on that of the commits before.
	outcome api.Outcome
	drafts  []*step.Draft
	items   store.Change
	// refusals go to the audit log once the commit is certain.
	refusals []refused
}

// refused is an attempt that a delivery made, and why it failed.
type refused struct {
	entry api.AuditEntry
	why   *api.Error
}

func (f *fanIn) auditRefusals(ctx context.Context, b *batch) {
	for _, r := range b.refusals {
		f.Audit.Refuse(context.WithoutCancel(ctx), r.entry, r.why)
	}
}

// commit gives the delivery to some Gates, and commits the batch with what record then returns.
func (f *fanIn) commit(ctx context.Context, b *batch, gates []openGate, record func() store.Change) error {
	var ids []uuid.UUID
	found := map[string]bool{}
	for _, g := range gates {
		ids, found[g.Opening] = append(ids, g.RunID), true
	}
	ids = slices.Compact(ids) // An opening starts with its run's id, so one run's Gates are next to each other.
	unlock, err := f.Lock(ctx, ids...)
	if err != nil {
		return err
	}
	defer unlock()
	runs, err := f.LoadAll(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		// A run that this delivery started has taken it.
		started := func(t api.Triggered) bool { return t.Verdict == api.VerdictStarted && t.Run == id.String() }
		if runs[id] == nil || slices.ContainsFunc(b.outcome.Sources, started) {
			continue
		}
		if err := f.visit(ctx, b, runs[id], found); err != nil {
			return err
		}
	}
	b.items.Add(record())
	if err := f.Commit(ctx, b.items, b.drafts...); err != nil {
		return err
	}
	f.auditRefusals(ctx, b)
	return nil
}

// visit offers the delivery to a run's Gates: those that were found, and any that a due timer opens now.
func (f *fanIn) visit(ctx context.Context, b *batch, run *step.Run, found map[string]bool) error {
	before := run.State.Invocations(run.Machine)
	d, err := f.Draft(ctx, run)
	if err != nil {
		return err
	}
	b.drafts = append(b.drafts, d)
	if err := f.CatchUp(ctx, d); err != nil {
		return err
	}
	for _, open := range d.State.Invocations(d.Machine) {
		fresh := !slices.ContainsFunc(before, func(inv machine.Invocation) bool { return inv.ID == open.ID })
		// An earlier Gate's take may have closed this one.
		if _, still := d.Live(open.ID); !still || !fresh && !found[open.ID] {
			continue
		}
		switch err := f.offer(ctx, b, d, open); {
		case errors.Is(err, errIgnored) && !fresh:
			b.outcome.Ignored++
		case err != nil && !errors.Is(err, errIgnored):
			return err
		}
	}
	return nil
}

func (f *fanIn) offer(ctx context.Context, b *batch, d *step.Draft, open machine.Invocation) error {
	if before, err := f.takenBefore(ctx, d, open); err != nil {
		return err
	} else if before {
		return errIgnored
	}
	move, refusal := f.give(d, open)
	// The reply tells the run's status after the Gates that this take opens have had their mail.
	if err := f.CatchUp(ctx, d); err != nil {
		return err
	}
	result := gate.Outcome{State: gate.Delivered, Event: move.Record.Type, Status: d.Status}
	switch {
	case errors.Is(refusal, errIgnored):
		if f.names(d, open) {
			d.Add(f.mention(d.ID))
		}
		return refusal
	case refusal == nil:
		b.outcome.Delivered = list(b, b.outcome.Delivered, api.Taken{
			Run: d.Info.ID, Workflow: d.Workflow, Gate: open.Address, Event: result.Event, Reply: words(ctx)(gate.Reply(open, d.Info, f.heard, result)),
		})
		return nil
	}

	d.Add(f.mention(d.ID))
	result.State, result.Reason = gate.Refused, fmt.Sprintf("%.500s", refusal)
	b.outcome.Refused = list(b, b.outcome.Refused, api.Refusal{
		Run: d.Info.ID, Workflow: d.Workflow, Gate: open.Address, Event: result.Event, Reason: result.Reason,
		Reply: words(ctx)(gate.Reply(open, d.Info, f.heard, result)),
	})
	entry, status := d.Entry(move), http.StatusConflict
	if errors.Is(refusal, errNoScope) {
		status = http.StatusForbidden
	}
	b.refusals = append(b.refusals, refused{entry, api.Errorf(status, "%s", result.Reason)})
	return d.Note(step.Move{Cause: api.CauseRefusal, Record: move.Record, Fields: map[string]any{"reason": result.Reason}})
}

// takenBefore looks for an earlier take. Only a delivery that is already stored can have one.
func (f *fanIn) takenBefore(ctx context.Context, d *step.Draft, open machine.Invocation) (taken bool, err error) {
	if f.row.Line != api.LinePending && f.row.Origin == f.row.ID {
		return false, nil
	}
	// A Gate with `since` hears no delivery that its run has taken anywhere.
	opening, _ := gate.Of(open)
	if _, keeps := opening.Since.From(d.StartedAt, open.Since); keeps {
		if open.Since.Equal(d.Now) && d.Took(f.row.Origin) {
			return true, nil
		}
		return f.Store.HasTaken(ctx, d.ID, f.row.Origin)
	}
	_, taken, err = f.Find(ctx, d.ID, f.takeKey(open))
	return taken, err
}

// words returns a reply's text. One that fails to evaluate says nothing, and stops nothing.
func words(ctx context.Context) func(string, error) string {
	return func(text string, err error) string {
		if err != nil {
			slog.WarnContext(ctx, "a reply failed", "at", expr.Where(err))
		}
		return fmt.Sprintf("%.*s", maxWords, text)
	}
}

func list[T any](b *batch, items []T, item T) []T {
	if len(items) >= maxListed {
		b.outcome.Unlisted++
		return items
	}
	return append(items, item)
}
