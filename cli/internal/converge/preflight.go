package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"jr2.local/cli/internal/compile"
	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/source"
)

// probeTimeout is well above the time after which a service gives up on a probe by itself.
const probeTimeout = 2 * time.Minute

// Preflight is what an Assembly expects of live providers and MCP servers.
type Preflight struct {
	models []string
	// tools gives, for each server and each of its tools, a slot that names it.
	tools map[string]map[string]string
}

// Findings is what a Preflight found. An Assembly with a refusal must not be published.
type Findings struct{ Refusals, Warnings []string }

// NewPreflight gathers the models and tools that plan's Workflows name.
func NewPreflight(plan *compile.Plan) Preflight {
	p := Preflight{tools: map[string]map[string]string{}}
	expect := func(server, slot string, tools ...string) {
		if p.tools[server] == nil {
			p.tools[server] = map[string]string{}
		}
		for _, tool := range tools {
			if tool != "" && tool != agent.AllTools {
				p.tools[server][tool] = slot
			}
		}
	}
	for _, use := range plan.Assembly.Agents() {
		p.models = append(p.models, use.Models...)
		for _, server := range use.MCP {
			if _, stdio := plan.Config.StdioServers[server.Name]; !stdio { // That one exists only in a Sandbox.
				expect(server.Name, use.Workflow+"/"+use.Slot, server.Tools...)
			}
		}
	}
	for _, effect := range plan.Assembly.Placements() {
		if effect.Server != "" {
			expect(effect.Server, effect.Workflow+"/"+effect.Slot, effect.Tool)
		}
	}
	p.models = slices.Compact(slices.Sorted(slices.Values(p.models)))
	return p
}

// Providers lists the providers that Run asks.
func (p Preflight) Providers() (names []string) {
	for _, model := range p.models {
		name, _, _ := strings.Cut(model, "/")
		names = append(names, name)
	}
	return names
}

// Servers lists the MCP servers that Run asks.
func (p Preflight) Servers() []string { return slices.Sorted(maps.Keys(p.tools)) }

// Run asks them all at once, through the harness and the mcpbroker that client reaches.
func (p Preflight) Run(ctx context.Context, client *wire.Client) (found Findings, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	servers := p.Servers()
	probes, errs := make([]api.Probe, len(p.models)+len(servers)), make([]error, len(p.models)+len(servers))
	var asking sync.WaitGroup
	for i := range probes {
		asking.Go(func() {
			if i < len(p.models) {
				probes[i], errs[i] = wire.Call(ctx, client, api.ProbeModel, api.ModelQuery{Model: p.models[i]})
			} else {
				probes[i], errs[i] = wire.Call(ctx, client, api.ProbeServer, api.ToolQuery{Server: servers[i-len(p.models)]})
			}
		})
	}
	asking.Wait()
	if err := errors.Join(errs...); err != nil {
		return found, fmt.Errorf("check the models and tools: %w", err)
	}
	for i, model := range p.models {
		found.answered("the model "+model, probes[i])
	}
	for i, server := range servers {
		if probe := probes[len(p.models)+i]; found.answered("the MCP server "+server, probe) {
			found.checkTools(server, p.tools[server], probe.Tools)
		}
	}
	return found, nil
}

// answered notes a refusal or a silence, and reports whether there was neither.
func (f *Findings) answered(what string, probe api.Probe) bool {
	switch {
	case probe.Refused != "":
		f.Refusals = append(f.Refusals, fmt.Sprintf("%s was refused: %s", what, probe.Refused))
	case probe.Silent != "":
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s could not be checked: %s", what, probe.Silent))
	}
	return probe.Refused == "" && probe.Silent == ""
}

func (f *Findings) checkTools(server string, named map[string]string, listed []api.Tool) {
	var names []string
	for _, tool := range listed {
		names = append(names, tool.Name)
	}
	for _, tool := range slices.Sorted(maps.Keys(named)) {
		if !slices.Contains(names, tool) {
			f.Refusals = append(f.Refusals, fmt.Sprintf("%s names the tool %q, which the MCP server %s does not list; %s",
				named[tool], tool, server, cmp.Or(source.Suggest(tool, names), "it lists none")))
		}
	}
}
