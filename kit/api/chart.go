package api

// Where a Workflow comes from.
const (
	OriginMachine = "machine"
	OriginFile    = "file"
	OriginRuntime = "runtime"
)

// Wrapper is what a Workflow with an Open body adds to its entry.
type Wrapper struct {
	// Body is the slot, the first if there are several.
	Body string `json:"body"`
	// OneShot says that a start can bring a Chart, and that there can be named ones.
	OneShot bool    `json:"oneShot"`
	Charts  []Chart `json:"charts"`
}

// Chart is a named Chart. Its Name is wrapper/name.
type Chart struct {
	Name   string `json:"name"`
	Origin string `json:"origin"`
	Hash   string `json:"hash"`
	// Unrunnable says why the current Assembly does not admit it.
	Unrunnable []string `json:"unrunnable,omitempty"`
}
