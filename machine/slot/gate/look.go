package gate

import (
	"errors"
	"fmt"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// How long a look waits between two reads.
const (
	DefaultEvery = 10 * time.Minute
	MinEvery     = time.Second
)

// ViaLook is the via of a looked event's sender.
const ViaLook = "look"

var errNoLook = errors.New("the Gate has no look")

// look asks a service for what a lost delivery would have said.
type look struct {
	read  slot.Read
	input *expr.Template
	every time.Duration
	until []*rule
}

func lookOf(inv machine.Invocation) (*gateSlot, any, error) {
	opening, _ := Of(inv)
	if !opening.Looks {
		return nil, nil, errNoLook
	}
	return inv.Slot.(*gateSlot), opening.Meta, nil
}

// Look gives the call that an open Gate's look makes, and how long to wait
// before the next. The call is the same each time: its now is the opening's.
func Look(inv machine.Invocation, run machine.Run) (request slot.Request, every time.Duration, err error) {
	g, meta, err := lookOf(inv)
	if err != nil {
		return request, DefaultEvery, err
	}
	input, err := g.look.input.Eval(expr.Map{"meta": meta})
	if err != nil {
		return request, g.look.every, err
	}
	call := slot.Call{ID: inv.ID + ".look", Input: machine.OrEmpty(input, g.look.read.Input()), Vars: expr.Map{"run": run.Value(), "now": inv.Since}}
	started, err := g.look.read.Start(call)
	if err != nil {
		return request, g.look.every, fmt.Errorf("the look of %s: %w", inv.Address, err)
	}
	started.Request.Idempotent = true
	return *started.Request, g.look.every, nil
}

// Reads gives the Effect that an open Gate's look calls, or nil.
func Reads(inv machine.Invocation) slot.Effect {
	g, _, err := lookOf(inv)
	if err != nil {
		return nil
	}
	return g.look.read
}

// Looked gives the event that an open Gate makes of its look's output, as the
// host reports it: that of the first entry of until whose if holds.
func Looked(inv machine.Invocation, output any) (ev machine.Send, found bool, err error) {
	g, meta, err := lookOf(inv)
	if err != nil {
		return ev, false, err
	}
	vars := expr.Map{"meta": meta, "output": g.look.read.Settle(output)}
	sender := map[string]any{"via": ViaLook, "name": inv.Name, "groups": []any{}, "checked": []any{}}
	for _, r := range g.look.until {
		if ev, found, err = g.apply(r, inv, vars, sender); found || err != nil {
			break
		}
	}
	return ev, found, err
}

func (l *loader) look(n *source.Node) {
	if n == nil || n.Scalar == "none" {
		return
	}
	if n.Kind != source.Mapping {
		l.Problems.Expected(n, "a look", "write {read, input, every, until}, or none")
		return
	}
	f := l.Problems.Fields(n, "read", "input", "every", "until")
	l.Problems.Require(n, f, "read", "until")
	lk := &look{input: expr.CompileTemplate(f["input"], l.Problems), every: DefaultEvery}
	if every, ok := l.Problems.Duration(f["every"]); ok {
		if lk.every = every; every < MinEvery {
			l.Rules.Add(f["every"].Pos, "a look cannot read more often than every 1s", "give a longer duration")
		}
	}
	if until := f["until"]; until != nil && len(until.Each()) == 0 {
		l.Rules.Add(until.Pos, "until is empty, so the look finds nothing", "write {if, send}")
	}
	l.slot.look = lk
	// The slot that it reads may stand further down in actors.
	l.Later(func() {
		scope, output := expr.NewScope(map[string]*expr.Type{"meta": l.slot.meta.Type()}), expr.Any
		if lk.read = l.read(f["read"]); lk.read != nil {
			name, _ := f["read"].Text()
			l.CheckInput(lk.input, scope, lk.read.Input(), name, f["read"].Pos)
			output = lk.read.Output()
		}
		for _, item := range f["until"].Each() {
			fields := l.Problems.Fields(item, "if", "send")
			l.Problems.Require(item, fields, "if", "send")
			with := scope.With("output", output)
			lk.until = append(lk.until, &rule{when: handler.LoadIf(fields["if"], l.Env, with), send: l.send(fields["send"], with)})
		}
	})
}

func (l *loader) read(n *source.Node) slot.Read {
	named := l.Sibling(n)
	read, ok := named.(slot.Read)
	switch {
	case named == nil:
	case !ok:
		l.Problems.Add(n.Pos, fmt.Sprintf("a look cannot read a %s slot", named.Kind()), "name an http slot")
	case slot.NeedOf(read).What != "":
		l.Problems.Add(n.Pos, "a look cannot send a Worktree's file", "name an http slot that only reads")
	case !read.Repeatable():
		l.Rules.Add(n.Pos, "a look repeats its call, and this one may change something", "use GET or HEAD, or mark the slot idempotent: true")
	}
	return read
}
