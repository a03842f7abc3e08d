package instance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/kit/config"
)

const (
	hostLine = "github.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
	withKeys = "secrets: [{name: KEY, valueFrom: {env: KEY}}, {name: OTHER, valueFrom: {env: OTHER}}]\n"
)

func wantJSON(t *testing.T, v any, want string) {
	t.Helper()
	if got, err := json.Marshal(v); string(got) != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}

func TestAReadCredentialIsNoPushCredential(t *testing.T) {
	inst := load(t, folder(t, ConfigFile, withKeys+`
git:
  credentials:
    - {match: "https://GitHub.com/acme/", token: KEY}
    - match: git@github.com:acme/app.git
      user: bot
      push: {token: OTHER}
      sign: {gpgKey: KEY, name: Zoë, email: "1+ci[bot]@example.com"}
`))
	wantJSON(t, []any{inst.Git[0].Read, inst.Git[0].Push, inst.Git[1].Read, inst.Git[1].Push}, `[`+
		`{"match":"github.com/acme","token":"KEY","user":"x-access-token"},{"match":"github.com/acme","user":"x-access-token"},`+
		`{"match":"github.com/acme/app","user":"bot"},`+
		`{"match":"github.com/acme/app","token":"OTHER","user":"bot","signGpgKey":"KEY","signer":{"name":"Zoë","email":"1+ci[bot]@example.com"}}]`)
}

func TestKnownHostsReadsTheSameHoweverItIsGiven(t *testing.T) {
	const entry = withKeys + "git: {credentials: [{match: github.com, sshKey: KEY, knownHosts: "
	for name, f := range map[string]Folder{
		"text":  folder(t, ConfigFile, entry+hostLine+"}]}"),
		"var":   folder(t, ConfigFile, entry+`"{{ vars.hosts }}"}]}`+"\nvars: {hosts: "+hostLine+"}"),
		"file":  folder(t, ConfigFile, entry+"my hosts}]}", "my hosts", hostLine),
		"saved": folder(t, ConfigFile, entry+"ssh-hosts}]}", "ssh-hosts", "\uFEFF# github.com:22 SSH-2.0\r\n"+hostLine+" \r\n\r\n"),
	} {
		if got := load(t, f).Git[0].Read.KnownHosts; got != hostLine+"\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestTheStampFollowsKnownHostsAndImagesButNoSandbox(t *testing.T) {
	f := folder(t, ConfigFile, withKeys+"git: {credentials: [{match: github.com, knownHosts: hosts}]}", "hosts", hostLine)
	named := load(t, f).NamedFiles
	for file, counts := range map[string]bool{"hosts": true, "images/go/Dockerfile": true, ".jr2/sandboxes/a/work/workflows/a.yaml": false} {
		before, path := Stamp(f, named...), filepath.Join(f.Root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("changed"), 0o600); err != nil {
			t.Fatal(err)
		}
		if changed := Stamp(f, named...) != before; changed != counts {
			t.Errorf("writing %s changes the stamp: %t", file, changed)
		}
	}
}

func TestBindingsSandboxAndStdioServersAreRead(t *testing.T) {
	inst := load(t, folder(t, ConfigFile, `
secrets:
  - {name: OWN, value: "12345678", hosts: [API.example.com., "https://b.example.com:8443/", "[2001:db8::1]"], headers: [Private-Token], paths: [/v1/]}
  - {name: MCP, value: "12345678"}
mcp:
  remote: {url: "https://Tools.example.com/mcp", secret: MCP}
  local: {command: /opt/my tools/serve, args: [--stdio, ""]}
sandbox:
  resources: {limits: {memory: 1.5Gi, cpu: 0.5}}
  lease: 5s
  nodeSelector: {example.com/pool: agents}
  tolerations: [{key: sandbox, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]
  runtimeClassName: gvisor
`))
	wantJSON(t, []any{inst.Binding("OWN"), inst.Binding("MCP"), inst.StdioServers, inst.Sandbox}, `[`+
		`{"hosts":["[2001:db8::1]:443","api.example.com:443","b.example.com:8443"],"headers":["private-token"],"paths":["/v1/"]},`+
		`{"hosts":["tools.example.com:443"],"headers":["authorization","x-api-key","x-goog-api-key","api-key"]},`+
		`{"local":{"command":"/opt/my tools/serve","args":["--stdio",""],"timeoutMs":60000}},`+
		`{"Size":{"memoryBytes":1610612736,"milliCpu":500,"diskBytes":10737418240},"Lease":5000000000,"Most":0,"Pods":{"runtimeClassName":"gvisor",`+
		`"nodeSelector":{"example.com/pool":"agents"},"tolerations":[{"key":"sandbox","operator":"Exists","effect":"NoExecute","tolerationSeconds":0}]}}]`)
}

func TestEachMistakeAroundWorkspacesIsOneProblemAtItsPlace(t *testing.T) {
	const (
		git    = "secrets: [{name: KEY, valueFrom: {env: KEY}}]\ngit: {credentials: [{match: "
		held   = "secrets: [{name: KEY, valueFrom: {env: KEY}, "
		server = "}]\nmcp: {a: {url: 'https://a.example/mcp', secret: »KEY}}"
	)
	for text, want := range map[string]string{
		git + "»github.com/acme*}]}":                                   "whole segments",
		git + "»'*.example.com'}]}":                                    "whole segments",
		git + "»'github.com:acme'}]}":                                  "not the start of a repository's URL",
		git + "»/srv/git}]}":                                           "not the start of a repository's URL",
		git + "»'https://me:hidden@github.com/acme'}]}":                "holds a credential",
		git + "a.example/b}, {match: »'https://a.example/b.git'}]}":    "matches a.example/b already",
		git + "a, »tokn: KEY}]}":                                       `did you mean "token"`,
		git + "a, token: »KYE}]}":                                      `did you mean "KEY"`,
		git + "a, token: »ghp_hidden0123456789abcdefABCDEF}]}":         "never its value",
		git + "a, user: »'me:hidden'}]}":                               "no colon",
		git + "a, push: {sshKey: »KEY}}]}":                             "needs knownHosts",
		git + "a, push: »true}]}":                                      "push: {token: SECRET}",
		git + "a, knownHosts: »missing}]}":                             `cannot read "missing"`,
		git + "a, knownHosts: »jr2.yaml}]}":                            `line 1 of "jr2.yaml" is not a host's key`,
		git + "a, knownHosts: »" + hostLine + " " + hostLine + "}]}":   "line 1 of knownHosts",
		git + "a, sign: »{name: A, email: a@b}}]}":                     "exactly one of sshKey and gpgKey",
		git + "a, committer: {name: »'A <a@b>', email: a@b}}]}":        "the address goes in email",
		git + "a, committer: {name: A, email: »nobody}}]}":             "not an email address",
		held + "hosts: [»'*.example.com']}]":                           "no wildcard",
		held + "hosts: [»'http://example.com']}]":                      "only over https",
		held + "hosts: [»example.com/v1]}]":                            "under paths",
		held + "hosts: [»'me:hidden@example.com']}]":                   "not a host",
		held + "hosts: [»'example.com:70000']}]":                       "not a host",
		held + "hosts: [»bücher.example]}]":                            "xn--",
		held + "hosts: »[]}]":                                          "from 1 to 64",
		held + "paths: »[]}]":                                          "from 1 to 64",
		held + "paths: [»/v1/../admin]}]":                              "not the start of a path",
		held + "paths: [»'/v1/*']}]":                                   "no wildcard",
		held + "headers: [»Host]}]":                                    "cannot carry a secret",
		held + "headers: [»api_key]}]":                                 "not a header's name",
		held + "hosts: [b.example]" + server:                           "leave out a.example",
		held + "headers: [x-api-key]" + server:                         "leave out authorization",
		held + "paths: [/m]" + server:                                  "leave out its path",
		"sandbox: {lease: »30}":                                        "from 5s to 7d",
		"sandbox: {most: »0}":                                          "from 1 to 1000",
		"sandbox: {resources: {limits: {memory: »512}}}":               "memory",
		"sandbox: {runtimeClassName: »gVisor}":                         "cannot be a RuntimeClass's name",
		"sandbox: {nodeSelector: {»a b: c}}":                           "cannot be a label's key",
		"sandbox: {tolerations: [»{effect: NoSchedule}]}":              "needs operator: Exists",
		"sandbox: {tolerations: [{key: a, effect: »NoShedule}]}":       `did you mean "NoSchedule"`,
		"sandbox: {tolerations: [{key: a, tolerationSeconds: »5}]}":    "needs effect: NoExecute",
		"sandbox: {tolerations: [{operator: Exists, value: »agents}]}": "takes no value",
	} {
		before, after, _ := strings.Cut(text, "»")
		_, problems := Load(folder(t, ConfigFile, before+after))
		line, column := strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n")
		if got := problems.String(); len(problems) != 1 || problems[0].Line != line || problems[0].Column != column ||
			!strings.Contains(got, want) || strings.Contains(got, "hidden") {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestAMatchMeansTheSameHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.StringMatching(`[a-z]{1,5}\.example`).Draw(t, "host")
		path := rapid.SliceOfN(rapid.StringMatching(`[a-zA-Z][\w-]{0,5}`), 0, 3).Draw(t, "path")
		start := rapid.SampledFrom([]string{"H/", "https://H/", "https://H:443/", "http://H/", "ssh://git@H:22/", "git@H:"}).Draw(t, "start")
		match := strings.Replace(start, "H", strings.ToUpper(host), 1) + strings.Join(path, "/")
		if len(path) > 0 {
			match += rapid.SampledFrom([]string{"", "/", "/*", ".git"}).Draw(t, "end")
		}
		want := strings.Join(slices.Concat([]string{host}, path), "/")
		if got, err := identityPrefix(match); got != want {
			t.Fatalf("%s gives %q (%v), want %q", match, got, err, want)
		}
	})
}

// A match that passes admits what lies under it, and no neighbour whose name only starts like it.
func FuzzMatch(f *testing.F) {
	for _, seed := range []string{"github.com", "git@github.com:acme/", "https://[::1]:8443/a/b.git", "a/*", "a/.git"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, match string) {
		prefix, err := identityPrefix(match)
		if err != nil || match == "*" {
			return
		}
		all := config.GitCredentials{{Match: prefix}}
		_, under := all.For(prefix + "/app")
		if _, beside := all.For(prefix + "x/app"); !under || beside {
			t.Fatalf("%q gives %q, which admits what is under it: %t, and beside it: %t", match, prefix, under, beside)
		}
	})
}

// A host that passes is one that the Custodian can compare with a CONNECT's target.
func FuzzBoundHost(f *testing.F) {
	for _, seed := range []string{"a.example", "https://A.example:0443/", "[::1]:8", "a.example.:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, problem, _ := boundHost(text)
		if again, _, _ := boundHost(host); problem == "" && (again != host || host != strings.ToLower(host)) {
			t.Fatalf("%q gives %q, and that gives %q", text, host, again)
		}
	})
}
