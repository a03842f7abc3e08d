package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/store/db"
)

// log adds a line that claims nothing.
func (d Door) log(ctx context.Context, line api.HookLine) (api.None, error) {
	id := uuid.New()
	row := db.Delivery{
		ID: id, Origin: id, At: d.Store.Now(), Hook: line.Hook, Line: line.Kind, Status: int64(line.Status), Delivery: line.Delivery,
		Digest: line.Digest, Key: line.Key, OnBehalfOf: line.OnBehalfOf, Detail: []byte(line.Detail),
	}
	if line.Outcome != nil {
		row.Outcome = encodeOutcome(*line.Outcome)
	}
	return api.None{}, d.Store.Commit(ctx, insert(row))
}

func (d Door) outcome(ctx context.Context, id uuid.UUID) (api.Outcome, error) {
	stored, err := d.Store.GetDeliveryOutcome(ctx, id)
	if err != nil {
		return api.Outcome{}, err
	}
	return decodeOutcome(stored)
}

func (d Door) readLog(r *service.Request) (api.HookLog, error) {
	log := api.HookLog{Hook: r.Var("hook"), Lines: []api.HookLine{}}
	_, log.Declared = d.Settings.Get().Hooks[log.Hook]
	limit, err := page.Limit(r, 50, 1000)
	if err != nil {
		return log, err
	}
	rows, err := d.Store.ListDeliveries(r.Context(), log.Hook, limit)
	for _, row := range rows {
		line := api.HookLine{
			Hook: log.Hook, At: row.At.UTC(), Kind: row.Line, Status: int(row.Status), Delivery: row.Delivery,
			Digest: row.Digest, Key: row.Key, OnBehalfOf: row.OnBehalfOf, Detail: string(row.Detail), Replay: row.Replay,
		}
		if len(row.Outcome) > 0 {
			outcome, err := decodeOutcome(row.Outcome)
			if err != nil {
				return log, err
			}
			if line.Detail != "" {
				outcome.Why, outcome.Kept = "", false // A Gate has taken it since.
			}
			line.Outcome, line.Detail = &outcome, cmp.Or(line.Detail, outcome.Why)
		}
		log.Lines = append(log.Lines, line)
	}
	return log, err
}

func encodeOutcome(outcome api.Outcome) []byte {
	data, _ := json.Marshal(outcome) // It holds only text and numbers.
	return data
}

func decodeOutcome(data []byte) (outcome api.Outcome, err error) {
	if err = json.Unmarshal(data, &outcome); err != nil {
		err = fmt.Errorf("read a delivery's outcome: %w", err)
	}
	return outcome, err
}
