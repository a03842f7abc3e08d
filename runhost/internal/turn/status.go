package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
)

// Describe adds a run's outstanding picks, steering and spend to its status, if it has Agents.
func Describe(ctx context.Context, st *store.Store, run *step.Run, detail *api.Detail) (err error) {
	if !agent.Has(run.Machine) {
		return nil
	}
	for _, hold := range agent.Held(run.Machine, run.State) {
		detail.Held = append(detail.Held, api.HeldPick{Agent: hold.Agent, Pick: hold.Pick, Since: hold.Since.UTC()})
	}
	if detail.Steering, err = steering(ctx, st, run); err != nil {
		return err
	}
	detail.Spend, err = spend(ctx, st, run)
	return err
}

func steering(ctx context.Context, st *store.Store, run *step.Run) (all []api.Steering, err error) {
	rows, err := st.ListSteering(ctx, run.ID)
	for _, row := range rows {
		var message api.Message
		if err := json.Unmarshal(row.Body, &message); err != nil {
			return nil, fmt.Errorf("read message %s of run %s: %w", row.ID, run.ID, err)
		}
		state := "not-delivered"
		if _, live := findSlot(run, row.Recipient); row.Heard {
			state = "heard"
		} else if live && run.Active() {
			state = "held"
		}
		all = append(all, api.Steering{ID: row.ID, Agent: row.Recipient, At: row.At.UTC(), Author: *message.Author, Text: message.Text, State: state})
	}
	return all, err
}

func spend(ctx context.Context, st *store.Store, run *step.Run) (*api.Spend, error) {
	total, err := st.RunSpend(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	spend := &api.Spend{Tokens: api.Tokens(total), Turns: []api.TurnSpend{}}
	turns, err := st.LastTurns(ctx, run.ID)
	for _, t := range slices.Backward(turns) {
		spend.Turns = append(spend.Turns, api.TurnSpend{
			Turn: t.ID, Agent: t.Agent, Model: t.Model, Tokens: api.Tokens{Input: t.Input, Output: t.Output, Cached: t.Cached},
		})
	}
	return spend, err
}
