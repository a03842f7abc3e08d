// Package machine is the interpreter of the Workflow language.
//
// A snapshot, an event and the time go in; a snapshot and the work to do come
// out. Nothing here does I/O, reads a clock or starts a goroutine, so any
// replica computes the same step, and the host decides what to commit.
package machine

import (
	"errors"
	"fmt"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

// Limits of one step. A run that passes one ends as [Errored].
const (
	MaxMicrosteps   = 10_000
	MaxStepCost     = 10_000_000 // of all its expressions together
	MaxValueSize    = 4 << 20    // bytes of one context, input or output, or of a step's emits
	MaxSnapshotSize = 16 << 20   // bytes of all the values in a snapshot
)

// Run is what expressions see of the run as `run`.
type Run struct {
	ID, Workflow, URL string
	// GatesURL is what stands before an opening's id in its link.
	GatesURL  string
	StartedBy map[string]any
	// Epoch is added to the number in each new opening's id. A restored run counts again from where
	// its backup stood, and a link to an opening that was lost must not answer another.
	Epoch int64
}

// Value gives the run as the value of that variable.
func (r Run) Value() map[string]any {
	startedBy := r.StartedBy
	if startedBy == nil {
		startedBy = map[string]any{}
	}
	return map[string]any{"id": r.ID, "workflow": r.Workflow, "url": r.URL, "startedBy": startedBy}
}

// Event is one of [Send], [Pick], [PartyFault], [Settle], [Timeout], [Cancel], [Fault], [Report] and those of a Pool.
type Event interface{ isEvent() }

// Send is an event from a party, such as an answer to a Gate.
type Send struct {
	From    string // the party's invocation id
	Type    string
	Payload map[string]any
	Sender  map[string]any // the Caller's fields; Step adds party and id
}

// Pick is an event from an Agent's Turn. A [*RefusedError] or an [*InputError]
// for it is worded for the model.
type Pick struct {
	From    string // the Turn's invocation id
	ID      string // the host's name for the pick, which its [Answer] repeats
	Type    string
	Payload map[string]any
}

// PartyFault ends a Turn that cannot go on, and sends its Machine agent.fault.
// If no transition takes that, the run ends as [Errored].
type PartyFault struct{ From, Reason string }

// Settle ends a running Effect.
type Settle struct {
	ID     string
	Output any
}

// Timeout fires the earliest timer, whatever the time.
type Timeout struct{}

// Cancel ends the run as [Cancelled], after its cleanup if it has one. During a
// cleanup it changes nothing.
type Cancel struct {
	Sender map[string]any // the Caller's fields
	Force  bool           // ends the run at once, also during a cleanup
}

// Fault is a defect that the host found.
type Fault struct{ Reason string }

func (Send) isEvent()       {}
func (Pick) isEvent()       {}
func (PartyFault) isEvent() {}
func (Settle) isEvent()     {}
func (Timeout) isEvent()    {}
func (Cancel) isEvent()     {}
func (Fault) isEvent()      {}

// Work is what the host must do after a step, net: what started and stopped
// within the step is in neither list.
type Work struct {
	Started  []Invocation
	Stopped  []Invocation // without an Effect that the step's own Settle ended
	Emitted  []map[string]any
	Answered []Answer
	Steered  []Steer
	// Presumed has the outcomes that a [Retry] gave the Effects which the defect had stopped.
	Presumed []Presumed
	// Taken has the ids of the transitions taken. In a child Machine, each invoke id above it and "/" come first.
	Taken []string
	// Items says, in order, what has become of Pools' items, which the host keeps.
	Items []ItemChange
}

// Invocation is a live Gate, Turn, Effect or Sandbox. Child Machines are not among them.
type Invocation struct {
	ID      string // the run's id, a dot, and a counter
	Address string // Path, joined by dots
	Name    string // the invoke's id, or Item
	Item    string // the item's id, for a Pool's worker
	Src     string
	State   *def.State // that invokes it
	Path    []string   // the invoke ids of the child Machines above it, then Name
	Since   time.Time
	Slot    slot.Slot
	Request *slot.Request // of an Effect, only in Work.Started
	Data    any           // what the slot keeps
	Accepts []*def.Event  // of a party or an Agent
	Turn    *Turn         // of an Agent
	Sandbox string        // the ID of the Sandbox of the nearest Workspace around it, if any
}

// Errors of [Step]. With any error, nothing changed.
var (
	ErrEnded      = errors.New("the run has ended")
	ErrNotRunning = errors.New("no such Gate, Turn, Effect or timer is live")
	ErrMismatch   = errors.New("the snapshot does not belong to this Machine")
)

// InputError reports an input or event that the Machine does not take as it is written.
type InputError struct{ Message string }

func (e *InputError) Error() string { return e.Message }

// RefusedError reports an event that enables no transition now.
type RefusedError struct{ Event, Why string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the run does not take %q now: %s", e.Event, e.Why)
}

// ParseInput gives a run's input as its Machine sees it. Its only error is an [*InputError].
func ParseInput(m *def.Machine, input any) (any, error) {
	input, err := m.Input.Parse(OrEmpty(input, m.Input.Type()))
	if err != nil {
		return nil, &InputError{"the input misses its schema: " + err.Error()}
	}
	if _, isObject := input.(map[string]any); m.Workspace != nil && !isObject {
		return nil, &InputError{"the input must be an object"}
	}
	if err := fits("the input", input); err != nil {
		return nil, &InputError{err.Error()}
	}
	return input, nil
}

// Start is [Enqueue] and then [Begin]. Its only error is an [*InputError].
func Start(m *def.Machine, run Run, input any, now time.Time) (*Snapshot, Work, error) {
	queued, err := Enqueue(m, run, input, now)
	if err != nil {
		return nil, Work{}, err
	}
	return Begin(m, run, queued, now)
}

// Step gives the snapshot that follows s when ev happens at now. It never
// changes s.
//
// A defect is no error. Step offers s run.error, and if no state takes that it
// gives s again with the status [Errored], and Work that stops everything.
func Step(m *def.Machine, run Run, s *Snapshot, ev Event, now time.Time) (next *Snapshot, work Work, err error) {
	if s.Status == Queued {
		return stepQueued(s, ev)
	}
	if s.Status != Active {
		return nil, Work{}, ErrEnded
	}
	st, err := restore(m, run, s, now)
	if err != nil {
		return nil, Work{}, err
	}
	st.live, st.cause = st.root.invocations(nil), ev
	if cancel, ok := ev.(Cancel); ok && cancel.Force {
		next, work = st.abandon(Cancelled, s.Fault)
		return next, work, nil
	}
	return st.play(nil)
}

// play takes the step's event, and then does the rest, if any, unless that event met a defect.
func (st *step) play(rest func() error) (next *Snapshot, work Work, err error) {
	defer st.survive(&next, &work)
	var apply func() error
	var sent string // the type of an event that can be refused
	switch ev := st.cause.(type) {
	case starting:
		apply = st.root.start
	case Cancel:
		apply = func() error { st.cancel(ev); return nil }
	case Fault:
		apply = func() error { return errors.New(ev.Reason) }
	case resuming:
		apply = func() error { return nil }
	case Send:
		sent = ev.Type
		apply, err = st.send(ev)
	case Pick:
		sent = ev.Type
		apply, err = st.pick(ev)
	case PartyFault:
		apply, err = st.fault(ev)
	case Settle:
		apply, err = st.settle(ev)
	case Timeout:
		apply, err = st.timeout()
	case Report:
		apply, err = st.report(ev)
	case poolEvent:
		apply, err = st.feed(ev)
	default:
		err = &InputError{fmt.Sprintf("%T is not an event", ev)}
	}
	if err != nil {
		return nil, Work{}, err
	}
	err = apply()
	if sent != "" && st.nobody != "" {
		return nil, Work{}, &RefusedError{sent, st.nobody}
	}
	if err == nil && rest != nil {
		err = rest()
	}
	next, work = st.conclude(err)
	return next, work, nil
}
