package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// The acts that the audit log records.
const (
	ActStart   = "start"
	ActAnswer  = "answer"
	ActCancel  = "cancel"
	ActPublish = "publish"
	ActSteer   = "steer"
	// ActTool is an Agent's call of an MCP tool.
	ActTool    = "tool"
	ActReplay  = "replay"
	ActRetry   = "retry"
	ActMigrate = "migrate"
	ActPurge   = "purge"
	ActEpoch   = "epoch"
	ActResume  = "resume"
	// ActChart puts a runtime Chart, which is then the entry's Payload, or deletes one.
	ActChart = "chart"
	// ActShell opens a program or a port in a Sandbox, and ActRemove deletes one. The Payload says which.
	ActShell  = "shell"
	ActRemove = "remove"
)

// Acts lists them.
var Acts = []string{
	ActStart, ActAnswer, ActCancel, ActSteer, ActTool, ActPublish, ActReplay, ActRetry, ActMigrate, ActPurge, ActEpoch, ActResume, ActChart,
	ActShell, ActRemove,
}

// AuditLog answers GET /audit. Next is the cursor of the following page.
type AuditLog struct {
	Entries []AuditEntry `json:"entries"`
	Next    string       `json:"next,omitempty"`
}

// AuditEntry is one act, or one refused attempt at it.
type AuditEntry struct {
	ID  string    `json:"id"`
	At  time.Time `json:"at"`
	Act string    `json:"act"`
	// Refused is set for an attempt, with the Status and Reason that its Caller was given.
	Refused bool   `json:"refused"`
	Status  int    `json:"status,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// MutedUntil marks the last refusal of its Caller that is recorded before that time.
	MutedUntil time.Time `json:"mutedUntil,omitzero"`

	Caller caller.Record `json:"caller"`

	Workflow string `json:"workflow,omitempty"`
	RunID    string `json:"runId,omitempty"`
	Assembly string `json:"assembly,omitempty"`
	Gate     string `json:"gate,omitempty"`
	Opening  string `json:"opening,omitempty"`
	Event    string `json:"event,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Server   string `json:"server,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Hook     string `json:"hook,omitempty"`
	Delivery string `json:"delivery,omitempty"`
	Epoch    string `json:"epoch,omitempty"`
	// Environment is the one that a published Assembly was built for.
	Environment string `json:"environment,omitempty"`
	// Force is set for a cancel that allowed no cleanup.
	Force bool `json:"force,omitempty"`
	// Keep is set for a cancel that left the run's Sandboxes.
	Keep bool `json:"keep,omitempty"`
	// DropHeld is set for a start that emptied a standing Pool's hold.
	DropHeld bool `json:"dropHeld,omitempty"`
	// DisplacedBy is the run whose start, under overlap: cancel, caused a cancel.
	DisplacedBy string `json:"displacedBy,omitempty"`
	// LabelNames has the names, and never the values, of the labels by which a purge found its run.
	LabelNames []string `json:"labelNames,omitempty"`

	// Erased says that a purge has removed the entry's Reason, Meta and Payload.
	Erased bool `json:"erased,omitempty"`
	// Meta is what the Gate showed. Payload is an answer's fields, or a start's input.
	Meta    json.RawMessage `json:"meta,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}
