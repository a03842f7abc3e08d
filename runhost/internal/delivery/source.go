package delivery

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	source "jr2.local/machine/pool"
	"jr2.local/runhost/internal/pool"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// push gives the delivery to a Workflow's Source, if that hears it.
func (f *fanIn) push(ctx context.Context, b *batch, m *def.Machine) error {
	if !source.Listens(m, f.row.Kind, f.row.Key) || !f.opens(m.Name) {
		return nil
	}
	p := pool.Push{
		Machine: m, Heard: source.Hear(m, f.heard), Origin: f.row.Origin,
		Arrival: api.Arrival{Name: f.row.Hook, Delivery: f.row.Delivery, OnBehalfOf: f.row.OnBehalfOf},
	}
	if f.hook.ActAsPerson && !f.mayAnswer(m.Name, load.PoolGate) && p.Heard.Verdict != source.Skipped {
		p.Heard.Verdict, p.Heard.Reason = source.Skipped, errNoScope.Error()
		entry := api.AuditEntry{Act: api.ActAnswer, Caller: f.sender, Workflow: m.Name, Gate: load.PoolGate, Delivery: f.row.Delivery}
		b.refusals = append(b.refusals, refused{entry, api.Errorf(http.StatusForbidden, "%v", errNoScope)})
	}
	change, err := pool.Keeper{Writer: f.Writer}.Offer(ctx, &p)
	if err != nil {
		return err
	}
	b.items.Add(change)
	result := api.Triggered{
		Workflow: m.Name, Pool: m.Name, Source: load.PoolGate, Verdict: p.Heard.Verdict, Key: p.Heard.Item.ID, Reason: p.Heard.Reason,
		Reply: words(ctx)(p.Heard.Reply()),
	}
	if result.Verdict == api.VerdictExisting {
		result.Run = step.ItemRun(m.Pool, result.Key).String()
	}
	b.outcome.Sources = append(b.outcome.Sources, result)
	b.outcome.Full = b.outcome.Full || result.Verdict == api.VerdictHoldFull
	return nil
}

// pushAgain offers the repeat of a delivery that found a hold full to the Sources, and to nothing else.
func (d Door) pushAgain(ctx context.Context, row db.Delivery) (api.Outcome, error) {
	f, err := d.newFanIn(ctx, row)
	if err != nil {
		return api.Outcome{}, err
	}
	b := &batch{outcome: api.NewOutcome(row.Delivery)}
	for _, workflow := range slices.Sorted(maps.Keys(f.current.Workflows)) {
		if err := f.push(ctx, b, f.current.Workflows[workflow]); err != nil {
			return b.outcome, err
		}
	}
	return b.outcome, d.Commit(ctx, b.items)
}

// moving lists the verdicts by which a delivery has had an effect.
var moving = []string{api.VerdictStarted, api.VerdictHeld, api.VerdictReread}
