package delivery

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// log adds a line that claims nothing.
func (d door) log(ctx context.Context, line api.HookLine) (api.None, error) {
	row := db.Delivery{
		ID: uuid.New(), Hook: line.Hook, Line: line.Kind, Status: int64(line.Status), Delivery: line.Delivery,
		Digest: line.Digest, Key: line.Key, OnBehalfOf: line.OnBehalfOf, Detail: []byte(line.Detail),
	}
	if line.Outcome != nil {
		row.Outcome = encodeOutcome(*line.Outcome)
	}
	return api.None{}, d.Store.Commit(ctx, d.insert(row))
}

func (d door) insert(row db.Delivery) store.Change {
	line := db.InsertDeliveryParams{
		ID: row.ID, Hook: row.Hook, At: d.Store.Now(), Line: row.Line, Status: row.Status, Claimed: row.Claimed,
		Delivery: row.Delivery, Digest: row.Digest, Kind: row.Kind, Key: row.Key, OnBehalfOf: row.OnBehalfOf,
		Detail: store.Blob(row.Detail), Outcome: store.Blob(row.Outcome), Payload: store.Blob(row.Payload),
	}
	return store.Change{Others: []func(context.Context, *db.Queries) error{
		func(ctx context.Context, q *db.Queries) error { return q.InsertDelivery(ctx, line) },
	}}
}

func (d door) readLog(r *service.Request) (api.HookLog, error) {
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
			Digest: row.Digest, Key: row.Key, OnBehalfOf: row.OnBehalfOf, Detail: string(row.Detail),
		}
		if len(row.Outcome) > 0 {
			outcome, err := decodeOutcome(row.Outcome)
			if err != nil {
				return log, err
			}
			line.Outcome = &outcome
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
