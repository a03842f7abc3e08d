package converge

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestARetriedAssemblyKeepsTheFenceThatAdmittedIt(t *testing.T) {
	fences := Fences{ByAssembly: map[string][]config.Target{}}
	for _, publish := range []struct{ hash, held, want string }{
		{"a", "", "a"},
		{"b", "", "a b"},
		{"c", "", "b c"},
		{"c", "", "b c"},
		// A run of a is retried, since b or c admits its calls.
		{"d", "a", "b c d"},
		{"e", "a", "b c d e"},
		{"f", "a", "b c d e f"},
		{"g", "a", "b c d f g"},
		{"h", "", "g h"},
		{"i", "g", "g h i"},
		{"j", "g", "g i j"},
	} {
		var held []api.HeldAssembly
		for hash := range strings.FieldsSeq(publish.held) {
			held = append(held, api.HeldAssembly{Hash: hash})
		}
		if publish.hash != fences.Current {
			fences.ByAssembly[publish.hash] = nil
			fences.Needs = append(fences.Needs, AssemblyNeeds{Hash: publish.hash})
		}
		fences.prune(publish.hash, held)
		got := strings.Join(slices.Sorted(maps.Keys(fences.ByAssembly)), " ")
		if got != publish.want || len(fences.Needs) != len(fences.ByAssembly) {
			t.Errorf("after %s the fence has %s, and the needs %v, want %s", publish.hash, got, fences.Needs, publish.want)
		}
	}
}

func TestFencesFromBeforeWorkspacesStillOpen(t *testing.T) {
	var fences Fences
	err := json.Unmarshal([]byte(`{"current":"a","byAssembly":{"a":[{"origin":"https://a.example:443"}]},
"needs":[{"hash":"a","providers":{"local":{"api":"openai-completions","baseUrl":"http://localhost:1"}}}]}`), &fences)
	plan, _ := compile.Compile(&instance.Instance{})
	folders, more := fences.Folders(plan, compile.Site{})
	if err := errors.Join(err, more); err != nil || folders[api.Harness] == nil || folders[api.SandboxManager] != nil {
		t.Errorf("got the folders %v, and %v", slices.Sorted(maps.Keys(folders)), err)
	}
}
