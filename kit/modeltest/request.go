package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is a chat request, read the same way from either API.
type Request struct {
	API, Model, System string
	// Tools holds the names of the tools on offer.
	Tools    []string
	Messages []Message

	Header http.Header
	Body   []byte
}

// Message is one message. Its Role is user, assistant, or tool for the result of the call CallID.
type Message struct {
	Role, Text, CallID string
	Calls              []Call
}

// Step is how many answers the conversation has had.
func (r Request) Step() (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

// News is the text of all that came after the model's last answer.
func (r Request) News() string {
	var texts []string
	for _, m := range r.Messages {
		if texts = append(texts, m.Text); m.Role == "assistant" {
			texts = nil
		}
	}
	return strings.Join(texts, "\n")
}

// block is a part of a message's content, in either API.
type block struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	Content              content
}

// content is a list of blocks, which both APIs let a string stand for.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

type message struct {
	Role       string
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function Call
	} `json:"tool_calls"`
}

func parse(api string, header http.Header, body []byte) (Request, error) {
	var sent struct {
		Model    string
		System   content
		Messages []message
		Tools    []struct {
			Name     string
			Function struct{ Name string }
		}
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, err
	}
	r := Request{API: api, Model: sent.Model, System: sent.System.text(), Header: header, Body: body}
	for _, tool := range sent.Tools {
		r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Function.Name))
	}
	for _, m := range sent.Messages {
		r.add(m)
	}
	return r, r.check()
}

func (r *Request) add(sent message) {
	m := Message{Role: sent.Role, Text: sent.Content.text(), CallID: sent.ToolCallID}
	for _, call := range sent.ToolCalls {
		m.Calls = append(m.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	for _, b := range sent.Content {
		switch b.Type {
		case "tool_use":
			m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
		case "tool_result":
			r.Messages = append(r.Messages, Message{Role: "tool", Text: b.Content.text(), CallID: b.ToolUseID})
		}
	}
	if m.Role == "system" {
		r.System = m.Text
	} else if m.Role != "user" || m.Text != "" {
		r.Messages = append(r.Messages, m)
	}
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (r Request) check() error {
	for _, name := range r.Tools {
		if !toolName.MatchString(name) {
			return fmt.Errorf("%q is not a valid tool name", name)
		}
	}
	if len(r.Messages) == 0 || r.Messages[0].Role != "user" || r.Messages[len(r.Messages)-1].Role == "assistant" {
		return errors.New("a conversation must begin with the user, and not end with the assistant")
	}
	var open []string
	for _, m := range r.Messages {
		if i := slices.Index(open, m.CallID); i >= 0 && m.Role == "tool" {
			open = slices.Delete(open, i, i+1)
		} else if m.Role == "tool" || len(open) > 0 {
			return fmt.Errorf("a %s message does not fit the open calls %q", m.Role, open)
		}
		for _, call := range m.Calls {
			if call.ID == "" || !toolName.MatchString(call.Name) || !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("the call %+v is not valid", call)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}
