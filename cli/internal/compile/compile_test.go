package compile_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const configText = `
secrets:
  - {name: API, valueFrom: {env: API}}
  - {name: MAC, value: mac-value}
  - {name: SPARE, valueFrom: {env: SPARE}}
  - {name: UNSET, valueFrom: {env: UNSET}}
callers: {tokens: {ci: {may: {start: all}}}}
hooks: {github: {kind: github, secret: MAC}}
`

const workflowText = `
actors:
  call: {http: {method: POST, url: "https://api.example.com/x", auth: {bearer: API}}}
initial: calling
states:
  calling: {invoke: {src: call, onDone: done}}
  done: {type: final}
`

func compileExample(t *testing.T) (*compile.Plan, compile.Site) {
	t.Helper()
	root := t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(root, "jr2.yaml"), []byte(configText), 0o600), os.Mkdir(filepath.Join(root, "workflows"), 0o700),
		os.WriteFile(filepath.Join(root, "workflows", "a.yaml"), []byte(workflowText), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	inst, problems := instance.Load(instance.Folder{Root: root})
	plan, more := compile.Compile(inst)
	problems = append(problems, more...)
	site := compile.Site{
		Keyring:     config.Keyring("root-key-value"),
		Secrets:     plan.Resolve(map[string]string{"API": "api-value", "SPARE": "spare-value"}, &problems),
		Tokens:      map[string]secret.Value{"instance": secret.New("jr2i_value"), "ci": secret.New("jr2c_value")},
		DatabaseURL: secret.New("database-value"), RedisURL: secret.New("redis-value"),
	}
	if problems.HasErrors() {
		t.Fatal(problems.String())
	}
	return plan, site
}

func TestEachValueGoesOnlyWhereItIsNamed(t *testing.T) {
	plan, site := compileExample(t)
	folders, err := plan.Files(site, nil)
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string][]api.Service{
		"api-value": {api.Effector}, "mac-value": {api.Effector}, "database-value": {api.Runhost},
		"redis-value": {api.Authn, api.Hookdoor, api.Runhost, api.ConsoleAPI},
		"spare-value": nil, "jr2i_value": nil, "jr2c_value": nil, "root-key-value": nil,
	} {
		var got []api.Service
		for _, service := range api.Services {
			for _, data := range folders[service] {
				if bytes.Contains(data, []byte(value)) {
					got = append(got, service)
				}
			}
		}
		if !reflect.DeepEqual(got, want) || bytes.Contains(plan.Assembly.Bytes(), []byte(value)) {
			t.Errorf("%s goes to %v, want %v and not the Assembly", value, got, want)
		}
	}
}

func TestAnEarlierFenceEntryLastsAsLongAsItsSecrets(t *testing.T) {
	plan, site := compileExample(t)
	folders, err := plan.Files(site, []config.Target{
		{Origin: "https://old.example.com:443", Secrets: []string{"SPARE"}},
		{Origin: "https://gone.example.com:443", Secrets: []string{"API", "UNDECLARED"}},
		{Origin: "https://api.example.com:443", Secrets: []string{"UNSET"}},
	})
	var got config.Effector
	if err := errors.Join(err, folders[api.Effector].Decode(config.SettingsFile, &got)); err != nil {
		t.Fatal(err)
	}
	want := []config.Target{
		{Origin: "https://api.example.com:443", Secrets: []string{"API"}},
		{Origin: "https://old.example.com:443", Secrets: []string{"SPARE"}},
	}
	if !reflect.DeepEqual(got.Fence, want) || string(folders[api.Effector][config.SecretFile("SPARE")]) != "spare-value" {
		t.Errorf("the fence is %v, want %v with SPARE's value", got.Fence, want)
	}
}

func TestAnEarlierAssemblyKeepsItsProvidersServersAndTools(t *testing.T) {
	plan, site := compileExample(t)
	if folders, _ := plan.Files(site, nil); folders[api.Harness] != nil || folders[api.Mcpbroker] != nil {
		t.Error("an Instance with no Agent has a harness or an mcpbroker")
	}
	plan.Config.Servers = map[string]config.Server{"moved": {URL: "https://new.example.com"}}
	folders, err := plan.Files(site, nil,
		compile.Needs{Agents: map[string]config.Server{"moved": {URL: "https://old.example.com", Secret: "API", Tools: []string{"b"}}}},
		compile.Needs{
			Providers: map[string]config.Provider{"removed": {Secret: "SPARE"}, "keyless": {Secret: "UNSET"}},
			Agents:    map[string]config.Server{"moved": {Tools: []string{"a"}}, "cut-off": {Secret: "UNDECLARED"}},
		})
	var harness config.Harness
	var broker config.Mcpbroker
	if err := errors.Join(err, folders[api.Harness].Decode(config.SettingsFile, &harness), folders[api.Mcpbroker].Decode(config.SettingsFile, &broker)); err != nil {
		t.Fatal(err)
	}
	got := []any{harness.Providers, string(folders[api.Harness][config.SecretFile("SPARE")]), broker.Servers, len(folders[api.Mcpbroker][config.SecretFile("API")])}
	want := []any{
		map[string]config.Provider{"removed": {Secret: "SPARE"}}, "spare-value",
		map[string]config.Server{"moved": {URL: "https://new.example.com", Tools: []string{"a", "b"}}}, 0,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
