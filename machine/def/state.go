package def

import (
	"fmt"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// StateType is the type of a [State].
type StateType string

// The types of states.
const (
	Atomic   StateType = "atomic"
	Compound StateType = "compound"
	Parallel StateType = "parallel"
	Final    StateType = "final"
	History  StateType = "history"
)

// State is one state of a Machine.
type State struct {
	Key  string
	Path string // the keys from the root down, joined by dots; "" for the root
	ID   string // as written, or else the root's id and the path
	Type StateType
	Pos  source.Position

	// The state and those below it are Machine.States[Index:End].
	Index, End int
	Parent     *State
	Children   []*State // without history states
	Histories  []*State
	Initial    *State // of a compound state
	Deep       bool   // of a history state
	Default    *State // of a history state: where it goes with no record

	Entry, Exit []*Action
	Invokes     []*Invoke
	On          []*Handler
	Always      []*Transition
	After       []*Delay
	OnDone      []*Transition
	Output      *expr.Template // of a final state

	Description string
	Tags        []string
	Meta        any
}

// Below reports whether s lies strictly below ancestor. Every state lies below nil.
func (s *State) Below(ancestor *State) bool {
	return ancestor == nil || ancestor.Index < s.Index && s.Index < ancestor.End
}

// Within reports whether s is other, or lies below it.
func (s *State) Within(other *State) bool { return s == other || s.Below(other) }

// Handler gives the state's own entry for an event, or nil.
func (s *State) Handler(event string) *Handler {
	for _, h := range s.On {
		if h.Event == event {
			return h
		}
	}
	return nil
}

// DoneEvent is the type of the event that the state's onDone takes.
func (s *State) DoneEvent() string { return "done.state." + s.Path }

// The kinds of [Trigger].
const (
	OnEvent  = "event"
	OnAlways = "always"
	OnAfter  = "after"
	OnDone   = "done"
	OnError  = "error"
)

// Trigger is one list of a state's transitions, with what sets it off.
type Trigger struct {
	Kind        string
	Event       string  // "" for always
	Invoke      *Invoke // whose onDone or onError this is
	Transitions []*Transition
}

// Triggers lists all of the state's transitions.
func (s *State) Triggers() (triggers []Trigger) {
	add := func(kind, event string, invoke *Invoke, transitions []*Transition) {
		if len(transitions) > 0 {
			triggers = append(triggers, Trigger{kind, event, invoke, transitions})
		}
	}
	for _, h := range s.On {
		add(OnEvent, h.Event, nil, h.Transitions)
	}
	add(OnAlways, "", nil, s.Always)
	for _, d := range s.After {
		add(OnAfter, d.Event(), nil, d.Transitions)
	}
	add(OnDone, s.DoneEvent(), nil, s.OnDone)
	for _, i := range s.Invokes {
		add(OnDone, i.DoneEvent(), i, i.OnDone)
		add(OnError, i.ErrorEvent(), i, i.OnError)
	}
	return triggers
}

// NameTransitions gives each of the state's transitions its ID.
func (s *State) NameTransitions() {
	place := 0
	for _, trigger := range s.Triggers() {
		for _, t := range trigger.Transitions {
			t.ID = fmt.Sprintf("%s#%d", s.Path, place)
			place++
		}
	}
}
