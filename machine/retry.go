package machine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// ErrCleanedUp reports a run that [Retry] refuses because it has handled run.error.
var ErrCleanedUp = errors.New("the run has cleaned up after its defect, so its last good state no longer holds: start a new run")

// Presumed is the outcome that a run takes for an Effect whose own was dropped.
type Presumed struct{ ID, Src, Outcome string }

// The events that no host sends.
type (
	starting struct{}
	resuming struct{} // in place of a Fault, which no retry could get past
)

func (starting) isEvent() {}
func (resuming) isEvent() {}

// savedEvent is the event of a step that met a defect, as it is stored.
type savedEvent struct {
	Kind   string       `json:"kind"`
	From   string       `json:"from,omitempty"`
	Text   string       `json:"text,omitempty"` // its type, or a fault's reason
	Value  value.Stored `json:"value,omitzero"`
	Sender value.Stored `json:"sender,omitzero"`
}

func saveEvent(ev Event) *savedEvent {
	switch ev := ev.(type) {
	case starting:
		return &savedEvent{Kind: "start"}
	case Send:
		return &savedEvent{"send", ev.From, ev.Type, value.Stored{V: ev.Payload}, value.Stored{V: ev.Sender}}
	case Pick:
		return &savedEvent{Kind: "pick", From: ev.From, Text: ev.Type, Value: value.Stored{V: ev.Payload}}
	case PartyFault:
		return &savedEvent{Kind: "fault", From: ev.From, Text: ev.Reason}
	case Settle:
		return &savedEvent{Kind: "settle", From: ev.ID, Value: value.Stored{V: ev.Output}}
	case Timeout:
		return &savedEvent{Kind: "timeout"}
	case Report:
		return ev.saved()
	case Cancel:
		return &savedEvent{Kind: "cancel", Sender: value.Stored{V: ev.Sender}}
	}
	return &savedEvent{Kind: "resume"}
}

func (s *savedEvent) event() Event {
	payload, _ := s.Value.V.(map[string]any)
	sender, _ := s.Sender.V.(map[string]any)
	switch s.Kind {
	case "start":
		return starting{}
	case "send":
		return Send{From: s.From, Type: s.Text, Payload: payload, Sender: sender}
	case "pick":
		return Pick{From: s.From, Type: s.Text, Payload: payload}
	case "fault":
		return PartyFault{From: s.From, Reason: s.Text}
	case "settle":
		return Settle{ID: s.From, Output: s.Value.V}
	case "timeout":
		return Timeout{}
	case "report":
		return Report{ID: s.From, Phase: s.Text, Reason: value.Text(payload["reason"]), Message: value.Text(payload["message"])}
	case "cancel":
		return Cancel{Sender: sender}
	}
	return resuming{}
}

// Retryable gives nil for a run that [Retry] can take, and else the reason.
func (s *Snapshot) Retryable() error {
	switch {
	case s.Status != Errored:
		return fmt.Errorf("the run is %s, and only one that ended as error can be retried", s.Status)
	case s.saved.Failed == nil:
		return ErrCleanedUp
	}
	return nil
}

// Stopped lists the Gates, Turns and Effects that were live in an [Errored] run's last good snapshot.
func (s *Snapshot) Stopped(m *def.Machine) []Invocation {
	return (&Snapshot{Status: Active, saved: s.saved}).Invocations(m)
}

// Retry gives an [Errored] run its failed event again, from its last good snapshot.
//
// Its Gates and Sandboxes start again under their old ids, and its timers keep their deadlines. Nothing that the
// defect stopped is begun again: if the run still waits for it after the event, a Turn gets
// agent.fault and an Effect the outcome unknown, or unreachable if its id is in neverSent.
// With any error, nothing changed.
func Retry(m *def.Machine, run Run, s *Snapshot, neverSent []string, now time.Time) (*Snapshot, Work, error) {
	if err := s.Retryable(); err != nil {
		return nil, Work{}, err
	}
	good := &Snapshot{Status: Active, saved: s.saved}
	good.saved.Failed = nil
	st, err := restore(m, run, good, now)
	if err != nil {
		return nil, Work{}, err
	}
	st.cause = s.saved.Failed.event()
	stopped := st.root.invocations(nil)
	_, cancels := st.cause.(Cancel)
	if cancels {
		st.live = stopped // So that a handler can wait for its state's Effect, as at the first try.
	}
	next, work, err := st.play(func() error {
		if st.live = nil; cancels {
			if err := st.root.cleanUp(); err != nil {
				return err
			}
		}
		return st.endStopped(stopped, neverSent)
	})
	work.Answered = nil // Those Turns were told that they were over.
	return next, work, err
}

// endStopped ends those of the stopped Effects and Turns for which the run still waits.
func (st *step) endStopped(stopped []Invocation, neverSent []string) error {
	for _, inv := range stopped {
		var apply func() error
		switch inv.Slot.(type) {
		case slot.Agent:
			apply, _ = st.fault(PartyFault{From: inv.ID, Reason: "a defect of the run stopped this Turn"})
		case slot.Effect:
			outcome, reason := "unknown", "a defect of the run stopped this Effect, and the call may have gone out"
			if slices.Contains(neverSent, inv.ID) {
				outcome, reason = "unreachable", "a defect of the run stopped this Effect before it was sent"
			}
			if apply, _ = st.settle(Settle{ID: inv.ID, Output: map[string]any{"outcome": outcome, "reason": reason}}); apply != nil {
				st.presumed = append(st.presumed, Presumed{inv.ID, inv.Src, outcome})
			}
		}
		if apply == nil { // It is a Gate or a Sandbox, or the run has left its state.
			continue
		}
		if err := apply(); err != nil {
			return err
		}
	}
	return nil
}
