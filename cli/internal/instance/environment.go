package instance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

const maxEnvironmentName = 40

// EnvironmentVariable names the environment where --env does not.
const EnvironmentVariable = "JR2_ENV"

// Folder is an Instance folder, read as one environment.
type Folder struct {
	Root string
	// Environment is empty for jr2.yaml alone.
	Environment string
}

// OverlayFile names the file that an environment lays over jr2.yaml.
func OverlayFile(environment string) string { return "jr2." + environment + ".yaml" }

// Choose returns the folder at root as an environment, which must exist unless it is empty.
func Choose(root, environment string) (Folder, error) {
	known := Environments(root, new(source.Problems))
	if environment == "" || slices.Contains(known, environment) {
		return Folder{root, environment}, nil
	}
	if err := checkLabel(environment, maxEnvironmentName); err != nil && len(known) == 0 {
		return Folder{}, fmt.Errorf("unknown environment: %w", err)
	}
	exist := "this Instance has none: write " + OverlayFile(environment)
	if len(known) > 0 {
		exist = "this Instance has " + strings.Join(known, ", ")
	}
	return Folder{}, fmt.Errorf("unknown environment %.80q; %s", environment, exist)
}

var overlayName = regexp.MustCompile(`^jr2\.(.+)\.(ya?ml)$`)

// Environments lists those that have an overlay at root, sorted. It warns of a file that only looks like one.
func Environments(root string, problems *source.Problems) (names []string) {
	entries, _ := os.ReadDir(root) // Reading jr2.yaml reports a folder that cannot be read.
	for _, entry := range entries {
		match := overlayName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if name := match[1]; match[2] == "yaml" && checkLabel(name, maxEnvironmentName) == nil {
			names = append(names, name)
		} else {
			problems.Warn(source.Start(entry.Name()), "jr2 does not read this file",
				"to make it an environment, rename it to "+OverlayFile(label(name, maxEnvironmentName)))
		}
	}
	return names
}

// envFiles lists the files of variables. A later one wins.
func (f Folder) envFiles() []string {
	if f.Environment == "" {
		return []string{EnvFile}
	}
	return []string{EnvFile, EnvFile + "." + f.Environment}
}

// parse reads one YAML file of the folder. It gives nil after a problem.
func (f Folder) parse(name string, problems *source.Problems) *source.Node {
	data, ok := readFile(f.Root, name, problems)
	if !ok {
		return nil
	}
	return source.Parse(name, data, problems)
}

// settings gives jr2.yaml with the environment's overlay on it. ok is false if either cannot be read.
func (f Folder) settings(problems *source.Problems) (node *source.Node, ok bool) {
	ok = true
	if _, err := os.Lstat(filepath.Join(f.Root, ConfigFile)); err == nil {
		node = f.parse(ConfigFile, problems)
		ok = node != nil
	} else if _, err := os.Lstat(filepath.Join(f.Root, "jr2.yml")); err == nil {
		problems.Add(source.Start("jr2.yml"), "jr2 does not read this file", "rename it to "+ConfigFile)
		ok = false
	}
	if f.Environment == "" {
		return node, ok
	}
	overlay := f.parse(OverlayFile(f.Environment), problems)
	if !ok || overlay == nil {
		return nil, false
	}
	if overlay.IsNull() {
		return node, true
	}
	problems.Entries(node)
	checkNewVars(node.Get("vars"), overlay.Get("vars"), problems)
	return problems.Merge(node, overlay), true
}

// checkNewVars refuses a var that only an overlay has. Were it a misspelling, the environment would run on another's value.
func checkNewVars(base, overlay *source.Node, problems *source.Problems) {
	if overlay == nil {
		return
	}
	known := base.Keys()
	for _, entry := range overlay.Entries {
		if slices.Contains(known, entry.Key) || entry.Value.IsNull() {
			continue
		}
		hint := "declare it there first, with the value that it has without --env"
		if _, near := source.Closest(entry.Key, known); near {
			hint = source.Suggest(entry.Key, known)
		}
		problems.Add(entry.Pos, fmt.Sprintf("%s has no var %q", ConfigFile, entry.Key), hint)
	}
}

// fillVars gives the settings with their vars filled in. The text of vars and of secrets stays as it is.
func fillVars(node *source.Node, problems *source.Problems) *source.Node {
	if node == nil || node.Kind != source.Mapping {
		return node
	}
	problems.CheckVars(node.Get("vars"))
	refuseVars(node.Get("secrets"), problems)
	filled := expr.ResolveAll(node.Without("vars").Without("secrets"), source.NewVars(node.Get("vars")), problems)
	for _, entry := range node.Entries {
		if entry.Key == "vars" || entry.Key == "secrets" {
			filled.Entries = append(filled.Entries, entry)
		}
	}
	return filled
}

func refuseVars(node *source.Node, problems *source.Problems) {
	if node == nil {
		return
	}
	if text, _ := node.Text(); source.AsksForVar(text) {
		problems.Add(node.Pos, "no var is filled in under secrets", "give an environment its own values in .env.<name>, or its own secrets in its overlay")
	}
	for _, item := range node.Items {
		refuseVars(item, problems)
	}
	for _, entry := range node.Entries {
		refuseVars(entry.Value, problems)
	}
}

// everySetting gives the trees of jr2.yaml and of every overlay, less their vars, as far as they can be read.
func (f Folder) everySetting() (trees []*source.Node) {
	ignored := new(source.Problems)
	files := []string{ConfigFile}
	for _, name := range Environments(f.Root, ignored) {
		files = append(files, OverlayFile(name))
	}
	for _, file := range files {
		if tree := f.parse(file, ignored); tree != nil {
			trees = append(trees, tree.Without("vars"))
		}
	}
	return trees
}
