package store

import (
	"bytes"
	"context"
	"slices"

	"jr2.local/runhost/internal/store/db"
)

// Large is the size past which a change should commit alone, so that no step waits behind it.
const Large = 1 << 20

// Change is rows that commit together or not at all.
type Change struct {
	Started, Stepped []db.Run
	Steps            []db.Step

	Opened []db.Gate
	Closed []string

	Scheduled, Woken, Dropped []db.Work
	// Expected is the work that its statements make due, for this replica to look for at once.
	Expected []db.Work

	// Ended needs only each Effect's ID, State and Outcome.
	Intents, Ended []db.Effect

	// Mentions are the deliveries that were about a run and that it did not take.
	Takes, Mentions []db.Take
	Audit           []db.Audit

	// Locks are held from before the premises are checked until the commit ends.
	Locks []int64
	// Alone keeps the change out of any group.
	Alone bool

	premises, statements []func(context.Context, *db.Queries) error
}

// Statement returns the Change of one :exec query.
func Statement[P any](query func(*db.Queries, context.Context, P) error, params P) Change {
	return Statements(func(ctx context.Context, q *db.Queries) error { return query(q, ctx, params) })
}

// Statements returns the Change of the :exec queries that run makes. They cannot fail before the commit is sent.
func Statements(run func(context.Context, *db.Queries) error) Change {
	return Change{statements: []func(context.Context, *db.Queries) error{run}}
}

// Rouse returns the Change that takes a work row from whoever holds it, and has it due as given.
// Unlike with Scheduled, several changes in one commit may name the same row.
func Rouse(row db.Work) Change {
	change := Statement((*db.Queries).ScheduleWork, workColumns([]db.Work{row}))
	change.Expected = []db.Work{row}
	return change
}

// Premise is [Statement] for a query that runs before anything is written, and may fail the commit.
func Premise[P any](query func(*db.Queries, context.Context, P) error, params P) Change {
	return Change{premises: Statement(query, params).statements}
}

// Add puts all of other into c.
func (c *Change) Add(other Change) {
	c.Started = append(c.Started, other.Started...)
	c.Stepped = append(c.Stepped, other.Stepped...)
	c.Steps = append(c.Steps, other.Steps...)
	c.Opened = append(c.Opened, other.Opened...)
	c.Closed = append(c.Closed, other.Closed...)
	c.Scheduled = append(c.Scheduled, other.Scheduled...)
	c.Woken = append(c.Woken, other.Woken...)
	c.Expected = append(c.Expected, other.Expected...)
	c.Dropped = append(c.Dropped, other.Dropped...)
	c.Intents = append(c.Intents, other.Intents...)
	c.Ended = append(c.Ended, other.Ended...)
	c.Audit = append(c.Audit, other.Audit...)
	c.Takes = append(c.Takes, other.Takes...)
	c.Mentions = append(c.Mentions, other.Mentions...)
	c.Locks = append(c.Locks, other.Locks...)
	c.Alone = c.Alone || other.Alone
	c.premises = append(c.premises, other.premises...)
	c.statements = append(c.statements, other.statements...)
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
// Keys are locked first, and then runs, each in order. A run's other rows change only under its lock,
// or under their work row's, which comes before effects. So two commits cannot deadlock.
func (c *Change) queue(ctx context.Context, q *db.Queries) {
	byID := func(a, b db.Run) int { return bytes.Compare(a.ID[:], b.ID[:]) }
	if len(c.Locks) > 0 {
		_ = q.LockKeys(ctx, slices.Sorted(slices.Values(c.Locks)))
	}
	for _, premise := range c.premises {
		_ = premise(ctx, q)
	}
	if len(c.Stepped) > 0 {
		stepped := steppedColumns(slices.SortedFunc(slices.Values(c.Stepped), byID))
		stepped.Base = baseVersions(stepped.ID, c.Steps)
		_ = q.UpdateRuns(ctx, stepped)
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
	if len(c.Woken) > 0 {
		_ = q.WakeWork(ctx, db.WakeWorkParams(workColumns(c.Woken)))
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
	if len(c.Audit) > 0 {
		_ = q.InsertAudit(ctx, AuditColumns(c.Audit...))
	}
	if len(c.Takes) > 0 {
		_ = q.InsertTakes(ctx, column(c.Takes, runOf), column(c.Takes, originOf))
	}
	if len(c.Mentions) > 0 {
		_ = q.InsertMentions(ctx, column(c.Mentions, runOf), column(c.Mentions, originOf))
	}
	for _, statement := range c.statements {
		_ = statement(ctx, q)
	}
}
