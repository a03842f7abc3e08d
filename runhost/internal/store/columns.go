package store

import (
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"jr2.local/runhost/internal/store/db"
)

// A commit's statements take one array for each column. These turn rows into those arrays.

func column[Row, Value any](rows []Row, field func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// plain gives arguments the types that pgx encodes directly. It would take a UUID through its text,
// and these arrays through reflection.
func plain(args []any) []any {
	for i, arg := range args {
		switch arg := arg.(type) {
		case uuid.UUID:
			args[i] = plainUUID(arg)
		case []uuid.UUID:
			if arg != nil {
				args[i] = pgtype.FlatArray[pgtype.UUID](column(arg, plainUUID))
			}
		case [][]byte:
			args[i] = pgtype.FlatArray[[]byte](arg)
		}
	}
	return args
}

func plainUUID(id uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: true} }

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

// baseVersions gives the version from which each run's steps were computed.
func baseVersions(runs []uuid.UUID, steps []db.Step) []int64 {
	base := make(map[uuid.UUID]int64, len(runs))
	for _, step := range slices.Backward(steps) {
		base[step.RunID] = step.Seq - 1
	}
	return column(runs, func(run uuid.UUID) int64 { return base[run] })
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
		p.Lane = append(p.Lane, w.Lane)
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
		p.Attempt = append(p.Attempt, e.Attempt)
		p.Sandbox = append(p.Sandbox, e.Sandbox)
		p.Placement = append(p.Placement, e.Placement)
		p.Waits = append(p.Waits, e.Waits)
	}
	return p
}

func runOf(t db.Take) uuid.UUID    { return t.RunID }
func originOf(t db.Take) uuid.UUID { return t.Origin }

// AuditColumns returns the arguments that insert entries.
func AuditColumns(entries ...db.Audit) (p db.InsertAuditParams) {
	for _, e := range entries {
		p.Workflow = append(p.Workflow, e.Workflow)
		p.At = append(p.At, e.At)
		p.ID = append(p.ID, e.ID)
		p.RunID = append(p.RunID, e.RunID)
		p.Act = append(p.Act, e.Act)
		p.Caller = append(p.Caller, e.Caller)
		p.Record = append(p.Record, e.Record)
		p.Payload = append(p.Payload, e.Payload)
	}
	return p
}
