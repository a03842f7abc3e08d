package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// A run's statuses. All but the first two are ends.
const (
	// StatusQueued is a run that waits for a slot of its Workflow's concurrency, in no state yet.
	StatusQueued    = "queued"
	StatusActive    = "active"
	StatusDone      = "done"
	StatusFailed    = "failed"
	StatusError     = "error"
	StatusCancelled = "cancelled"
)

// Ended reports whether a run of that status has ended.
func Ended(status string) bool { return status != StatusQueued && status != StatusActive }

// Started answers the start of a run: 201, or 200 with Existing for a repeated Idempotency-Key.
type Started struct {
	RunID      string `json:"runId"`
	InstanceID string `json:"instanceId"`
	Existing   bool   `json:"existing,omitempty"`
	// Queued says that the start found no free slot, so that the run had to wait.
	Queued bool `json:"queued,omitempty"`
	// Resumed says that the start has ended a standing Pool's pause.
	Resumed bool `json:"resumed,omitempty"`
}

// Observation is what a run shows without the read scope: the names of its states.
type Observation struct {
	RunID    string          `json:"runId"`
	Workflow string          `json:"workflow"`
	Status   string          `json:"status"`
	Value    json.RawMessage `json:"value"`
	Children []Child         `json:"children"`
	// Ending is set while an active run cleans up: it is the status that the run will then have.
	Ending string `json:"ending,omitempty"`

	// These are left out of a Workflow's list and feed. Dispatched has the last 100, oldest first.
	DispatchedBy *DispatchedBy `json:"dispatchedBy,omitempty"`
	Dispatched   []Dispatched  `json:"dispatched,omitempty"`
}

// Child is a child Machine of a run.
type Child struct {
	ID       string          `json:"id"`
	Src      string          `json:"src"`
	Status   string          `json:"status"`
	Value    json.RawMessage `json:"value"`
	Children []Child         `json:"children"`
}

// RunStatus answers GET /runs/{run}. The read scope adds Detail, and the answer scope Gates.
type RunStatus struct {
	Observation
	*Detail
	Gates []Gate `json:"gates,omitzero"`
}

// Detail is the part of a run that needs the read scope.
type Detail struct {
	InstanceID  string          `json:"instanceId"`
	Assembly    string          `json:"assembly"`
	Context     json.RawMessage `json:"context"`
	Output      json.RawMessage `json:"output,omitempty"`
	Fault       string          `json:"fault,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	StartedAt   time.Time       `json:"startedAt"`
	EndedAt     time.Time       `json:"endedAt,omitzero"`
	StartedBy   Starter         `json:"startedBy"`
	CancelledBy *caller.Record  `json:"cancelledBy,omitempty"`
	// Answers holds the last 100, oldest first. History has them all.
	Answers []Answer `json:"answers"`

	Labels      map[string]string `json:"labels,omitempty"`
	Concurrency *Concurrency      `json:"concurrency,omitempty"`

	Workspaces []Workspace `json:"workspaces,omitempty"`

	Pools        []Pool         `json:"pools,omitempty"`
	ResumedBy    *caller.Record `json:"resumedBy,omitempty"`
	HandedOverTo string         `json:"handedOverTo,omitempty"`
	// ChartHashes names the last Chart that each Open body has bound, by the invoke ids that lead to it.
	ChartHashes map[string]string `json:"chartHashes,omitempty"`

	// These are for a run with Agents. Steering has the last 100 messages, and all that are still held.
	Held     []HeldPick `json:"held,omitempty"`
	Steering []Steering `json:"steering,omitempty"`
	Spend    *Spend     `json:"spend,omitempty"`
}

// Concurrency is a run's place among those of its Workflow that have its key.
type Concurrency struct {
	Key string `json:"key"`
	// These are set while the run is queued. Position 1 is the next to begin.
	Position int      `json:"position,omitempty"`
	Holders  []string `json:"holders,omitempty"`
}

// The kinds of [Starter].
const (
	ByCaller = "caller"
	ByRun    = "run"
	ByJr2    = "jr2"
)

// Why jr2 starts a run.
const (
	WhyPublish  = "publish"
	WhyHandOver = "hand-over"
	WhyResume   = "resume"
	WhySchedule = "schedule"
)

// Starter says what started a run.
type Starter struct {
	Kind string `json:"kind"`
	// For a run, Record has its Workflow's name, and the chain's first Caller as OnBehalfOf.
	caller.Record
	Run  string `json:"run,omitempty"`
	Slot string `json:"slot,omitempty"`

	Why  string    `json:"why,omitempty"`
	Tick time.Time `json:"tick,omitzero"`
}

// Answer records one answer to a Gate.
type Answer struct {
	Gate       string        `json:"gate"`
	Type       string        `json:"type"`
	At         time.Time     `json:"at"`
	AnsweredBy caller.Record `json:"answeredBy"`
	// Delivery is the delivery's id, where a Hook answered.
	Delivery string `json:"delivery,omitempty"`
}

// RunList answers GET /runs. Next is the cursor of the following page.
type RunList struct {
	Runs []Summary `json:"runs"`
	Next string    `json:"next,omitempty"`
}

// Summary is one run of a list.
type Summary struct {
	RunID     string    `json:"runId"`
	Workflow  string    `json:"workflow"`
	Status    string    `json:"status"`
	Reason    string    `json:"reason,omitempty"`
	StartedBy Starter   `json:"startedBy"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Assembly  string    `json:"assembly"`
	OpenGates int64     `json:"openGates"`

	Labels       map[string]string `json:"labels,omitempty"`
	DispatchedBy *DispatchedBy     `json:"dispatchedBy,omitempty"`
}

// MinPrefix is the fewest characters of a run id that GET /runs/resolve takes.
const MinPrefix = 4

// Resolved answers GET /runs/resolve.
type Resolved struct {
	Prefix    string   `json:"prefix"`
	RunIDs    []string `json:"runIds"`
	Truncated bool     `json:"truncated"`
}

// EventCancel is the only type that POST /runs/{run}/events takes.
const EventCancel = "CANCEL"

// Moved answers an answer or a cancel with where the run then stood.
type Moved struct {
	OK     bool            `json:"ok"`
	Status string          `json:"status"`
	Ending string          `json:"ending,omitempty"`
	Value  json.RawMessage `json:"value"`
}
