package assembly

import (
	"reflect"
	"slices"
	"strings"
)

// Uncovered names a slot of one of a's Workflows that needs a host, secret, tool, model or Sandbox as none of
// the others' slots does. It gives "" if there is none.
func (a *Assembly) Uncovered(workflow string, others ...*Assembly) (slot string) {
	var offered []any
	for _, other := range others {
		other.eachNeed(func(_, _ string, need any) { offered = append(offered, need) })
	}
	a.eachNeed(func(owner, name string, need any) {
		if owner == workflow && !slices.ContainsFunc(offered, func(offer any) bool { return reflect.DeepEqual(offer, need) }) {
			slot = name
		}
	})
	return slot
}

// eachNeed visits each [Placement], [AgentUse] and Workspace's key, with its names apart from it.
func (a *Assembly) eachNeed(visit func(workflow, slot string, need any)) {
	for _, p := range a.Placements() {
		need := p
		need.Workflow, need.Slot = "", ""
		visit(p.Workflow, p.Slot, need)
	}
	for _, use := range a.Agents() {
		visit(use.Workflow, use.Slot, AgentUse{Models: use.Models, MCP: use.MCP})
	}
	for _, use := range a.Workspaces() {
		visit(use.Workflow, strings.TrimPrefix(use.Path+".workspace", "."), use.Key)
	}
}
