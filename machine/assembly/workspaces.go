package assembly

import (
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/push"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/source"
)

// WorkspaceUse is one Workspace of a Workflow, as composers have left it, with all that runs in its Sandbox.
type WorkspaceUse struct {
	Workflow string
	// Path has the slots that lead to it, joined by dots. It is empty for the Workflow's own.
	Path string
	// Key changes with all that its Sandboxes are made from. Two uses with one Key need the same config.
	Key string
	Pos source.Position

	// Repos has "" for what a run fills in. RepoPos says where each url stands.
	Repos   []workspace.Repo
	RepoPos []source.Position
	// Memory, MilliCPU and Disk are 0 if the Machine does not state them.
	Memory, MilliCPU, Disk int64
	Image, User            string
	Held                   []string

	Agents   []AgentUse   // those that have Working tools
	Calls    []Placement  // the http Effects whose body is a file
	Commands []CommandUse // the credentialed ones
	Pushes   []PushUse
}

// CommandUse says which secrets one command is given.
type CommandUse struct {
	Slot    string // as in a [Placement]
	Secrets []string
}

// PushUse says which Repo Slot one push is for, and how it commits.
type PushUse struct {
	Slot, Repo   string
	Sign, Squash bool
	Pos          source.Position
}

// Workspaces lists those of every Workflow and its child Machines. One that a Workflow has in several
// places, and alike in all, is listed for the first.
func (a *Assembly) Workspaces() (uses []WorkspaceUse) {
	for _, workflow := range slices.Sorted(maps.Keys(a.Workflows)) {
		root := a.Workflows[workflow]
		paths := map[*def.Machine]string{root: ""}
		for _, m := range root.Machines() {
			for _, named := range m.Slots {
				if child, ok := named.Slot.(def.Child); ok && paths[child.Machine()] == "" {
					paths[child.Machine()] = strings.TrimPrefix(paths[m]+"."+named.Name, ".")
				}
			}
			if m.Workspace != nil {
				uses = append(uses, workspaceUse(workflow, paths[m], m))
			}
		}
	}
	return uses
}

func workspaceUse(workflow, path string, wrapper *def.Machine) WorkspaceUse {
	w := wrapper.Workspace
	use := WorkspaceUse{
		Workflow: workflow, Path: path, Key: w.Key, Memory: w.Size.Memory, MilliCPU: w.Size.MilliCPU, Disk: w.Size.Disk,
		Image: w.Image, User: w.User, Held: w.Held,
	}
	use.Pos, use.Repos, use.RepoPos = workspace.Declared(wrapper)
	for m, named := range workspace.Slots(w.Body) {
		if slot.NeedOf(named.Slot).What == "" {
			continue
		}
		name := slotName(workflow, m, named)
		if agent, ok := agentUse(workflow, name, m, named); ok {
			use.Agents = append(use.Agents, agent)
		} else if p, ok := push.Of(named.Slot); ok {
			repo, _ := p.RepoAmong(w.SlotNames()) // The checker has refused one that has none.
			use.Pushes = append(use.Pushes, PushUse{Slot: name, Repo: repo, Sign: p.Sign, Squash: p.Squash, Pos: named.Pos})
		} else if p := placement(workflow, name, named); p.Origin != "" {
			use.Calls = append(use.Calls, p)
		} else if len(p.Secrets) > 0 {
			use.Commands = append(use.Commands, CommandUse{Slot: name, Secrets: p.Secrets})
		}
	}
	return use
}
