package instance

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func production(t *testing.T, base, overlay string, more ...string) Folder {
	t.Helper()
	f := folder(t, append(more, ConfigFile, base, "jr2.production.yaml", overlay)...)
	f.Environment = "production"
	return f
}

func TestOverlayMergesMapsReplacesListsAndRemovesNulls(t *testing.T) {
	inst := load(t, production(t, `
vars: {hosts: {mcp: a.example.com, ops: ops.example.com}}
cors: [https://a.example.com, https://b.example.com]
callers: {tokens: {ci: {may: {start: all}}, tester: {may: {start: all}}}}
mcp: {docs: {url: "https://{{ vars.hosts.mcp }}/mcp"}}
runs: {retain: 2d}
observation: open
`, `
vars: {hosts: {mcp: b.example.com}}
cors: ["https://{{ vars.hosts.ops }}"]
callers: {tokens: {tester: null, deployer: {may: {read: all}}}}
runs: # retain: 9d
observation: ~
`))
	if got := slices.Sorted(maps.Keys(inst.Tokens)); !slices.Equal(got, []string{"ci", "deployer"}) {
		t.Errorf("tokens = %q", got)
	}
	if !slices.Equal(inst.CORS, []string{"https://ops.example.com"}) || inst.Servers["docs"].URL != "https://b.example.com/mcp" ||
		inst.Retain != 48*time.Hour || inst.OpenObservation {
		t.Errorf("config = %+v", inst.Config)
	}
}

func TestVarsAndSecretsStayApart(t *testing.T) {
	const secret = "secrets: [{name: KEY, value: 'a {{ b }} long one'}]\n"
	if got := load(t, folder(t, ConfigFile, secret)).Secrets[0].Value.Reveal(); got != "a {{ b }} long one" {
		t.Errorf("the secret's value = %q", got)
	}
	for text, want := range map[string]string{
		"vars: {a: [{secret: KEY}]}":                                                  "jr2.yaml:1:12: a var cannot hold a secret",
		"vars: {a: {valueFrom: {env: KEY}}}":                                          "jr2.yaml:1:11: a var cannot hold a secret",
		"vars: {a: long-enough}\nsecrets: [{name: KEY, value: '{{ vars.a }}'}]":       "jr2.yaml:2:30: no var is filled in under secrets",
		secret + "vars: {a: KEY}\nhooks: {h: {kind: github, secret: '{{ vars.a }}'}}": "jr2.yaml:3:35: a var cannot name a secret",
		secret + "name: '{{ secrets.KEY }}'":                                          `jr2.yaml:2:11: unknown name "secrets"; use vars`,
		"vars: {account: 012345678901}":                                               "jr2.yaml:1:17: YAML reads 012345678901 as a number, which as text is 12345678901",
		"vars: {a: ci}\ncallers: {groups: {'{{ vars.a }}': {read: all}}}":             "jr2.yaml:2:20: a key takes no vars",
		secret + "hooks: {h: {kind: github, secret: 9f86d081884c7d659a2f}}":           "jr2.yaml:2:35: this is not the name of a declared secret",
		"vars: {my-url: x}":                 `jr2.yaml:1:8: "my-url" cannot be a var's name`,
		"vars: {a: x, b: '{{ vars.a }}/y'}": "jr2.yaml:1:17: warning: a var's text is data",
	} {
		if _, problems := Load(folder(t, ConfigFile, text)); !strings.Contains(problems.String(), want) {
			t.Errorf("%s\ngave %s\nwant %s", text, problems, want)
		}
	}
}

func TestAnEnvironmentsVariablesLieOverTheShared(t *testing.T) {
	f := production(t, "", "", EnvFile, "A=1\nB=1\nJR2_DATABASE_URL=postgres:///shared\n", ".env.production", "B=2\nJR2_ENV=other\n")
	got, problems := Variables(f)
	if got["A"] != "1" || got["B"] != "2" || got["JR2_DATABASE_URL"] == "postgres:///shared" {
		t.Errorf("A, B and JR2_DATABASE_URL = %q, %q and %q", got["A"], got["B"], got["JR2_DATABASE_URL"])
	}
	if !strings.HasPrefix(problems.String(), ".env.production:2:1: JR2_ENV chooses") {
		t.Errorf("problems = %s", problems)
	}
}
