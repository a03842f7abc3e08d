package compile_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

const (
	knownHosts = "git.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
	secrets    = `
secrets:
  - {name: READ, valueFrom: {env: READ}}
  - {name: PUSH, valueFrom: {env: PUSH}}
  - {name: SIGN, valueFrom: {env: SIGN}}
  - {name: OTHER, valueFrom: {env: OTHER}}
  - {name: MODEL, valueFrom: {env: MODEL}}
  - {name: DEPLOY, valueFrom: {env: DEPLOY}}
  - {name: MCP, valueFrom: {env: MCP}}
  - {name: lower, valueFrom: {env: lower}, hosts: [a.example]}
  - {name: HELD, valueFrom: {env: HELD}, hosts: [api.example]}
providers: {local: {api: openai-completions, baseUrl: "https://model.example", secret: MODEL}}
mcp: {files: {command: serve}, docs: {url: "https://docs.example/mcp", secret: MCP}}
`
	credentials = `
git:
  credentials:
    - {match: git.example/acme, token: READ, push: {token: PUSH}, sign: {sshKey: SIGN, name: A, email: a@b}}
    - {match: git.example/acme/frozen}
    - {match: other.example, token: OTHER, push: {token: OTHER}}
`
	app     = "{app: 'https://git.example/acme/app.git'}"
	perRun  = "{app: '{{ input.url }}'}"
	coder   = "coder: {agent: {model: local/m, mcp: [{server: files}]}}"
	deploy  = "deploy: {command: {argv: [deploy], env: {TOKEN: {secret: DEPLOY}}}}"
	ship    = "ship: {push: {sign: true}}"
	theRest = "\ninput: {type: object, required: [url], properties: {url: {type: string}}}\non: {workspace.lost: {}}\ninitial: a\nstates: {a: {}}"
)

func workflow(workspace string, actors ...string) string {
	return "workspace: {" + workspace + "}\nactors: {" + strings.Join(actors, ", ") + "}" + theRest
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func compileWith(t *testing.T, settings, workflow string) (*compile.Plan, source.Problems) {
	t.Helper()
	root := t.TempDir()
	for name, text := range map[string]string{"jr2.yaml": settings, "workflows/a.yaml": workflow, "images/golang/Dockerfile": "FROM golang"} {
		path := filepath.Join(root, name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	inst, problems := instance.Load(instance.Folder{Root: root})
	plan, more := compile.Compile(inst)
	return plan, append(problems, more...)
}

func sound(t *testing.T, settings, workflow string) *compile.Plan {
	t.Helper()
	plan, problems := compileWith(t, settings, workflow)
	if problems.HasErrors() {
		t.Fatal(problems.String())
	}
	return plan
}

// siteOf gives each secret the value <NAME>.
func siteOf(plan *compile.Plan) compile.Site {
	site := compile.Site{Keyring: config.Keyring("root"), Secrets: map[string]secret.Value{}, Replicas: map[api.Service][]string{api.SandboxManager: {"manager:1"}}}
	for _, name := range plan.Config.SecretNames() {
		site.Secrets[name] = secret.New("<" + name + ">")
	}
	return site
}

// holders words which secrets each folder has. A Workspace's key is left out.
func holders(plan *compile.Plan, folders map[api.Service]config.Files) string {
	var words []string
	for folder, files := range folders {
		all := bytes.Join(slices.Collect(maps.Values(files)), nil)
		held := slices.DeleteFunc(plan.Config.SecretNames(), func(name string) bool { return !bytes.Contains(all, []byte("<"+name+">")) })
		if !slices.Contains(api.Services, folder) {
			words = append(words, string(folder[:len(folder)-len("-0123456789ab")])+":"+strings.Join(held, ","))
		} else if len(held) > 0 || folder == api.SandboxManager || folder == api.Mcpbroker {
			words = append(words, string(folder)+":"+strings.Join(held, ","))
		}
	}
	return strings.Join(slices.Sorted(slices.Values(words)), " ")
}

func settingsOf[T any](folders map[api.Service]config.Files, folder api.Service) (settings T) {
	must(0, folders[folder].Decode(config.SettingsFile, &settings))
	return settings
}

func TestEachProgramOfASandboxGetsOnlyWhatItSpends(t *testing.T) {
	for text, want := range map[string]string{
		"initial: a\nstates: {a: {}}":                             "",
		workflow(""):                                              "custodian: sandbox-manager:",
		workflow("secrets: [HELD, MCP]", coder):                   "custodian:MCP,HELD harness:MODEL sandbox-manager:",
		workflow("repos: "+app, deploy):                           "custodian: sandbox-effector:DEPLOY sandbox-manager:READ",
		workflow("repos: "+app, "s: {push: {}}"):                  "custodian: sandbox-effector:PUSH sandbox-manager:READ",
		workflow("repos: "+app, ship):                             "custodian: sandbox-effector:PUSH,SIGN sandbox-manager:READ",
		workflow("repos: "+perRun, ship):                          "custodian: sandbox-effector:PUSH,SIGN,OTHER sandbox-manager:READ,OTHER",
		workflow("repos: {a: 'https://git.example/acme/frozen'}"): "custodian: sandbox-manager:",
		workflow("repos: {a: 'https://git.example/acme/a', b: 'https://other.example/b'}", "s: {push: {slot: a}}"):        "custodian: sandbox-effector:PUSH sandbox-manager:READ,OTHER",
		workflow("", "up: {http: {method: PUT, url: 'https://up.example', auth: {bearer: DEPLOY}, body: {file: a.pdf}}}"): "custodian: sandbox-effector:DEPLOY sandbox-manager:",
	} {
		plan := sound(t, secrets+credentials, text)
		folders := must(plan.Files(siteOf(plan), nil))
		if got := holders(plan, folders); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
		// What `jr2 check` reports is where the values go.
		for folder, files := range folders {
			for _, name := range plan.Config.SecretNames() {
				reported := slices.ContainsFunc(plan.Uses[name], func(use compile.Use) bool { return strings.HasPrefix(string(folder), string(use.Service)) })
				if has := files[config.SecretFile(name)] != nil; has != reported {
					t.Errorf("%s\n%s has %s: %t, against the report %v", text, folder, name, has, plan.Uses[name])
				}
			}
		}
	}
}

func TestAnEntryThatMayNotPushStillHidesAShorterOne(t *testing.T) {
	plan := sound(t, secrets+credentials, workflow("repos: "+perRun, ship))
	folders := must(plan.Files(siteOf(plan), nil))
	effector := settingsOf[config.SandboxEffector](folders, config.FolderOf(api.SandboxEffector, plan.Assembly.Workspaces()[0].Key))
	if entry, _ := effector.Credentials.For("git.example/acme/frozen"); entry.Token != "" {
		t.Errorf("a run can push to it with %s", entry.Token)
	}
}

func TestAnEarlierWorkspaceStaysWithTodaysSecrets(t *testing.T) {
	before := sound(t, secrets+credentials, workflow("image: images/golang, resources: {limits: {cpu: 4}}, secrets: [HELD, MCP], repos: "+app, coder, deploy, ship))
	key, site := before.Assembly.Workspaces()[0].Key, siteOf(before)
	site.Images = map[string]string{"images/golang": "registry.example/golang:1"}
	var stored compile.Needs
	must(0, json.Unmarshal(must(json.Marshal(before.NeedsAt(site))), &stored))

	// Since then HELD has moved, MCP has lost its server, DEPLOY has become a model key, and another token pushes.
	today := sound(t, strings.NewReplacer(
		"api.example", "new.example", ", secret: MCP", "", "secret: MODEL", "secret: DEPLOY", "token: PUSH", "token: OTHER",
	).Replace(secrets+credentials)+"sandbox: {resources: {limits: {memory: 1Gi, cpu: 2}}}", "initial: a\nstates: {a: {}}")
	folders := must(today.Files(siteOf(today), nil, stored))
	if got, want := holders(today, folders), "custodian:HELD harness:DEPLOY sandbox-effector:SIGN,OTHER sandbox-manager:READ"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	custodian := settingsOf[config.Custodian](folders, config.FolderOf(api.Custodian, key))
	got := must(json.Marshal([]any{custodian.Peers, custodian.Held["HELD"].Hosts, settingsOf[config.SandboxManager](folders, api.SandboxManager).Workspaces[key]}))
	want := `[{"sandbox-manager":["manager:1"]},["new.example:443"],{"repos":{"app":"https://git.example/acme/app.git"},` +
		`"size":{"memoryBytes":1073741824,"milliCpu":4000,"diskBytes":10737418240},"image":"registry.example/golang:1","held":["HELD"],` +
		`"servers":{"files":{"command":"serve","timeoutMs":60000}},"effector":true}]`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEachWorkspaceRuleIsOneProblem(t *testing.T) {
	const readOnly = "git: {credentials: [{match: git.example, token: READ}]}"
	for _, c := range [][3]string{ // git, the Workflow, the problem
		{"", workflow("repos: {app: /srv/app}"), "a.yaml:1:26: the Repo Slot app: the url of a repository must be like"},
		{"", workflow("repos: {app: 'https://me:hidden@git.example/a'}"), "holds a credential"},
		{"", workflow("repos: {app: 'git@git.example:a/b'}"), "has no key; add to git.credentials an entry with match: git.example/a/b"},
		{readOnly, workflow("repos: {app: 'http://git.example/a'}"), "in clear text"},
		{"", workflow("repos: " + perRun), "no entry of git.credentials admits any"},
		{"", workflow("repos: {app: open}"), "Open"},
		{"git: {credentials: [{match: '*', token: READ}]}", workflow("repos: " + perRun), "each run of a names a repository, and this entry serves none"},
		{"", workflow("repos: {app: 'http://git.example/a'}", ship), "a.yaml:2:10: the push ship would go over plain http"},
		{readOnly, workflow("repos: "+app, ship), `no credential that may push; give the entry "git.example" of git.credentials push: {token: SECRET}`},
		{readOnly, workflow("repos: "+perRun, ship), "no credential that may push"},
		{credentials, workflow("repos: {app: 'https://git.example/acme/frozen.git'}", ship), "no credential that may push"},
		{
			"git: {credentials: [{match: git.example, sshKey: SIGN, push: {token: PUSH}, knownHosts: " + knownHosts + "}]}",
			workflow("repos: {app: 'git@git.example:a'}", ship), "push: {sshKey: SECRET}",
		},
		{credentials, workflow("repos: {app: 'https://other.example/a'}", ship), "has no signing key"},
		{credentials, workflow("repos: "+app, "s: {push: {squash: true}}"), "has no committer"},
		{"", workflow("secrets: [DEPLOY]"), "jr2.yaml:8:12: the Workspace of a holds the secret DEPLOY, which has no hosts"},
		{"", workflow("secrets: [lower]"), "upper case"},
		{"", workflow("secrets: [MODEL]"), "no model key may be inside"},
		{credentials, workflow("secrets: [READ]"), "the git credential READ"},
		{"", workflow("repos: "+app, strings.Replace(deploy, "DEPLOY", "MODEL", 1)), "the command deploy names the secret MODEL"},
		{credentials, workflow("repos: "+app, strings.Replace(deploy, "{secret: DEPLOY", "{secretFile: SIGN", 1)), "the git credential SIGN"},
		{"", workflow("secrets: [MCP]", "c: {agent: {model: local/m, mcp: [{server: docs, tools: [a]}]}}"), "can spend its secret MCP"},
		{"", workflow("resources: {limits: {memory: 512}}"), "memory must be from"},
		{"", workflow("image: images/golng"), `there is no images/golng/Dockerfile for this Workspace's image; did you mean "images/golang"?`},
		{"", workflow("image: 'https://registry.example/golang'"), `"https://registry.example/golang" cannot be this Workspace's image`},
		{"", workflow("image: 'localhost:5000/team/go:1.26', user: Golang"), "must be lowercase"},
		{"", workflow("image: 'golang@sha256:abc'"), "cannot be this Workspace's image"},
		{"", "actors: {a: {http: {method: GET, url: 'https://b.example', auth: {bearer: HELD}}}}\ninitial: a\nstates: {a: {}}", "its hosts limit nothing"},
	} {
		_, problems := compileWith(t, secrets+c[0], c[1])
		problems = slices.DeleteFunc(problems, func(p source.Problem) bool { return p.Warning && !strings.Contains(p.String(), c[2]) })
		if got := problems.String(); len(problems) != 1 || !strings.Contains(got, c[2]) || strings.Contains(got, "hidden") {
			t.Errorf("%s\ngot %q, want %q", c[1], got, c[2])
		}
	}
}

func TestSSHTakesAKeyHoweverItWasSaved(t *testing.T) {
	plan := sound(t, secrets+credentials, workflow("secrets: [HELD], repos: "+app, ship))
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	key := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
	resolve := func(name, value string) (secret.Value, string) {
		var problems source.Problems
		variables := map[string]string{"READ": "read-value", "PUSH": "push-value\n", "HELD": "held-value\n", "SIGN": key}
		variables[name] = value
		return plan.Resolve(variables, &problems)[name], problems.String()
	}
	for _, lineEnd := range []string{"\n", "\r\n", `\n`, `\r\n`, " \n    "} {
		value, problems := resolve("SIGN", strings.ReplaceAll(strings.TrimSpace(key), "\n", lineEnd))
		file := filepath.Join(t.TempDir(), "key")
		must(0, os.WriteFile(file, []byte(value.Reveal()), 0o600))
		if said, err := exec.Command("ssh-keygen", "-y", "-f", file).CombinedOutput(); err != nil || problems != "" {
			t.Errorf("with %q: %v: %s%s", lineEnd, err, said, problems)
		}
	}
	for _, c := range [][3]string{
		{"SIGN", "~/.ssh/hidden", "not its path"},
		{"SIGN", knownHosts, "or its public half"},
		{"SIGN", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("hidden"))))), "has a passphrase"},
		{"PUSH", "hidden\nhost=other.example", "cannot be a git token"},
		{"HELD", "hidden\r\nX-Other: 1", "cannot be held"},
		{"HELD", "hidden-é", "cannot be held"},
	} {
		if _, got := resolve(c[0], c[1]); !strings.Contains(got, c[2]) || strings.Contains(got, "hidden") {
			t.Errorf("got %q, want %q", got, c[2])
		}
	}
}

func TestStoreHosts(t *testing.T) {
	for address, want := range map[string]string{
		"rediss://:p@ss@Cache.example:6380/0":                  "cache.example",
		"postgres://u:p@a.example:1,[2001:db8::1],b.example/d": "2001:db8::1 a.example b.example",
		"postgres:///d?host=a.example&hostaddr=10.0.0.1":       "10.0.0.1 a.example",
		"postgres://%2Frun%2Fpg/d?host=/run/pg":                "",
		"user=u host='a.example' password=p":                   "a.example",
	} {
		if got := strings.Join(compile.StoreHosts(address), " "); got != want {
			t.Errorf("%s has %q, want %q", address, got, want)
		}
	}
}
