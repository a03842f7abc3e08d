package compile

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/cli/internal/instance"
	"jr2.local/machine/source"
)

// checkHeard warns of a Gate slot or trigger that no delivery can ever reach.
func (p *Plan) checkHeard(problems *source.Problems) {
	hooks := slices.Collect(maps.Values(p.Config.Hooks))
	for _, workflow := range slices.Sorted(maps.Keys(p.Assembly.Workflows)) {
		for _, m := range p.Assembly.Workflows[workflow].Machines() {
			for _, heard := range m.Hears {
				reaches := func(hook instance.Hook) bool { return hook.Kind.Text == heard.Kind && hook.Answer.OpensSome(workflow) }
				// A Workflow that runs as another's child keeps its triggers to itself.
				if (heard.Slot != "" || m.Name == workflow) && !slices.ContainsFunc(hooks, reaches) {
					problems.Warn(heard.Pos, fmt.Sprintf("no %s Hook may answer the Workflow %s, so nothing arrives here", heard.Kind, workflow),
						"declare one under hooks in jr2.yaml, or add the Workflow to its may.answer")
				}
			}
		}
	}
}
