package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// A cancel or a defect freezes every active state: it loses its timers, Gates, Turns and Effects,
// and takes no transition but one for run.cancel or run.error. So only the states that a cleanup
// enters can move the run. Frozen states are offered the event from the inside out, each when
// nothing is left to wait for, and the run ends when none is left to ask.

// maxFault is the length in characters at which a defect's words are cut.
const maxFault = 2000

// ending is why a run is cleaning up, as it is stored. Snapshots share it.
type ending struct {
	Status  Status       `json:"status"`
	Fault   string       `json:"fault,omitempty"`
	Event   value.Stored `json:"event"`
	Failure value.Stored `json:"failure,omitzero"` // the first in which a Machine's cleanup ended
}

// Ending gives the status that a run will have once it has cleaned up, or "" if it is not cleaning up.
func (s *Snapshot) Ending() Status {
	if s.Status != Active || s.saved.Ending == nil {
		return ""
	}
	return s.saved.Ending.Status
}

func (st *step) cancel(ev Cancel) {
	if st.ending != nil {
		return
	}
	sender := map[string]any{"via": "", "name": "", "groups": []any{}, "checked": []any{}}
	maps.Copy(sender, ev.Sender)
	sender["party"], sender["id"] = "caller", ""
	st.interrupt(Cancelled, "", map[string]any{"type": def.CancelEvent, "sender": sender})
}

// defect gives up the step, and offers run.error to the run as it stood before.
func (st *step) defect(fault string) (next *Snapshot, work Work) {
	// A fault can quote users' data, and the host stores it as text.
	fault = strings.ReplaceAll(fmt.Sprintf("%.*s", maxFault, strings.ToValidUTF8(fault, "?")), "\x00", `\x00`)
	if st.ending != nil {
		after := "a cancel"
		if st.ending.Status == Errored {
			after = "this defect: " + st.ending.Fault
		}
		return st.abandon(Errored, fault+"; that ended the cleanup after "+after)
	}

	again := newStep(Run{}, st.before, st.now)
	again.runVar, again.live, again.cause = st.runVar, st.live, st.cause
	again.ending = &ending{Status: Errored, Fault: fault} // From here on, a panic is the cleanup's.
	defer func() { work.Answered = st.unanswered() }()
	defer again.survive(&next, &work)
	root := again.newActor(st.root.m, nil, nil)
	again.root = root
	err := root.restore(st.before.saved.Root)
	if len(root.active) == 0 {
		// The start itself failed. If the context was the cause, its keys are null.
		root.context, _ = root.initialContext()
		root.active = root.m.Initial()
	}
	again.interrupt(Errored, fault, map[string]any{"type": def.ErrorEvent, "error": errorFields(errors.New(fault)), "cause": again.causeFields()})
	return again.conclude(err)
}

// causeFields gives the step's event as run.error tells of it.
func (st *step) causeFields() map[string]any {
	fields := map[string]any{"type": def.ErrorEvent}
	switch ev := st.cause.(type) {
	case starting:
		fields["type"] = def.StartEvent
	case Send:
		maps.Copy(fields, ev.Payload)
		fields["type"] = ev.Type
	case Pick:
		maps.Copy(fields, ev.Payload)
		fields["type"] = ev.Type
	case PartyFault:
		fields["type"], fields["reason"] = def.FaultEvent, ev.Reason
	case Settle:
		_, c := st.root.find(ev.ID)
		fields["type"], fields["output"] = c.invoke.DoneEvent(), c.invoke.Slot.(slot.Effect).Settle(ev.Output)
	case Timeout:
		fields["type"] = st.before.Timers()[0].Event
	case Report:
		fields["type"], fields["reason"], fields["message"] = def.PhaseEvent(ev.Phase), ev.Reason, ev.Message
	case Take:
		fields["type"], fields["item"] = "pool.take", ev.Item.ID
	}
	return fields
}

// interrupt freezes the whole run. An Effect that still runs stays for now, since its state may wait for it.
func (st *step) interrupt(status Status, fault string, event map[string]any) {
	interrupted := []any{}
	for _, inv := range st.root.invocations(nil) {
		if _, ok := inv.Slot.(slot.Effect); ok {
			interrupted = append(interrupted, inv.Address)
		}
	}
	event["interrupted"] = interrupted
	st.ending = &ending{Status: status, Fault: fault, Event: value.Stored{V: event}}
	st.root.walk(func(a *actor) {
		a.frozen = map[*def.State]bool{}
		for _, s := range a.active {
			a.frozen[s] = true
		}
		a.unasked, a.timers = maps.Clone(a.frozen), nil
		a.calls = slices.DeleteFunc(a.calls, func(c *call) bool {
			_, isEffect := c.invoke.Slot.(slot.Effect)
			runs := isEffect && slices.ContainsFunc(st.live, func(inv Invocation) bool { return inv.ID == c.id() })
			return c.child == nil && !runs && !c.isSandbox()
		})
	})
}

// carryOnEnding goes on with the cleanup after the step's own event, which gave err.
func (st *step) carryOnEnding(err error) (*Snapshot, error) {
	if err == nil {
		err = st.root.cleanUp()
	}
	next := &Snapshot{Status: Active, Fault: st.ending.Fault}
	over := err != nil || !st.root.busy()
	if err = st.keepFailure(err); over {
		next.Status, next.Output = st.ending.Status, st.ending.Failure.V
	}
	return next, err
}

// keepFailure takes a Failure as the end of one Machine's cleanup, and gives back any other error.
func (st *step) keepFailure(err error) error {
	failure, ok := errors.AsType[*slot.Failure](err)
	if !ok {
		return err
	}
	if kept := *st.ending; kept.Failure.V == nil {
		kept.Failure.V = failureFields(failure)
		st.ending = &kept
	}
	return nil
}

// cleanUp takes a Machine's cleanup as far as it goes without waiting: its children's first.
func (a *actor) cleanUp() error {
	for _, c := range slices.Clone(a.calls) {
		if c.child == nil || !a.frozen[c.invoke.State] {
			continue
		}
		if err := c.child.cleanUp(); err != nil || !c.child.busy() {
			if err := a.keepFailure(err); err != nil {
				return err
			}
			a.drop(c)
		}
	}
	for !a.done && len(a.unasked) > 0 && !a.busy() {
		if err := a.offerEnding(); err != nil {
			return err
		}
	}
	if a.m.Workspace == nil || !a.busy() { // A Sandbox stays while its body cleans up.
		a.calls = slices.DeleteFunc(a.calls, (*call).frozen)
	}
	return nil
}

// busy reports whether the cleanup has anything to wait for.
func (a *actor) busy() bool {
	return len(a.timers) > 0 || slices.ContainsFunc(a.calls, func(c *call) bool { return !c.frozen() })
}

// frozen reports an Effect or a Sandbox that no state waits for any more.
func (c *call) frozen() bool { return c.child == nil && c.owner.frozen[c.invoke.State] }

// offerEnding gives the event to the innermost states that take it, of those not yet asked.
func (a *actor) offerEnding() error {
	a.event, _ = a.ending.Event.V.(map[string]any)
	a.offering = true
	offered, err := a.offers(a.m.Root, value.Text(a.event["type"]), nil, func(s *def.State, _ *def.Handler) bool { return a.unasked[s] })
	if err != nil || len(offered) == 0 {
		a.offering, a.unasked = false, nil
		return err
	}
	a.handled = true
	taken := a.narrowest(offered)
	for _, t := range taken {
		maps.DeleteFunc(a.unasked, func(s *def.State, _ bool) bool { return s.Within(t.Source) })
		if t.Target == nil && slices.ContainsFunc(a.calls, func(c *call) bool { return c.invoke.State == t.Source }) {
			a.thaw(t.Source) // It waits for its Effect.
		}
	}
	a.calls = slices.DeleteFunc(a.calls, (*call).frozen)
	err = a.microstep(taken)
	if a.offering = false; err == nil {
		err = a.macrostep(nil)
	}
	if err != nil {
		return err
	}
	return a.startCalls()
}

// narrowest leaves for later a transition that would exit the state of another.
func (a *actor) narrowest(offered []*def.Transition) (taken []*def.Transition) {
	slices.SortStableFunc(offered, func(t, u *def.Transition) int { return len(a.exits(t)) - len(a.exits(u)) })
	for _, t := range offered {
		exits := a.exits(t)
		if !slices.ContainsFunc(taken, func(u *def.Transition) bool { return overlap(exits, a.exits(u)) || slices.Contains(exits, u.Source) }) {
			taken = append(taken, t)
		}
	}
	return taken
}

// freezeBystanders keeps the regions beside a cleanup's target from starting their normal course anew.
func (a *actor) freezeBystanders(entered []*def.State, transitions []*def.Transition) {
	for _, s := range entered {
		if !slices.ContainsFunc(transitions, func(t *def.Transition) bool { return t.Aims(s) }) {
			a.frozen[s] = true
		}
	}
}

func (a *actor) thaw(s *def.State) {
	delete(a.frozen, s)
	delete(a.unasked, s)
}

func pathsOf(states map[*def.State]bool) (paths []string) {
	for s := range states {
		paths = append(paths, s.Path)
	}
	slices.Sort(paths)
	return paths
}

func (a *actor) activeAmong(paths []string) map[*def.State]bool {
	if len(paths) == 0 {
		return nil
	}
	states := map[*def.State]bool{}
	for _, s := range a.active {
		if _, found := slices.BinarySearch(paths, s.Path); found {
			states[s] = true
		}
	}
	return states
}
