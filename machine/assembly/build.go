package assembly

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/load"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Source is what an Assembly is built from.
type Source struct {
	// Files holds the Machines under workflows/, without scenario files, by slash
	// path in the Instance folder.
	Files map[string][]byte
	// Secrets, Providers and Servers are the names that jr2.yaml declares; the last, under mcp.
	Secrets, Providers, Servers []string
}

var (
	workflowName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
	notInName    = regexp.MustCompile(`[^a-z0-9]+`)
)

// Build compiles and checks src, and reports every problem, sorted. If any is an
// error, the Assembly is good only for its names and placements.
func Build(src Source) (*Assembly, source.Problems) {
	loader := newLoader()
	loader.Secrets, loader.Providers, loader.Servers, loader.Checking = src.Secrets, src.Providers, src.Servers, true
	problems := &loader.Problems
	fileOf := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(src.Files)) {
		name := load.Name(file)
		if other, taken := fileOf[name]; taken {
			problems.Add(source.Start(file), fmt.Sprintf("%s also defines %q", other, name), "keep one of the two files")
		}
		if fileOf[name] = file; load.IsWorkflow(name) && !workflowName.MatchString(name) {
			hint := "name the file with up to 63 of a-z, 0-9 and -"
			if better := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-"); workflowName.MatchString(better) {
				hint += ", such as " + better + ".yaml"
			}
			problems.Add(source.Start(file), fmt.Sprintf("%q cannot be a Workflow's name", name), hint)
		}
		loader.Files[file] = source.Parse(file, src.Files[file], problems)
	}
	a := assemble(loader)
	if !problems.HasErrors() {
		s := stored{Format: format, Files: map[string]value.Stored{}}
		for file, root := range loader.Files {
			s.Files[file] = value.Stored{V: root.Pack()}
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
