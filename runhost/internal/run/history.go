package run

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// pageBytes ends a page of large steps early.
const pageBytes = 4 << 20

func (rs Runs) history(r *service.Request) (history api.History, err error) {
	limit, err := page.Limit(r, 200, 1000)
	if err != nil {
		return history, err
	}
	after, err := page.Seq(r, "cursor")
	if err != nil {
		return history, err
	}
	run, err := rs.Addressed(r)
	if err != nil {
		return history, err
	}
	history.RunID, history.Total = run.Info.ID, run.Version
	if history.Steps, err = rs.Steps(r.Context(), run, after, limit); err != nil {
		return history, err
	}
	if last := after + int64(len(history.Steps)); last < run.Version {
		history.Next = strconv.FormatInt(last, 10)
	}
	return history, rs.markAssemblies(r.Context(), run, history.Steps)
}

// Steps returns a page of the steps that follow seq after, up to the run as it was loaded.
func (rs Runs) Steps(ctx context.Context, run *step.Run, after, limit int64) ([]api.Step, error) {
	rows, err := rs.Store.ListSteps(ctx, db.ListStepsParams{RunID: run.ID, After: after, Through: run.Version, Page: limit, Budget: pageBytes})
	if err != nil {
		return nil, err
	}
	steps := make([]api.Step, len(rows))
	for i, row := range rows {
		record, err := step.DecodeRecord(row.Record)
		if err != nil {
			return nil, err
		}
		var payload step.Payload
		if err := json.Unmarshal(row.Payload, &payload); err != nil {
			return nil, fmt.Errorf("read step %d of run %s: %w", row.Seq, run.ID, err)
		}
		steps[i] = api.Step{
			Seq: row.Seq, At: row.At.UTC(), Cause: row.Cause, Event: payload.Event, Emitted: payload.Emitted,
			Sender: record.Sender, Gate: record.Gate, Opening: record.Opening, Delivery: record.Delivery, Agent: record.Agent,
			Status: record.Status, Ending: record.Ending, Value: record.Value, Children: record.Children, Effects: record.Effects,
			Gates: record.Gates, Items: payload.Items, Turns: record.Turns, Taken: record.Taken,
		}
	}
	return steps, rs.markAborted(ctx, steps)
}

// markAborted adds what the ledger learned after a step stopped an Effect.
func (rs Runs) markAborted(ctx context.Context, steps []api.Step) error {
	var marks []*api.EffectMark
	var ids []string
	for _, s := range steps {
		for i, mark := range s.Effects {
			if mark.Stage == api.StageAborted {
				marks, ids = append(marks, &s.Effects[i]), append(ids, mark.Effect)
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	neverSent, err := rs.Store.EffectsNeverSent(ctx, ids)
	for _, mark := range marks {
		mark.MayHaveRun = new(!slices.Contains(neverSent, mark.Effect))
	}
	return err
}
