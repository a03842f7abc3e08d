package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// MaxSteering bounds a Steering message, in bytes.
const MaxSteering = 16 << 10

// Agent is one item of GET /runs/{run}/agents.
type Agent struct {
	Agent string `json:"agent"`
	// Open says that the slot has a Turn now.
	Open      bool `json:"open"`
	Steerable bool `json:"steerable"`
}

// Steer is the body of POST /runs/{run}/steering.
type Steer struct {
	Agent string `json:"agent"`
	Text  string `json:"text"`
}

// Steered answers a Steer, with 202.
type Steered struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Open  bool   `json:"open"`
}

// Author says who wrote a Steering message.
type Author struct {
	// Kind is "caller" or "machine".
	Kind string `json:"kind"`
	*caller.Record
	// From names the Agent whose words the Machine passes on.
	From string `json:"from,omitempty"`
}

// Steering is a Steering message in a run's status.
type Steering struct {
	ID     string    `json:"id"`
	Agent  string    `json:"agent"`
	At     time.Time `json:"at"`
	Author Author    `json:"author"`
	Text   string    `json:"text"`
	// State is held, heard or not-delivered.
	State string `json:"state"`
}

// HeldPick is an outstanding pick in a run's status.
type HeldPick struct {
	Agent string    `json:"agent"`
	Pick  string    `json:"pick"`
	Since time.Time `json:"since"`
}

// Spend is the tokens that a run has used: in all, and in each of its last 100 Turns.
type Spend struct {
	Tokens
	Turns []TurnSpend `json:"turns"`
}

// TurnSpend is the tokens of one Turn.
type TurnSpend struct {
	Turn  string `json:"turn"`
	Agent string `json:"agent"`
	Model string `json:"model"`
	Tokens
}

// Conversation is one item of GET /runs/{run}/conversations.
type Conversation struct {
	// Agent is the slot's key, and Slot its path.
	Agent      string `json:"agent"`
	Slot       string `json:"slot"`
	InstanceID string `json:"instanceId"`
	Open       bool   `json:"open"`
	Bytes      int64  `json:"bytes"`
	Cut        bool   `json:"cut"`
	// Swept says that its entries were deleted for space.
	Swept bool `json:"swept,omitempty"`
}

// Line is one entry of a conversation, as people read it.
type Line struct {
	ID    string    `json:"id"`
	Seq   int64     `json:"seq"`
	At    time.Time `json:"at"`
	Agent string    `json:"agent"`
	Kind  string    `json:"kind"`
	Text  string    `json:"text"`
}

// ConversationFeedQuery asks for a conversation's lines after a seq.
type ConversationFeedQuery struct {
	Run          string `json:"run"`
	Conversation string `json:"conversation"`
	Cursor       int64  `json:"cursor"`
}

// ToolQuery asks mcpbroker for all of a server's tools.
type ToolQuery struct {
	Server string `json:"server"`
}

// ModelQuery asks a harness to try a model, <provider>/<id>, without spending tokens where it can.
type ModelQuery struct {
	Model string `json:"model"`
}

// Probe says how a server or a provider answered converge's question.
type Probe struct {
	// Refused is set if it answered no, as to a wrong token or an unknown model. Silent is set if it
	// gave no usable answer. Each holds the reason.
	Refused string `json:"refused,omitempty"`
	Silent  string `json:"silent,omitempty"`
	Tools   []Tool `json:"tools,omitempty"`
}

// Tool is a tool of an MCP server.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"input"`
}
