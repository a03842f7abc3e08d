package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Each of send, pick, fault, settle and timeout first refuses what would change nothing, and
// then gives the function that applies its event.

func (st *step) send(ev Send) (func() error, error) {
	a, c := st.root.find(ev.From)
	if c == nil {
		return nil, ErrNotRunning
	}
	if _, ok := c.invoke.Slot.(slot.Party); !ok {
		return nil, ErrNotRunning
	}
	if !slices.Contains(c.invoke.Accepts, ev.Type) {
		return nil, unaccepted(c.invoke.Slot.Kind(), c.invoke.Name, ev.Type, c.invoke.Accepts)
	}
	return a.take(c, c.invoke.Name, ev)
}

func unaccepted(kind, name, event string, accepts []string) error {
	message := fmt.Sprintf("%s %q does not accept the event %.100q", kind, name, event)
	return &InputError{strings.TrimSuffix(message+"; "+source.Suggest(event, accepts), "; ")}
}

// take offers the Machine an event from c, whose sender has this id.
func (a *actor) take(c *call, id string, ev Send) (func() error, error) {
	event, err := a.admit(c.invoke.Slot.Kind(), id, ev)
	if err != nil {
		return nil, err
	}
	a.event, a.sender = event, ev.Sender
	transitions, defect := a.selectFor(ev.Type, c.invoke.State, c.reaches)
	if defect == nil && len(transitions) == 0 {
		return nil, &RefusedError{ev.Type, a.whyRefused(c, ev.Type)}
	}
	return func() error {
		if defect != nil {
			return a.proceed(defect)
		}
		a.reply(c, eventLink(event), transitions)
		return a.proceed(a.macrostep(transitions))
	}, nil
}

// whyRefused tells a guard's refusal from an event that no active state listens for.
func (a *actor) whyRefused(from *call, event string) string {
	if slices.ContainsFunc(a.active, func(s *def.State) bool {
		h := s.Handler(event)
		return h != nil && len(h.Transitions) > 0 && from.reaches(s, h)
	}) {
		return "a guard refused it"
	}
	return "no active state handles it"
}

// notePerson notices an expression that failed for want of a person. An answer that leads to one
// is refused: it neither passes a guard about people, nor ends the run as a defect.
func (st *step) notePerson(err error) {
	failed, ok := errors.AsType[*expr.Error](err)
	switch {
	case !ok:
	case failed.Lacks("sender", "person") && st.sender["person"] == nil:
		st.nobody = "a guard or action asks which person sent it, and the sender is no known person"
	case failed.Lacks("startedBy", "person"):
		st.nobody = "a guard or action asks which person started the run, and no known person did"
	}
}

// admit checks a party's event, and gives it as expressions see it.
func (a *actor) admit(party, id string, ev Send) (map[string]any, error) {
	if _, forged := ev.Payload["sender"]; forged {
		return nil, &InputError{`an event cannot have the field "sender": jr2 sets it`}
	}
	event, err := a.newEvent(ev.Type, ev.Payload)
	if err != nil {
		return nil, &InputError{err.Error()}
	}
	sender := map[string]any{}
	maps.Copy(sender, ev.Sender)
	sender["party"], sender["id"] = party, id
	event["sender"] = sender
	return event, nil
}

// newEvent holds a payload to its event's schema, and gives it its type.
func (a *actor) newEvent(name string, payload map[string]any) (map[string]any, error) {
	fields := make(map[string]any, len(payload)+2)
	maps.Copy(fields, payload)
	delete(fields, "type")
	parsed, err := a.m.Events[name].Input.Parse(fields)
	if err != nil {
		return nil, fmt.Errorf("the event %q misses its schema: %w", name, err)
	}
	event := parsed.(map[string]any)
	event["type"] = name
	return event, nil
}

func (st *step) settle(ev Settle) (func() error, error) {
	a, c := st.root.find(ev.ID)
	if c == nil {
		return nil, ErrNotRunning
	}
	effect, ok := c.invoke.Slot.(slot.Effect)
	if !ok {
		return nil, ErrNotRunning
	}
	st.settled(ev.ID)
	return func() error { return a.proceed(a.finish(c, effect.Settle(ev.Output), nil)) }, nil
}

func (st *step) timeout() (func() error, error) {
	var a *actor
	var first timer
	st.root.walk(func(owner *actor) {
		for _, t := range owner.timers {
			if a == nil || cmp.Or(t.at.Compare(first.at), cmp.Compare(t.order, first.order)) < 0 {
				a, first = owner, t
			}
		}
	})
	if a == nil {
		return nil, ErrNotRunning
	}
	return func() error {
		a.timers = slices.DeleteFunc(a.timers, func(t timer) bool { return t.order == first.order })
		a.event = map[string]any{"type": first.delay.Event()}
		transitions, err := a.firstEnabled(first.delay.Transitions)
		if err == nil {
			err = a.macrostep(transitions)
		}
		return a.proceed(err)
	}, nil
}

// AcceptsNow narrows the events that a party or an Agent may send to those that its
// Machine's guards do not rule out. It cannot see a payload, so a guard that
// depends on the event counts as enabled. An Agent may send none
// unless it is at Rest.
func (s *Snapshot) AcceptsNow(m *def.Machine, run Run, id string, now time.Time) []string {
	accepts := []string{}
	st, err := restore(m, run, s, now)
	if err != nil || s.Status != Active {
		return accepts
	}
	a, c := st.root.find(id)
	if c == nil || c.isTurn() && !c.atRest() {
		return accepts
	}
	for _, name := range c.invoke.Accepts {
		if transitions, err := a.selectFor(name, c.invoke.State, c.reaches); err != nil || len(transitions) > 0 {
			accepts = append(accepts, name)
		}
	}
	return accepts
}
