package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
)

// call is an invoke whose state is active.
type call struct {
	owner  *actor
	invoke *def.Invoke
	input  any // as evaluated on entry; never saved

	number  int64 // 0 until it starts
	since   time.Time
	data    any
	request *slot.Request
	child   *actor

	conversation string // of a Turn
	hold         hold   // of a Turn
	item         string // of a Pool's worker
	spent        spent  // of an Open body
	refusal      any    // the output of an Open body whose Chart was not admitted
}

func (c *call) id() string { return c.owner.before.saved.Run + "." + strconv.FormatInt(c.number, 10) }

func (c *call) path() []string {
	if c.owner.caller == nil {
		return []string{c.name()}
	}
	return append(c.owner.caller.path(), c.name())
}

func (c *call) name() string { return cmp.Or(c.item, c.invoke.Name) }

func (c *call) address() string { return strings.Join(c.path(), ".") }

// key is the call's path, joined by slashes. No two live calls have the same.
func (c *call) key() string { return c.owner.slotPath(Segment(c.name())) }

// Segment spells an invoke's id in such a path. That of a Pool's worker is any text.
var Segment = strings.NewReplacer("%", "%25", "/", "%2F").Replace

// inputOf gives an invoke's input as its state is entered.
func (a *actor) inputOf(invoke *def.Invoke) (any, error) {
	if a.m.Workspace != nil {
		return a.input, nil
	}
	input, err := a.eval("the invoke's input", invoke.Input)
	if err != nil || invoke.FromPick == nil {
		return OrEmpty(input, invoke.Slot.Input()), err
	}
	if a.event["type"] != invoke.FromPick.Name {
		return nil, fmt.Errorf("%s: fromPick reads %q, but %q entered the state", invoke.Pos, invoke.FromPick.Name, a.event["type"])
	}
	fields := maps.Clone(a.event)
	maps.DeleteFunc(fields, func(name string, _ any) bool { return !invoke.TakesParam(name) })
	fill, _ := input.(map[string]any)
	maps.Copy(fields, fill)
	return fields, nil
}

// proceed starts what a's macrostep left to start. If a is a child that has
// ended, it tells the parent, and so on up. Its error is one that nothing caught.
func (a *actor) proceed(err error) error {
	if err == nil {
		err = a.startCalls()
	}
	a.notePerson(err)
	if a.caller == nil || err == nil && !a.done {
		return err
	}
	parent := a.caller.owner
	return parent.proceed(parent.finish(a.caller, a.output, err))
}

// startCalls starts invokes only once the Machine rests, so that a state which
// is left in the same macrostep starts nothing.
func (a *actor) startCalls() error {
	for {
		i := slices.IndexFunc(a.calls, func(c *call) bool { return c.number == 0 })
		if i < 0 {
			if reads, err := a.tend(); !reads || err != nil {
				return err
			}
			continue
		}
		c := a.calls[i]
		switch err := a.startCall(c); {
		case err != nil:
			if err := a.finish(c, nil, err); err != nil {
				return err
			}
		case c.refusal != nil:
			if err := a.finish(c, c.refusal, nil); err != nil {
				return err
			}
		case c.child != nil && c.child.done:
			if err := a.finish(c, c.child.output, nil); err != nil {
				return err
			}
		}
	}
}

func (a *actor) startCall(c *call) error {
	a.invoked++
	c.number, c.since = a.invoked, a.now
	if _, gate := c.invoke.Slot.(slot.Party); gate {
		c.number += a.epoch
	}
	started, err := c.invoke.Slot.Start(slot.Call{ID: c.id(), Input: c.input, Vars: a.step, Item: c.item, Workspace: a.workspace()})
	if err != nil {
		return fmt.Errorf("%s: invoke %s: %w", c.invoke.Pos, c.invoke.Src, err)
	}
	if err := a.checkFanOut(); err != nil {
		return err
	}
	switch kind := c.invoke.Slot.(type) {
	case def.Body:
		return a.openBody(c, kind, started.Data)
	case def.Child:
		if err := a.countMicrostep(c.invoke.Pos); err != nil {
			return err
		}
		c.child = a.newActor(kind.Machine(), c, started.Data)
		return c.child.start()
	case slot.Agent:
		if err := cmp.Or(a.charge(spent{Turns: 1}), c.converse(started.Continues)); err != nil {
			return err
		}
	case slot.Party:
		if a.root.addressTaken(c) {
			return fmt.Errorf("%s: two open Gates have the address %q", c.invoke.Pos, c.address())
		}
	}
	c.data, c.request = started.Data, started.Request
	return nil
}

// addressTaken finds a clash between the Gates of different Machines, such as a
// state a.b beside a Gate b in a child a. The checker finds those within one.
func (a *actor) addressTaken(c *call) (taken bool) {
	address := c.address()
	a.walk(func(other *actor) {
		if other == c.owner {
			return
		}
		for _, open := range other.calls {
			if _, party := open.invoke.Slot.(slot.Party); party && open.number > 0 && strings.HasSuffix(address, open.invoke.Name) {
				taken = taken || open.address() == address
			}
		}
	})
	return taken
}

// finish ends a call with an output or an error, and takes its onDone or
// onError. An error that no arm takes is returned, to climb further.
func (a *actor) finish(c *call, output any, cause error) error {
	if cause != nil && a.exhausted() {
		return cause
	}
	if a.frozen[c.invoke.State] {
		cause = a.keepFailure(cause)
	}
	if reached, ok := errors.AsType[*ceiling](cause); ok && reached.body != c {
		return cause // Nothing inside a Chart may catch it.
	}
	if c.invoke.Managed {
		return a.endInPool(c, output, cause)
	}
	output, cause = c.bodyOutcome(output, cause)
	arms := c.invoke.OnDone
	a.event = map[string]any{"type": c.invoke.DoneEvent(), "output": output}
	if cause != nil {
		arms = c.invoke.OnError
		a.event = map[string]any{"type": c.invoke.ErrorEvent(), "error": errorFields(cause)}
	}
	transitions, err := a.firstEnabled(arms)
	if err != nil {
		return err
	}
	if cause != nil && len(transitions) == 0 {
		return cause
	}
	if cause == nil {
		a.reply(c, outputLink(c.invoke.Src, output), transitions)
	}
	a.drop(c)
	return a.macrostep(transitions)
}

func (a *actor) drop(c *call) {
	if a.m.Workspace != nil {
		a.endedBody = c
	}
	a.calls = slices.DeleteFunc(a.calls, func(other *call) bool { return other == c })
}

func errorFields(cause error) map[string]any {
	failure, isFailure := errors.AsType[*slot.Failure](cause)
	if !isFailure {
		failure = &slot.Failure{Reason: cause.Error()}
	}
	return map[string]any{"reason": failure.Reason, "detail": failure.Detail, "isFailure": isFailure}
}

// find gives the live invocation with this id, and its actor.
func (a *actor) find(id string) (owner *actor, found *call) {
	a.walk(func(other *actor) {
		for _, c := range other.calls {
			if c.child == nil && c.id() == id {
				owner, found = other, c
			}
		}
	})
	return owner, found
}

// invocations appends the Gates, Turns, Effects and Sandboxes of a and the actors below it.
func (a *actor) invocations(all []Invocation) []Invocation {
	for _, c := range a.calls {
		if c.child != nil {
			all = c.child.invocations(all)
			continue
		}
		inv := Invocation{
			ID: c.id(), Name: c.name(), Item: c.item, Src: c.invoke.Src, State: c.invoke.State, Path: c.path(),
			Since: c.since, Slot: c.invoke.Slot, Request: c.request, Data: c.data, Sandbox: a.sandbox(),
		}
		inv.Address = strings.Join(inv.Path, ".")
		for _, name := range c.invoke.Accepts {
			inv.Accepts = append(inv.Accepts, a.m.Events[name])
		}
		if c.isTurn() {
			inv.Turn = c.turn()
		}
		all = append(all, inv)
	}
	return all
}
