package turn

import (
	"context"
	"encoding/json"
	"slices"

	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
)

// The kinds of line, beside those named for a tool or a pick.
const (
	linePrompt    = "prompt"
	lineThinking  = "thinking"
	lineText      = "text"
	lineCompacted = "compacted"
	lineLevel     = "thinking level"
)

// What the methods below queue is stored by the next sync, all in one commit.

func (t *turn) queue() *api.Entry {
	t.pending.Entries = append(t.pending.Entries, api.Entry{Seq: t.surface.LastSeq + int64(len(t.pending.Entries)) + 1})
	return &t.pending.Entries[len(t.pending.Entries)-1]
}

// log queues a line for people, unless it is empty.
func (t *turn) log(kind, text string) {
	if text != "" {
		entry := t.queue()
		entry.Kind, entry.Text = conversation.PlainLabel(kind), conversation.Plain(text)
	}
}

// record queues a change to the conversation, with the Turn's progress as it now is. The entry may
// be added to until the next is queued.
func (t *turn) record(r conversation.Record) *api.Entry {
	entry := t.queue()
	r.Format, r.Progress = r.Needs(), t.Progress
	entry.State, _ = json.Marshal(r) // It holds only text and numbers.
	t.Apply(entry.Seq, r)
	if r.Opening != nil && entry.Seq > 1 {
		t.pending.KeepFrom = entry.Seq
	}
	return entry
}

// settle queues the result of a call.
func (t *turn) settle(call conversation.OpenCall, result model.Message) {
	result.Role, result.Call = model.Result, call.ID
	t.record(conversation.Record{Messages: []model.Message{result}})
}

func success(text string) model.Message { return model.Said(model.Result, text) }

func failure(text string) model.Message {
	result := success(text)
	result.IsError = true
	return result
}

// hear takes the messages that match off the Surface, and queues their receipt.
func (t *turn) hear(matches func(api.Message) bool) (heard []api.Message) {
	t.surface.Messages = slices.DeleteFunc(t.surface.Messages, func(m api.Message) bool {
		if !matches(m) {
			return false
		}
		heard, t.pending.Heard = append(heard, m), append(t.pending.Heard, m.ID)
		return true
	})
	return heard
}

// sync stores what is queued, and reads the Surface anew.
func (t *turn) sync(ctx context.Context) error {
	sync := t.pending
	sync.Lease, t.pending = t.Lease, api.TurnSync{}
	surface, err := ask(ctx, t.worker, api.SyncTurn, sync)
	if err == nil {
		t.surface = surface
	}
	return err
}

// park gives the lease up, unless the run has moved on since the Surface was read.
func (t *turn) park(ctx context.Context) error {
	answer, err := ask(ctx, t.worker, api.ParkTurn, api.TurnPark{Lease: t.Lease, Version: t.surface.Version})
	if err != nil {
		return err
	} else if answer.Parked {
		return errParked
	}
	return t.sync(ctx)
}
