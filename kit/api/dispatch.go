package api

import "time"

// Headers of a start that another Instance dispatches.
const (
	// HeaderDispatchedBy holds a [DispatchedBy] as JSON.
	HeaderDispatchedBy = "jr2-dispatched-by"
	// HeaderKeyOnly, if true, asks for the run of the dispatch's key and starts none.
	HeaderKeyOnly = "jr2-key-only"
	// MaxDispatchedBy bounds the first, in bytes.
	MaxDispatchedBy = 8 << 10
)

// DispatchedBy names the dispatch that started a run. With Instance, it is that Instance's claim.
type DispatchedBy struct {
	Run      string `json:"run"`
	Slot     string `json:"slot"`
	Depth    int    `json:"depth"`
	Instance string `json:"instance,omitempty"`

	// These need the read scope. Key is left out where it is Effect.
	Effect string   `json:"effect,omitempty"`
	Key    string   `json:"key,omitempty"`
	Hook   *Arrival `json:"hook,omitempty"`
}

// Arrival names the delivery that brought a Pool's item.
type Arrival struct {
	Name       string `json:"name"`
	Delivery   string `json:"delivery"`
	OnBehalfOf string `json:"onBehalfOf,omitempty"`
}

// Dispatched is a run that another has started, or found under its key.
type Dispatched struct {
	Slot string    `json:"slot"`
	Run  string    `json:"run"`
	At   time.Time `json:"at"`
	// Target is the origin of another Instance.
	Target string `json:"target,omitempty"`
}
