package api

import (
	"encoding/json"
	"time"
)

// Delivery is a verified and decoded delivery, on its way from hookdoor to runhost.
type Delivery struct {
	Hook string `json:"hook"`
	// Kind is the Hook's kind as hookdoor knows it.
	Kind string `json:"kind"`
	// ID is the service's own id, and Digest the hex SHA-256 of the signed bytes. A Hook that has
	// taken either has taken the delivery.
	ID         string          `json:"id"`
	Digest     string          `json:"digest"`
	Key        string          `json:"key"`
	OnBehalfOf string          `json:"onBehalfOf,omitempty"`
	Payload    json.RawMessage `json:"payload"`
	// Within, if set, is how many milliseconds the sender will wait. runhost then stores the
	// delivery before any Gate hears it, and answers in time with as much of the outcome as there is.
	Within int64 `json:"within,omitempty"`
}

// Outcome says what became of a delivery. It answers POST /hooks/{hook}.
type Outcome struct {
	Delivery  string    `json:"delivery"`
	Seen      bool      `json:"seen"`
	Delivered []Taken   `json:"delivered"`
	Refused   []Refusal `json:"refused"`
	// Ignored counts the Gates that heard the delivery and whose handlers sent nothing.
	Ignored        int             `json:"ignored"`
	Sources        []Triggered     `json:"sources"`
	PayloadRefused *PayloadRefusal `json:"payloadRefused,omitempty"`
	// Why explains a delivery that moved nothing.
	Why string `json:"why,omitempty"`
	// Kept says that no open Gate heard the delivery, and that one that opens later may take it.
	Kept bool `json:"kept,omitempty"`
	// Unlisted counts the Gates that Delivered and Refused leave out, each past its first 1,000.
	Unlisted int `json:"unlisted,omitempty"`
	// Pending says that the delivery is stored and that more Gates will hear it shortly.
	Pending bool `json:"pending,omitempty"`
	// Full says that a Pool had no room for its item. A repeat offers it again.
	Full bool `json:"full,omitempty"`
}

// NewOutcome returns the Outcome of a delivery that has reached nothing.
func NewOutcome(delivery string) Outcome {
	return Outcome{Delivery: delivery, Delivered: []Taken{}, Refused: []Refusal{}, Sources: []Triggered{}}
}

// Taken is a Gate that took a delivery.
type Taken struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	Gate     string `json:"gate"`
	Event    string `json:"event"`
	// Reply is what the Gate's slot says to the person who acted.
	Reply string `json:"reply,omitempty"`
}

// Refusal is a Gate that heard a delivery and could not take it.
type Refusal struct {
	Run      string `json:"run"`
	Gate     string `json:"gate"`
	Event    string `json:"event,omitempty"`
	Reason   string `json:"reason"`
	Workflow string `json:"workflow"`
	Reply    string `json:"reply,omitempty"`
}

// What a trigger or a Source makes of a delivery.
const (
	VerdictStarted  = "started"
	VerdictExisting = "existing"
	VerdictSkipped  = "skipped"
	VerdictHeld     = "held"
	VerdictHoldFull = "hold-full"
	VerdictReread   = "reread"
)

// Triggered is a Workflow's trigger or Source that heard a delivery.
type Triggered struct {
	Workflow string `json:"workflow"`
	// Pool and Source are set for a Source.
	Pool   string `json:"pool,omitempty"`
	Source string `json:"source,omitempty"`

	Verdict string `json:"verdict"`
	Key     string `json:"key,omitempty"`
	Run     string `json:"run,omitempty"`
	// Reason says why it was skipped.
	Reason string `json:"reason,omitempty"`
	Reply  string `json:"reply,omitempty"`
}

// PayloadRefusal says how a payload missed the schema of its event key.
type PayloadRefusal struct {
	Kind   string   `json:"kind"`
	Key    string   `json:"key"`
	Issues []string `json:"issues"`
}

// The kinds of line in a Hook's log.
const (
	LinePending        = "pending"
	LineDelivered      = "delivered"
	LineSeen           = "seen"
	LineHandshake      = "handshake"
	LinePayloadRefused = "payload-refused"
	LineUnreadable     = "unreadable"
	LineTooLarge       = "too-large"
	LineFollowUp       = "follow-up"
)

// HookLine is one line of a Hook's log.
type HookLine struct {
	Hook string `json:"hook"`
	// At is set by runhost.
	At         time.Time `json:"at,omitzero"`
	Kind       string    `json:"kind"`
	Status     int       `json:"status"`
	Delivery   string    `json:"delivery,omitempty"`
	Digest     string    `json:"digest,omitempty"`
	Key        string    `json:"key,omitempty"`
	OnBehalfOf string    `json:"onBehalfOf,omitempty"`
	Detail     string    `json:"detail,omitempty"`
	Outcome    *Outcome  `json:"outcome,omitempty"`
	// Replay marks a delivery that an operator sent through the handlers again.
	Replay bool `json:"replay,omitempty"`
}

// HookEntry is one item of GET /hooks. URL is where its service posts.
type HookEntry struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	URL  string `json:"url"`
}

// HookLog answers GET /hooks/{hook}.
type HookLog struct {
	Hook     string     `json:"hook"`
	Declared bool       `json:"declared"`
	Lines    []HookLine `json:"lines"`
}

// FollowUp is a post that hookdoor has the effector make after an answer. URL is a credential.
type FollowUp struct {
	URL  string          `json:"url"`
	JSON json.RawMessage `json:"json"`
}

// FollowedUp is the status that a follow-up got, or else why it got none.
type FollowedUp struct {
	Status  int    `json:"status,omitempty"`
	Failure string `json:"failure,omitempty"`
}
