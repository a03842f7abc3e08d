package machine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/value"
)

// The format rises when an older release could not step a new snapshot. Each is written in the oldest that can hold it.
const (
	plainFormat     = 1
	workspaceFormat = 2
)

// ErrNewerFormat reports a snapshot that a later release wrote.
var ErrNewerFormat = errors.New("the snapshot has a newer format than this release knows")

// Status is where a run stands.
type Status string

// The statuses of a run. All but Queued and Active are ends.
const (
	Queued    Status = "queued"
	Active    Status = "active"
	Done      Status = "done"
	Failed    Status = "failed"
	Errored   Status = "error"
	Cancelled Status = "cancelled"
)

// Statuses lists every [Status], as text.
func Statuses() []string {
	return []string{string(Queued), string(Active), string(Done), string(Failed), string(Errored), string(Cancelled)}
}

// Snapshot is all that a run needs to go on. Nothing changes one once it is made.
type Snapshot struct {
	Status Status
	Output any    // of a Done run; {reason, detail} of a Failed one, or of a cleanup that ended in a Failure
	Fault  string // of a run that has met a defect

	saved saved
}

// Timer is a deadline of a run.
type Timer struct {
	At    time.Time
	Event string // such as after.24h
}

// Timers lists the run's deadlines in the order in which they fire.
func (s *Snapshot) Timers() []Timer {
	if s.Status != Active {
		return nil
	}
	pending := s.saved.Root.allTimers(nil)
	slices.SortFunc(pending, func(a, b savedTimer) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Order, b.Order)) })
	var timers []Timer
	for _, t := range pending {
		timers = append(timers, Timer{At: time.UnixMicro(t.At).UTC(), Event: (&def.Delay{Key: t.After}).Event()})
	}
	return timers
}

// Invocations lists the run's live Gates, Turns, Effects and Sandboxes.
func (s *Snapshot) Invocations(m *def.Machine) []Invocation {
	st, err := restore(m, Run{}, s, time.Time{})
	if err != nil || s.Status != Active {
		return nil
	}
	return st.root.invocations(nil)
}

// stored is a snapshot on disk.
type stored struct {
	Format int          `json:"format"`
	Status Status       `json:"status"`
	Output value.Stored `json:"output,omitzero"`
	Fault  string       `json:"fault,omitempty"`
	saved
}

// Encode gives the bytes to store.
func (s *Snapshot) Encode() ([]byte, error) {
	format := plainFormat
	if s.saved.Workspaces {
		format = workspaceFormat
	}
	return json.Marshal(stored{format, s.Status, value.Stored{V: s.Output}, s.Fault, s.saved})
}

// DecodeSnapshot undoes [Snapshot.Encode], of this release or any earlier one.
func DecodeSnapshot(data []byte) (*Snapshot, error) {
	var s stored
	// A field of the wrong type does not stop Unmarshal, so a newer format shows first.
	switch err := json.Unmarshal(data, &s); {
	case s.Format > workspaceFormat:
		return nil, ErrNewerFormat
	case err != nil:
		return nil, fmt.Errorf("decode snapshot: %w", err)
	case s.Format < 1 || s.Root == nil:
		return nil, errors.New("decode snapshot: not a snapshot")
	}
	s.Workspaces = s.Format == workspaceFormat
	return &Snapshot{Status: s.Status, Output: s.Output.V, Fault: s.Fault, saved: s.saved}, nil
}
