package instance

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// folder writes files, given as a name and then its text, into a new folder.
func folder(t *testing.T, files ...string) Folder {
	t.Helper()
	root := filepath.Join(t.TempDir(), "Été Shop")
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(root, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Folder{Root: root}
}

func load(t *testing.T, root Folder) *Instance {
	t.Helper()
	inst, problems := Load(root)
	if len(problems) > 0 {
		t.Fatal(problems.String())
	}
	return inst
}

func TestFindWalksUpPastGitHubsWorkflows(t *testing.T) {
	root := folder(t, "workflows/a.yaml", "", ".github/workflows/ci.yaml", "").Root
	if got, err := Find(filepath.Join(root, ".github", "workflows")); got != root {
		t.Errorf("Find() = %q, %v; want %q", got, err, root)
	}
}

func TestDefaultsNeedNoConfigFile(t *testing.T) {
	inst := load(t, folder(t, "workflows/a.yaml", ""))
	if inst.Name != "ete-shop" || inst.Retain != 30*24*time.Hour || inst.OpenObservation || inst.CORS != nil {
		t.Errorf("got %+v", inst.Config)
	}
}

func TestLoadSkipsEditorsFilesAndLinksThatLoop(t *testing.T) {
	root := folder(t, "workflows/a.yaml", "", "workflows/.a.yaml", "", "workflows/a.yaml~", "", "workflows/parts/b.json", "")
	if err := os.Symlink("..", filepath.Join(root.Root, "workflows", "parts", "up")); err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(maps.Keys(load(t, root).Files))
	if want := []string{"workflows/a.yaml", "workflows/parts/b.json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEmptyListOpensNothing(t *testing.T) {
	inst := load(t, folder(t, ConfigFile, `
secrets: [{name: S, valueFrom: {env: S}}]
callers:
  tokens:
    bot: {may: {read: all, start: [], answer: [a, {workflow: b, gates: []}]}}
hooks:
  wide: {kind: github, secret: S}
  shut: {kind: github, secret: S, may: {answer: []}}
`))
	got, err := json.Marshal([]any{inst.Tokens["bot"], inst.Hooks["wide"].Answer, inst.Hooks["shut"].Answer})
	if want := `[{"answer":["a",{"workflow":"b","gates":[]}],"read":"all","start":[]},"all",[]]`; string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestAHookCannotHaveTheNameOfASubcommand(t *testing.T) {
	for _, name := range []string{"send", "replay"} {
		_, problems := Load(folder(t, ConfigFile, "hooks: {"+name+": {kind: github}}"))
		if !strings.Contains(problems.String(), "`jr2 hooks "+name+"` is a command") {
			t.Errorf("%s: %s", name, problems)
		}
	}
}

func TestCABundleKeepsOnlyCertificates(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("key")}))
	root := folder(t, ConfigFile, "caBundle: ca.pem", "ca.pem", "\uFEFF"+strings.ReplaceAll(certificate+key, "\n", "\r\n"))
	if got := load(t, root).CABundle; got != certificate {
		t.Errorf("got %q", got)
	}

	_, problems := Load(folder(t, ConfigFile, "caBundle: ca.pem", "ca.pem", certificate+certificate[:200]))
	if got := problems.String(); !strings.Contains(got, "1 of the 2 certificates") {
		t.Errorf("a cut file gave %q", got)
	}
}

func TestResolveSaysWhatToDo(t *testing.T) {
	variables := map[string]string{"SHORT": "1234567\n"}
	for want, s := range map[string]Secret{
		"set UNSET in .env":    {Name: "A", Env: "UNSET"},
		"at least 8 bytes":     {Name: "A", Env: "SHORT"},
		"only a cluster can r": {Name: "A", KeyRef: &KeyRef{"a", "b"}},
	} {
		if _, err := s.Resolve(variables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Resolve() error = %v, want %q", err, want)
		}
	}
}
