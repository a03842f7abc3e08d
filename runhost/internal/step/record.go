package step

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/machine/value"
)

// Record is who did what in a step, and the states that it led to. It is stored as JSON, apart
// from the [Payload], and holds nothing that users wrote.
type Record struct {
	Type     string         `json:"type"`
	Sender   *caller.Record `json:"sender,omitempty"`
	Gate     string         `json:"gate,omitempty"`
	Opening  string         `json:"opening,omitempty"`
	Delivery string         `json:"delivery,omitempty"`
	Agent    string         `json:"agent,omitempty"`
	// Message is the id of a Steering message.
	Message string `json:"message,omitempty"`
	// GateName is what scopes call the Gate whose address is Gate.
	GateName string `json:"gateName,omitempty"`
	// HandedOverTo is the run that follows a standing Pool's.
	HandedOverTo string `json:"handedOverTo,omitempty"`

	Status   string          `json:"status"`
	Ending   string          `json:"ending,omitempty"`
	Value    json.RawMessage `json:"value"`
	Children []api.Child     `json:"children,omitempty"`

	// Emitted holds the types of the emitted events.
	Emitted []string         `json:"emitted,omitempty"`
	Effects []api.EffectMark `json:"effects,omitempty"`
	Gates   []api.GateMark   `json:"gates,omitempty"`
	Turns   []string         `json:"turns,omitempty"`
	Taken   []string         `json:"taken,omitempty"`
}

// Payload is what users wrote in a step. It is stored as JSON.
type Payload struct {
	Event   json.RawMessage   `json:"event"`
	Emitted []json.RawMessage `json:"emitted,omitempty"`
	Items   []api.ItemMark    `json:"items,omitempty"`
}

// DecodeRecord reads a stored Record.
func DecodeRecord(data []byte) (r Record, err error) {
	if err = json.Unmarshal(data, &r); err != nil {
		err = fmt.Errorf("read a step's record: %w", err)
	}
	return r, err
}

// Observation returns the run as it stood after the step.
func (r Record) Observation(run uuid.UUID, workflow string) api.Observation {
	return api.Observation{
		RunID: run.String(), Workflow: workflow, Status: r.Status, Ending: r.Ending, Value: r.Value,
		Children: append([]api.Child{}, r.Children...),
	}
}

// Moved returns the reply to the request that caused the step.
func (r Record) Moved() api.Moved {
	return api.Moved{OK: true, Status: r.Status, Ending: r.Ending, Value: r.Value}
}

// Standing returns a Record of nothing but the states that the run is in.
func (r *Run) Standing() Record {
	view := r.State.View(r.Machine)
	return Record{Status: r.Status, Ending: string(r.State.Ending()), Value: JSON(view.Value), Children: children(view.Children)}
}

func children(machines []machine.Child) []api.Child {
	shown := make([]api.Child, len(machines))
	for i, c := range machines {
		shown[i] = api.Child{ID: c.ID, Src: c.Src, Status: string(c.Status), Value: JSON(c.Value), Children: children(c.Children)}
	}
	return shown
}

// JSON encodes one of a run's values for an answer.
func JSON(v any) json.RawMessage { return json.RawMessage(value.JSON(v)) }
