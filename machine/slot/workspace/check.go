package workspace

import (
	"fmt"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/push"
	"jr2.local/machine/slot/worktree"
	"jr2.local/machine/source"
)

// A file may be composed into one Workspace or another, or into none. So these rules are applied
// from above, and name the Machine that has the Workspace.

// CheckOutside refuses the slots of a Workflow that need a Workspace and have none around them.
func CheckOutside(workflow *def.Machine, problems *source.Problems) {
	for m, named := range Slots(workflow) {
		need := slot.NeedOf(named.Slot)
		if need.What == "" {
			continue
		}
		message, hint := fmt.Sprintf("%s %s needs a Workspace", need.What, named.Name), "add workspace: {} at the top of the file"
		if m != workflow {
			message += fmt.Sprintf(", and the Workflow %s has none around it", workflow.Name)
			hint += ", or of one that invokes it"
		}
		if _, isAgent := named.Slot.(slot.Agent); isAgent {
			hint = "give the Agent workspace: none, or " + hint
		}
		problems.Add(named.Pos, message, hint)
	}
}

// check applies the rules for all that runs in the Sandbox.
func (l loader) check() {
	spends := map[string]string{} // what lets Workspace code spend each secret
	for _, named := range Slots(l.Body) {
		need := slot.NeedOf(named.Slot)
		for _, secret := range need.Spends {
			spends[secret] = need.What + " " + named.Name
		}
	}
	for _, secret := range l.Held {
		spends[secret] = "the workspace's secrets"
	}
	for m, named := range Slots(l.Body) {
		l.checkAllowlists(named, spends)
		switch need := slot.NeedOf(named.Slot); {
		case len(l.Repos) > 0:
			l.checkPush(named)
			l.checkDirs(m, named, need)
		case need.Repos && !l.OpenRepos:
			message := fmt.Sprintf("%s %s needs a Repo Slot, and the Workspace of %s has none", need.What, named.Name, l.Machine.Name)
			l.Rules.Add(named.Pos, message, "add repos under workspace")
		}
	}
}

// checkAllowlists refuses a list of tools that Workspace code could go around.
func (l loader) checkAllowlists(named def.Named, spends map[string]string) {
	if slot.NeedOf(named.Slot).What == "" {
		return // No Workspace code runs for a Menu-only Agent.
	}
	for server, at := range agent.Allowlists(named.Slot) {
		secret := l.ServerSecret(server)
		if through, spent := spends[secret]; spent && secret != "" {
			message := fmt.Sprintf("this list cannot keep %s from the other tools of %s: code in the Workspace of %s can spend its secret %s, through %s",
				named.Name, server, l.Machine.Name, secret, through)
			l.Rules.Add(at, message, `write tools: "*", or give the server a secret that the Workspace does not have`)
		}
	}
}

func (l loader) checkPush(named def.Named) {
	if p, ok := push.Of(named.Slot); ok && !p.Open {
		if _, err := p.RepoAmong(l.SlotNames()); err != nil {
			l.Rules.Add(p.Pos, err.Error(), source.Suggest(p.Repo, l.SlotNames()))
		}
	}
}

// checkDirs judges the paths that a slot's invokes write out under Repo Slots, or leave out.
func (l loader) checkDirs(m *def.Machine, named def.Named, need slot.Need) {
	if need.What == "" {
		return
	}
	hint := fmt.Sprintf("give the path of a Worktree, or %s for the clone", clonePath(l.Repos[0].Name))
	if need.Cut {
		hint = fmt.Sprintf("cut one with a worktree slot and give its path, such as %s/%s/task", slot.WorkDir, l.Repos[0].Name)
	}
	for _, s := range m.States {
		for _, invoke := range s.Invokes {
			if invoke.Src != named.Name || !invoke.SpellsInput() {
				continue
			}
			if need.Dir != "" && !invoke.Gives(need.Dir) && !slices.Contains(invoke.Slot.Input().Needed(), need.Dir) {
				message := fmt.Sprintf("the input of %s needs %s, since the Workspace of %s has Repo Slots", named.Name, need.Dir, l.Machine.Name)
				l.Rules.Add(invoke.Pos, message, hint)
			}
			if dir := invoke.Input.Field(need.Dir); need.Cut && l.isClone(fixed(dir)) {
				l.Rules.Add(dir.Node().Pos, fmt.Sprintf("%s %s needs a Worktree, and %s is the clone itself", need.What, named.Name, fixed(dir)), hint)
			}
			if path := fixed(invoke.Input.Field("path")); path != "" && worktree.Is(named.Slot) {
				if why := worktree.PathFault(path, l.SlotNames()); why != "" {
					l.Rules.Add(invoke.Input.Field("path").Node().Pos, why, fmt.Sprintf("write it like %s/%s/task", slot.WorkDir, l.Repos[0].Name))
				}
			}
		}
	}
}

func clonePath(repo string) string { return slot.WorkDir + "/" + repo + "/default" }

func (l loader) isClone(dir string) bool {
	return slices.ContainsFunc(l.SlotNames(), func(repo string) bool { return strings.TrimRight(dir, "/") == clonePath(repo) })
}
