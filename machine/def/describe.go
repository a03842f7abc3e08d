package def

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/slot"
)

// MachineDoc is the public picture of a Machine. It holds no action, URL or
// secret's name.
type MachineDoc struct {
	Workflow    string          `json:"workflow"`
	ID          string          `json:"id"`
	Description string          `json:"description,omitempty"`
	Root        StateDoc        `json:"root"`
	Transitions []TransitionDoc `json:"transitions"`
	Events      []EventDoc      `json:"events"`
	Seats       []SeatDoc       `json:"seats"`
	Warnings    []string        `json:"warnings"`
	// Workspace is set for a wrapper, whose state running has the body as its child.
	Workspace *WorkspaceDoc `json:"workspace,omitempty"`
}

// SeatDoc is one place in a [MachineDoc] where someone outside sends events.
type SeatDoc struct {
	ID      string   `json:"id"`
	State   string   `json:"state"`
	Kind    string   `json:"kind"`
	Accepts []string `json:"accepts"`
}

// StateDoc is one state of a [MachineDoc].
type StateDoc struct {
	ID          string      `json:"id"`
	Key         string      `json:"key"`
	Type        StateType   `json:"type"`
	Description string      `json:"description,omitempty"`
	Initial     string      `json:"initial,omitempty"`
	Invoke      []InvokeDoc `json:"invoke"`
	Tags        []string    `json:"tags"`
	Meta        any         `json:"meta,omitempty"`
	States      []StateDoc  `json:"states"`
	Children    []ChildDoc  `json:"children"`
}

// InvokeDoc is one invoke of a [StateDoc].
type InvokeDoc struct {
	ID     string `json:"id"`
	Src    string `json:"src"`
	Kind   string `json:"kind"`
	Effect string `json:"effect,omitempty"` // Kind again, if the slot is an Effect
}

// ChildDoc is a child Machine that a state invokes.
type ChildDoc struct {
	ID      string     `json:"id"`
	Src     string     `json:"src"`
	Machine MachineDoc `json:"machine"`
	// Worker marks a Pool's. Each live one has its item's id in place of ID.
	Worker bool `json:"worker,omitempty"`
}

// TransitionDoc is one transition of a [MachineDoc], between state ids.
type TransitionDoc struct {
	ID      string   `json:"id"`
	Source  string   `json:"source"`
	Targets []string `json:"targets"`
	Event   string   `json:"event"`
	Label   string   `json:"label"`
	Guard   string   `json:"guard,omitempty"`
	Kind    string   `json:"kind"`
}

// EventDoc is one event of a [MachineDoc].
type EventDoc struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Audience    string          `json:"audience"`
	Input       json.RawMessage `json:"input"`
}

// Describe gives the picture of a Workflow's Machine.
func Describe(workflow string, m *Machine) MachineDoc { return DescribeBound(workflow, m, nil) }

// DescribeBound is [Describe] with the Charts that a run has bound, by the invoke ids that lead to
// each, joined by slashes.
func DescribeBound(workflow string, m *Machine, charts map[string]string) MachineDoc {
	return describer{workflow: workflow, charts: charts}.machine(m)
}

type describer struct {
	workflow, prefix string
	charts           map[string]string
}

func (d describer) child(i *Invoke, m *Machine) ChildDoc {
	d.prefix += i.Name + "/"
	return ChildDoc{ID: i.Name, Src: i.Src, Machine: d.machine(m), Worker: i.Managed}
}

func (d describer) machine(m *Machine) MachineDoc {
	doc := MachineDoc{
		Workflow: d.workflow, ID: m.Root.ID, Description: m.Description, Root: d.state(m.Root),
		Transitions: []TransitionDoc{}, Events: []EventDoc{}, Seats: []SeatDoc{}, Warnings: []string{}, Workspace: m.Workspace.describe(),
	}
	for _, s := range m.States {
		for _, trigger := range s.Triggers() {
			for _, t := range trigger.Transitions {
				doc.Transitions = append(doc.Transitions, describeTransition(trigger, t))
			}
		}
		for _, i := range s.Invokes {
			if _, ok := i.Slot.(slot.Party); ok {
				doc.Seats = append(doc.Seats, SeatDoc{i.Name, s.ID, i.Slot.Kind(), append([]string{}, i.Accepts...)})
			}
		}
	}
	for _, s := range m.Unreachable() {
		doc.Warnings = append(doc.Warnings, s.UnreachableWarning())
	}
	for _, name := range slices.Sorted(maps.Keys(m.Events)) {
		e := m.Events[name]
		doc.Events = append(doc.Events, EventDoc{e.Name, e.Description, e.Audience, e.InputJSON()})
	}
	return doc
}

// InputJSON gives the schema of the event's payload, also where it states none.
func (e *Event) InputJSON() json.RawMessage {
	if e.Input == nil {
		return json.RawMessage(`{"type":"object"}`)
	}
	return e.Input.JSON()
}

func (d describer) state(s *State) StateDoc {
	doc := StateDoc{
		ID: s.ID, Key: s.Key, Type: s.Type, Description: s.Description, Meta: s.Meta,
		Invoke: []InvokeDoc{}, Tags: append([]string{}, s.Tags...), States: []StateDoc{}, Children: []ChildDoc{},
	}
	if s.Initial != nil {
		doc.Initial = s.Initial.Key
	}
	for _, i := range s.Invokes {
		invoke := InvokeDoc{ID: i.Name, Src: i.Src, Kind: i.Slot.Kind()}
		switch kind := i.Slot.(type) {
		case slot.Effect:
			invoke.Effect = invoke.Kind
		case Child:
			doc.Children = append(doc.Children, d.child(i, kind.Machine()))
		case Body:
			if text, bound := d.charts[d.prefix+i.Name]; bound {
				if chart, err := kind.Bind(text); err == nil { // After a migration, it may use what is no longer lent.
					doc.Children = append(doc.Children, d.child(i, chart))
				}
			}
		}
		doc.Invoke = append(doc.Invoke, invoke)
	}
	for _, child := range slices.Concat(s.Children, s.Histories) {
		doc.States = append(doc.States, d.state(child))
	}
	return doc
}

func describeTransition(trigger Trigger, t *Transition) TransitionDoc {
	doc := TransitionDoc{ID: t.ID, Source: t.Source.ID, Targets: []string{}, Event: trigger.Event, Label: trigger.Kind, Kind: trigger.Kind}
	switch trigger.Kind {
	case OnEvent:
		doc.Label = trigger.Event
	case OnAfter:
		doc.Label = strings.Replace(trigger.Event, ".", " ", 1)
	}
	if t.Target != nil {
		doc.Targets = append(doc.Targets, t.Target.ID)
	}
	if t.Guard != nil {
		doc.Guard = t.Guard.Text
	}
	return doc
}
