package assembly

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/expr"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/load"
	"jr2.local/machine/schedule"
	"jr2.local/machine/shipped"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Source is what an Assembly is built from.
type Source struct {
	// Files holds the Machines under workflows/, without scenario files, by slash
	// path in the Instance folder.
	Files map[string][]byte
	// Kinds holds the files under kinds/, in the same way.
	Kinds map[string][]byte
	// Secrets, Providers and Servers are the names that jr2.yaml declares; the last, under mcp.
	Secrets, Providers, Servers []string
	// StdioServers names those of Servers that run in a Sandbox. ServerSecrets has the secret of each other that has one.
	StdioServers  []string
	ServerSecrets map[string]string
	// Vars is the mapping under vars in jr2.yaml, with the overlay of Environment on it.
	Vars        *source.Node
	Environment string
	// Schedules is what stands under that key, with its vars filled in.
	Schedules *source.Node
}

var (
	workflowName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
	kindID       = regexp.MustCompile(`^[a-z][a-z0-9-]{0,39}$`)
	notInName    = regexp.MustCompile(`[^a-z0-9]+`)
)

// Build compiles and checks src, and reports every problem, sorted. If any is an
// error, the Assembly is good only for its names and placements.
func Build(src Source) (*Assembly, source.Problems) {
	vars := source.NewVars(src.Vars)
	hookKinds, own, found := buildHookKinds(src.Kinds, vars)
	loader := newLoader(hookKinds)
	loader.Secrets, loader.Providers, loader.Servers = src.Secrets, src.Providers, src.Servers
	loader.StdioServers, loader.ServerSecrets = src.StdioServers, src.ServerSecrets
	loader.Checking, loader.Problems = true, found
	problems := &loader.Problems
	fileOf := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(src.Files)) {
		name := load.Name(file)
		if chart, ok := strings.CutSuffix(name, chartSuffix); ok {
			loader.Charts[chart] = compact(src.Files[file])
			continue
		}
		if other, taken := fileOf[name]; taken {
			problems.Add(source.Start(file), fmt.Sprintf("%s also defines %q", other, name), "keep one of the two files")
		}
		if fileOf[name] = file; load.IsShipped(name) || load.IsWorkflow(name) && !workflowName.MatchString(name) {
			hint := "name the file with up to 63 of a-z, 0-9 and -"
			if better := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-"); workflowName.MatchString(better) {
				hint += ", such as " + better + ".yaml"
			}
			problems.Add(source.Start(file), fmt.Sprintf("%q cannot be a Workflow's name", name), hint)
		}
		loader.Files[file] = source.Parse(file, src.Files[file], problems)
	}
	addShipped(loader.Files, problems)
	written := maps.Clone(loader.Files)
	a := assemble(loader, hookKinds, vars, src.Environment)
	format := plainFormat
	for _, m := range a.Machines {
		if m.HasWorkspaces {
			format = workspaceFormat
		}
	}
	for _, m := range a.Workflows {
		workspace.CheckOutside(m, problems)
	}
	a.checkCharts(src.Files, problems)
	a.Schedules = schedule.Read(src.Schedules, problems)
	a.checkSchedules(problems)
	if !problems.HasErrors() {
		s := stored{Format: format, Files: pack(written), Kinds: pack(own), Environment: src.Environment, Charts: a.Charts, Schedules: a.Schedules}
		if inUse := vars.InUse(); inUse != nil {
			s.Vars = &value.Stored{V: inUse.Pack()}
		}
		data, err := json.Marshal(s)
		if err != nil {
			problems.Add(source.Start(load.Folder), "the Assembly cannot be stored: "+err.Error(), "")
		}
		a.setData(data)
	}
	problems.Sort()
	return a, *problems
}

// addShipped adds the shipped Machines that files compose. They are stored like any other file, so a run
// keeps the one that it began with, whatever a later release ships.
func addShipped(files map[string]*source.Node, problems *source.Problems) {
	texts := shipped.Files()
	for _, root := range maps.Clone(files) {
		for _, entry := range new(source.Problems).Entries(root.Get("actors")) {
			if name, _ := entry.Value.Get("machine").Get("file").Text(); texts[name] != nil && files[name] == nil {
				files[name] = source.Parse(name, texts[name], problems)
			}
		}
	}
}

// buildHookKinds gives every kind by id, and the trees of the Instance's own by file.
func buildHookKinds(files map[string][]byte, vars *source.Vars) (kinds map[string]*hookkind.Kind, roots map[string]*source.Node, problems source.Problems) {
	kinds, roots = hookkind.Shipped(), map[string]*source.Node{}
	fileOf := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		id := hookkind.ID(file)
		switch {
		case fileOf[id] != "":
			problems.Add(source.Start(file), fmt.Sprintf("%s also defines the kind %q", fileOf[id], id), "keep one of the two files")
		case kinds[id] != nil:
			problems.Add(source.Start(file), fmt.Sprintf("jr2 ships a kind %q", id), "give the file another name")
		case !kindID.MatchString(id):
			problems.Add(source.Start(file), fmt.Sprintf("%q cannot be a kind's id", id), "name the file with up to 40 of a-z, 0-9 and -, a letter first")
		}
		fileOf[id], roots[file] = file, source.Parse(file, files[file], &problems)
		kinds[id] = hookkind.Compile(id, expr.Resolve(roots[file], vars, &problems), &problems)
	}
	return kinds, roots, problems
}

func pack(roots map[string]*source.Node) map[string]value.Stored {
	packed := map[string]value.Stored{}
	for file, root := range roots {
		packed[file] = value.Stored{V: root.Pack()}
	}
	return packed
}
