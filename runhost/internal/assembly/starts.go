package assembly

import (
	"context"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	compiled "jr2.local/machine/assembly"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/runhost/internal/store/db"
)

// publishStarts gives an Assembly's standing Pools and schedules their rows, and has each looked at.
func publishStarts(ctx context.Context, q *db.Queries, a *compiled.Assembly) error {
	var standing, names, lines []string
	for name, m := range a.Workflows {
		if m.Pool != nil && m.Pool.Standing {
			standing = append(standing, name)
		}
	}
	for _, s := range a.Schedules {
		names, lines = append(names, s.Name), append(lines, s.Line())
	}
	if err := q.PublishPools(ctx, standing); err != nil {
		return err
	}
	if err := q.RousePools(ctx); err != nil {
		return err
	}
	return q.PublishSchedules(ctx, names, lines)
}

// describeStarts adds the standing Pools and schedules that the Caller may see.
func (c *Catalog) describeStarts(r *service.Request, current *Assembly, answer *api.Assemblies) error {
	pools, err := c.store.ListPools(r.Context())
	if err != nil {
		return err
	}
	for _, row := range pools {
		if s := current.describePool(row); r.Caller.Observes(row.Workflow) && (s.Why != api.PausedByRemoval || s.Held > 0) {
			answer.Standing = append(answer.Standing, s)
		}
	}
	rows, err := c.store.ListSchedules(r.Context())
	byName := map[string]db.Schedule{}
	for _, row := range rows {
		byName[row.Name] = row
	}
	for _, s := range current.Compiled.Schedules {
		if row, ok := byName[s.Name]; ok && r.Caller.Observes(s.Workflow) {
			answer.Schedules = append(answer.Schedules, api.Schedule{
				Name: s.Name, Workflow: s.Workflow, Cron: s.Cron, Timezone: s.Timezone, Overlap: s.Overlap,
				Next: s.Next(row.Through), Last: row.Last, Run: runID(row.RunID), Missed: row.Missed,
			})
		}
	}
	return err
}

func (a *Assembly) describePool(row db.ListPoolsRow) api.Standing {
	s := api.Standing{Workflow: row.Workflow, Pool: row.Workflow, State: api.PoolPaused, Why: row.Paused, Run: runID(row.RunID), Held: row.Held}
	pool := a.Standing(row.Workflow)
	if pool == nil {
		s.Why = api.PausedByRemoval
		return s
	}
	callee, _ := dispatch.CalleeOf(pool.Worker.Slot)
	switch s.Callee = callee.Workflow; {
	case row.Status == api.StatusActive:
		s.State = api.PoolLive
	case row.Status == api.StatusCancelled:
		s.Why = api.PausedByCancel
	case row.Paused == "":
		s.State = api.PoolWaiting
	}
	return s
}

func runID(id uuid.UUID) string {
	if id == uuid.Nil {
		return ""
	}
	return id.String()
}
