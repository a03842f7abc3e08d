package api

import "encoding/json"

// Frame is one frame of a feed.
type Frame struct {
	// Event is the SSE event name, such as status, emit or effect.
	Event string `json:"event"`
	// Data is for a Caller with the read scope, and Observed for one that only observes. A frame
	// that lacks one is not shown to that reader.
	Data     json.RawMessage `json:"data,omitempty"`
	Observed json.RawMessage `json:"observed,omitempty"`
}

// RunFeedQuery asks what a run did after a cursor. Cursor 0 asks for its current status alone.
type RunFeedQuery struct {
	Run    string `json:"run"`
	Cursor int64  `json:"cursor"`
}

// RunFeed holds the frames after a cursor. An unknown run is a 404.
type RunFeed struct {
	Workflow string  `json:"workflow"`
	Frames   []Frame `json:"frames"`
	Cursor   int64   `json:"cursor"`
	// More says that frames are waiting past the cursor.
	More bool `json:"more,omitempty"`
	// Ended says that no frame will follow.
	Ended bool `json:"ended,omitempty"`
}

// WorkflowFeedQuery asks what a Workflow's runs did after a cursor. An empty cursor asks for the
// runs frame, which also stands in for more changes than one answer holds.
type WorkflowFeedQuery struct {
	Workflow string `json:"workflow"`
	Cursor   string `json:"cursor"`
}

// WorkflowFeed holds the frames after a cursor. They have only Observed.
type WorkflowFeed struct {
	Frames []Frame `json:"frames"`
	Cursor string  `json:"cursor"`
}

// InboxFeedQuery asks which Gates changed after a cursor. An empty one asks only for a cursor.
type InboxFeedQuery struct {
	Cursor string `json:"cursor"`
}

// InboxFeed holds the changes after a cursor, each once.
type InboxFeed struct {
	Changed []InboxChange `json:"changed"`
	Cursor  string        `json:"cursor"`
}

// InboxChange says that Gates of this name opened, closed or took an answer. With no Name, any may have.
type InboxChange struct {
	Workflow string `json:"workflow"`
	Name     string `json:"name,omitempty"`
}

// WakeChannel is the Redis channel, after the Instance's prefix, on which runhost publishes a
// [Wake] when runs have stepped. It is a hint: a reader that misses one finds the rows later.
const WakeChannel = "wake"

// Wake maps each Workflow to those of its runs that stepped.
type Wake map[string][]string
