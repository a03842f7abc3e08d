package api

import (
	"encoding/json"
	"time"
)

// A harness keeps no state. It leases a Turn from runhost, stores each entry of the conversation
// under that lease before it acts on it, and gives the lease up while the Turn waits. So any replica
// can go on from the entries.
//
// An op whose lease is no longer current, because the Turn is over or has another holder, is a 409.

const (
	// TurnLeaseWait is how long LeaseTurns waits for a Turn before it answers with none.
	TurnLeaseWait = 10 * time.Second
	// TurnRenewPeriod is how often a harness renews its leases, which last four times as long.
	TurnRenewPeriod = time.Second
	// MaxTurnSync bounds one TurnSync.
	MaxTurnSync = 16 << 20
	// TurnTaken is the message of the 409 for a Turn that is not over, but has passed from that lease. Its
	// last holder then leaves its call in the Sandbox running for the next. At any other 409 it stops the call.
	TurnTaken = "another harness has the Turn"
)

// TurnLease is the right to work on one Turn.
type TurnLease struct {
	Turn   string `json:"turn"`
	Number int64  `json:"number"`
}

// TurnLeases is a list of leases: those to renew or give back, or those that still hold.
type TurnLeases struct {
	Leases []TurnLease `json:"leases"`
}

// TurnQuery asks for up to Room Turns.
type TurnQuery struct {
	Room int `json:"room"`
	// Less gives the room for each Workflow that has most of the harness's places already.
	Less map[string]int `json:"less,omitempty"`
}

// Turns answers a TurnQuery.
type Turns struct {
	Turns []Turn `json:"turns"`
}

// Turn is an Agent's work for one invoking state. It is the same under every lease, but for Lease and Grants.
type Turn struct {
	Lease    TurnLease `json:"lease"`
	Run      string    `json:"run"`
	Workflow string    `json:"workflow"`
	// Agent is the slot's path, such as body/coder.
	Agent        string `json:"agent"`
	Conversation string `json:"conversation"`
	// Trace is the traceparent of the step that began the Turn.
	Trace string `json:"trace,omitempty"`

	Prompt string `json:"prompt"`
	// Continues is set if the conversation is shared with the slot's other Turns.
	Continues bool `json:"continues,omitempty"`
	// Model is <provider>/<id>.
	Model         string `json:"model"`
	Instructions  string `json:"instructions"`
	ThinkingLevel string `json:"thinkingLevel,omitempty"`
	// Budget is the most tokens that the Turn may use, or 0.
	Budget int64 `json:"budget,omitempty"`
	// Menu holds every event that the slot can ever pick, in a fixed order.
	Menu []Accept `json:"menu"`
	// Grants lets the harness list the allowed tools of each of the Agent's MCP servers, in the Agent's order.
	Grants []ServerGrant `json:"grants,omitempty"`
	// Sandbox is set unless the Agent has no Working tools.
	Sandbox *TurnSandbox `json:"sandbox,omitempty"`
}

// ServerGrant is a grant for one server.
type ServerGrant struct {
	Server string `json:"server"`
	Grant  string `json:"grant"`
}

// TurnSync stores entries in one commit, and reads what has changed. With none, it only reads.
type TurnSync struct {
	Lease TurnLease `json:"lease"`
	// Load asks for the conversation's stored states.
	Load bool `json:"load,omitempty"`
	// Entries continue from Surface.LastSeq. One that is already stored is passed over.
	Entries []Entry `json:"entries,omitempty"`
	// Heard lists the messages that these entries have taken in. They are not given again.
	Heard []string `json:"heard,omitempty"`
	// KeepFrom, if set, discards the State of each entry before this seq, as after a compaction.
	KeepFrom int64 `json:"keepFrom,omitempty"`
}

// Entry is one stored part of a conversation.
type Entry struct {
	Seq int64 `json:"seq"`
	// Kind and Text are the line that people read. An entry with no Kind is not shown.
	Kind string `json:"kind,omitempty"`
	Text string `json:"text,omitempty"`
	// State is the harness's own, and is shown to nobody.
	State json.RawMessage `json:"state,omitempty"`
	// Turn is set by runhost, on a loaded entry.
	Turn string `json:"turn,omitempty"`
	// Used is what the model request behind this entry cost.
	Used Tokens `json:"used,omitzero"`
	// Call is the MCP call that this entry is about to make. It goes on record in the audit log.
	Call *ToolCall `json:"call,omitempty"`
}

// ToolCall is one call of an MCP tool, by the server's own name for it.
type ToolCall struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Boot is the one boot of mcpbroker that may make the call.
	Boot string `json:"boot"`
}

// BrokerBoot names one life of one mcpbroker process.
type BrokerBoot struct {
	Boot string `json:"boot"`
}

// Tokens counts a model's tokens. Input includes those read from and written to the cache.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	Cached int64 `json:"cached"`
}

// Surface is what a Turn may do and has yet to hear.
type Surface struct {
	// Version is the run's, as this was read.
	Version int64    `json:"version"`
	Allowed []string `json:"allowed"`
	// Outstanding is set while the work that a pick began goes on.
	Outstanding bool `json:"outstanding,omitempty"`
	// Messages are oldest first.
	Messages []Message `json:"messages,omitempty"`
	LastSeq  int64     `json:"lastSeq"`
	// Used is the Turn's total so far.
	Used Tokens `json:"used"`
	// Loaded holds Seq, State and Turn of each entry that has a State.
	Loaded []Entry `json:"loaded,omitempty"`
	// Grants has one grant for each Call of this sync that the Agent's allowlist admits, by the entry's seq.
	Grants map[int64]string `json:"grants,omitempty"`
}

// The kinds of Message.
const (
	MessageAnswer   = "answer"
	MessageSteering = "steering"
)

// Message is something for an Agent to hear.
type Message struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`

	// An answer names its pick: the Turn, the seq of the entry that made it, and the event.
	Turn  string `json:"turn,omitempty"`
	Seq   int64  `json:"seq,omitempty"`
	Event string `json:"event,omitempty"`
	// Value is absent for a pick that began no work. Src is the slot that gave it, if an Effect did.
	Value json.RawMessage `json:"value,omitempty"`
	Src   string          `json:"src,omitempty"`
	// TurnOver says that the pick's route left the Agent's state.
	TurnOver bool `json:"turnOver,omitempty"`

	// Steering has a Text and an Author.
	Text   string  `json:"text,omitempty"`
	Author *Author `json:"author,omitempty"`
}

// Pick sends the run one of the Menu's events. Seq, the entry that holds the model's call, names it:
// a pick that is sent again is not taken again.
type Pick struct {
	Lease   TurnLease       `json:"lease"`
	Seq     int64           `json:"seq"`
	Event   string          `json:"event"`
	Payload json.RawMessage `json:"payload"`
}

// Receipt answers a Pick. The answer to a pick that moved the run comes as a Message: in this
// Surface if the run is at Rest again, and otherwise later.
type Receipt struct {
	// Refused says why nothing moved, in words for the model.
	Refused  string `json:"refused,omitempty"`
	TurnOver bool   `json:"turnOver,omitempty"`
	Surface
}

// TurnPark gives a Turn up until it has an answer to hear or a pick to make.
type TurnPark struct {
	Lease   TurnLease `json:"lease"`
	Version int64     `json:"version"`
}

// Parked is false if the run has stepped since that Version. The lease then still holds: sync again.
type Parked struct {
	Parked bool `json:"parked"`
}

// TurnFault sends the run agent.fault, and ends the Turn.
type TurnFault struct {
	Lease  TurnLease `json:"lease"`
	Reason string    `json:"reason"`
}
