package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// Gate is one opening of a Gate.
type Gate struct {
	// Gate is the address to answer, and Name is what scopes call it.
	Gate string `json:"gate"`
	Name string `json:"name"`
	// Opening differs each time the Gate opens. An answer with ?opening= reaches no later one.
	Opening    string          `json:"opening"`
	OpenedAt   time.Time       `json:"openedAt"`
	Path       []string        `json:"path"`
	Accepts    []Accept        `json:"accepts"`
	AcceptsNow []string        `json:"acceptsNow"`
	Meta       json.RawMessage `json:"meta,omitempty"`
	// MetaSchema is the slot's JSON Schema of Meta, and Description that of the state that waits.
	MetaSchema  json.RawMessage `json:"metaSchema,omitempty"`
	Description string          `json:"description,omitempty"`
	// ExpiresAt is the earliest deadline that can close it.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// URL is this opening's page in the Console.
	URL string `json:"url"`
	// Hook lists the kinds of Hook that the Gate hears.
	Hook []string `json:"hook,omitempty"`
}

// Accept is an event that a Gate takes.
type Accept struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"input"`
}

// Inbox answers GET /gates. Next is the cursor of the following page.
type Inbox struct {
	Gates []InboxGate `json:"gates"`
	Next  string      `json:"next,omitempty"`
}

// InboxGate is a Gate with its run.
type InboxGate struct {
	RunID     string  `json:"runId"`
	Workflow  string  `json:"workflow"`
	StartedBy Starter `json:"startedBy"`
	Gate
}

// What can have become of an opening.
const (
	OpeningOpen      = "open"
	OpeningAnswered  = "answered"
	OpeningExpired   = "expired"
	OpeningCancelled = "cancelled"
	// OpeningReplaced is closed by a step that opened the same Gate anew, and OpeningWithdrawn by any other.
	OpeningReplaced  = "replaced"
	OpeningWithdrawn = "withdrawn"
)

// Opening answers GET /gates/{opening}.
type Opening struct {
	Opening  string `json:"opening"`
	RunID    string `json:"runId"`
	Workflow string `json:"workflow"`
	Name     string `json:"name"`
	State    string `json:"state"`
	// Card is set while it is open, and MayAnswer if the Caller may then answer it.
	Card      *InboxGate `json:"card,omitempty"`
	MayAnswer bool       `json:"mayAnswer"`

	ClosedAt time.Time `json:"closedAt,omitzero"`
	// Event is the answer's type, and By whoever answered or cancelled.
	Event string         `json:"event,omitempty"`
	By    *caller.Record `json:"by,omitempty"`
	// Successor is the opening under which the same Gate is open now.
	Successor string `json:"successor,omitempty"`
}

// The stages of a [GateMark].
const (
	StageOpened = "opened"
	StageClosed = "closed"
)

// GateMark says that a step opened or closed a Gate.
type GateMark struct {
	Opening string `json:"opening"`
	// Gate is the address. Gates of different child Machines may share a Name.
	Gate  string `json:"gate"`
	Name  string `json:"name"`
	Stage string `json:"stage"`
}
