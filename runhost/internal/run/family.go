package run

import (
	"context"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine/chart"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// Observe returns the part of a run that needs no read scope.
func (rs Runs) Observe(ctx context.Context, run *step.Run) (api.Observation, error) {
	seen := run.Standing().Observation(run.ID, run.Workflow)
	if by := run.Origin.DispatchedBy; by != nil {
		seen.DispatchedBy = &api.DispatchedBy{Run: by.Run, Slot: by.Slot, Depth: by.Depth, Instance: by.Instance}
	}
	if !run.Machine.Dispatches {
		return seen, nil
	}
	rows, err := rs.Store.ListDispatched(ctx, run.ID)
	for _, row := range slices.Backward(rows) {
		seen.Dispatched = append(seen.Dispatched, api.Dispatched{Slot: row.Slot, Run: row.Callee.String(), At: row.At.UTC(), Target: row.Target})
	}
	return seen, err
}

// describeParts adds what a run's Pools and Open bodies show.
func (rs Runs) describeParts(ctx context.Context, run *step.Run, detail *api.Detail) error {
	for path, text := range run.State.Charts() {
		if detail.ChartHashes == nil {
			detail.ChartHashes = map[string]string{}
		}
		detail.ChartHashes[path] = chart.Hash(text)
	}
	for _, view := range run.State.Pools(run.Machine) {
		var count db.CountHeldRow
		var err error
		// Once a standing run has handed over, the items are its successor's.
		if !run.IsStanding() || run.Status != api.StatusDone {
			if count, err = rs.Store.CountHeld(ctx, run.Shelf(view.ID)); err != nil {
				return err
			}
		}
		detail.Pools = append(detail.Pools, api.Pool{
			Pool: view.Address, Cap: view.Cap, Active: view.Active, Ended: view.Ended, Failed: view.Failed, Trouble: view.Trouble,
			Held: count.Held, Refused: count.Refused, Refusal: string(count.Refusal),
		})
	}
	if !run.IsStanding() || run.Status != api.StatusDone {
		return nil
	}
	last, err := rs.Store.ListSteps(ctx, db.ListStepsParams{RunID: run.ID, After: run.Version - 1, Through: run.Version, Page: 1, Budget: 1})
	if err != nil || len(last) == 0 {
		return err
	}
	record, err := step.DecodeRecord(last[0].Record)
	detail.HandedOverTo = record.HandedOverTo
	return err
}
