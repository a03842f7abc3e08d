package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/trigger"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
)

// trigger begins a batch with the runs that the current Assembly's triggers start, and the items
// that its Sources take.
func (f *fanIn) trigger(ctx context.Context) (*batch, error) {
	b := &batch{outcome: api.NewOutcome(f.row.Delivery)}
	for _, workflow := range slices.Sorted(maps.Keys(f.current.Workflows)) {
		m := f.current.Workflows[workflow]
		if err := f.push(ctx, b, m); err != nil {
			return nil, err
		}
		if !trigger.Listens(m, f.row.Kind, f.row.Key) || !f.opens(workflow) || !f.hook.Answer.Opens(workflow) {
			continue
		}
		result, run := api.Triggered{Workflow: workflow, Verdict: api.VerdictSkipped}, machine.Run{Workflow: workflow}
		start, heard, err := trigger.Hear(m, f.heard)
		switch {
		case err != nil:
			result.Reason = fmt.Sprintf("%.500s", err)
		case !heard:
			result.Reason = "`if` was false"
		default:
			if result, err = f.start(ctx, b, workflow, start); err != nil {
				return nil, err
			}
			if run.ID = result.Run; run.ID != "" {
				run.URL = f.RunURL(run.ID)
			}
		}
		if heard || err != nil {
			result.Reply = words(ctx)(start.Reply(run, result.Verdict, result.Reason))
			if result.Verdict == api.VerdictSkipped {
				entry := api.AuditEntry{Act: api.ActStart, Caller: f.sender, Workflow: workflow, Delivery: f.row.Delivery}
				b.refusals = append(b.refusals, refused{entry, api.Errorf(http.StatusBadRequest, "%s", result.Reason)})
			}
		}
		b.outcome.Sources = append(b.outcome.Sources, result)
	}
	return b, nil
}

func (f *fanIn) start(ctx context.Context, b *batch, workflow string, start trigger.Start) (api.Triggered, error) {
	// The run's id comes from the key, so Postgres itself holds one run for each. Its first step
	// outlives a purge.
	key := step.KeyOf("trigger", workflow, start.Key)
	result := api.Triggered{Workflow: workflow, Verdict: api.VerdictExisting, Key: start.Key, Run: key.ID.String()}
	if _, err := f.Store.FindStep(ctx, key.ID, key.ID); !store.NotFound(err) {
		return result, err
	}
	d, err := f.Begin(ctx, f.current, step.Start{
		Workflow: workflow, Input: start.Input, Key: key, By: step.ByCaller(f.sender), Delivery: f.row.Delivery,
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < http.StatusInternalServerError {
		result.Verdict, result.Run, result.Reason = api.VerdictSkipped, "", fmt.Sprintf("%.500s", refusal.Message)
		return result, nil
	} else if err != nil {
		return result, err
	}
	d.Take(f.row.Origin)
	b.drafts, result.Verdict = append(b.drafts, d), api.VerdictStarted
	return result, nil
}
