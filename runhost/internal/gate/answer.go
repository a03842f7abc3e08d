package gate

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine"
	slot "jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
)

// answer is what a Caller sent to a Gate.
type answer struct {
	by      caller.Caller
	address string
	// opening is empty for an answer to whichever opening is current.
	opening string
	event   string
	payload map[string]any
}

func (rt routes) answer(r *service.Request) (api.Moved, error) {
	run, err := step.RunID(r)
	if err != nil {
		return api.Moved{}, err
	}
	body, key, err := step.ReadRequest(r)
	if err != nil {
		return api.Moved{}, err
	}
	fields, _ := body.(map[string]any)
	event, _ := fields["type"].(string)
	if event == "" {
		return api.Moved{}, api.Errorf(http.StatusBadRequest, `the body must be an object whose "type" names an event`)
	}
	a := answer{r.Caller, r.Var("gate"), r.URL.Query().Get("opening"), event, maps.Clone(fields)}
	delete(a.payload, "type")

	after, err := rt.Apply(r.Context(), step.Act{
		Run: run, Key: key, Decide: a.decide,
		Admit: func(run *step.Run) error { return r.Admit(run.Workflow) },
	})
	return after.Moved(), err
}

// decide checks the scope against the very snapshot that takes the answer, so a Gate that opens
// while the request is under way is checked too.
func (a answer) decide(d *step.Draft) error {
	live := d.State.Invocations(d.Machine)
	i := slices.IndexFunc(live, func(inv machine.Invocation) bool {
		_, isGate := slot.Of(inv)
		return isGate && inv.Address == a.address
	})
	if i < 0 {
		return a.notOpen(d)
	}
	open := live[i]
	if !a.by.May[caller.Answer].OpensGate(d.Workflow, open.Name) {
		return api.Forbidden(caller.Answer, d.Workflow, open.Name)
	}
	if a.opening != "" && a.opening != open.ID {
		return a.conflict(d, fmt.Sprintf("this answer is for another opening of Gate %q: read the Gate again", a.address))
	}

	err := d.Step(step.AnswerMove(open, a.by.Record, a.event, a.payload))
	if bad, ok := errors.AsType[*machine.InputError](err); ok {
		return api.Errorf(http.StatusBadRequest, "%v", bad)
	}
	if refused, ok := errors.AsType[*machine.RefusedError](err); ok {
		return a.conflict(d, refused.Error())
	}
	return err
}

func (a answer) notOpen(d *step.Draft) error {
	if !d.Active() {
		return api.Errorf(http.StatusNotFound, "Gate %q is not open: the run has ended as %s", a.address, d.Status)
	}
	var open []string
	for _, g := range Answerable(d.Run, a.by, d.Now) {
		open = append(open, g.Gate)
	}
	if len(open) == 0 {
		return api.Errorf(http.StatusNotFound, "Gate %q is not open", a.address)
	}
	return api.Errorf(http.StatusNotFound, "Gate %q is not open; you may answer %s", a.address, strings.Join(open, ", "))
}

func (a answer) conflict(d *step.Draft, message string) error {
	refusal := &api.Error{Status: http.StatusConflict, Message: message}
	for _, g := range Answerable(d.Run, a.by, d.Now) {
		if g.Gate == a.address {
			refusal.AcceptsNow = g.AcceptsNow
		}
	}
	return refusal
}
