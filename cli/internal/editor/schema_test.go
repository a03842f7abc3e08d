package editor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const repository = "../../.."

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var compiled = sync.OnceValue(func() map[string]*jsonschema.Schema {
	all, compiler := map[string]*jsonschema.Schema{}, jsonschema.NewCompiler()
	for _, name := range Names {
		all[name] = must(compiler.Compile(must(name, compiler.AddResource(name, must(jsonschema.UnmarshalJSON(bytes.NewReader(Schema(name))))))))
	}
	return all
})

func validate(schema, text string) error {
	var problems source.Problems
	root := source.Parse(schema, []byte(text), &problems)
	if root == nil {
		return errors.New(problems.String())
	}
	return compiled()[schema].Validate(root.Value())
}

// schemaOf names the schema of a file, or gives "".
func schemaOf(path string) string {
	switch name := filepath.Base(path); {
	case name == "jr2.yaml":
		return "config"
	case filepath.Ext(name) != ".yaml":
		return ""
	case strings.HasPrefix(name, "jr2."):
		return "overlay"
	case strings.HasSuffix(name, ".test.yaml"):
		return "scenario"
	case strings.Contains(path, "kinds/"):
		return "kind"
	case strings.Contains(path, "workflows/"):
		return "workflow"
	}
	return ""
}

var docFile = regexp.MustCompile("(?s)```yaml file=(\\S+)\n(.*?)```")

func validateFolder(t *testing.T, dir string) {
	found := 0
	check := func(where, path, text string) {
		if schema := schemaOf(path); schema != "" {
			found++
			if err := validate(schema, text); err != nil {
				t.Errorf("%s: if it is valid, mend cli/internal/editor/shapes/%s.yaml: %v", where, strings.Replace(schema, "overlay", "config", 1), err)
			}
		}
	}
	err := filepath.WalkDir(filepath.Join(repository, dir), func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".yaml":
			check(path, path, string(must(os.ReadFile(path))))
		case ".md":
			for _, block := range docFile.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
				check(path+": "+block[1], block[1], block[2])
			}
		}
		return err
	})
	if err != nil || found == 0 {
		t.Errorf("%s has %d files: %v", dir, found, err)
	}
}

func TestTheRepositorysFilesValidate(t *testing.T) {
	for _, dir := range []string{"examples", "docs", "cli/internal/instance/starter", "machine/hookkind/kinds"} {
		validateFolder(t, dir)
	}
}

func TestTheSharedInstancesValidate(t *testing.T) {
	if _, err := os.Stat(filepath.Join(repository, "../shared/instances")); err != nil {
		t.Skip("there is no ../shared/instances")
	}
	validateFolder(t, "../shared/instances")
}

func TestTypicalMistakesDoNotValidate(t *testing.T) {
	for _, c := range [][3]string{ // schema, right, wrong
		{"config", "secrets: [{name: A}]", "secrets: {name: A}"},
		{"config", "runs: {retain: 30d}", "runs: {retain: 30 days}"},
		{"config", "rateLimit: {default: '{{ vars.n }}'}", "rateLimit: {default: many}"},
		{"config", "hooks: {h: {kind: github}}", "hooks: {h: {secret: A}}"},
		{"overlay", "hooks: {h: {secret: A}, old: null}", "hooks: {h: {secrets: A}}"},
		{"workflow", "states: {a: {type: final}}", "states: {a: {type: finale}}"},
		{"workflow", "on: {go: [{target: a, guard: x}]}", "on: {go: [{target: a, cond: x}]}"},
		{"workflow", "invoke: {src: gate}", "invoke: gate"},
		{"workflow", "actors: {a: {http: {method: GET, url: x}}}", "actors: {a: {http: {method: get, url: x}}}"},
		{"workflow", "input: {type: integer}", "input: {type: int}"},
		{"kind", "{api: 1, events: {}}", "{events: {}}"},
		{"scenario", "tests: [{name: a, steps: [{advance: 1h}]}]", "tests: [{name: a, steps: [{wait: 1h}]}]"},
	} {
		if right, wrong := validate(c[0], c[1]), validate(c[0], c[2]); right != nil || wrong == nil {
			t.Errorf("%s gave %v, and %s gave %v", c[1], right, c[2], wrong)
		}
	}
}

func TestEveryKeyHasADescription(t *testing.T) {
	for _, shape := range shapes() {
		for _, entry := range shape.Entries {
			if text, _ := entry.Value.Text(); !strings.Contains(text, " -- ") || !strings.HasSuffix(text, ".") {
				t.Errorf("%s: write `type -- A sentence.`", entry.Pos)
			}
		}
	}
}

const stranger = "qqqqqqqq"

// sites calls visit, for each mapping that kind leads to, with a file that has an unknown key there.
func sites(kind string, wrap func(any) any, seen map[string]bool, visit func(shape string, file any)) {
	if first, rest, found := strings.Cut(kind, " or "); found {
		sites(first, wrap, seen, visit)
		sites(rest, wrap, seen, visit)
		return
	}
	word, rest, _ := strings.Cut(kind, " ")
	alias, isAlias := shapes()[kind].Text()
	switch {
	case word == "list":
		sites(rest, func(v any) any { return wrap([]any{v}) }, seen, visit)
	case word == "some":
		sites(rest, wrap, seen, visit)
	case word == "map": // Two deep, it is a Hook kind and an event key.
		key := map[bool]string{true: "github", false: "push"}[strings.HasPrefix(rest, "map ")]
		sites(rest, func(v any) any { return wrap(object{key: v}) }, seen, visit)
	case isAlias:
		sites(alias, wrap, seen, visit)
	case shapes()[kind] != nil && shapes()[kind].Get("*") == nil && !seen[kind]:
		seen[kind] = true
		visit(kind, wrap(object{stranger: true}))
		for _, entry := range shapes()[kind].Entries {
			text, _ := entry.Value.Text()
			below, _, _ := strings.Cut(text, " -- ")
			sites(below, func(v any) any { return wrap(object{strings.TrimSuffix(entry.Key, "!"): v}) }, seen, visit)
		}
	}
}

// problemsOf checks an Instance that has this file.
func problemsOf(t *testing.T, file string, content any) source.Problems {
	root := t.TempDir()
	save(t, root, "workflows/w.yaml", "{initial: a, states: {a: {}}}")
	save(t, root, file, value.JSON(content))
	inst, problems := instance.Load(instance.Folder{Root: root})
	plan, more := compile.Compile(inst)
	for name, data := range plan.Scenarios {
		scenario.Check(plan.Assembly, name, data, &more)
	}
	return append(problems, more...)
}

func save(t *testing.T, root, name, text string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// The loader answers an unknown key with the keys that it takes there, and those that are missing.
func TestSchemasHaveTheLoadersKeys(t *testing.T) {
	// The loader asks for the first two in other words, and a webhook stands in for the rest.
	neededOtherwise := []string{"agent.workspace", "allowlist.tools", "kind.verify", "kind.decode", "kind.key"}
	for root, file := range map[string]string{"config": "jr2.yaml", "workflow": "workflows/w.yaml", "kind": "kinds/k.yaml", "scenario": "workflows/w.test.yaml"} {
		sites(root, func(v any) any { return v }, map[string]bool{}, func(name string, content any) {
			shape, problems := shapes()[name], problemsOf(t, file, content)
			at := slices.IndexFunc(problems, func(p source.Problem) bool { return p.Message == `unknown key "`+stranger+`"` })
			if at < 0 {
				if !strings.Contains(problems.String(), "unknown key") { // Else the loader lacks a key above it.
					t.Errorf("the loader names no keys of %s in %s:\n%s", name, value.JSON(content), problems)
				}
				return
			}
			taken := strings.Split(strings.TrimPrefix(strings.TrimPrefix(problems[at].Suggestion, "use "), "one of "), ", ")
			for _, entry := range shape.Entries {
				key, needed := strings.CutSuffix(entry.Key, "!")
				missed := slices.ContainsFunc(problems, func(p source.Problem) bool {
					return p.Column == problems[at].Column-len("{") && p.Message == `the key "`+key+`" is missing`
				})
				switch {
				case !slices.Contains(taken, key):
					t.Errorf("%s: editors offer the key %q, and jr2 does not take it", entry.Pos, key)
				case missed != needed && !slices.Contains(neededOtherwise, name+"."+key):
					t.Errorf("%s: jr2 needs the key %q: %t; it has a ! only if so", entry.Pos, key, missed)
				}
			}
			for _, key := range taken {
				if shape.Get(key) == nil && shape.Get(key+"!") == nil {
					t.Errorf("jr2 takes the key %q, and editors do not know it: in cli/internal/editor/shapes/%s, add under %q the line `%[1]s: <type> -- <A sentence.>` (common.yaml lists the types)",
						key, shape.Pos.File, name)
				}
			}
		})
	}
}
