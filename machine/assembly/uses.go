package assembly

import (
	"maps"
	"slices"

	"jr2.local/machine/chart"
	"jr2.local/machine/def"
	"jr2.local/machine/oauth"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/http"
	"jr2.local/machine/slot/mcp"
)

// Placement says where one Effect slot calls, and with which secrets.
type Placement struct {
	Workflow string
	Slot     string // a child Machine's slot has that Machine's name and a slash in front
	Origin   string
	Secrets  []string
	OAuth2   *oauth.Client // whose token goes to Origin
	// Server stands in place of Origin and Secrets for an mcp Effect. Tool is set if it calls one.
	Server, Tool string
}

// Placements lists the Effect slots of every Workflow and its child Machines, but for those that run in a Sandbox.
func (a *Assembly) Placements() (placements []Placement) {
	a.eachSlot(func(workflow, name string, _ *def.Machine, named def.Named) {
		// A dispatch within the Instance calls nothing.
		if p := placement(workflow, name, named); (p.Origin != "" || p.Server != "") && slot.NeedOf(named.Slot).What == "" {
			placements = append(placements, p)
		}
	})
	return placements
}

func placement(workflow, name string, named def.Named) Placement {
	p := Placement{Workflow: workflow, Slot: name}
	if effect, ok := named.Slot.(slot.Effect); ok {
		p.Origin, p.Secrets = effect.Placement()
		p.OAuth2 = http.Client(effect)
		p.Server, p.Tool = mcp.Target(effect)
	}
	return p
}

// AgentUse says which models and MCP tools one Agent slot uses.
type AgentUse struct {
	Workflow string
	Slot     string   // as in a [Placement]
	Models   []string // the slot's, then those that its invokes write out
	MCP      []agent.Server
}

// Agents lists the Agent slots of every Workflow and its child Machines.
func (a *Assembly) Agents() (uses []AgentUse) {
	a.eachSlot(func(workflow, name string, m *def.Machine, named def.Named) {
		if use, ok := agentUse(workflow, name, m, named); ok {
			uses = append(uses, use)
		}
	})
	return uses
}

func agentUse(workflow, name string, m *def.Machine, named def.Named) (AgentUse, bool) {
	if body, ok := named.Slot.(*chart.Body); ok {
		return AgentUse{Workflow: workflow, Slot: name, Models: body.Models()}, body.Models() != nil
	}
	models, servers, ok := agent.Needs(m, named)
	return AgentUse{Workflow: workflow, Slot: name, Models: models, MCP: servers}, ok
}

func (a *Assembly) eachSlot(visit func(workflow, name string, m *def.Machine, named def.Named)) {
	for _, workflow := range slices.Sorted(maps.Keys(a.Workflows)) {
		for _, m := range a.Workflows[workflow].Machines() {
			for _, named := range m.Slots {
				visit(workflow, slotName(workflow, m, named), m, named)
			}
		}
	}
}

func slotName(workflow string, m *def.Machine, named def.Named) string {
	if m.Name != workflow {
		return m.Name + "/" + named.Name
	}
	return named.Name
}
