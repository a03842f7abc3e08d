package compile

import (
	"fmt"
	"slices"

	"jr2.local/cli/internal/instance"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// checkVars warns of each var that no Machine, kind, scenario or setting of any environment reads.
func (p *Plan) checkVars(inst *instance.Instance, problems *source.Problems) {
	vars, ignored := p.Assembly.Vars, new(source.Problems)
	unread := func(name string) bool { return !vars.IsRead(name) }
	if !p.Sound() || !slices.ContainsFunc(vars.Names(), unread) {
		return
	}
	for _, tree := range inst.Settings {
		expr.Resolve(tree, vars, ignored)
	}
	for file, data := range p.Scenarios {
		expr.Resolve(source.Parse(file, data, ignored), vars, ignored)
	}
	for _, entry := range inst.Vars.Entries {
		if unread(entry.Key) {
			problems.Warn(entry.Pos, fmt.Sprintf("nothing reads the var %s", entry.Key), "write {{ vars."+entry.Key+" }} where it belongs, or remove it")
		}
	}
}
