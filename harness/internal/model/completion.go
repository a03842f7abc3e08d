package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"jr2.local/kit/api"
)

var errBrokenOff = errors.New("its stream ended before its answer did")

// chunk is an event of an openai-completions stream, or a whole answer. It has the fields of the
// compatible servers, which the SDK's types lack.
type chunk struct {
	Error   any
	Choices []struct {
		Delta, Message delta
		FinishReason   string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type delta struct {
	Content, Refusal, Reasoning string
	ReasoningContent            string      `json:"reasoning_content"`
	ToolCalls                   []callDelta `json:"tool_calls"`
}

type callDelta struct {
	Index    int
	ID       string
	Function struct {
		Name string
		// Arguments is JSON in a string, though some servers send the object itself.
		Arguments json.RawMessage
	}
}

// completion puts an answer together from chunks.
type completion struct {
	Answer
	thinking, text draft
	calls          []*draft
	byIndex        map[int]*draft
}

func readCompletion(response *http.Response, w *watch) (Answer, error) {
	c := &completion{byIndex: map[int]*draft{}}
	c.thinking.Kind, c.text.Kind = Thinking, Text
	read := c.readStream
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		read = c.readWhole
	}
	if err := read(response, w); err != nil {
		return Answer{}, err
	}
	c.Parts = finish(append([]*draft{&c.thinking, &c.text}, c.calls...))
	return c.Answer, nil
}

func (c *completion) readWhole(response *http.Response, w *watch) error {
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return c.add(data, w)
}

func (c *completion) readStream(response *http.Response, w *watch) error {
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			return nil
		} else if len(data) == 0 {
			continue
		}
		if err := c.add(data, w); err != nil {
			return err
		}
	}
	if c.stop == "" {
		return cmp.Or(events.Err(), errBrokenOff)
	}
	return nil
}

func (c *completion) add(data []byte, w *watch) error {
	var next chunk
	if err := json.Unmarshal(data, &next); err != nil {
		return fmt.Errorf("its answer is not a chat completion: %w", err)
	}
	if next.Error != nil {
		return fmt.Errorf("an error in its stream: %s", complaint(data))
	}
	if u := next.Usage; u != nil {
		c.Used = api.Tokens{Input: u.Prompt, Output: u.Completion, Cached: u.Details.Cached}
	}
	size := 0
	for _, choice := range next.Choices {
		c.stop = cmp.Or(choice.FinishReason, c.stop)
		for i := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[i].Index = i
		}
		size += c.addDelta(choice.Delta) + c.addDelta(choice.Message)
	}
	return w.took(size)
}

func (c *completion) addDelta(d delta) (size int) {
	if d.ReasoningContent != "" {
		c.thinking.Name = "reasoning_content"
	} else if d.Reasoning != "" {
		c.thinking.Name = "reasoning"
	}
	thought, text := cmp.Or(d.ReasoningContent, d.Reasoning), d.Content+d.Refusal
	c.thinking.text.WriteString(thought)
	c.text.text.WriteString(text)
	for _, call := range d.ToolCalls {
		size += c.addCall(call)
	}
	return size + len(thought) + len(text)
}

func (c *completion) addCall(d callDelta) (size int) {
	call := c.byIndex[d.Index]
	// Some servers give every call the same index, or none. A new name then begins a new call, if
	// it has a new id or the last call is whole.
	if call == nil || d.Function.Name != "" && call.Name != "" &&
		(d.ID != "" && d.ID != call.ID || d.ID == "" && json.Valid([]byte(call.text.String()))) {
		call = &draft{Part: Part{Kind: Call}}
		c.calls, c.byIndex[d.Index], size = append(c.calls, call), call, partOverhead
	}
	if call.Name == "" || call.ID == "" {
		call.ID, call.Name = cmp.Or(call.ID, d.ID), cmp.Or(call.Name, d.Function.Name)
		size += len(d.ID) + len(d.Function.Name)
	}
	var arguments string
	if json.Unmarshal(d.Function.Arguments, &arguments) != nil {
		arguments = string(d.Function.Arguments)
	}
	call.text.WriteString(arguments)
	return size + len(arguments)
}
