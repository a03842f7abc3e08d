package load

import (
	"fmt"
	"regexp"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// WorkflowForm matches the name of a Workflow, or of a named Chart.
var WorkflowForm = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}(/[a-z0-9][a-z0-9-]{0,62})?$`)

// ChartField is the field of a wrapper's input that holds the Chart.
const ChartField = "chart"

// Callee is the types of a Workflow that another starts.
type Callee struct{ Input, Output *expr.Type }

// Callee checks the name of a Workflow to start. It knows nothing unless the loader is checking.
func (e *Env) Callee(n *source.Node) (Callee, bool) {
	name, ok := n.Text()
	if l := e.loader; !ok || !l.Checking || l.isScout || n.HasPlaceholder() {
		return Callee{}, false
	}
	// A Workflow may dispatch itself, so a second loader reads it, to which every dispatch gives anything.
	if l := e.loader; l.scout == nil {
		l.scout = &Loader{Kinds: l.Kinds, Triggers: l.Triggers, Pool: l.Pool, Workspace: l.Workspace, Files: l.Files, Checking: true, isScout: true}
	}
	var known []string
	var m *def.Machine
	for file := range e.loader.Files {
		if IsWorkflow(Name(file)) {
			if known = append(known, Name(file)); Name(file) == def.Wrapper(name) {
				m = e.loader.scout.Machine(file)
			}
		}
	}
	if !CheckStart(m, name, known, e.loader.Charts, n.Pos, e.Rules) {
		return Callee{}, false
	}
	input := *m.Input.Type()
	if name != m.Name {
		input.Required = slices.DeleteFunc(slices.Clone(input.Required), func(field string) bool { return field == ChartField })
	}
	return Callee{&input, m.OutputType}, true
}

// CheckStart reports whether a file may ask for runs of name. m is its Machine, or nil.
func CheckStart(m *def.Machine, name string, known []string, charts map[string]string, at source.Position, problems *source.Problems) bool {
	switch {
	case m == nil:
		problems.Unknown(at, "Workflow", name, known)
	case m.Pool != nil && m.Pool.Standing:
		problems.Add(at, fmt.Sprintf("%s is a standing Pool, which only jr2 starts", m.Name), "name the Workflow that it dispatches")
	case name == m.Name:
		return true
	case Door(m) == nil || !WorkflowForm.MatchString(name):
		problems.Add(at, fmt.Sprintf("%s can have no Chart %.80q", m.Name, name), DoorHint)
	default:
		if charts[name] == "" {
			problems.Warn(at, fmt.Sprintf("no file has the Chart %s", name), "it must be there as a runtime Chart")
		}
		return true
	}
	return false
}

// DoorHint says what [Door] asks of a Workflow.
const DoorHint = "a wrapper of named Charts has one openBody slot, and the property " + ChartField + " in its input"

// Door gives the slot that admits a Workflow's one-shot and named Charts, or nil if it takes none.
func Door(m *def.Machine) def.Body {
	bodies := slices.DeleteFunc(slices.Clone(m.Own().Slots), func(named def.Named) bool { return !is[def.Body](named.Slot) })
	if len(bodies) != 1 || m.Input.Type().Fields[ChartField] == nil {
		return nil
	}
	return bodies[0].Slot.(def.Body)
}
