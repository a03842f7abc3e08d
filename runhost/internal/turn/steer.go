package turn

import (
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/step"
)

// maxHeld bounds the Steering messages that wait for one Agent.
const maxHeld = 100

func (h *Host) listAgents(r *service.Request) ([]api.Agent, error) {
	run, err := h.Addressed(r)
	if err != nil {
		return nil, err
	}
	agents := []api.Agent{}
	for _, slot := range agent.Slots(run.Machine, run.State) {
		agents = append(agents, api.Agent{Agent: slot.Agent, Open: slot.Open, Steerable: slot.Steerable})
	}
	return agents, nil
}

func (h *Host) steer(w http.ResponseWriter, r *service.Request) error {
	run, err := step.RunID(r)
	if err != nil {
		return err
	}
	body, key, err := step.ReadRequest(r)
	if err != nil {
		return err
	}
	fields, _ := body.(map[string]any)
	var steer api.Steer
	steer.Agent, _ = fields["agent"].(string)
	steer.Text, _ = fields["text"].(string)
	switch {
	case steer.Agent == "" || strings.TrimSpace(steer.Text) == "":
		return api.Errorf(http.StatusBadRequest, `the body must be {"agent", "text"}, and neither may be empty`)
	case len(steer.Text) > api.MaxSteering:
		return api.Errorf(http.StatusRequestEntityTooLarge, "a Steering message has at most %d bytes", api.MaxSteering)
	}

	var loaded *step.Run
	after, err := h.Apply(r.Context(), step.Act{
		Run: run, Key: key,
		Admit: func(run *step.Run) error {
			loaded = run
			return r.Admit(run.Workflow)
		},
		Decide: func(d *step.Draft) error { return h.tell(r, d, steer) },
	})
	if err != nil {
		return err
	}
	slot, _ := findSlot(loaded, steer.Agent)
	return service.WriteJSON(w, http.StatusAccepted, api.Steered{ID: after.Message, Agent: steer.Agent, Open: slot.Open})
}

func findSlot(run *step.Run, name string) (agent.Slot, bool) {
	slots := agent.Slots(run.Machine, run.State)
	if i := slices.IndexFunc(slots, func(s agent.Slot) bool { return s.Agent == name }); i >= 0 {
		return slots[i], true
	}
	return agent.Slot{}, false
}

func (h *Host) tell(r *service.Request, d *step.Draft, steer api.Steer) error {
	slot, ok := findSlot(d.Run, steer.Agent)
	switch {
	case !d.Active():
		return api.Errorf(http.StatusConflict, "the run has already ended as %s", d.Status)
	case !ok:
		refusal := api.Errorf(http.StatusConflict, "the run has no Agent %.200q now", steer.Agent)
		for _, other := range agent.Slots(d.Machine, d.State) {
			refusal.Agents = append(refusal.Agents, other.Agent)
		}
		return refusal
	case !slot.Steerable:
		return api.Errorf(http.StatusForbidden, "Agent %q is not steerable", steer.Agent)
	}
	if held, err := h.Store.CountHeldSteering(r.Context(), d.ID, steer.Agent); err != nil {
		return err
	} else if held >= maxHeld {
		return api.Errorf(http.StatusTooManyRequests, "Agent %q has yet to hear %d messages", steer.Agent, held)
	}

	by, text := &r.Caller.Record, map[string]any{"text": steer.Text}
	id := d.Tell(steer.Agent, api.Message{Kind: api.MessageSteering, Text: steer.Text, Author: &api.Author{Kind: "caller", Record: by}})
	return d.Note(step.Move{
		Cause: api.CauseSteer, Fields: text, Record: step.Record{Type: "steer", Sender: by, Agent: steer.Agent, Message: id},
		Audit: api.AuditEntry{Act: api.ActSteer, Agent: steer.Agent, Payload: step.JSON(text)},
	})
}
