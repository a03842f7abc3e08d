package api

import (
	"encoding/json"
	"time"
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
	RunID    string `json:"runId"`
	Workflow string `json:"workflow"`
	Gate
}
