package scenario_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/scenario"
)

// runInstance runs every scenario of an Instance folder, on the Assembly as a
// server would get it: stored, and opened again.
func runInstance(t *testing.T, folder string, secrets ...string) {
	t.Helper()
	dir := os.DirFS(folder)
	files, _ := fs.Glob(dir, "workflows/*.yaml")
	if len(files) == 0 {
		t.Skipf("%s is absent", folder)
	}
	machines, tests := map[string][]byte{}, map[string][]byte{}
	for _, file := range files {
		data, err := fs.ReadFile(dir, file)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(file, ".test.yaml") {
			tests[file] = data
		} else {
			machines[file] = data
		}
	}
	built, problems := assembly.Build(assembly.Source{Files: machines, Secrets: secrets, Providers: []string{"local"}, Servers: []string{"everything"}})
	if problems.HasErrors() {
		t.Fatalf("Build:\n%s", problems)
	}
	a, err := assembly.Open(built.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for file, data := range tests {
		results, problems := scenario.Run(a, file, data)
		if len(problems) > 0 || len(results) == 0 {
			t.Errorf("%s ran %d scenarios:\n%s", file, len(results), problems)
		}
		for _, result := range results {
			if result.Failure != nil {
				t.Errorf("%s: %s", result.Name, result.Failure)
			}
		}
	}
}

func TestSharedInstances(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"statecharts", "release", "triage"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runInstance(t, filepath.Join("..", "..", "..", "shared", "instances", name), "DEPLOY_TOKEN")
		})
	}
}
