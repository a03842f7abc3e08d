package api

import "time"

// Epoch is the time since the database was made, or last restored.
type Epoch struct {
	Name    string    `json:"name"`
	BeganAt time.Time `json:"beganAt"`
	// Held says that timers, Effects, looks and Turns wait for the operator to resume.
	Held      bool      `json:"held"`
	ResumedAt time.Time `json:"resumedAt,omitzero"`
	// InDoubt counts the Effects that were open when it began, and so became unknown.
	InDoubt int64 `json:"inDoubt"`
}

// EpochName is the body of a request to begin or resume an epoch.
type EpochName struct {
	Name string `json:"name"`
}

// EpochID prefixes the keys in Redis that stand for rows, which a restore may have lost.
type EpochID struct {
	ID string `json:"id"`
}
