// Package chaos runs jr2 under load and real faults, and checks its promises from outside.
//
// [Run] records a [History]: what clients were told and what the target received. [Check] finds the
// broken promises in one, and [Weigh] says whether enough happened in it to prove anything. Both are
// pure, and nothing here reads Postgres.
//
// To cover a new feature, add its Workflow under instance/, a story to stories, a rule to rules, and
// what must have happened to [Weigh]. A new fault is a line of faultKinds.
package chaos

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"jr2.local/kit/api"
)

// History is all that was seen from outside.
type History struct {
	Seed     uint64
	Ops      []Op
	Arrivals []Arrival
	// Notes has the story of each call that the MCP server received.
	Notes []string
	// Runs holds each run as the API showed it once the faults had stopped.
	Runs   []Told
	Faults []Fault

	// Confines says that the kernel can have Sandboxes. Without that no run has a Workspace.
	Confines bool
	// Branches is by story. LeftBehind names what was left of Sandboxes once their runs had ended.
	Branches   map[string]Branch
	LeftBehind []string
}

// The kinds of Op.
const (
	opStart    = "start"
	opAnswer   = "answer"
	opDelivery = "delivery"
	opCancel   = "cancel"
	opFollow   = "follow"
	opRemove   = "remove"
	// These list a run's Sandboxes: to find its name, after a cancel with keep, and after its removal.
	listFound   = "list"
	listKept    = "list the kept"
	listRemoved = "list the removed"
)

// Op is one request, with each time that it was sent.
type Op struct {
	// ID travels in the event of an answer or a delivery. Ops that repeat each other share it.
	ID   string
	Kind string
	// Story names the run in its input, so that even a run whose start got no reply is found.
	Story string
	// Caller is the name of the token or Hook, and Intruder says that it lacks the scope.
	Caller   string
	Intruder bool `json:",omitempty"`
	// Once says that the request is not sent again after doubt.
	Once bool `json:",omitempty"`
	// Rolling says that the only fault during its story was a rolling restart.
	Rolling bool `json:",omitempty"`
	Tries   []Try
	// Run is the id that the reply named.
	Run string `json:",omitempty"`
	// Listed has the Sandboxes that a list was told.
	Listed []api.Workspace `json:",omitempty"`
}

// Try is one sending of a request.
type Try struct {
	Sent, Ended time.Time
	// Status is zero if no reply came.
	Status int
	// Problem is the error, or the body of a refusal.
	Problem string `json:",omitempty"`
}

// failed reports a try that leaves the request to be sent again.
func (t Try) failed() bool {
	return t.Status == 0 || t.Status >= http.StatusInternalServerError ||
		t.Status == http.StatusRequestTimeout || t.Status == http.StatusTooManyRequests
}

func (o Op) last() Try          { return o.Tries[len(o.Tries)-1] }
func (o Op) acknowledged() bool { return o.last().Status/100 == 2 }
func (o Op) refused() bool      { return !o.acknowledged() && !o.last().failed() }

// Arrival is a call that the target received.
type Arrival struct {
	Effect string
	At     time.Time
	Body   string `json:",omitempty"`
}

// Told is a run's status and history.
type Told struct {
	ID, Workflow, Status string
	Steps                []api.Step
	// Tick is set for the run of a schedule.
	Tick time.Time `json:",omitzero"`
}

// event holds what the checker reads of a step's event.
type event struct {
	Op, Read string
	Input    struct {
		Story string
		Key   string
		Wait  int64
	}
}

func eventOf(step api.Step) (e event) {
	_ = json.Unmarshal(step.Event, &e) // What is unreadable matches no Op, which the rules report.
	return e
}

// story is empty for a run with no first step.
func (r Told) story() string {
	if len(r.Steps) == 0 {
		return ""
	}
	return eventOf(r.Steps[0]).Input.Story
}

// deadline is when the Gate of a race times out.
func (r Told) deadline() time.Time {
	return r.Steps[0].At.Add(time.Duration(eventOf(r.Steps[0]).Input.Wait) * time.Millisecond)
}

// Fault is one entry of the schedule.
type Fault struct {
	Kind, Victim string
	// At counts from the start of the schedule.
	At, Length time.Duration
	// Began is when it was injected.
	Began time.Time
	// Hits counts the processes, connections or messages that it struck. With none it did not happen.
	Hits int
}

// index is a History arranged for look-ups.
type index struct {
	*History
	ops      map[string][]Op   // by story
	runs     map[string][]Told // by story
	arrivals map[string]int    // by Effect
}

func newIndex(h *History) index {
	x := index{h, map[string][]Op{}, map[string][]Told{}, map[string]int{}}
	for _, op := range h.Ops {
		x.ops[op.Story] = append(x.ops[op.Story], op)
	}
	for _, run := range h.Runs {
		x.runs[run.story()] = append(x.runs[run.story()], run)
	}
	for _, arrival := range h.Arrivals {
		x.arrivals[arrival.Effect]++
	}
	return x
}

// of returns the runs of a Workflow.
func (x index) of(workflow string) []Told {
	return slices.DeleteFunc(slices.Clone(x.Runs), func(run Told) bool { return run.Workflow != workflow })
}

// marks yields what each step of each run did to an Effect.
func (x index) marks(yield func(Told, api.EffectMark) bool) {
	for _, run := range x.Runs {
		for _, step := range run.Steps {
			for _, mark := range step.Effects {
				if !yield(run, mark) {
					return
				}
			}
		}
	}
}

// taken counts the steps that took an answer or a delivery.
func (x index) taken(op Op) (n int) {
	for _, run := range x.runs[op.Story] {
		for _, step := range run.Steps {
			if step.Cause == api.CauseAnswer && eventOf(step).Op == op.ID {
				n++
			}
		}
	}
	return n
}

// rolling reports whether a run lived while a rolling restart was the only fault.
func (x index) rolling(run Told) bool {
	ops := x.ops[run.story()]
	return len(ops) > 0 && ops[0].Rolling
}
