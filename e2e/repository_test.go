package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// glob lists the repository's paths that match one of the patterns, from its root.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS(inRepository(t, ".")), pattern)
		check(t, err)
		paths = append(paths, found...)
	}
	if len(paths) == 0 {
		t.Fatalf("the repository has nothing like %q", patterns)
	}
	return paths
}

// linkedModules lists the modules whose packages a module's own need, with the workspace off.
func linkedModules(t *testing.T, module string, flags ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", slices.Concat([]string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, flags, []string{"./..."})...)
	cmd.Dir, cmd.Env, cmd.Stderr = inRepository(t, module), append(os.Environ(), "GOWORK=off"), t.Output()
	output, err := cmd.Output()
	check(t, err)
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(output))))
}

func TestModulesKeepToTheirLayers(t *testing.T) {
	t.Parallel()
	libraries := []string{"deploy", "kit", "machine"}
	for _, file := range glob(t, "*/go.mod") {
		module := filepath.Dir(file)
		t.Run(module, func(t *testing.T) {
			for _, path := range linkedModules(t, module, "-test") {
				other, ours := strings.CutPrefix(path, "jr2.local/")
				if ours && other != module && (module == "kit" || module == "machine" || !slices.Contains(libraries, other)) {
					t.Errorf("%s imports %s", module, other)
				}
			}
			linked := strings.Join(linkedModules(t, module), " ")
			if module != "e2e" { // It reads the database, and ships to nobody.
				equal(t, "links pgx", strings.Contains(linked, "/jackc/pgx"), module == "runhost")
				equal(t, "links kin-openapi", strings.Contains(linked, "/kin-openapi"), module == "authn")
			}
			if module == "effector" || module == "machine" {
				equal(t, "links CEL", strings.Contains(linked, "/cel-go"), module == "machine")
			}
		})
	}
}
