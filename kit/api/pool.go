package api

import "time"

// Pool is where one of a run's Pools stands.
type Pool struct {
	// Pool is its address, which is empty for the run's own.
	Pool   string   `json:"pool"`
	Cap    int64    `json:"cap"`
	Active []string `json:"active"`
	Held   int64    `json:"held"`
	Ended  int64    `json:"ended"`
	Failed int64    `json:"failed"`
	// Refused counts those of the held items that got no run, and Refusal says why for the oldest.
	Refused int64  `json:"refused,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Trouble says why the Source's last read failed.
	Trouble string `json:"trouble,omitempty"`
}

// What a step does to a Pool's item.
const (
	MarkStarted = "started"
	MarkSettled = "settled"
	MarkRefused = "carry-refused"
)

// ItemMark says what a step did to a Pool's item.
type ItemMark struct {
	Mark   string `json:"mark"`
	Key    string `json:"key"`
	Reason string `json:"reason,omitempty"`
}

// The states of a standing Pool, and why one is paused.
const (
	PoolLive    = "live"
	PoolWaiting = "waiting"
	PoolPaused  = "paused"

	PausedByCancel = "cancel"
	PausedByErrors = "errors"
	// PausedByRemoval is for items whose Workflow is no longer a standing Pool.
	PausedByRemoval = "removed"
)

// Standing is a Workflow whose one run jr2 keeps going.
type Standing struct {
	Workflow string `json:"workflow"`
	Pool     string `json:"pool"`
	Callee   string `json:"callee"`
	State    string `json:"state"`
	Why      string `json:"why,omitempty"`
	// Run is its live run, or else its last.
	Run  string `json:"run,omitempty"`
	Held int64  `json:"held"`
}

// What becomes of a schedule's tick.
const (
	TickStarted = "started"
	TickSkipped = "skipped"
	TickRefused = "refused"
)

// Schedule is one of jr2.yaml, and how it has gone.
type Schedule struct {
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	Cron     string `json:"cron"`
	Timezone string `json:"timezone"`
	Overlap  string `json:"overlap"`
	// Next lies in the past while that tick waits.
	Next time.Time `json:"next"`
	// Last says what became of the last tick, and Run is the last that any started.
	Last string `json:"last,omitempty"`
	Run  string `json:"run,omitempty"`
	// Missed counts the ticks that a later one has stood in for.
	Missed int64 `json:"missed"`
}
