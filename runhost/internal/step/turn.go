package step

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

func (d *Draft) beginTurn(started machine.Invocation, turn agent.Turn) {
	d.Add(store.Statement((*db.Queries).BeginTurn, db.BeginTurnParams{
		ID: started.ID, RunID: d.ID, Agent: turn.Agent, Model: turn.Model, Trace: d.trace, BeganAt: d.Now,
		Conversation: turn.Conversation, Continues: turn.Continues,
	}))
	d.toWake = append(d.toWake, started.ID)
}

// passOn stores what a step has for Agents to hear.
func (d *Draft) passOn(todo machine.Work) {
	for _, answer := range todo.Answered {
		message := api.Message{Kind: api.MessageAnswer, Turn: answer.From, Event: answer.Event, Src: answer.Src, TurnOver: answer.TurnOver}
		message.Seq, _ = strconv.ParseInt(answer.PickID, 10, 64) // A pick is named after its entry.
		if answer.HasValue {
			message.Value = JSON(answer.Value)
		}
		// Only a later Turn of the same conversation could hear the answer that ends this one.
		if !answer.TurnOver || continues(todo.Stopped, answer.From) {
			d.Tell(answer.Conversation, message)
			d.toWake = append(d.toWake, answer.From)
		}
	}
	for _, steer := range todo.Steered {
		d.Tell(steer.Agent, api.Message{Kind: api.MessageSteering, Text: steer.Text, Author: &api.Author{Kind: "machine", From: steer.From}})
	}
}

func continues(turns []machine.Invocation, id string) bool {
	return slices.ContainsFunc(turns, func(inv machine.Invocation) bool {
		turn, _ := agent.Of(inv)
		return inv.ID == id && turn.Continues
	})
}

// Tell stores a message for a conversation or a slot, and returns its id.
func (d *Draft) Tell(recipient string, message api.Message) string {
	message.ID = MessageID(d.base, d.told)
	d.told++
	body, _ := json.Marshal(message) // It holds text, and JSON that runhost encoded.
	d.Add(store.Statement((*db.Queries).InsertMessage, db.InsertMessageParams{
		RunID: d.ID, ID: message.ID, At: d.Now, Kind: message.Kind, Recipient: recipient, Body: body,
	}))
	return message.ID
}

// MessageID names the nth message of the commit that follows a version. Ids sort as they were written.
func MessageID(version int64, n int) string { return fmt.Sprintf("%012d-%06d", version, n) }

// wakeTurns queues each Turn that is new, has an answer to hear, or may pick. A harness that holds
// one keeps it.
func (d *Draft) wakeTurns() {
	if !agent.Has(d.Machine) {
		return
	}
	for _, inv := range d.State.Invocations(d.Machine) {
		if _, ok := agent.Of(inv); ok && (slices.Contains(d.toWake, inv.ID) || len(agent.Allowed(d.Machine, d.Info, d.State, inv, d.Now)) > 0) {
			d.change.Woken = append(d.change.Woken, d.writer.Turns.Due(d.Workflow, inv.ID, d.Now))
		}
	}
}
