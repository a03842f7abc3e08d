// Package instance reads an Instance folder: jr2.yaml, .env and the files of its Workflows and kinds.
package instance

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
)

// The parts of an Instance folder.
const (
	ConfigFile   = "jr2.yaml"
	EnvFile      = ".env"
	WorkflowsDir = "workflows"
)

// ErrNotFound reports that no folder on the way up is an Instance.
var ErrNotFound = errors.New("no jr2.yaml or workflows/ here or in a folder above: go to an Instance, or make one with `jr2 init`")

// Instance is an Instance folder, read at one moment.
type Instance struct {
	Config
	// Files holds the YAML and JSON files under workflows/, by slash-separated path from the root.
	Files map[string][]byte
	// Kinds holds those under kinds/.
	Kinds map[string][]byte
	// Images lists the folders under images/ that have a Dockerfile, as images/<name>.
	Images []string
	// Settings holds jr2.yaml and every overlay, if there are vars. It shows which of them some environment reads.
	Settings []*source.Node
}

// Find returns the nearest folder, from dir upward, that has jr2.yaml or workflows/.
func Find(dir string) (root string, err error) {
	if root, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	for ; !isInstance(root); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return "", ErrNotFound
		}
	}
	return root, nil
}

func isInstance(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ConfigFile)); err == nil {
		return true
	}
	info, err := os.Stat(filepath.Join(dir, WorkflowsDir))
	return err == nil && info.IsDir() && filepath.Base(dir) != ".github"
}

// Load reads the Instance in f. It returns whatever it could read beside the problems, so
// that the later checks can add theirs.
func Load(f Folder) (*Instance, source.Problems) {
	var problems source.Problems
	inst := &Instance{Config: LoadConfig(f, &problems), Files: readFolder(f.Root, WorkflowsDir, &problems)}
	inst.Kinds, inst.Images = readFolder(f.Root, hookkind.Folder, &problems), listImages(f.Root)
	if inst.Vars != nil {
		inst.Settings = f.everySetting()
	}
	return inst, problems
}

func readFolder(root, dir string, problems *source.Problems) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range listFiles(root, dir, problems) {
		if data, ok := readFile(root, name, problems); ok {
			files[name] = data
		}
	}
	return files
}

// CABundle returns the certificates that the Instance in f trusts, and none that it cannot read.
func CABundle(f Folder) string { return LoadConfig(f, new(source.Problems)).CABundle }

// LoadConfig reads only jr2.yaml and the environment's overlay.
func LoadConfig(f Folder, problems *source.Problems) Config {
	node, ok := f.settings(problems)
	config := readConfig(f.Root, fillVars(node, problems), problems)
	config.Environment, config.Vars, config.Unreadable = f.Environment, node.Get("vars"), !ok
	return config
}

// listFiles lists the YAML and JSON files under dir, which lies inside the folders above. It
// follows links that do not loop, and skips hidden names, where editors keep their own files.
func listFiles(root, dir string, problems *source.Problems, above ...fs.FileInfo) (names []string) {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problems.Add(source.Start(dir), "cannot read the folder: "+reason(err), "")
	}
	if self, err := os.Stat(filepath.Join(root, dir)); err == nil {
		if slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(self, other) }) {
			return nil
		}
		above = append(above, self)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := os.Stat(filepath.Join(root, name))
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.IsDir():
			names = append(names, listFiles(root, name, problems, above...)...)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			names = append(names, name)
		}
	}
	return names
}

func readFile(root, name string, problems *source.Problems) ([]byte, bool) {
	data, err := readBounded(filepath.Join(root, name))
	if err != nil {
		problems.Add(source.Start(name), "cannot read the file: "+reason(err), "")
	}
	return data, err == nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, source.MaxFileSize+1))
	if len(data) > source.MaxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", source.MaxFileSize>>20)
	}
	return data, err
}

// reason words a file error without the path, which the problem has already.
func reason(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err.Error()
	}
	return err.Error()
}

// Stamp returns a text that changes whenever a file of the Instance does. named is
// [Config.NamedFiles], as last read.
func Stamp(f Folder, named ...string) string {
	root, paths, own := f.Root, slices.Clone(named), append(f.envFiles(), ConfigFile)
	if f.Environment != "" {
		own = append(own, OverlayFile(f.Environment))
	}
	ignored := new(source.Problems)
	for _, name := range slices.Concat(listFiles(root, WorkflowsDir, ignored), listFiles(root, hookkind.Folder, ignored), own) {
		paths = append(paths, filepath.Join(root, name))
	}
	var stamp strings.Builder
	fmt.Fprintln(&stamp, listImages(root))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}
