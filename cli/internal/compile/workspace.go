package compile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/machine/assembly"
)

// defaultImage is the Sandbox Image of a Workspace that names none, if the Instance has it.
const defaultImage = instance.ImagesDir + "/default"

// Workspace is what one `workspace:` asks of the Instance. It names secrets and repositories, and so
// takes their bindings and credentials from the jr2.yaml of the day.
type Workspace struct {
	// Workspace has a Size with only the limits that the Machine states.
	config.Workspace
	Fence          []config.Target `json:"fence,omitempty"`
	CommandSecrets []string        `json:"commandSecrets,omitempty"`
	// Pushes has the Repo Slots that it pushes to, and whether some push to each signs.
	Pushes map[string]bool `json:"pushes,omitempty"`
}

func (w Workspace) secrets() []string {
	return slices.Concat(w.Held, w.CommandSecrets, fenceSecrets(w.Fence))
}

func (p *Plan) findWorkspaces() {
	p.Needs.Workspaces = map[string]Workspace{}
	for _, use := range p.Assembly.Workspaces() {
		p.Needs.Workspaces[use.Key] = p.workspaceOf(use)
		p.useWorkspace(use)
	}
}

func (p *Plan) workspaceOf(use assembly.WorkspaceUse) Workspace {
	w := Workspace{Pushes: map[string]bool{}, Workspace: config.Workspace{
		Repos: map[string]string{}, Size: api.Size{MemoryBytes: use.Memory, MilliCPU: use.MilliCPU, DiskBytes: use.Disk},
		Image: use.Image, User: use.User, Held: sortedSet(use.Held), Servers: map[string]config.StdioServer{},
	}}
	for _, repo := range use.Repos {
		w.Repos[repo.Slot] = repo.URL
	}
	for _, agent := range use.Agents {
		for _, named := range agent.MCP {
			if server, stdio := p.Config.StdioServers[named.Name]; stdio {
				w.Servers[named.Name] = server
			}
		}
	}
	for _, call := range use.Calls {
		w.Fence = append(w.Fence, targetOf(call))
	}
	for _, command := range use.Commands {
		w.CommandSecrets = sortedSet(slices.Concat(w.CommandSecrets, command.Secrets))
	}
	for _, push := range use.Pushes {
		w.Pushes[push.Repo] = w.Pushes[push.Repo] || push.Sign
	}
	w.Effector = len(w.Fence)+len(w.CommandSecrets)+len(w.Pushes) > 0
	return w
}

// placeOf names a Workspace for people.
func placeOf(use assembly.WorkspaceUse) string {
	return strings.TrimSuffix(use.Workflow+"/"+use.Path, "/")
}

func (p *Plan) useWorkspace(use assembly.WorkspaceUse) {
	for _, name := range use.Held {
		p.use(name, api.Custodian, fmt.Sprintf("held for the Workspace of %s, toward %s", placeOf(use), strings.Join(p.Config.Binding(name).Hosts, ", ")))
	}
	for _, call := range use.Calls {
		p.useCall(call, api.SandboxEffector)
	}
	for _, command := range use.Commands {
		for _, name := range command.Secrets {
			p.use(name, api.SandboxEffector, fmt.Sprintf("given to the command %s/%s", use.Workflow, command.Slot))
		}
	}
	for _, repo := range use.Repos {
		for _, entry := range p.readers(repo.URL) {
			for _, name := range gitSecrets(entry) {
				p.use(name, api.SandboxManager, fmt.Sprintf("reads %s for %s", reach(repo.URL, entry), placeOf(use)))
			}
		}
		for _, push := range use.Pushes {
			if push.Repo != repo.Slot {
				continue
			}
			for _, entry := range p.pushers(repo.URL, push.Sign) {
				target := fmt.Sprintf("%s by %s/%s", reach(repo.URL, entry), use.Workflow, push.Slot)
				p.use(entry.Token, api.SandboxEffector, "pushes to "+target)
				p.use(entry.SSHKey, api.SandboxEffector, "pushes to "+target)
				p.use(cmp.Or(entry.SignSSHKey, entry.SignGPGKey), api.SandboxEffector, "signs what is pushed to "+target)
			}
		}
	}
}

// NamesImages reports whether a Workspace would run from an image of the user's choosing.
func (p *Plan) NamesImages() bool {
	for _, w := range p.Needs.Workspaces {
		if w.Image != "" || w.User != "" || slices.Contains(p.Images, defaultImage) {
			return true
		}
	}
	return false
}

// NeedsAt is Needs with the references of site's images, which an earlier Assembly keeps when its Dockerfile changes or goes.
func (p *Plan) NeedsAt(site Site) Needs {
	needs := p.Needs
	needs.Workspaces = maps.Clone(needs.Workspaces)
	for key, w := range needs.Workspaces {
		w.Image = cmp.Or(site.Images[w.Image], w.Image)
		if w.User != "" {
			w.User = cmp.Or(site.Images[w.User], w.User)
		}
		needs.Workspaces[key] = w
	}
	return needs
}
