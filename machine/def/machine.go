// Package def is the compiled model of a Machine. Package load builds it;
// after that nothing changes it, and any number of runs share it.
package def

import (
	"slices"
	"strings"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Machine is one file of the Workflow language.
type Machine struct {
	Name        string // the file's path below workflows/, without its extension
	Description string
	Input       *schema.Schema
	Context     *expr.Template
	Shape       *expr.Type // of the context, as far as it shows without the checker
	Output      *expr.Template
	OutputType  *expr.Type // Any unless the Machine was checked
	Events      map[string]*Event
	Guards      map[string]*expr.Expr
	Actions     map[string][]*Action
	Delays      map[string]*expr.Template
	Slots       []Named                          // the entries of actors, in the file's order
	Triggers    map[string]map[string][]*Starter // by Hook kind, then event key
	Hears       []Hearing
	Pool        *Pool      // nil unless it stands in place of states
	Workspace   *Workspace // nil unless it is a wrapper

	// These say what it, or a Machine below it, has.
	HasAgents, HasPools, HasBodies, HasWorkspaces, Dispatches bool

	Labels      map[string]*expr.Template
	Concurrency *Concurrency // nil if its runs need no slot

	Root      *State
	States    []*State          // in document order
	ByPath    map[string]*State // by State.Path
	StateRefs map[string]*State // by argument of inState
}

// Starter is one handler under triggers.
type Starter struct {
	Payload           *expr.Type
	If                *expr.Expr
	Key, Input, Reply *expr.Template
	Pos               source.Position
}

// Hearing is one place where a Machine names a Hook kind.
type Hearing struct {
	Kind string
	Slot string // the Gate slot's key in actors, or "" under triggers
	Pos  source.Position
}

// Named is a slot under its key in actors.
type Named struct {
	Name string
	Slot slot.Slot // nil if the entry has a problem
	Pos  source.Position
}

// Child is a slot that runs another Machine within the same step. The Data that
// it starts with is that Machine's input.
type Child interface {
	slot.Slot
	Machine() *Machine
}

// Machines lists m and every Machine below it, each once.
func (m *Machine) Machines() []*Machine {
	all := []*Machine{m}
	for i := 0; i < len(all); i++ {
		for _, named := range all[i].Slots {
			if child, ok := named.Slot.(Child); ok && !slices.Contains(all, child.Machine()) {
				all = append(all, child.Machine())
			}
		}
	}
	return all
}

// The audiences of an [Event].
const (
	AudienceAny      = "any"
	AudienceExternal = "external"
	AudienceAgent    = "agent"
)

// Event is one entry of a Machine's events.
type Event struct {
	Name        string
	Description string
	Audience    string
	Input       *schema.Schema
	Payload     *expr.Type // the object of its fields, without type and sender
}

// Transition is one way out of a state.
type Transition struct {
	ID      string // the source's path, "#", and its place among that state's transitions
	Source  *State
	Target  *State // nil if it only runs its actions
	Guard   *expr.Expr
	Actions []*Action
	Reenter bool
	Pos     source.Position
}

// Verb is what an [Action] does.
type Verb string

// The verbs of actions.
const (
	Assign Verb = "assign"
	Raise  Verb = "raise"
	Emit   Verb = "emit"
	Answer Verb = "answer"
	Steer  Verb = "steer"

	// A Chart edits its context with these, and borrows the actions that are lent to it.
	Set       Verb = "set"
	Append    Verb = "append"
	Increment Verb = "increment"
	Clear     Verb = "clear"
	Borrow    Verb = "borrow"

	// No file writes these. Wake has a Pool ask its Source, and Expire ends a Chart's time.
	Wake   Verb = "wake"
	Expire Verb = "expire"
)

// Action is one thing done on entry, on exit or in a transition.
type Action struct {
	Verb  Verb
	Value *expr.Template
	Path  []string  // what an edit changes in the context
	Lent  []*Action // of Borrow, whose Value is their params
}

// Handler is the transitions of a state for one event. The first enabled one wins.
type Handler struct {
	Event       string
	Transitions []*Transition
	// Owner is the nearest state, at or above this one, that invokes a slot which
	// may send the event. With none, the event is open to all below.
	Owner *State
}

// Delay is one entry of a state's after.
type Delay struct {
	Key         string
	Fixed       time.Duration
	Computed    *expr.Template // in place of Fixed, for a name from delays
	Lent        bool           // Computed belongs to the Machine that lent it
	Managed     bool           // a Pool sets it, and entering the state does not
	Transitions []*Transition
}

// Event is the type of the event that the delay ends with.
func (d *Delay) Event() string { return "after." + d.Key }

// Invoke is a slot that lives while its state is active.
type Invoke struct {
	State    *State
	Name     string // the invoke's id
	Src      string
	Slot     slot.Slot
	Input    *expr.Template
	FromPick *Event // whose params join Input
	OnDone   []*Transition
	OnError  []*Transition
	Accepts  []string // of a party or an Agent: the events that it may send
	Menu     []*Event // of an Agent: all that its slot accepts in any state, by name
	Managed  bool     // a Pool starts it, and entering the state does not
	Pos      source.Position
}

// DoneEvent is the type of the event that onDone takes.
func (i *Invoke) DoneEvent() string { return "done.invoke." + i.Name }

// ErrorEvent is the type of the event that onError takes.
func (i *Invoke) ErrorEvent() string { return "error.invoke." + i.Name }

// TakesParam reports whether FromPick carries this field of the pick into the
// input. Both schemas must know it, so that a model cannot add one of its own.
func (i *Invoke) TakesParam(name string) bool {
	input := i.Slot.Input()
	return name != "type" && name != "sender" && i.FromPick.Payload.Field(name) != nil &&
		(input.Kind == expr.AnyKind || input.Field(name) != nil)
}

// SpellsInput reports whether the keys of the invoke's input show without running it.
func (i *Invoke) SpellsInput() bool { return i.Input == nil || i.Input.Node().Kind == source.Mapping }

// Gives reports whether such an input has a key.
func (i *Invoke) Gives(key string) bool {
	return i.Input.Field(key) != nil || i.FromPick != nil && i.FromPick.Payload.Fields[key] != nil && i.TakesParam(key)
}

// FaultEvent is the type of the event that tells of a Turn which cannot go on.
const FaultEvent = "agent.fault"

// The events that ask a Machine to clean up before its run ends.
const (
	CancelEvent = "run.cancel"
	ErrorEvent  = "run.error"
)

// IsCleanup reports whether an event is [CancelEvent] or [ErrorEvent].
func IsCleanup(event string) bool { return event == CancelEvent || event == ErrorEvent }

// IsMechanism reports whether an event is one that jr2 sends and a state may handle under on.
func IsMechanism(event string) bool {
	return event == FaultEvent || event == LostEvent || IsCleanup(event)
}

// StartEvent is the type of the event with which a Machine starts.
const StartEvent = "run.start"

// Wrapper gives the Workflow whose Machine a run has: for the named Chart plan/weekly, that is plan.
func Wrapper(workflow string) string {
	wrapper, _, _ := strings.Cut(workflow, "/")
	return wrapper
}

// Covers reports whether a workflow is the one that is asked for, or a named Chart of it.
func Covers(asked, workflow string) bool { return asked == workflow || asked == Wrapper(workflow) }
