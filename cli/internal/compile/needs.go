package compile

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Needs is the providers, MCP servers and Workspaces that an Assembly's runs may reach, as they were declared then.
type Needs struct {
	// Providers holds all that are declared, if there is an Agent: an expression may choose its model.
	Providers map[string]config.Provider `json:"providers,omitempty"`
	// Agents holds the servers that Agents name, and Effects those that mcp Effects do, with their tools.
	Agents  map[string]config.Server `json:"agents,omitempty"`
	Effects map[string]config.Server `json:"effects,omitempty"`
	// Workspaces is by key.
	Workspaces map[string]Workspace `json:"workspaces,omitempty"`
}

// Lacks lists the secrets that an earlier Assembly's providers, servers and Workspaces have lost.
func (p *Plan) Lacks(site Site, earlier Needs) []string {
	var secrets []string
	for name, then := range earlier.Providers {
		secrets = append(secrets, declaredNow(p.Config.Providers, name, then).Secret)
	}
	for _, servers := range []map[string]config.Server{earlier.Agents, earlier.Effects} {
		for name, then := range servers {
			secrets = append(secrets, declaredNow(p.Config.Servers, name, then).Spends())
		}
	}
	for _, then := range earlier.Workspaces {
		secrets = append(secrets, then.secrets()...)
	}
	return site.Lacks(secrets...)
}

func (p *Plan) findNeeds() {
	p.Needs = Needs{Agents: map[string]config.Server{}, Effects: map[string]config.Server{}}
	for _, agent := range p.Assembly.Agents() {
		p.Needs.Providers = p.Config.Providers
		for _, named := range agent.MCP {
			server, remote := p.Config.Servers[named.Name]
			if !remote {
				continue
			}
			allow(p.Needs.Agents, named.Name, server, named.Tools)
			p.useServer(server, api.Mcpbroker, fmt.Sprintf("the MCP server %s for %s/%s", named.Name, agent.Workflow, agent.Slot))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Needs.Providers)) {
		p.use(p.Needs.Providers[name].Secret, api.Harness, "sent to the provider "+name)
	}
	for _, effect := range p.Assembly.Placements() {
		if effect.Server != "" {
			server := p.Config.Servers[effect.Server]
			allow(p.Needs.Effects, effect.Server, server, []string{effect.Tool})
			p.useServer(server, api.Effector, fmt.Sprintf("the MCP server %s by %s/%s", effect.Server, effect.Workflow, effect.Slot))
		}
	}
}

// allow adds tools to those that servers has for name.
func allow(servers map[string]config.Server, name string, server config.Server, tools []string) {
	server.Tools = sortedSet(slices.Concat(servers[name].Tools, tools))
	servers[name] = server
}

// join returns what the Assembly and the earlier ones need together. A name means what jr2.yaml
// says now, or else what it last meant, for as long as site has its secret.
func (p *Plan) join(site Site, earlier []Needs) Needs {
	all := Needs{
		Providers: map[string]config.Provider{}, Agents: map[string]config.Server{}, Effects: map[string]config.Server{}, Workspaces: map[string]Workspace{},
	}
	joinServers := func(into, from map[string]config.Server) {
		for name, then := range from {
			if server := declaredNow(p.Config.Servers, name, then); len(site.Lacks(server.Spends())) == 0 {
				allow(into, name, server, then.Tools)
			}
		}
	}
	for _, needs := range append(slices.Clone(earlier), p.NeedsAt(site)) {
		maps.Copy(all.Workspaces, needs.Workspaces)
		for name, then := range needs.Providers {
			if provider := declaredNow(p.Config.Providers, name, then); len(site.Lacks(provider.Secret)) == 0 {
				all.Providers[name] = provider
			}
		}
		joinServers(all.Agents, needs.Agents)
		joinServers(all.Effects, needs.Effects)
	}
	return all
}

func declaredNow[T any](declared map[string]T, name string, then T) T {
	if now, ok := declared[name]; ok {
		return now
	}
	return then
}

// CheckFiles returns the folders of a harness and an mcpbroker that serve no run and only answer
// probes of these providers and servers. A service with nothing to probe gets none.
func (p *Plan) CheckFiles(site Site, providers, servers []string) (map[api.Service]config.Files, error) {
	common := config.Common{Instance: p.Config.Name, CABundle: p.Config.CABundle}
	parts := map[api.Service]part{}
	if chosen := only(p.Config.Providers, providers); len(chosen) > 0 {
		parts[api.Harness] = part{config.Harness{Common: common, Providers: chosen}, providerSecrets(chosen)}
	}
	if chosen := only(p.Config.Servers, servers); len(chosen) > 0 {
		parts[api.Mcpbroker] = part{config.Mcpbroker{Common: common, Servers: chosen}, serverSecrets(chosen)}
	}
	return site.folders(parts)
}

func only[T any](declared map[string]T, names []string) map[string]T {
	chosen := maps.Clone(declared)
	maps.DeleteFunc(chosen, func(name string, _ T) bool { return !slices.Contains(names, name) })
	return chosen
}

func providerSecrets(providers map[string]config.Provider) (names []string) {
	for _, provider := range providers {
		names = append(names, provider.Secret)
	}
	return sortedSet(names)
}

func serverSecrets(servers map[string]config.Server) (names []string) {
	for _, server := range servers {
		names = append(names, server.Spends())
	}
	return sortedSet(names)
}
