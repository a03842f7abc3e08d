package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"jr2.local/kit/config"
)

// Signature signs each block of thinking.
const Signature = "signed-by-modeltest"

func stream(w http.ResponseWriter, r Request, a Answer) {
	a.Input, a.Output = cmp.Or(a.Input, 10), cmp.Or(a.Output, 5)
	a.Calls = slices.Clone(a.Calls)
	for i := range a.Calls {
		a.Calls[i].ID = cmp.Or(a.Calls[i].ID, fmt.Sprintf("call_%d_%d", r.Step(), i))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if r.API == config.AnthropicMessages {
		streamAnthropic(w, a)
	} else {
		streamOpenAI(w, a)
	}
}

// halves splits text, so that a client must put it together again.
func halves(text string) []string {
	if text == "" {
		return nil
	}
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func writeEvent(w io.Writer, head string, event object) {
	data, _ := json.Marshal(event) // It holds only text and numbers.
	_, _ = fmt.Fprintf(w, "%sdata: %s\n\n", head, data)
}

func streamOpenAI(w io.Writer, a Answer) {
	delta := func(delta object) { writeEvent(w, "", object{"choices": []object{{"index": 0, "delta": delta}}}) }
	delta(object{"role": "assistant"})
	for _, half := range halves(a.Thinking) {
		delta(object{"reasoning_content": half})
	}
	for _, half := range halves(a.Text) {
		delta(object{"content": half})
	}
	finish := "stop"
	for i, call := range a.Calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}}})
		for _, half := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
	}
	if a.Error != "" {
		writeEvent(w, "", failure(a.Error))
		return
	}
	writeEvent(w, "", object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
	writeEvent(w, "", object{"choices": []object{}, "usage": object{
		"prompt_tokens": a.Input, "completion_tokens": a.Output, "prompt_tokens_details": object{"cached_tokens": a.Cached},
	}})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func streamAnthropic(w io.Writer, a Answer) {
	send := func(kind string, event object) {
		event["type"] = kind
		writeEvent(w, "event: "+kind+"\n", event)
	}
	index := 0
	block := func(start object, kind, field, text string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, half := range halves(text) {
			send("content_block_delta", object{"index": index, "delta": object{"type": kind, field: half}})
		}
		for _, delta := range more {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
		index++
	}
	send("message_start", object{"message": object{"id": "msg_1", "type": "message", "role": "assistant", "content": []object{},
		"usage": object{"input_tokens": a.Input - a.Cached, "cache_read_input_tokens": a.Cached, "output_tokens": 1}}})
	if a.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", a.Thinking,
			object{"type": "signature_delta", "signature": Signature})
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	stop := "end_turn"
	for _, call := range a.Calls {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	if a.Error != "" {
		send("error", failure(a.Error))
		return
	}
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": a.Output}})
	send("message_stop", object{})
}
