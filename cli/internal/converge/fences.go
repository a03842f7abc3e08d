package converge

import (
	"maps"
	"slices"

	"jr2.local/cli/internal/compile"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Fences remembers the fence entries of each Assembly that a run may hold. converge keeps them
// itself, so that runhost cannot widen the effector's fence.
type Fences struct {
	// Current is the hash that was last published.
	Current string `json:"current"`
	// Outgoing is the one before it. A run may have started under it after live runs were counted.
	Outgoing   string                     `json:"outgoing,omitempty"`
	ByAssembly map[string][]config.Target `json:"byAssembly"`
	// Needs is in the order of publishing, so that a name that is no longer declared keeps its last meaning.
	Needs []AssemblyNeeds `json:"needs,omitempty"`
	// Lenders has, for a held Assembly whose own entries are gone, the Assemblies whose entries stand
	// in for them. A retry brings such an Assembly back, if others admit its calls.
	Lenders map[string][]string `json:"lenders,omitempty"`
}

// admit adds what plan's Assembly needs.
func (f *Fences) admit(plan *compile.Plan, site compile.Site) {
	if f.ByAssembly == nil {
		f.ByAssembly = map[string][]config.Target{}
	}
	hash := plan.Assembly.Hash()
	f.ByAssembly[hash] = plan.Fence()
	f.Needs = slices.DeleteFunc(f.Needs, func(n AssemblyNeeds) bool { return n.Hash == hash })
	f.Needs = append(f.Needs, AssemblyNeeds{hash, plan.NeedsAt(site)})
}

// Folders admits plan, and returns the folders of the services and the Workspaces, for it and for the Assemblies before it.
func (f *Fences) Folders(plan *compile.Plan, site compile.Site) (map[api.Service]config.Files, error) {
	f.admit(plan, site)
	var fence []config.Target
	var earlier []compile.Needs
	for _, hash := range slices.Sorted(maps.Keys(f.ByAssembly)) {
		fence = append(fence, f.ByAssembly[hash]...)
	}
	for _, assembly := range f.Needs {
		earlier = append(earlier, assembly.Needs)
	}
	return plan.Files(site, fence, earlier...)
}

// prune makes current the last published, and forgets the Assemblies that no run needs.
func (f *Fences) prune(current string, held []api.HeldAssembly) {
	if current != f.Current {
		f.Current, f.Outgoing = current, f.Current
	}
	kept, lenders := []string{f.Current, f.Outgoing}, map[string][]string{}
	for _, assembly := range held {
		if _, known := f.ByAssembly[assembly.Hash]; !known {
			if lenders[assembly.Hash] = f.Lenders[assembly.Hash]; lenders[assembly.Hash] == nil {
				lenders[assembly.Hash] = slices.Sorted(maps.Keys(f.ByAssembly))
			}
		}
		kept = append(append(kept, assembly.Hash), lenders[assembly.Hash]...)
	}
	f.Lenders = lenders
	maps.DeleteFunc(f.ByAssembly, func(hash string, _ []config.Target) bool { return !slices.Contains(kept, hash) })
	f.Needs = slices.DeleteFunc(f.Needs, func(n AssemblyNeeds) bool { return !slices.Contains(kept, n.Hash) })
}

// AssemblyNeeds is the providers, servers and Workspaces of one Assembly.
type AssemblyNeeds struct {
	Hash string `json:"hash"`
	compile.Needs
}
