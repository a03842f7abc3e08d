package machine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// step is the working state of one call of Start or Step.
type step struct {
	before *Snapshot
	live   []Invocation // before the step
	root   *actor
	runVar map[string]any
	now    time.Time

	cause   Event   // what the step is for
	ending  *ending // of a run that is cleaning up
	handled bool    // whether any state has taken the ending's event

	sender map[string]any // of a Send or a Pick
	nobody string         // why it is refused after all

	invoked, timed int64 // the run's counters
	epoch          int64
	emitted        []map[string]any
	taken          []string
	presumed       []Presumed

	shared  map[string]sharedConversation // by the Agent's path; copied before a change
	holding []*call                       // the Turns that are owed an answer, whether or not they still live
	steered []Steer

	charts map[string]string // the last that each Open body has bound, by its path; copied before a change
	items  []ItemChange

	microsteps, emittedSize int
	cost                    uint64
}

func newStep(run Run, before *Snapshot, now time.Time) *step {
	return &step{
		before: before, now: now.UTC().Truncate(time.Microsecond), invoked: before.saved.Invoked, timed: before.saved.Timed,
		epoch: run.Epoch, runVar: run.Value(), shared: before.saved.Shared, charts: before.saved.Charts, ending: before.saved.Ending, handled: before.saved.Ending != nil,
	}
}

// Lookup gives the variables that every expression of a step has.
func (st *step) Lookup(name string) (any, bool) {
	switch name {
	case "run":
		return st.runVar, true
	case "now":
		return st.now, true
	}
	return nil, false
}

// Spend implements [expr.Meter].
func (st *step) Spend(cost uint64) error {
	if st.cost += cost; st.cost > MaxStepCost {
		return fmt.Errorf("the expressions of one step cost more than the limit of %d", MaxStepCost)
	}
	return nil
}

// exhausted reports that the step has no budget left, not even for an onError.
func (st *step) exhausted() bool { return st.cost > MaxStepCost || st.microsteps > MaxMicrosteps }

// survive, when deferred, makes a panic end this one run and not the process.
func (st *step) survive(next **Snapshot, work *Work) {
	if r := recover(); r != nil {
		*next, *work = st.defect(fmt.Sprint("panic: ", r))
	}
}

// conclude gathers the step's result. err is what no onError caught.
func (st *step) conclude(err error) (*Snapshot, Work) {
	next := &Snapshot{Status: Active}
	if st.ending != nil {
		if next, err = st.carryOnEnding(err); err == nil && !st.handled {
			return st.abandon(st.ending.Status, st.ending.Fault)
		}
	} else if failure, ok := errors.AsType[*slot.Failure](err); ok {
		next.Status, next.Output, err = Failed, failureFields(failure), nil
	} else if st.root.done {
		next.Status, next.Output = Done, st.root.output
	}
	if err == nil {
		_, err = st.root.weigh()
	}
	if err != nil {
		return st.defect(err.Error())
	}
	answered := st.release(next.Status == Active)
	if next.Status != Active {
		st.root.keepBody()
	}
	next.saved = saved{Run: st.before.saved.Run, Invoked: st.invoked, Timed: st.timed, Shared: st.shared, Root: st.root.save(), Ending: st.ending}
	next.saved.Filing, next.saved.Charts, next.saved.Workspaces = st.before.saved.Filing, st.charts, st.root.m.HasWorkspaces
	var live []Invocation
	if next.Status == Active {
		live = st.root.invocations(nil)
	}
	return next, Work{
		Started: without(live, st.live), Stopped: without(st.live, live), Emitted: st.emitted, Answered: answered, Steered: st.steered,
		Taken: st.taken, Presumed: st.presumed, Items: st.items,
	}
}

// abandon ends the run as it stood before the step.
func (st *step) abandon(status Status, fault string) (*Snapshot, Work) {
	next := &Snapshot{Status: status, Fault: fault, saved: st.before.saved}
	if status == Errored {
		next.saved.Failed = saveEvent(st.cause)
	}
	return next, Work{Stopped: st.live, Answered: st.unanswered()}
}

func without(all, others []Invocation) (rest []Invocation) {
	skip := make(map[string]bool, len(others))
	for _, inv := range others {
		skip[inv.ID] = true
	}
	for _, inv := range all {
		if !skip[inv.ID] {
			rest = append(rest, inv)
		}
	}
	return rest
}

func failureFields(f *slot.Failure) map[string]any {
	fields := map[string]any{"reason": f.Reason}
	if f.Detail != nil {
		fields["detail"] = f.Detail
	}
	return fields
}

func fits(what string, v any) error {
	if value.Size(v) > MaxValueSize {
		return fmt.Errorf("%s is larger than the limit of %d MiB", what, MaxValueSize>>20)
	}
	return nil
}

// OrEmpty reads an absent input as {}, where an object can stand.
func OrEmpty(input any, t *expr.Type) any {
	if input == nil && (t.Kind == expr.ObjectKind || t.Kind == expr.AnyKind) {
		return map[string]any{}
	}
	return input
}

// weigh adds up the values that an actor and its children hold.
func (a *actor) weigh() (int, error) {
	size := value.Size(a.context)
	if size > MaxValueSize {
		return 0, fmt.Errorf("%s: %w", a.m.Root.Pos, fits("the context", a.context))
	}
	size += value.Size(a.input) + value.Size(a.pool.Settled.V)
	if a.caller == nil {
		for _, text := range a.charts {
			size += len(text)
		}
	}
	for _, c := range a.calls {
		size += value.Size(c.data) + c.hold.size()
		if c.child != nil {
			below, err := c.child.weigh()
			if err != nil {
				return 0, err
			}
			size += below
		}
	}
	if size > MaxSnapshotSize {
		return 0, fmt.Errorf("the run's snapshot is larger than the limit of %d MiB", MaxSnapshotSize>>20)
	}
	return size, nil
}

// settled takes an Effect that has ended out of what the step may have to stop.
func (st *step) settled(id string) {
	st.live = slices.DeleteFunc(st.live, func(inv Invocation) bool { return inv.ID == id })
}
