package machine

import (
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/value"
)

// saved is the tree of actors as it is stored. States are named by their paths,
// and times are Unix microseconds.
type saved struct {
	Run     string                        `json:"run"`
	Invoked int64                         `json:"invoked,omitempty"`
	Timed   int64                         `json:"timed,omitempty"`
	Shared  map[string]sharedConversation `json:"shared,omitempty"`
	Charts  map[string]string             `json:"charts,omitempty"`
	Filing  filing                        `json:"filing,omitzero"`
	Root    *savedActor                   `json:"root"`
	Ending  *ending                       `json:"ending,omitempty"`
	Failed  *savedEvent                   `json:"failed,omitempty"` // of a run that can be retried

	// Workspaces says that the run's Machine has some. It is stored as the format.
	Workspaces bool `json:"-"`
}

type savedActor struct {
	Input   value.Stored        `json:"input,omitzero"`
	Context value.Stored        `json:"context,omitzero"`
	Leaves  []string            `json:"in,omitempty"`
	History map[string][]string `json:"history,omitempty"`
	Timers  []savedTimer        `json:"timers,omitempty"`
	Calls   []savedCall         `json:"calls,omitempty"`
	Frozen  []string            `json:"frozen,omitempty"`
	Unasked []string            `json:"unasked,omitempty"`
	Pool    poolState           `json:"pool,omitzero"`
}

type savedTimer struct {
	State string `json:"state"`
	After string `json:"after"`
	At    int64  `json:"at"`
	Order int64  `json:"n"`
}

type savedCall struct {
	State  string       `json:"state"`
	Name   string       `json:"id"`
	Number int64        `json:"n"`
	Since  int64        `json:"since"`
	Data   value.Stored `json:"data,omitzero"`
	Child  *savedActor  `json:"child,omitempty"`

	Conversation string `json:"conversation,omitempty"`
	Hold         hold   `json:"hold,omitzero"`
	Item         string `json:"item,omitempty"`
	Spent        spent  `json:"spent,omitzero"`
}

func (s *savedActor) allTimers(timers []savedTimer) []savedTimer {
	timers = append(timers, s.Timers...)
	for _, c := range s.Calls {
		if c.Child != nil {
			timers = c.Child.allTimers(timers)
		}
	}
	return timers
}

func (a *actor) save() *savedActor {
	s := &savedActor{Input: value.Stored{V: a.input}, Frozen: pathsOf(a.frozen), Unasked: pathsOf(a.unasked), Pool: a.pool}
	if len(a.context) > 0 {
		s.Context.V = a.context
	}
	for _, state := range a.active {
		if len(state.Children) == 0 {
			s.Leaves = append(s.Leaves, state.Path)
		}
	}
	for history, states := range a.records {
		if s.History == nil {
			s.History = map[string][]string{}
		}
		for _, state := range states {
			s.History[history.Path] = append(s.History[history.Path], state.Path)
		}
	}
	for _, t := range a.timers {
		s.Timers = append(s.Timers, savedTimer{t.state.Path, t.delay.Key, t.at.UnixMicro(), t.order})
	}
	for _, c := range a.calls {
		if c.number == 0 {
			continue // a Failure ended the run before it started
		}
		call := savedCall{
			State: c.invoke.State.Path, Name: c.invoke.Name, Number: c.number, Since: c.since.UnixMicro(), Data: value.Stored{V: c.data},
			Conversation: c.conversation, Hold: c.hold, Item: c.item, Spent: c.spent,
		}
		if c.child != nil {
			call.Child = c.child.save()
		}
		s.Calls = append(s.Calls, call)
	}
	return s
}

// restore makes the actors of a snapshot, to be changed freely.
func restore(m *def.Machine, run Run, s *Snapshot, now time.Time) (*step, error) {
	st := newStep(run, s, now)
	st.root = st.newActor(m, nil, nil)
	return st, st.root.restore(s.saved.Root)
}

func (a *actor) restore(s *savedActor) error {
	if s == nil {
		return ErrMismatch
	}
	a.input, a.pool = s.Input.V, s.Pool
	if context, ok := s.Context.V.(map[string]any); ok {
		a.context = context
	}
	leaves, err := a.states(s.Leaves...)
	if err != nil {
		return err
	}
	for _, state := range leaves {
		for ; state != nil; state = state.Parent {
			a.active = append(a.active, state)
		}
	}
	slices.SortFunc(a.active, documentOrder)
	a.active = slices.Compact(a.active)
	a.frozen, a.unasked = a.activeAmong(s.Frozen), a.activeAmong(s.Unasked)
	for history, paths := range s.History {
		states, err := a.states(append([]string{history}, paths...)...)
		if err != nil {
			return err
		}
		a.records[states[0]] = states[1:]
	}
	for _, t := range s.Timers {
		if err := a.restoreTimer(t); err != nil {
			return err
		}
	}
	for _, c := range s.Calls {
		if err := a.restoreCall(c); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) states(paths ...string) ([]*def.State, error) {
	states := make([]*def.State, len(paths))
	for i, path := range paths {
		if states[i] = a.m.ByPath[path]; states[i] == nil {
			return nil, fmt.Errorf("%w: %s has no state %q", ErrMismatch, a.m.Name, path)
		}
	}
	return states, nil
}

func (a *actor) restoreTimer(t savedTimer) error {
	if state := a.m.ByPath[t.State]; state != nil {
		for _, delay := range state.After {
			if delay.Key == t.After {
				a.timers = append(a.timers, timer{state, delay, time.UnixMicro(t.At).UTC(), t.Order})
				return nil
			}
		}
	}
	return fmt.Errorf("%w: %s has no timer %s in %q", ErrMismatch, a.m.Name, t.After, t.State)
}

func (a *actor) restoreCall(s savedCall) error {
	if state := a.m.ByPath[s.State]; state != nil {
		for _, invoke := range state.Invokes {
			if invoke.Name != s.Name {
				continue
			}
			c := &call{owner: a, invoke: invoke, number: s.Number, since: time.UnixMicro(s.Since).UTC(), data: s.Data.V}
			c.item, c.spent, a.calls = s.Item, s.Spent, append(a.calls, c)
			if c.conversation, c.hold = s.Conversation, s.Hold; c.hold.open() {
				a.holding = append(a.holding, c)
			}
			if s.Child == nil {
				return nil
			}
			m, err := c.machine()
			if err != nil {
				return err
			}
			c.child = a.newActor(m, c, nil)
			return c.child.restore(s.Child)
		}
	}
	return fmt.Errorf("%w: %s has no invoke %s in %q", ErrMismatch, a.m.Name, s.Name, s.State)
}

// machine gives the Machine that a restored call runs.
func (c *call) machine() (*def.Machine, error) {
	switch kind := c.invoke.Slot.(type) {
	case def.Child:
		return kind.Machine(), nil
	case def.Body:
		return kind.Bind(c.owner.charts[c.key()])
	}
	return nil, fmt.Errorf("%w: %s is no child Machine", ErrMismatch, c.invoke.Src)
}
