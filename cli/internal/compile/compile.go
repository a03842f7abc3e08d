// Package compile turns an Instance into its Assembly, and into a folder for each service with
// only the secrets that the service names. It does no I/O.
package compile

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/assembly"
	"jr2.local/machine/source"
)

// Plan is a compiled Instance. It holds no secret's value but the literals of jr2.yaml.
type Plan struct {
	Config   instance.Config
	Assembly *assembly.Assembly
	// Scenarios holds the scenario files, which are no part of the Assembly.
	Scenarios map[string][]byte
	// Uses says, for each secret that something names, where it goes and why.
	Uses  map[string][]Use
	Needs Needs

	// Images lists the Instance's folders that have a Dockerfile, as images/<name>.
	Images []string

	kindFiles map[string][]byte
}

// Use is what one service does with a secret.
type Use struct {
	Service api.Service
	Purpose string
}

var undeclared = regexp.MustCompile(`^unknown (secret|provider|MCP server|var)`)

// Compile checks inst, and reports every problem. After an error the Plan must not be applied.
func Compile(inst *instance.Instance) (*Plan, source.Problems) {
	plan := &Plan{Config: inst.Config, Scenarios: map[string][]byte{}, Images: inst.Images, kindFiles: inst.Kinds}
	machines := map[string][]byte{}
	for file, data := range inst.Files {
		if strings.HasSuffix(strings.TrimSuffix(file, path.Ext(file)), ".test") {
			plan.Scenarios[file] = data
		} else {
			machines[file] = data
		}
	}
	stdio, serverSecret := slices.Sorted(maps.Keys(inst.StdioServers)), map[string]string{}
	for name, server := range inst.Servers {
		if server.Spends() != "" {
			serverSecret[name] = server.Spends()
		}
	}
	var problems source.Problems
	plan.Assembly, problems = assembly.Build(assembly.Source{
		Files: machines, Kinds: inst.Kinds, Secrets: inst.SecretNames(), Vars: inst.Vars, Environment: inst.Environment, Schedules: inst.Schedules,
		Providers: slices.Sorted(maps.Keys(inst.Providers)), Servers: sortedSet(slices.AppendSeq(slices.Clone(stdio), maps.Keys(inst.Servers))),
		StdioServers: stdio, ServerSecrets: serverSecret,
	})
	if inst.Unreadable {
		// With jr2.yaml unread, every secret, provider, server and var would look undeclared.
		problems = slices.DeleteFunc(problems, func(p source.Problem) bool { return undeclared.MatchString(p.Message) })
	}
	plan.findUses()
	plan.findNeeds()
	plan.findWorkspaces()
	plan.checkScopes(&problems)
	if !inst.Unreadable {
		plan.checkWorkspaces(&problems)
	}
	if plan.Sound() && !inst.Unreadable {
		plan.checkHeard(&problems)
	}
	plan.checkHooks(&problems)
	plan.checkVars(inst, &problems)
	idle := slices.Concat(providerSecrets(inst.Providers), serverSecrets(inst.Servers))
	for _, declared := range inst.Secrets {
		switch {
		case plan.Uses[declared.Name] != nil || !plan.Sound():
		case slices.Contains(idle, declared.Name):
			problems.Warn(declared.Pos, fmt.Sprintf("no Workflow uses the provider or server of the secret %s, so it goes nowhere", declared.Name), "")
		case plan.isGitSecret(declared.Name):
			problems.Warn(declared.Pos, fmt.Sprintf("no Workspace spends the git credential %s, so it goes nowhere", declared.Name), "")
		default:
			problems.Warn(declared.Pos, fmt.Sprintf("nothing names the secret %s, so it goes nowhere", declared.Name),
				"use it in an Effect or a Hook, or remove it")
		}
	}
	return plan, problems
}

// Sound reports whether the Workflows compiled. If not, what they name may be incomplete.
func (p *Plan) Sound() bool { return p.Assembly.Bytes() != nil }

func (p *Plan) findUses() {
	p.Uses = map[string][]Use{}
	for _, placement := range p.Assembly.Placements() {
		p.useCall(placement, api.Effector)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Config.Hooks)) {
		for _, named := range p.Config.Hooks[name].Secrets {
			p.use(named.Text, api.Effector, "checks the deliveries of Hook "+name)
		}
	}
}

func (p *Plan) useCall(placement assembly.Placement, service api.Service) {
	target := fmt.Sprintf("%s by %s/%s", placement.Origin, placement.Workflow, placement.Slot)
	for _, name := range sortedSet(placement.Secrets) {
		p.use(name, service, "sent to "+target)
	}
	for _, client := range clientsOf(placement) {
		p.useClient(client, service, target)
	}
}

func (p *Plan) use(secret string, service api.Service, purpose string) {
	if secret != "" && !slices.Contains(p.Uses[secret], Use{service, purpose}) {
		p.Uses[secret] = append(p.Uses[secret], Use{service, purpose})
	}
}

// Fence lists the calls that the Assembly's http Effects may make.
func (p *Plan) Fence() (fence []config.Target) {
	for _, placement := range p.Assembly.Placements() {
		if placement.Server == "" {
			fence = append(fence, targetOf(placement))
		}
	}
	return fence
}

func targetOf(placement assembly.Placement) config.Target {
	return config.Target{Origin: placement.Origin, Secrets: placement.Secrets, Clients: clientsOf(placement)}
}

// Resolve returns the value of each declared secret that has one on this machine. It is a problem
// to have none only for a secret that something names.
func (p *Plan) Resolve(variables map[string]string, problems *source.Problems) map[string]secret.Value {
	values := map[string]secret.Value{}
	for _, declared := range p.Config.Secrets {
		value, err := declared.Resolve(variables)
		switch {
		case err == nil:
			values[declared.Name] = value
		// A literal or a malformed entry has been judged already.
		case p.Uses[declared.Name] != nil && (declared.Env != "" || declared.KeyRef != nil):
			problems.Add(declared.Pos, err.Error(), "")
		}
	}
	p.checkHookSecrets(values, problems)
	p.checkHeldValues(values, problems)
	p.checkGitValues(values, problems)
	return values
}
