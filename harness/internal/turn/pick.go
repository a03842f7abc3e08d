package turn

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"jr2.local/harness/internal/conversation"
	"jr2.local/kit/api"
)

// pick sends a stored pick, perhaps not for the first time, and stores its answer or waits for it.
func (t *turn) pick(ctx context.Context, call conversation.OpenCall, tool conversation.Tool) error {
	answer, answered := t.hearAnswer(call, tool)
	if !answered {
		receipt, err := ask(ctx, t.worker, api.SendPick, api.Pick{Lease: t.Lease, Seq: call.Seq, Event: tool.Target, Payload: json.RawMessage(call.Text)})
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusRequestEntityTooLarge {
			receipt, err = api.Receipt{Refused: "its arguments are too long", Surface: t.surface}, nil
		}
		if err != nil {
			return err
		} else if receipt.TurnOver {
			return errOver
		}
		t.surface = receipt.Surface
		if receipt.Refused != "" {
			t.refuse(call, tool, "The pick was refused: "+receipt.Refused)
			return t.sync(ctx)
		}
		if answer, answered = t.hearAnswer(call, tool); !answered && (t.surface.Outstanding || len(t.surface.Allowed) == 0) {
			return t.park(ctx)
		}
	}
	t.Progress.Picked = true
	if len(answer.Value) > 0 {
		t.Progress.Repeats = 0 // Work ran, so the same pick may fare differently.
	}
	t.settle(call, success(conversation.Answer(answer)+t.retell()))
	return t.sync(ctx)
}

// hearAnswer takes a pick's answer off the Surface, and logs it.
func (t *turn) hearAnswer(call conversation.OpenCall, tool conversation.Tool) (api.Message, bool) {
	heard := t.hear(func(m api.Message) bool {
		return m.Kind == api.MessageAnswer && m.Turn == t.Progress.Turn && m.Seq == call.Seq
	})
	if len(heard) == 0 {
		return api.Message{}, false
	}
	t.log(tool.Label()+" answer", conversation.CutMiddle(string(heard[0].Value)))
	return heard[0], true
}
