// Package slot is what the interpreter knows of the things that a state can
// invoke. Each kind of slot is a package below this one.
package slot

import (
	"time"

	"jr2.local/machine/expr"
)

// Slot is one entry of a Machine's actors, or a built-in such as fail.
type Slot interface {
	// Kind is the entry's key, such as "http".
	Kind() string
	// Input is the type of an invoke's input.
	Input() *expr.Type
	// Output is the type of event.output in onDone, or nil if it never is done.
	Output() *expr.Type
	// Start begins one invocation. An error that is no [*Failure] is a defect.
	Start(call Call) (Started, error)
}

// Call is one invocation of a slot.
type Call struct {
	ID    string // unique in all runs, and the same each time the step is computed
	Input any
	Vars  expr.Vars // run and now
	Item  string    // the id of the item, for a Pool's worker

	Workspace *Workspace // nil outside any
}

// Started is what a slot makes of a [Call].
type Started struct {
	Data      any      // a JSON value that the snapshot keeps while the invocation lives
	Request   *Request // for an Effect
	Continues bool     // of an Agent: the Turn joins the slot's shared conversation
}

// Request is the outside call of an Effect. Only its kind understands Body.
type Request struct {
	Kind       string
	Body       []byte
	Timeout    time.Duration
	Idempotent bool
	// Placement is [InSandboxd] or [InSandboxEffector], or "" for the Instance's effector.
	Placement string
}

// Failure is a business outcome that climbs to the nearest onError.
type Failure struct {
	Reason string
	Detail any
}

func (f *Failure) Error() string { return f.Reason }

// Effect is a slot that the host runs outside the step, and then settles.
type Effect interface {
	Slot
	// Placement gives the origin that it calls and the secrets that it spends.
	Placement() (origin string, secrets []string)
	// Settle turns what the host reports into event.output.
	Settle(output any) any

	// Rehearse completes an output that a scenario gives, or says why the
	// Effect could never give it.
	Rehearse(output map[string]any) (map[string]any, error)
	// RequestFields lists what a scenario can expect of a request.
	RequestFields() []string
	// Compare gives one of those fields, and whether it is as wanted.
	Compare(request *Request, field string, want any) (got any, same bool)
}

// Read is an Effect that a Gate's look can call.
type Read interface {
	Effect
	// Repeatable reports whether a second call does no more than the first.
	Repeatable() bool
}

// Awaited is the input of a standing Pool's worker whose item has its run already: that run's id.
type Awaited string

// Source is an Effect that a Pool can ask for items.
type Source interface {
	Effect
	// Trouble says why an output is no answer, or gives "".
	Trouble(output map[string]any) string
}

// Sender is a [Party] or an [Agent]: a slot that sends events to the Machine.
type Sender interface {
	Slot
	// Audience is the audience of the events that it may send.
	Audience() string
}

// Agent is a slot whose invocations are Turns. Its events are picks, each of
// which is owed an answer.
type Agent interface {
	Sender
	// Steerable reports whether Callers may steer it. Its Machine always may.
	Steerable() bool
}

// Party is a slot through which someone outside sends events to the Machine.
type Party interface {
	Sender
	// Delivers lists the events that it may send of its own accord.
	Delivers() []string
	// Adopt gives the Data of an invocation that another release of the slot began.
	Adopt(data any) (any, error)
	// MayMiss reports whether it waits for something that can come too early or
	// get lost, with no way to make up for that.
	MayMiss() bool
}

// Strict is a slot that cannot take over every invocation that another release of it began.
type Strict interface {
	Slot
	// Continues reports whether it can take over those of old.
	Continues(old Slot) bool
}
