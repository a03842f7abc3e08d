package chaos

import (
	"fmt"
	"net/http"
	"slices"

	"jr2.local/kit/api"
)

// Promise is something that holds whatever the faults.
type Promise string

// The promises.
const (
	NothingLost Promise = "an acknowledged start, answer or delivery is taken exactly once"
	AtMostOnce  Promise = "an Effect that is not idempotent arrives at most once"
	DidNotRun   Promise = "unreachable and refused mean that the call did not run"
	OneWinner   Promise = "of an answer, a timeout and a cancel, exactly one wins"
	Scoped      Promise = "no answer lands without its scope"
	MovesOn     Promise = "every run moves on once the faults stop"
	Limited     Promise = "a concurrency limit is never passed"
	CleansUp    Promise = "a cancelled run cleans up"
	Pooled      Promise = "a Pool's item gets exactly one run, and its cap is never passed"
	Ticks       Promise = "a tick starts at most one run"
	Sandboxed   Promise = "a Working tool or a command runs at most once, and a push makes one commit or none, as it says"
	Pinned      Promise = "a push is signed, and what leaves a Sandbox is the pinned commit or the named file"
	TornDown    Promise = "no Sandbox outlives its run or its removal, unless it is kept"
	HearsLoss   Promise = "a run hears once that its Sandbox is lost, and gets no other"
	Kept        Promise = "a cancel with keep leaves the Sandbox"
	Brokered    Promise = "an Agent's call of a remote tool arrives at most once, as its result says"
	Seamless    Promise = "a rolling restart causes no failed request and no unknown"
)

// Violation is one case of a broken promise.
type Violation struct {
	Promise Promise
	Detail  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Promise, v.Detail) }

// report notes a violation of the rule's promise.
type report func(format string, args ...any)

var rules = []struct {
	promise Promise
	check   func(index, report)
}{
	{NothingLost, startsAreKept},
	{NothingLost, eventsAreKept},
	{AtMostOnce, effectsArriveOnce},
	{DidNotRun, outcomesAreTrue},
	{OneWinner, racesHaveOneWinner},
	{Scoped, answersAreScoped},
	{MovesOn, runsEnd},
	{MovesOn, requestsAreServed},
	{Limited, limitsHold},
	{CleansUp, cancelsCleanUp},
	{Pooled, itemsRunOnce},
	{Pooled, capsHold},
	{Ticks, ticksStartOneRun},
	{Sandboxed, sandboxesRunOnce},
	{Sandboxed, pushesAreTrue},
	{Pinned, pushesArePinnedAndSigned},
	{Pinned, deploysArePinned},
	{Pinned, uploadsAreWhole},
	{TornDown, sandboxesEnd},
	{HearsLoss, lossesAreHeard},
	{Kept, keptSandboxesStay},
	{Brokered, toolsAreCalledOnce},
	{Seamless, rollingGoesUnnoticed},
}

// Promises lists what [Check] checks.
func Promises() (promises []Promise) {
	for _, rule := range rules {
		promises = append(promises, rule.promise)
	}
	return slices.Compact(promises)
}

// Check returns the broken promises of a History.
func Check(h *History) (violations []Violation) {
	x := newIndex(h)
	for _, rule := range rules {
		rule.check(x, func(format string, args ...any) {
			violations = append(violations, Violation{rule.promise, fmt.Sprintf(format, args...)})
		})
	}
	return violations
}

func startsAreKept(x index, broken report) {
	for _, op := range x.Ops {
		if op.Kind != opStart {
			continue
		}
		switch runs := x.runs[op.Story]; {
		case len(runs) > 1:
			broken("%s started %d runs", op.ID, len(runs))
		case !op.acknowledged():
		case len(runs) == 0:
			broken("%s was acknowledged, and there is no such run", op.ID)
		case op.Run != "" && op.Run != runs[0].ID:
			broken("%s was told run %s, and started %s", op.ID, op.Run, runs[0].ID)
		}
	}
}

func eventsAreKept(x index, broken report) {
	for _, op := range x.Ops {
		// A Hook acknowledges a delivery even if it may answer nothing.
		if op.Intruder || op.Kind != opAnswer && op.Kind != opDelivery {
			continue
		}
		if taken := x.taken(op); taken > 1 || taken == 0 && op.acknowledged() {
			broken("%s got %d, and is in its run's history %d times", op.ID, op.last().Status, taken)
		}
	}
	for _, op := range x.Ops {
		if runs := x.runs[op.Story]; op.Kind == opCancel && op.acknowledged() && len(runs) > 0 && runs[0].Status != api.StatusCancelled {
			broken("%s was acknowledged, and run %s is %s", op.ID, runs[0].ID, runs[0].Status)
		}
	}
}

func effectsArriveOnce(x index, broken report) {
	started := map[string]bool{}
	for _, mark := range x.marks {
		if mark.Stage != api.StageStarted {
			continue
		}
		started[mark.Effect] = true
		if n := x.arrivals[mark.Effect]; n > 1 && mark.Slot != slotIdempotent {
			broken("Effect %s arrived %d times", mark.Effect, n)
		}
	}
	// A run that has forgotten an Effect could make it again under another id.
	for _, arrival := range x.Arrivals {
		if !started[arrival.Effect] {
			broken("Effect %s arrived, and is in no run's history", arrival.Effect)
		}
	}
}

func outcomesAreTrue(x index, broken report) {
	for _, mark := range x.marks {
		switch arrived := x.arrivals[mark.Effect] > 0; {
		case arrived && (mark.Outcome == outcomeUnreachable || mark.Outcome == outcomeRefused):
			broken("Effect %s is %s, and arrived", mark.Effect, mark.Outcome)
		case arrived && mark.MayHaveRun != nil && !*mark.MayHaveRun:
			broken("Effect %s was stopped as never sent, and arrived", mark.Effect)
		case !arrived && mark.Outcome == outcomeResponse:
			broken("Effect %s has a response, and never arrived", mark.Effect)
		}
	}
}

func racesHaveOneWinner(x index, broken report) {
	for _, run := range x.Runs {
		if run.Workflow != workflowRace || run.Status == api.StatusActive {
			continue
		}
		if len(run.Steps) != 2 {
			broken("run %s has %d steps, where a start and a winner are two", run.ID, len(run.Steps))
			continue
		}
		winner := run.Steps[1]
		if (winner.Cause == api.CauseTimer) == winner.At.Before(run.deadline()) {
			broken("in run %s the %s won at %s, and the deadline was %s", run.ID, winner.Cause, winner.At, run.deadline())
		}
		if (winner.Cause == api.CauseCancel) != (run.Status == api.StatusCancelled) {
			broken("in run %s the %s won, and the run is %s", run.ID, winner.Cause, run.Status)
		}
		for _, op := range x.ops[run.story()] {
			if op.Intruder || op.Kind != opAnswer && op.Kind != opCancel {
				continue
			}
			won := op.Kind == opCancel && winner.Cause == api.CauseCancel || op.Kind == opAnswer && eventOf(winner).Op == op.ID
			if won && op.refused() || !won && op.acknowledged() {
				broken("in run %s the %s %s won, and %s got %d", run.ID, winner.Cause, winner.Event, op.ID, op.last().Status)
			}
		}
	}
}

func answersAreScoped(x index, broken report) {
	for _, op := range x.Ops {
		if op.Intruder && op.Kind == opAnswer && op.acknowledged() {
			broken("%s of %s was acknowledged", op.ID, op.Caller)
		}
	}
	for _, run := range x.Runs {
		for _, step := range run.Steps {
			if step.Cause == api.CauseAnswer && !slices.ContainsFunc(x.ops[run.story()], func(op Op) bool {
				return op.ID == eventOf(step).Op && !op.Intruder && step.Sender != nil && step.Sender.Name == op.Caller
			}) {
				broken("run %s took %s, which is not from a Caller with the scope", run.ID, step.Event)
			}
		}
	}
}

// runsEnd holds because each story does all that its run waits for.
func runsEnd(x index, broken report) {
	for _, run := range x.Runs {
		standing := run.Workflow == workflowIntake && run.Status == api.StatusActive
		mustFail := run.Status == api.StatusFailed && x.removedEarly(run)
		if run.Status != api.StatusDone && run.Status != api.StatusCancelled && !standing && !mustFail {
			broken("run %s of %s is %s after %d steps", run.ID, run.story(), run.Status, len(run.Steps))
		}
	}
}

// requestsAreServed allows a good request one refusal: that its run had ended, or that an earlier try had removed its Sandbox.
func requestsAreServed(x index, broken report) {
	for _, op := range x.Ops {
		last := op.last()
		late := op.Kind == opAnswer && last.Status == http.StatusNotFound || op.Kind == opCancel && last.Status == http.StatusConflict ||
			op.Kind == opRemove && last.Status == http.StatusNotFound && len(op.Tries) > 1
		if last.failed() && !op.Once || op.refused() && !op.Intruder && !late {
			broken("%s ended with %d after %d tries: %s", op.ID, last.Status, len(op.Tries), last.Problem)
		}
	}
}

func rollingGoesUnnoticed(x index, broken report) {
	for _, op := range x.Ops {
		if i := slices.IndexFunc(op.Tries, Try.failed); op.Rolling && i >= 0 {
			broken("%s got %d at %s: %s", op.ID, op.Tries[i].Status, op.Tries[i].Ended, op.Tries[i].Problem)
		}
	}
	for run, mark := range x.marks {
		if mark.Outcome == outcomeUnknown && x.rolling(run) {
			broken("Effect %s is unknown", mark.Effect)
		}
	}
	for _, run := range x.of(workflowErrand) {
		if x.rolling(run) && run.Status == api.StatusDone && !run.read(readNoted) {
			broken("the tool call of run %s got no result", run.ID)
		}
	}
}
