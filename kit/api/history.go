package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// History answers GET /runs/{run}/history. Next is the ?cursor of the following page; any
// step's Seq serves as one too.
type History struct {
	RunID string `json:"runId"`
	Steps []Step `json:"steps"`
	Next  string `json:"next,omitempty"`
	// Total counts the run's steps. Their seqs run from 1 to it, with no gap.
	Total int64 `json:"total"`
}

// What causes a step.
const (
	CauseStart   = "start"
	CauseAnswer  = "answer"
	CauseTimer   = "timer"
	CauseEffect  = "effect"
	CauseCancel  = "cancel"
	CausePick    = "pick"
	CauseFault   = "fault"
	CauseSteer   = "steer"
	CauseLook    = "look"
	CauseRetry   = "retry"
	CauseMigrate = "migrate"
	// CausePool is a Pool that takes an item, asks for more, or ends.
	CausePool = "pool"
	// CauseSandbox is a Workspace's Sandbox that has come to another phase.
	CauseSandbox = "sandbox"
	// CauseDispatch is a dispatch that had to wait for its start. No state changes.
	CauseDispatch = "dispatch"
	// CauseBegin is a queued run that has got its slot.
	CauseBegin = "begin"
	// CauseRefusal is a delivery that a Gate heard and the run would not take. No state changes.
	CauseRefusal = "refusal"
)

// Step is one event that a run took, and the states that it was in afterwards.
type Step struct {
	Seq   int64     `json:"seq"`
	At    time.Time `json:"at"`
	Cause string    `json:"cause"`
	// Event is {type, ...}: an answer's payload, a start's input or an Effect's output.
	Event json.RawMessage `json:"event"`
	// Sender is the Caller behind the event. A timer and an Effect have none.
	Sender *caller.Record `json:"sender,omitempty"`
	// Gate, Opening and Delivery say where an answer came in.
	Gate     string `json:"gate,omitempty"`
	Opening  string `json:"opening,omitempty"`
	Delivery string `json:"delivery,omitempty"`

	// Agent is the slot that picked, faulted or was steered.
	Agent string `json:"agent,omitempty"`

	// Assembly is the one that the step ran under, and whose states Value names.
	Assembly string `json:"assembly"`

	Status   string          `json:"status"`
	Ending   string          `json:"ending,omitempty"`
	Value    json.RawMessage `json:"value"`
	Children []Child         `json:"children,omitempty"`

	Emitted []json.RawMessage `json:"emitted,omitempty"`
	Effects []EffectMark      `json:"effects,omitempty"`
	Gates   []GateMark        `json:"gates,omitempty"`
	Items   []ItemMark        `json:"items,omitempty"`
	// Turns names the Agent of each Turn that the step began.
	Turns []string `json:"turns,omitempty"`
	// Taken has the ids of the transitions taken. In a child Machine, each invoke id above it and "/" come first.
	Taken []string `json:"taken,omitempty"`
}

// The stages of an Effect.
const (
	StageStarted = "started"
	StageSettled = "settled"
	StageAborted = "aborted"
)

// EffectMark says what a step did to an Effect.
type EffectMark struct {
	Effect string `json:"effect"`
	Slot   string `json:"slot"`
	Stage  string `json:"stage"`
	// Outcome is set at StageSettled.
	Outcome string `json:"outcome,omitempty"`
	// MayHaveRun is set at StageAborted. It is true until the effector vouches that the call
	// never went out.
	MayHaveRun *bool `json:"mayHaveRun,omitempty"`
}
