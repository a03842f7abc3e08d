package store

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"jr2.local/runhost/internal/store/db"
)

// Change is rows that commit together or not at all.
type Change struct {
	Started, Stepped []db.Run
	Steps            []db.Step

	Opened []db.Gate
	Closed []string

	Scheduled, Dropped []db.Work

	// Ended needs only each Effect's ID, State and Outcome.
	Intents, Ended []db.Effect

	// Others are further statements. They are queued and not yet sent, so each must be an :exec
	// query, and its error arrives with the commit's.
	Others []func(context.Context, *db.Queries) error
}

// Add puts all of other into c.
func (c *Change) Add(other Change) {
	c.Started = append(c.Started, other.Started...)
	c.Stepped = append(c.Stepped, other.Stepped...)
	c.Steps = append(c.Steps, other.Steps...)
	c.Opened = append(c.Opened, other.Opened...)
	c.Closed = append(c.Closed, other.Closed...)
	c.Scheduled = append(c.Scheduled, other.Scheduled...)
	c.Dropped = append(c.Dropped, other.Dropped...)
	c.Intents = append(c.Intents, other.Intents...)
	c.Ended = append(c.Ended, other.Ended...)
	c.Others = append(c.Others, other.Others...)
}

// size counts the bytes that make a commit slow.
func (c *Change) size() (n int) {
	for _, run := range slices.Concat(c.Started, c.Stepped) {
		n += len(run.Snapshot)
	}
	for _, step := range c.Steps {
		n += len(step.Payload)
	}
	for _, intent := range c.Intents {
		n += len(intent.Request)
	}
	return n
}

// queue adds c's statements to a pipeline, whose queries cannot fail before it is sent.
//
// Runs are locked first, in the order of their ids. A run's other rows change only under its lock,
// or under their work row's, which comes before effects. So two commits cannot deadlock.
func (c *Change) queue(ctx context.Context, q *db.Queries) {
	byID := func(a, b db.Run) int { return bytes.Compare(a.ID[:], b.ID[:]) }
	if len(c.Stepped) > 0 {
		_ = q.UpdateRuns(ctx, steppedColumns(slices.SortedFunc(slices.Values(c.Stepped), byID)))
	}
	if len(c.Started) > 0 {
		_ = q.InsertRuns(ctx, startedColumns(slices.SortedFunc(slices.Values(c.Started), byID)))
	}
	if len(c.Steps) > 0 {
		_ = q.InsertSteps(ctx, stepColumns(c.Steps))
	}
	if len(c.Opened) > 0 {
		_ = q.OpenGates(ctx, gateColumns(c.Opened))
	}
	if len(c.Closed) > 0 {
		_ = q.CloseGates(ctx, c.Closed)
	}
	if len(c.Scheduled) > 0 {
		_ = q.ScheduleWork(ctx, workColumns(c.Scheduled))
	}
	if len(c.Dropped) > 0 {
		dropped := workColumns(c.Dropped)
		_ = q.DropWork(ctx, dropped.Kind, dropped.ID)
	}
	if len(c.Intents) > 0 {
		_ = q.InsertEffects(ctx, intentColumns(c.Intents))
	}
	if len(c.Ended) > 0 {
		_ = q.EndEffects(ctx, db.EndEffectsParams{
			ID:      column(c.Ended, func(e db.Effect) string { return e.ID }),
			State:   column(c.Ended, func(e db.Effect) string { return e.State }),
			Outcome: column(c.Ended, func(e db.Effect) string { return e.Outcome }),
		})
	}
	for _, other := range c.Others {
		_ = other(ctx, q)
	}
}

func column[Row, Value any](rows []Row, field func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// Blob returns b as a bytea argument: a nil slice would be sent as NULL.
func Blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

func steppedColumns(runs []db.Run) db.UpdateRunsParams {
	return db.UpdateRunsParams{
		ID:        column(runs, func(r db.Run) uuid.UUID { return r.ID }),
		Status:    column(runs, func(r db.Run) string { return r.Status }),
		Version:   column(runs, func(r db.Run) int64 { return r.Version }),
		OpenGates: column(runs, func(r db.Run) int64 { return r.OpenGates }),
		At:        column(runs, func(r db.Run) time.Time { return r.SteppedAt }),
		Reason:    column(runs, func(r db.Run) []byte { return Blob(r.Reason) }),
		Snapshot:  column(runs, func(r db.Run) []byte { return r.Snapshot }),
	}
}

func startedColumns(runs []db.Run) db.InsertRunsParams {
	p := steppedColumns(runs)
	return db.InsertRunsParams{
		ID: p.ID, Status: p.Status, Version: p.Version, OpenGates: p.OpenGates, At: p.At, Reason: p.Reason, Snapshot: p.Snapshot,
		Workflow:  column(runs, func(r db.Run) string { return r.Workflow }),
		Assembly:  column(runs, func(r db.Run) string { return r.Assembly }),
		StartedBy: column(runs, func(r db.Run) []byte { return r.StartedBy }),
		Trace:     column(runs, func(r db.Run) string { return r.Trace }),
	}
}

func stepColumns(steps []db.Step) (p db.InsertStepsParams) {
	for _, s := range steps {
		p.RunID = append(p.RunID, s.RunID)
		p.Seq = append(p.Seq, s.Seq)
		p.EventID = append(p.EventID, s.EventID)
		p.At = append(p.At, s.At)
		p.Workflow = append(p.Workflow, s.Workflow)
		p.Cause = append(p.Cause, s.Cause)
		p.Digest = append(p.Digest, Blob(s.Digest))
		p.Record = append(p.Record, s.Record)
		p.Payload = append(p.Payload, s.Payload)
	}
	return p
}

func gateColumns(gates []db.Gate) (p db.OpenGatesParams) {
	for _, g := range gates {
		p.Opening = append(p.Opening, g.Opening)
		p.RunID = append(p.RunID, g.RunID)
		p.Workflow = append(p.Workflow, g.Workflow)
		p.Name = append(p.Name, g.Name)
		p.OpenedAt = append(p.OpenedAt, g.OpenedAt)
		p.Listener = append(p.Listener, g.Listener)
		p.Key = append(p.Key, Blob(g.Key))
	}
	return p
}

func workColumns(work []db.Work) (p db.ScheduleWorkParams) {
	for _, w := range work {
		p.Kind = append(p.Kind, w.Kind)
		p.ID = append(p.ID, w.ID)
		p.DueAt = append(p.DueAt, w.DueAt)
		p.Lease = append(p.Lease, w.Lease)
	}
	return p
}

func intentColumns(intents []db.Effect) (p db.InsertEffectsParams) {
	for _, e := range intents {
		p.ID = append(p.ID, e.ID)
		p.RunID = append(p.RunID, e.RunID)
		p.Slot = append(p.Slot, e.Slot)
		p.Kind = append(p.Kind, e.Kind)
		p.Idempotent = append(p.Idempotent, e.Idempotent)
		p.TimeoutMs = append(p.TimeoutMs, e.TimeoutMs)
		p.Trace = append(p.Trace, e.Trace)
		p.Boot = append(p.Boot, e.Boot)
		p.Address = append(p.Address, e.Address)
		p.NotAfter = append(p.NotAfter, e.NotAfter)
		p.Request = append(p.Request, e.Request)
	}
	return p
}
