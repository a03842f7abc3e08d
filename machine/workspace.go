package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Report says that a Sandbox has come to one of [def.Phases]. Phases may be skipped, and a repeat or a
// step back changes nothing.
//
// If the Sandbox fails or is lost before it is ready, its Workspace ends in a Failure whose reason is
// Message. After that, the body gets workspace.lost.
type Report struct {
	ID                     string // the Sandbox's invocation id
	Phase, Reason, Message string
}

func (Report) isEvent() {}

// phaseField is the key under which a Sandbox's Data has the last phase that the run took.
const phaseField = "phase"

// PhaseOf gives the last phase that a run has taken of a Sandbox's invocation.
func PhaseOf(inv Invocation) string {
	data, _ := inv.Data.(map[string]any)
	phase, _ := data[phaseField].(string)
	return cmp.Or(phase, def.Placing)
}

func (c *call) isSandbox() bool { return c.owner.m.Workspace != nil && c.invoke.Name == def.SandboxID }

// named gives one of a wrapper's two calls, or nil.
func (a *actor) named(id string) *call {
	if i := slices.IndexFunc(a.calls, func(c *call) bool { return c.invoke.Name == id }); i >= 0 {
		return a.calls[i]
	}
	return nil
}

// wrapper gives the nearest Workspace above a, or nil.
func (a *actor) wrapper() *actor {
	for c := a.caller; c != nil; c = c.owner.caller {
		if c.owner.m.Workspace != nil {
			return c.owner
		}
	}
	return nil
}

// workspace gives what a's slots know of the Workspace around them, or nil.
func (a *actor) workspace() *slot.Workspace {
	if w := a.wrapper(); w != nil {
		return &slot.Workspace{Repos: w.m.Workspace.SlotNames()}
	}
	return nil
}

// sandbox gives the id of the Sandbox in which a's Effects and Turns run, or "".
func (a *actor) sandbox() string {
	if w := a.wrapper(); w != nil && a.m.Workspace == nil {
		if c := w.named(def.SandboxID); c != nil {
			return c.id()
		}
	}
	return ""
}

// own gives the actor that has the states of a's file: a Workspace's body once that has begun, or else a.
func (a *actor) own() *actor {
	if body := a.named(def.BodyID); a.m.Workspace != nil && body != nil && body.child != nil {
		return body.child
	}
	return a
}

func (st *step) report(ev Report) (func() error, error) {
	a, c := st.root.find(ev.ID)
	if c == nil || !c.isSandbox() {
		return nil, ErrNotRunning
	}
	rank := func(phase string) int { return slices.Index(def.Phases, phase) }
	from, to, ready := rank(PhaseOf(Invocation{Data: c.data})), rank(ev.Phase), rank(def.Ready)
	switch {
	case to < 0:
		return nil, &InputError{fmt.Sprintf("a Sandbox has no phase %.100q; %s", ev.Phase, source.Suggest(ev.Phase, def.Phases))}
	case to <= from || from > ready:
		return func() error { return nil }, nil
	case from == ready:
		c.setPhase(def.Lost)
		return func() error { return a.lose(c, ev) }, nil
	}
	c.setPhase(ev.Phase)
	if to > ready {
		return func() error { return a.proceed(a.failToProvision(ev)) }, nil
	}
	return func() error { return a.proceed(a.pass(def.Phases[from+1 : to+1]...)) }, nil
}

func (c *call) setPhase(phase string) {
	data := maps.Clone(c.data.(map[string]any))
	data[phaseField], c.data = phase, data
}

// pass moves a wrapper through the state of each phase.
func (a *actor) pass(phases ...string) error {
	for _, phase := range phases {
		a.event = map[string]any{"type": def.PhaseEvent(phase)}
		transitions, err := a.selectFor(def.PhaseEvent(phase), nil, everywhere)
		if err == nil {
			err = a.macrostep(transitions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) failToProvision(ev Report) error {
	if err := a.pass(def.Unusable); err != nil {
		return err
	}
	failure := &slot.Failure{Reason: cmp.Or(ev.Message, "the Sandbox could not be provisioned")}
	if ev.Reason != "" {
		failure.Detail = map[string]any{"reason": ev.Reason}
	}
	return failure
}

// lose gives a wrapper's body workspace.lost.
func (a *actor) lose(sandbox *call, ev Report) error {
	body := a.own()
	body.event = map[string]any{"type": def.LostEvent, "reason": ev.Reason, "message": ev.Message}
	transitions, err := body.selectFor(def.LostEvent, nil, everywhere)
	switch {
	case err != nil:
		return body.proceed(err)
	case len(transitions) > 0:
		body.reply(sandbox, eventLink(body.event), transitions)
		return body.proceed(body.macrostep(transitions))
	case a.frozen[a.m.Root]:
		return nil // The route may be that of a frozen state. The cleanup goes on, and its Effects say how they fare.
	}
	return fmt.Errorf("%s: no transition takes %s: %s", sandbox.invoke.Pos, def.LostEvent, cmp.Or(ev.Message, ev.Reason, "the Sandbox is gone"))
}

// keepBody lets a run that has ended show the states and the context in which its body ended.
func (a *actor) keepBody() {
	if a.endedBody != nil {
		a.calls = append(a.calls, a.endedBody)
	}
}

// adoptWorkspace refuses a migration that would need another Sandbox than the one that the run has.
func (a *actor) adoptWorkspace(old *actor) error {
	switch was, w := old.m.Workspace, a.m.Workspace; {
	case was == nil && w != nil:
		return errors.New("it now has a Workspace, which begins only as the Machine does")
	case was != nil && w == nil:
		return errors.New("it no longer has its Workspace")
	case was != nil && was.Key != w.Key:
		return errors.New("its Workspace now needs another Sandbox: the Repo Slots, Size, images, secrets, stdio servers or what the Sandbox Effector does have changed")
	}
	return nil
}

func (ev Report) saved() *savedEvent {
	return &savedEvent{Kind: "report", From: ev.ID, Text: ev.Phase, Value: value.Stored{V: map[string]any{"reason": ev.Reason, "message": ev.Message}}}
}
