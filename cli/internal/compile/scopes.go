package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/cli/internal/instance"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

// checkScopes makes a misspelt name fail here, and not as a 403 at the first answer.
func (p *Plan) checkScopes(problems *source.Problems) {
	workflows := slices.Collect(maps.Keys(p.Assembly.Workflows))
	for _, mention := range p.Config.Mentions {
		name, at := mention.Workflow.Text, mention.Workflow.Pos
		switch m := p.Assembly.Workflows[def.Wrapper(name)]; {
		case m == nil && name == "all":
			problems.Add(at, `unknown Workflow "all"`, "for every Workflow, write all with no [ ]")
		case m != nil && m.Name == name || load.CheckStart(m, name, workflows, p.Assembly.Charts, at, problems):
			p.checkGates(m, name, mention.Gates, problems)
		}
	}
}

// checkGates also keeps a name from opening a child Machine's or a Chart's Gate that its author did not mean.
func (p *Plan) checkGates(m *def.Machine, workflow string, names []instance.Name, problems *source.Problems) {
	gates, door := gate.Names(m), load.Door(m)
	inCharts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.Assembly.Charts)) {
		if door == nil || name != workflow && def.Wrapper(name) != workflow {
			continue
		}
		if chart, err := door.Bind(p.Assembly.Charts[name]); err == nil { // Else its file has been blamed.
			for found, machines := range gate.Names(chart) {
				if slices.Contains(machines, chart.Name) {
					inCharts[found] = name
				}
			}
		}
	}
	// One run has one Chart, so two Charts may have the same name for a Gate.
	for found, chart := range inCharts {
		gates[found] = append(gates[found], chart)
	}
	// A Chart that no file has may have any Gate.
	open := m.HasBodies && p.Assembly.Charts[workflow] == ""
	for _, name := range names {
		switch machines := gates[name.Text]; {
		case len(machines) > 1:
			problems.Add(name.Pos, fmt.Sprintf("the Gate name %q is ambiguous in the Workflow %s: the Machines %s each have one",
				name.Text, workflow, strings.Join(machines, " and ")), "give each invoke an id of its own")
		case len(machines) == 0 && open:
			problems.Warn(name.Pos, fmt.Sprintf("no file of %s has a Gate %q", workflow, name.Text), "it opens the Gates of that name in other Charts")
		case len(machines) == 0 && (len(gates) > 0 || p.Sound()):
			problems.Add(name.Pos, fmt.Sprintf("the Workflow %s has no Gate %q", workflow, name.Text),
				source.Suggest(name.Text, slices.Sorted(maps.Keys(gates))))
		}
	}
}
