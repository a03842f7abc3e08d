// Package model asks a provider's model for its next answer, in bounded time and memory. Its types
// are the same for every API, so a conversation can change models.
package model

import (
	"encoding/json"
	"regexp"
	"strings"

	"jr2.local/kit/api"
)

// The roles of a Message.
const (
	User      = "user"
	Assistant = "assistant"
	// Result is the result of one call.
	Result = "result"
)

// The kinds of Part.
const (
	Text     = "text"
	Thinking = "thinking"
	// Redacted is thinking that only its provider can read.
	Redacted = "redacted"
	Call     = "call"
	Image    = "image"
)

// Message is one message of a conversation. It is stored, so its JSON only ever gains fields.
type Message struct {
	Role  string `json:"role"`
	Parts []Part `json:"parts,omitempty"`
	// Model wrote an answer. Only that model is shown the answer's thinking again.
	Model string `json:"model,omitempty"`
	// Call is the id of the call that a result answers.
	Call    string `json:"call,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// Part is one piece of a Message.
type Part struct {
	Kind string `json:"kind"`
	// Text is also a call's arguments, as the model wrote them, and an image's base64.
	Text string `json:"text,omitempty"`
	ID   string `json:"id,omitempty"`
	// Name is a call's tool, an image's media type, or the field that thinking came in.
	Name      string `json:"name,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// Tool is a tool on offer. Schema is JSON kept as text, so that no store can respell it.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Schema      string `json:"schema"`
}

// Request is all that a model reads.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// Tries, if set, lowers how often the request is made.
	Tries uint
}

// Answer is what a model said, and what that cost.
type Answer struct {
	Message
	Used api.Tokens
	// Remark says that the model lacks the thinking level, the first time that is seen.
	Remark string

	// stop is the provider's word for why the answer ended.
	stop string
}

// Said returns a message of one text.
func Said(role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: Text, Text: text}}}
}

// Join returns the text of m's parts of one kind.
func (m Message) Join(kind string) string {
	var texts []string
	for _, part := range m.Parts {
		if part.Kind == kind && part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// BytesPerToken is the usual rate of English and code, for when no provider has counted.
const BytesPerToken = 4

// imageTokens is about the most that a provider charges for an image, whatever its bytes.
const imageTokens = 1600

// Estimate guesses m's tokens.
func (m Message) Estimate() int64 {
	tokens := 4
	for _, part := range m.Parts {
		if part.Kind == Image {
			tokens += imageTokens
		} else {
			tokens += (len(part.Name) + len(part.Text)) / BytesPerToken
		}
	}
	return int64(tokens)
}

// Estimate guesses r's tokens.
func (r Request) Estimate() int64 {
	size := len(r.System)
	for _, tool := range r.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	tokens := int64(size / BytesPerToken)
	for _, m := range r.Messages {
		tokens += m.Estimate()
	}
	return tokens
}

// MaxName is the longest tool name that every provider takes.
const MaxName = 64

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]|^$`)

// SafeName returns the nearest text to name that every provider takes as a tool's name or a call's id.
func SafeName(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	return name[:min(len(name), MaxName)]
}

// arguments returns a call's arguments for a later request. Providers refuse a whole conversation
// that holds arguments which are not an object, and the call's result already says what was wrong.
func (p Part) arguments() string {
	if strings.HasPrefix(strings.TrimSpace(p.Text), "{") && json.Valid([]byte(p.Text)) {
		return p.Text
	}
	return "{}"
}
