package step

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/slot/workspace"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// maxReason bounds the words that a list of runs shows for one that went wrong.
const maxReason = 500

// Draft is a run with steps that are computed and not yet committed.
type Draft struct {
	*Run
	// Now is the time of these steps. It never goes back within a run.
	Now time.Time
	// Key names the next event. Each step uses it up.
	Key Key

	writer    *Writer
	trace     string
	base      int64
	was       string // the status at base
	wasEnding bool   // whether it was cleaning up then
	deadline  time.Time
	opened    []machine.Invocation
	toStart   []machine.Invocation // dispatches within the Instance
	toWake    []string
	told      int
	retrying  bool
	last      Record
	change    store.Change
}

// Move is an event, and what history says of it.
type Move struct {
	Cause string
	Event machine.Event
	// Record needs the event's Type and whatever is known of its sender.
	Record Record
	// Fields are shown in history beside the event's type.
	Fields map[string]any
	// Audit, if it names an act, is completed and joins the audit log in the step's own commit.
	Audit api.AuditEntry
}

// Draft opens a run for stepping, and fires the timers that are due, so that a late event never
// beats its deadline.
func (w *Writer) Draft(ctx context.Context, run *Run) (*Draft, error) {
	d := w.newDraft(ctx, run)
	d.deadline, d.wasEnding = run.Deadline(), run.State.Ending() != ""
	run.LinkToStart(ctx)
	// Only as many as were set before, since a timer that sets another at once would never let go.
	for range run.State.Timers() {
		timers := d.State.Timers()
		if len(timers) == 0 || timers[0].At.After(d.Now) {
			break
		}
		if err := d.Step(Move{Cause: api.CauseTimer, Event: machine.Timeout{}, Record: Record{Type: timers[0].Event}}); err != nil {
			return nil, fmt.Errorf("fire a timer of run %s: %w", run.ID, err)
		}
	}
	return d, nil
}

func (w *Writer) newDraft(ctx context.Context, run *Run) *Draft {
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("jr2.workflow", run.Workflow))
	run.Info.Epoch = w.Store.Epoch.Load()
	now := w.Store.Now()
	if now.Before(run.SteppedAt) {
		now = run.SteppedAt
	}
	return &Draft{Run: run, Now: now, Key: NewKey(), writer: w, trace: Traceparent(ctx), base: run.Version, was: run.Status}
}

// Stepped reports whether there is anything to commit.
func (d *Draft) Stepped() bool { return d.Version > d.base }

// Add makes more rows part of the draft's commit.
func (d *Draft) Add(change store.Change) { d.change.Add(change) }

// Step gives the Machine an event. After an error, which is the Machine's own, nothing has changed.
func (d *Draft) Step(move Move) error {
	next, todo, err := machine.Step(d.Machine, d.Info, d.State, move.Event, d.Now)
	if err != nil {
		return err
	}
	return d.take(move, next, todo)
}

// Note adds to history an event that changes no state.
func (d *Draft) Note(move Move) error { return d.take(move, d.State, machine.Work{}) }

func (d *Draft) take(move Move, next *machine.Snapshot, todo machine.Work) error {
	d.State, d.Status, d.SteppedAt = next, string(next.Status), d.Now
	d.Version++

	record, standing := move.Record, d.Standing()
	record.Status, record.Value, record.Children = standing.Status, standing.Value, standing.Children
	record.Ending, record.Taken = standing.Ending, todo.Taken
	for _, mark := range record.Effects {
		d.settle(mark)
	}
	for _, presumed := range todo.Presumed {
		record.Effects = append(record.Effects, d.presume(presumed))
	}
	for _, stopped := range todo.Stopped {
		if opening, ok := gate.Of(stopped); ok {
			d.close(stopped, opening)
			record.Gates = append(record.Gates, api.GateMark{Opening: stopped.ID, Gate: stopped.Address, Name: opening.Name, Stage: api.StageClosed})
		} else if _, ok := agent.Of(stopped); ok {
			d.change.Dropped = append(d.change.Dropped, d.writer.Turns.Row(stopped.ID))
		} else if _, ok := workspace.Of(stopped); ok {
			d.leaveSandbox(stopped)
		} else if _, ok := dispatch.Of(stopped); ok && !d.ended(stopped.ID) {
			record.Effects = append(record.Effects, d.stopDispatch(stopped))
		} else if !d.ended(stopped.ID) { // A defect stops even the Effect whose outcome caused it.
			record.Effects = append(record.Effects, d.stop(stopped))
		}
	}
	for _, started := range todo.Started {
		if opening, ok := gate.Of(started); ok {
			d.open(started, opening)
			record.Gates = append(record.Gates, api.GateMark{Opening: started.ID, Gate: started.Address, Name: opening.Name, Stage: api.StageOpened})
		} else if turn, ok := agent.Of(started); ok {
			d.beginTurn(started, turn)
			record.Turns = append(record.Turns, turn.Agent)
		} else if wanted, ok := workspace.Of(started); ok {
			d.holdSandbox(started, wanted)
		} else if call, ok := dispatch.Of(started); ok {
			record.Effects = append(record.Effects, d.beginDispatch(started, call))
		} else {
			record.Effects = append(record.Effects, d.intend(started))
		}
	}

	d.passOn(todo)

	event := map[string]any{"type": record.Type}
	maps.Copy(event, move.Fields)
	payload := Payload{Event: JSON(event), Items: d.shelve(todo.Items)}
	for _, emitted := range todo.Emitted {
		record.Emitted = append(record.Emitted, fmt.Sprint(emitted["type"]))
		payload.Emitted = append(payload.Emitted, JSON(emitted))
	}
	if move.Audit.Act != "" {
		d.change.Audit = append(d.change.Audit, audit.Row(d.Entry(move)))
	}
	d.last = record
	return d.remember(move.Cause, record, payload)
}

// Entry returns what the audit log says of a Caller's move.
func (d *Draft) Entry(move Move) api.AuditEntry {
	entry, record := move.Audit, move.Record
	entry.At, entry.Workflow, entry.RunID, entry.Assembly = d.Now, d.Workflow, d.Info.ID, d.Assembly
	entry.Caller, entry.Gate, entry.Opening, entry.Delivery = *record.Sender, record.Gate, record.Opening, record.Delivery
	return entry
}

func (d *Draft) remember(cause string, record Record, payload Payload) (err error) {
	row := db.Step{RunID: d.ID, Seq: d.Version, EventID: d.Key.ID, Digest: d.Key.Digest, At: d.Now, Workflow: d.Workflow, Cause: cause}
	if row.Record, err = json.Marshal(record); err != nil {
		return err
	}
	if row.Payload, err = json.Marshal(payload); err != nil {
		return err
	}
	d.change.Steps = append(d.change.Steps, row)
	d.Key = NewKey()
	return nil
}

// seal adds the run's own row and its timer's to the change.
func (d *Draft) seal() (err error) {
	if !d.Stepped() {
		return nil
	}
	if d.Snapshot, err = d.State.Encode(); err != nil {
		return fmt.Errorf("save the snapshot of run %s: %w", d.ID, err)
	}
	d.Reason = []byte(fmt.Sprintf("%.*s", maxReason, reason(d.State)))
	if d.base == 0 {
		d.change.Started = []db.Run{d.Run.Run}
	} else {
		d.change.Stepped = []db.Run{d.Run.Run}
	}

	d.wakeTurns()
	d.wakeWaiters()
	d.wakePools()

	// A run has one work row, for its earliest timer. The snapshot holds the rest.
	fired := slices.ContainsFunc(d.change.Steps, func(s db.Step) bool { return s.Cause == api.CauseTimer })
	switch deadline := d.Deadline(); {
	case deadline.Equal(d.deadline) && !fired:
	case deadline.IsZero():
		d.change.Dropped = append(d.change.Dropped, d.writer.Timers.Row(d.Info.ID))
	default:
		d.change.Scheduled = append(d.change.Scheduled, d.writer.Timers.Due(d.Workflow, d.Info.ID, deadline))
	}
	return nil
}

func reason(s *machine.Snapshot) string {
	if s.Ending() != "" {
		return "cleaning up after " + cmp.Or(s.Fault, "a cancel")
	}
	if failure, ok := s.Output.(map[string]any); ok && (s.Status == machine.Failed || s.Status == machine.Cancelled) {
		return fmt.Sprint(failure["reason"])
	}
	return s.Fault
}
