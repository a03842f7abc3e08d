package machine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// MaxSteer is the length in bytes at which the text of a steer action is cut.
const MaxSteer = 16 << 10

// Turn is what the interpreter knows of an Agent's invocation.
type Turn struct {
	Agent        string // the invoke ids of the child Machines above it and the slot's key, joined by slashes
	Conversation string
	Menu         []*def.Event
	Outstanding  string // the event of a pick that has no answer yet, if any
	PickedAt     time.Time
}

// Steer is a Machine's message for an Agent.
type Steer struct {
	Agent, Text string
	From        string // the Agent whose words these are, or "" if they are the Machine's own
}

// sharedConversation tells which conversation the Turns of one Agent continue.
type sharedConversation struct {
	Epoch   int64 `json:"epoch,omitempty"`
	Machine int64 `json:"machine,omitempty"` // the number of the child Machine's call, or 0 for the run's own
}

func (c *call) isTurn() bool {
	_, ok := c.invoke.Slot.(slot.Agent)
	return ok
}

func (c *call) turn() *Turn {
	turn := &Turn{Agent: c.agent(), Conversation: c.conversation, Menu: c.invoke.Menu}
	if c.hold.open() {
		turn.Outstanding, turn.PickedAt = c.hold.Event, time.UnixMicro(c.hold.Since).UTC()
	}
	return turn
}

func (c *call) agent() string { return c.owner.slotPath(c.invoke.Src) }

func (a *actor) slotPath(key string) string {
	if a.caller == nil {
		return key
	}
	return a.caller.key() + "/" + key
}

// converse gives a starting Turn its conversation.
func (c *call) converse(continues bool) error {
	a := c.owner
	if !continues {
		// No slot's key has a dot, so this is never the name of a shared one.
		c.conversation = a.before.saved.Run + "/" + c.agent() + "/turn." + strconv.FormatInt(c.number, 10)
		return nil
	}
	shared, known := a.shared[c.agent()]
	if a.caller != nil && shared.Machine != a.caller.number {
		// A child Machine that is entered again is a new one, and remembers nothing.
		if shared.Machine = a.caller.number; known {
			shared.Epoch++
		}
		a.share(c.agent(), shared)
	}
	conversation := c.sharedName()
	if slices.ContainsFunc(a.calls, func(other *call) bool { return other.conversation == conversation }) {
		return fmt.Errorf("%s: two live Turns continue the conversation of %s", c.invoke.Pos, c.invoke.Src)
	}
	c.conversation = conversation
	return nil
}

func (c *call) sharedName() string {
	name := c.owner.before.saved.Run + "/" + c.agent()
	if epoch := c.owner.shared[c.agent()].Epoch; epoch > 0 {
		name += "/" + strconv.FormatInt(epoch, 10)
	}
	return name
}

func (st *step) share(agent string, shared sharedConversation) {
	all := map[string]sharedConversation{}
	maps.Copy(all, st.shared)
	all[agent], st.shared = shared, all
}

// atRest reports that nothing runs below a Turn's state, and that no timer there will move it within that state.
func (c *call) atRest() bool {
	state := c.invoke.State
	works := func(other *call) bool { return other.invoke.State.Below(state) }
	stays := func(t *def.Transition) bool { return t.Target != nil && t.Target.Below(state) }
	waits := func(t timer) bool { return t.state.Below(state) && slices.ContainsFunc(t.delay.Transitions, stays) }
	return !slices.ContainsFunc(c.owner.calls, works) && !slices.ContainsFunc(c.owner.timers, waits)
}

// reaches keeps a pick from the handlers of a Gate or another Agent, which may
// listen for an event of the same name, and a Gate's answer from an Agent's.
func (c *call) reaches(s *def.State, h *def.Handler) bool {
	home := c.invoke.State
	switch {
	case h.Owner == home:
		return true
	case !c.isTurn():
		return h.Owner == nil || slices.ContainsFunc(h.Owner.Invokes, isGate)
	case h.Owner != nil:
		return false
	}
	// With no owner it belongs to the parties below it, open or not.
	return home.Within(s) || !slices.ContainsFunc(c.owner.m.States[s.Index:s.End], func(below *def.State) bool { return awaits(below, h.Event) })
}

func isGate(invoke *def.Invoke) bool {
	_, ok := invoke.Slot.(slot.Party)
	return ok
}

func (st *step) pick(ev Pick) (func() error, error) {
	a, c := st.root.find(ev.From)
	if c == nil || !c.isTurn() {
		return nil, ErrNotRunning
	}
	if err := c.mayPick(ev); err != nil {
		return nil, err
	}
	sender := map[string]any{"via": c.invoke.Slot.Kind(), "name": c.agent(), "groups": []any{}, "checked": []any{}}
	apply, err := a.take(c, c.invoke.Src, Send{Type: ev.Type, Payload: ev.Payload, Sender: sender})
	if err == nil {
		c.hold = hold{ID: ev.ID, Event: ev.Type, Since: st.now.UnixMicro()}
		st.holding = append(st.holding, c)
	}
	return apply, err
}

func (c *call) mayPick(ev Pick) error {
	menu := make([]string, len(c.invoke.Menu))
	for i, event := range c.invoke.Menu {
		menu[i] = event.Name
	}
	switch {
	case !slices.Contains(menu, ev.Type):
		return unaccepted(c.invoke.Slot.Kind(), c.invoke.Src, ev.Type, menu)
	case c.hold.open():
		return &RefusedError{ev.Type, fmt.Sprintf("the pick %q is outstanding; wait for its answer", c.hold.Event)}
	case !c.atRest():
		return &RefusedError{ev.Type, "other work is going on; wait until a pick is allowed"}
	case !slices.Contains(c.invoke.Accepts, ev.Type):
		return &RefusedError{ev.Type, "it belongs to another Turn"}
	}
	if err := fits("the pick", ev.Payload); err != nil {
		return &InputError{err.Error()}
	}
	return nil
}

func (st *step) fault(ev PartyFault) (func() error, error) {
	a, c := st.root.find(ev.From)
	if c == nil || !c.isTurn() {
		return nil, ErrNotRunning
	}
	return func() error {
		a.event = map[string]any{"type": def.FaultEvent, "reason": ev.Reason, "agent": c.agent(), "instanceId": c.conversation}
		// One Agent's fault is not that of the Agents beside or below it.
		transitions, err := a.selectFor(def.FaultEvent, nil, func(s *def.State, h *def.Handler) bool {
			return c.invoke.State.Within(s) || h.Owner == c.invoke.State
		})
		if err != nil {
			return a.proceed(err)
		}
		if len(transitions) == 0 {
			err = fmt.Errorf("%s: no transition takes the %s of %s: %s", c.invoke.Pos, def.FaultEvent, c.agent(), ev.Reason)
			if a.caller.body() != nil {
				return a.proceed(err) // A Chart may leave it to its wrapper.
			}
			return err
		}
		if c.conversation == c.sharedName() {
			shared := st.shared[c.agent()]
			shared.Epoch++
			st.share(c.agent(), shared)
		}
		a.drop(c)
		a.reply(c, eventLink(a.event), transitions)
		return a.proceed(a.macrostep(transitions))
	}, nil
}

func (a *actor) steer(fields map[string]any) error {
	text := value.Text(fields["text"])
	if fields["text"] == nil || strings.TrimSpace(text) == "" {
		return nil
	}
	steer := Steer{Agent: a.slotPath(value.Text(fields["agent"])), Text: strings.ToValidUTF8(text[:min(len(text), MaxSteer)], "")}
	if from, ok := fields["from"].(string); ok {
		steer.From = a.slotPath(from)
	}
	a.steered = append(a.steered, steer)
	return a.countEmitted(len(steer.Text))
}
