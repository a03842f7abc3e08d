package manager

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/servicetest"
)

func testSettings() *settings {
	files := servicetest.Keyring.Files(api.SandboxManager)
	files[config.SecretFile("read")] = []byte("a-token-that-reads")
	return &settings{files: files, SandboxManager: config.SandboxManager{
		Workspaces: map[string]config.Workspace{
			"bound":   {Repos: map[string]string{"app": "https://open.example/app"}, Held: []string{"NPM"}, Effector: true, User: "editor"},
			"per-run": {Repos: map[string]string{"app": ""}, Effector: true},
		},
		Credentials: config.GitCredentials{{Match: "git.example/acme", Token: "read"}},
	}}
}

func TestRunCannotWidenItsWorkspace(t *testing.T) {
	t.Parallel()
	app := func(url, ref string) []api.Repo { return []api.Repo{{Slot: "app", URL: url, Ref: ref}} }
	const ours = "https://git.example/acme/app"
	for _, c := range []struct {
		workspace string
		repos     []api.Repo
		refusal   string
	}{
		{"bound", app("https://open.example/app", "café/v1.2"), ""},
		{"per-run", app(ours, ""), ""},
		{"other", nil, "has no Workspace"},
		{"bound", nil, "Repo Slots are not those"},
		{"per-run", append(app(ours, ""), app(ours, "")...), "Repo Slots are not those"},
		{"per-run", []api.Repo{{Slot: "../app", URL: ours}}, "Repo Slots are not those"},
		{"bound", app(ours, ""), "not the one that the Workspace binds"},
		{"per-run", app("https://git.example/acme-other/app", ""), "none matches git.example/acme-other/app"},
		{"per-run", app("/home/ada/app", ""), "must be like https://"},
		{"per-run", app("https://ada:password@git.example/acme/app", ""), "holds a credential"},
		{"per-run", app("http://git.example/acme/app", ""), "plain http"},
		{"per-run", app("git@git.example:acme/app", ""), "no sshKey"},
		{"per-run", app(ours+strings.Repeat("p", maxURL), ""), "longer than"},
		{"per-run", app(ours, "--upload-pack=x"), "is not the name of a branch"},
		{"per-run", app(ours, "main~1"), "is not the name of a branch"},
	} {
		err := testSettings().check(api.SandboxSpec{Workspace: c.workspace, Repos: c.repos})
		if (err == nil) != (c.refusal == "") || err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "password")) {
			t.Errorf("%s with %.100v gives %v, want %q", c.workspace, c.repos, err, c.refusal)
		}
	}
}

func TestACredentialForAnyHostIsNotSpentOnARunsURL(t *testing.T) {
	t.Parallel()
	const refusal = "write a match that names the host"
	for _, c := range []struct {
		everyHost      config.GitCredential
		workspace, url string
		refused        bool
	}{
		{config.GitCredential{Token: "read"}, "per-run", "https://theirs.example/app", true},
		{config.GitCredential{SSHKey: "read"}, "per-run", "git@theirs.example:app", true},
		{config.GitCredential{Token: "read"}, "per-run", "https://git.example/acme/app", false},
		{config.GitCredential{Token: "read"}, "bound", "https://open.example/app", false},
		{config.GitCredential{}, "per-run", "https://theirs.example/app", false},
	} {
		s, spec := testSettings(), api.SandboxSpec{Workspace: c.workspace, Repos: []api.Repo{{Slot: "app", URL: c.url}}}
		c.everyHost.Match = "*"
		s.Credentials = append(s.Credentials, c.everyHost)
		_, atFetch := s.remote(slotsOf(spec)[0])
		for _, err := range []error{s.check(spec), atFetch} {
			if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), refusal) {
				t.Errorf("%+v gives %v", c, err)
			}
		}
		// Only the Sandbox Effector knows what pushes, so it must know whose url it is.
		launch, err := s.launch("mine", spec)
		if told := len(launch.Effector.PerRun) > 0; err != nil || told != (c.workspace == "per-run") {
			t.Errorf("with %+v the per-run slots are %q, %v", c, launch.Effector.PerRun, err)
		}
	}
}

func TestEachProgramGetsOnlyItsOwnPart(t *testing.T) {
	t.Parallel()
	s := testSettings()
	mine, err := s.launch("mine", api.SandboxSpec{Workspace: "bound"})
	check(t, err)
	other, err := s.launch("other", api.SandboxSpec{Workspace: "bound"})
	check(t, err)
	has := func(holder, value any) bool {
		whole, _ := json.Marshal(holder)
		part, _ := json.Marshal(value)
		return strings.Contains(string(whole), string(part))
	}
	for what, c := range map[string]struct {
		value   any
		holders string
	}{
		"the CA's key":           {mine.Custodian.CAKey, "custodian"},
		"the fetch token":        {mine.Custodian.FetchToken, "custodian"},
		"the Stand-in":           {mine.Sandboxd.StandIns["NPM"], "sandboxd custodian"},
		"the harness's key":      {mine.Sandboxd.Keys[api.Harness], "sandboxd"},
		"the effector's key":     {mine.Effector.Keys[api.Runhost], "effector"},
		"the key of every other": {s.files.WireKey(api.Sandboxd), ""},
	} {
		for name, holder := range map[string]any{"sandboxd": mine.Sandboxd, "custodian": mine.Custodian, "effector": mine.Effector, "user": mine.User, "other": other} {
			if got := has(holder, c.value); got != strings.Contains(c.holders, name) {
				t.Errorf("%s has %s: %v", name, what, got)
			}
		}
	}

	s.CABundle = strings.Repeat("x", maxVariable)
	if _, err := s.launch("mine", api.SandboxSpec{Workspace: "bound"}); err == nil || !strings.Contains(err.Error(), "caBundle") {
		t.Errorf("a caBundle that no program could start with gives %v", err)
	}
}

func gitTakes(ref string) bool {
	return exec.Command("git", "check-ref-format", "--allow-onelevel", ref).Run() == nil
}

func TestRefsAreThoseThatGitTakes(t *testing.T) {
	t.Parallel()
	part := rapid.SampledFrom([]string{"a", "a", "b", "é", "/", ".", ".lock", "@", "{", "-", " ", "~"})
	rapid.Check(t, func(t *rapid.T) {
		ref := strings.Join(rapid.SliceOfN(part, 1, 5).Draw(t, "ref"), "")
		if want := ref[0] != '-' && gitTakes(ref); config.IsRef(ref) != want {
			t.Fatalf("IsRef(%q) = %v", ref, !want)
		}
	})
}

func FuzzRef(f *testing.F) {
	for _, ref := range []string{"main", "refs/tags/v1.0", "a..b", "-x", "a\x00"} {
		f.Add(ref)
	}
	f.Fuzz(func(t *testing.T, ref string) {
		if config.IsRef(ref) && !gitTakes(ref) {
			t.Errorf("git refuses %q", ref)
		}
	})
}
