package machine

import (
	"time"

	"jr2.local/machine/def"
)

// View is a run as its readers see it.
type View struct {
	Value    any            `json:"value"`   // the tree of active state keys
	Context  map[string]any `json:"context"` // of its body, if the run's own Machine is a Workspace
	Children []Child        `json:"children"`
}

// Child is a child Machine in a [View]. After the run's end, those that were
// live show where they stood, with the run's status.
type Child struct {
	ID       string  `json:"id"`
	Src      string  `json:"src"`
	Status   Status  `json:"status"`
	Value    any     `json:"value"`
	Children []Child `json:"children"`

	Machine *def.Machine `json:"-"`
}

// View gives the run's states and context. It is empty if m is not the run's Machine.
func (s *Snapshot) View(m *def.Machine) View {
	st, err := restore(m, Run{}, s, time.Time{})
	if err != nil {
		return View{}
	}
	return View{Value: st.root.value(m.Root), Context: st.root.own().context, Children: st.root.children(s.Status)}
}

func (a *actor) children(status Status) []Child {
	children := []Child{}
	for _, c := range a.calls {
		if c.child != nil {
			children = append(children, Child{c.name(), c.invoke.Src, status, c.child.value(c.child.m.Root), c.child.children(status), c.child.m})
		}
	}
	return children
}

func (a *actor) value(s *def.State) any {
	regions := map[string]any{}
	for _, child := range a.activeBelow(s) {
		switch {
		case child.Parent != s:
		case s.Type == def.Compound && len(child.Children) == 0:
			return child.Key
		default:
			regions[child.Key] = a.value(child)
		}
	}
	return regions
}
