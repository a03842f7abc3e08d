package delivery

import (
	"errors"
	"fmt"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/machine"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

var (
	errIgnored = errors.New("no handler sent an event")
	errNoScope = errors.New("the person who acted may not answer this Gate")
)

// event is a delivery as handlers hear it, with the authority that its Hook has now.
type event struct {
	row    db.Delivery
	hook   config.Hook
	sender caller.Record
	// personMay is what the groups of the person who acted may do.
	personMay caller.May
	heard     gate.Delivery
}

func (d Door) newEvent(row db.Delivery) (event, error) {
	payload, err := value.Decode(row.Payload)
	if err != nil {
		return event{}, api.Errorf(http.StatusBadRequest, "the payload is not usable JSON: %v", err)
	}
	settings := d.Settings.Get()
	e := event{row: row, hook: settings.Hooks[row.Hook], sender: caller.Record{Via: caller.ViaHook, Name: row.Hook, OnBehalfOf: row.OnBehalfOf}}
	e.personMay = settings.Recognize(&e.sender, row.Kind+":"+row.OnBehalfOf)
	e.heard = gate.Delivery{ID: row.Delivery, Kind: row.Kind, Key: row.Key, Payload: payload, Caller: step.Sender(e.sender)}
	return e, nil
}

// mayAnswer reports whether the person who acted may answer a Gate.
func (e event) mayAnswer(workflow, gate string) bool {
	return e.personMay[caller.Answer].OpensGate(workflow, gate)
}

// takeKey is unique to a delivery, run and Gate, however often that Gate opens or the delivery is replayed.
func (e event) takeKey(open machine.Invocation) step.Key {
	return step.KeyOf(e.row.Origin.String(), open.Address)
}

// give lets an open Gate take the event. After an error, which says why not, nothing has changed.
func (e event) give(d *step.Draft, open machine.Invocation) (step.Move, error) {
	sent, heard, err := gate.Hear(open, e.heard)
	move := step.AnswerMove(open, e.sender, sent.Type, sent.Payload)
	move.Record.Delivery = e.row.Delivery
	switch {
	case !e.hook.Answer.Opens(d.Workflow) || err == nil && !heard:
		return move, errIgnored
	case err != nil:
		return move, err
	case e.hook.ActAsPerson && !e.mayAnswer(d.Workflow, open.Name):
		if e.sender.Person == "" {
			return move, fmt.Errorf("%w: callers.people has nobody with the id %s:%s", errNoScope, e.row.Kind, e.row.OnBehalfOf)
		}
		return move, errNoScope
	}
	d.Key = e.takeKey(open)
	if err := d.Step(move); err != nil {
		d.Key = step.NewKey()
		return move, err
	}
	d.Take(e.row.Origin)
	return move, nil
}
