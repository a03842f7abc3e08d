// Package gate shows open Gates to those who may answer them, and takes their answers.
package gate

import (
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	slot "jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
)

type routes struct{ *step.Writer }

// Mount serves the routes about Gates.
func Mount(s *service.Service, w *step.Writer) {
	service.HandleJSON(s, api.AnswerGate, routes{w}.answer)
	service.HandleJSON(s, api.ListGates, routes{w}.inbox)
	service.HandleJSON(s, api.GetOpening, routes{w}.opening)
}

// Answerable returns the open Gates of a run that c may answer.
func Answerable(run *step.Run, c caller.Caller, now time.Time) []api.Gate {
	gates := []api.Gate{}
	for _, open := range slot.Open(run.Machine, run.Info, run.State, now) {
		if c.May[caller.Answer].OpensGate(run.Workflow, open.Name) {
			gates = append(gates, describe(run, open))
		}
	}
	return gates
}

func describe(run *step.Run, open slot.View) api.Gate {
	g := api.Gate{
		Gate: open.Address, Name: open.Name, Opening: open.Opening, OpenedAt: open.OpenedAt.UTC(), Hook: open.Hooks,
		Path: append([]string{}, open.Path...), AcceptsNow: append([]string{}, open.AcceptsNow...), Accepts: []api.Accept{},
		URL: run.Info.GatesURL + open.Opening, Description: open.Description, MetaSchema: open.MetaSchema, ExpiresAt: open.ExpiresAt.UTC(),
	}
	for _, event := range open.Accepts {
		g.Accepts = append(g.Accepts, api.Accept{Name: event.Name, Description: event.Description, Input: event.Input})
	}
	if open.Meta != nil {
		g.Meta = step.JSON(open.Meta)
	}
	return g
}
