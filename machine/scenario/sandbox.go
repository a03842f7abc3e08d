package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// maxReadied bounds the Sandboxes that become ready in one step of a scenario.
const maxReadied = 10_000

// waits reads whether a scenario's Sandboxes wait for sandbox steps, or are ready at once.
func (r reader) waits(n *source.Node) bool {
	r.needsWorkspace(n)
	mode, _ := r.OneOf(n, "way to provision", def.Ready, "wait")
	return mode == "wait"
}

func (r reader) needsWorkspace(n *source.Node) {
	if n != nil && !r.m.HasWorkspaces {
		r.names.Add(n.Pos, r.m.Name+" has no Workspace", "remove this")
	}
}

// provisions reports whether inv is a Sandbox that is to be made ready now.
func (p *player) provisions(inv machine.Invocation) bool {
	_, ok := workspace.Of(inv)
	return ok && !p.waits && slices.ContainsFunc(p.sandboxes(nil), func(live machine.Invocation) bool { return live.ID == inv.ID })
}

// sandboxes lists the live ones, or the one of the Workspace whose address is at.
func (p *player) sandboxes(at *source.Node) []machine.Invocation {
	return slices.DeleteFunc(live[slot.Slot](p), func(inv machine.Invocation) bool {
		_, ok := workspace.Of(inv)
		return !ok || at != nil && value.Text(at.Value()) != workspaceOf(inv)
	})
}

func workspaceOf(sandbox machine.Invocation) string {
	return strings.Join(sandbox.Path[:len(sandbox.Path)-1], ".")
}

func (p *player) oneSandbox(at *source.Node) (machine.Invocation, error) {
	if found := p.sandboxes(at); len(found) == 1 {
		return found[0], nil
	}
	all := []any{}
	for _, inv := range p.sandboxes(nil) {
		all = append(all, workspaceOf(inv))
	}
	return machine.Invocation{}, fmt.Errorf("expected one live Sandbox, got those of the Workspaces %s; at names one by its address", value.JSON(all))
}

// sandbox reads the step that brings a Sandbox to a phase.
func (r reader) sandbox(n *source.Node) func(*player) error {
	r.needsWorkspace(n)
	f := r.Fields(n, "at", "phase", "reason", "message")
	r.Require(n, f, "phase")
	var ev machine.Report
	ev.Phase, _ = r.OneOf(f["phase"], "phase", def.Phases[1:]...)
	ev.Reason, _ = r.Text(f["reason"])
	ev.Message, _ = r.Text(f["message"])
	if ev.Phase == def.Lost {
		ev.Reason, ev.Message = cmp.Or(ev.Reason, "gone"), cmp.Or(ev.Message, "the Sandbox is gone")
	}
	return func(p *player) error {
		inv, err := p.oneSandbox(f["at"])
		if err != nil {
			return err
		}
		// The run would pass over it, and the scenario would test nothing.
		if phase := machine.PhaseOf(inv); phase == def.Lost {
			return fmt.Errorf("the Sandbox is %s already", phase)
		} else if phase == def.Ready && ev.Phase != def.Lost {
			return fmt.Errorf("the Sandbox is %s already; to have it wait, write run: {sandboxes: wait}", phase)
		}
		ev.ID = inv.ID
		return p.step(ev)
	}
}

// expectSandbox reads an expect's sandbox.
func (r reader) expectSandbox(n *source.Node) source.Fields {
	r.nonEmpty(n, "sandbox")
	r.needsWorkspace(n)
	f := r.Fields(n, "at", "live", "phase", "repos")
	r.Bool(f["live"])
	r.OneOf(f["phase"], "phase", def.Phases...)
	r.Entries(f["repos"])
	return f
}

func (d *differences) compareSandbox(p *player, f source.Fields) {
	usable := func(inv machine.Invocation) bool { return machine.PhaseOf(inv) != def.Lost }
	d.compare("sandbox.live", f["live"], slices.ContainsFunc(p.sandboxes(f["at"]), usable))
	if len(f) == 0 || f["live"] != nil && f["phase"] == nil && f["repos"] == nil {
		return
	}
	inv, err := p.oneSandbox(f["at"])
	if err != nil {
		*d = append(*d, "sandbox: "+err.Error())
		return
	}
	sandbox, _ := workspace.Of(inv)
	d.compare("sandbox.phase", f["phase"], sandbox.Phase)
	repos := map[string]any{}
	for _, repo := range sandbox.Repos {
		if repos[repo.Slot] = repo.URL; repo.Ref != "" {
			repos[repo.Slot] = map[string]any{"url": repo.URL, "ref": repo.Ref}
		}
	}
	d.compare("sandbox.repos", f["repos"], repos)
}

// value gives the states of the scenario's own file: those of a Workspace's body, once that has begun.
func (p *player) value() any {
	view := p.snapshot.View(p.m)
	if p.m.Workspace != nil && len(view.Children) > 0 {
		return view.Children[0].Value
	}
	return view.Value
}
