package compile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

const (
	clientText = `{oauth2: {tokenUrl: "https://id.example/t", clientId: robot, clientSecret: CLIENT, scopes: [b, a]}}`
	serverText = "secrets: [{name: CLIENT, value: client-value}]\nmcp: {docs: {url: 'https://mcp.example/mcp', auth: " + clientText + "}}"
)

func compileClients(t *testing.T, configText string) (*compile.Plan, source.Problems) {
	t.Helper()
	root := t.TempDir()
	workflow := strings.Replace(workflowText, "{bearer: API}}}", clientText+"}}\n  find: {mcp: {server: docs, call: find}}", 1)
	if err := errors.Join(
		os.WriteFile(filepath.Join(root, "jr2.yaml"), []byte(configText), 0o600), os.Mkdir(filepath.Join(root, "workflows"), 0o700),
		os.WriteFile(filepath.Join(root, "workflows", "a.yaml"), []byte(workflow), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	inst, problems := instance.Load(instance.Folder{Root: root})
	plan, more := compile.Compile(inst)
	return plan, append(problems, more...)
}

func TestAClientSecretIsFencedToItsTokenURL(t *testing.T) {
	plan, problems := compileClients(t, serverText)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	if got, want := fmt.Sprint(plan.Uses["CLIENT"]), "[{effector sent to https://id.example/t, for a token that is sent to https://api.example.com:443 by a/call} "+
		"{effector sent to https://id.example/t, for a token that is sent to the MCP server docs by a/find}]"; got != want {
		t.Errorf("the uses are %s, want %s", got, want)
	}
	client := config.OAuth2{TokenURL: "https://id.example/t", ClientID: "robot", ClientSecret: "CLIENT", Scope: "a b"}
	lost := config.Target{Origin: "https://old.example:443", Clients: []config.OAuth2{{ClientSecret: "GONE"}}}
	site := compile.Site{Keyring: config.Keyring("root-key-value"), Secrets: map[string]secret.Value{"CLIENT": secret.New("client-value")}}
	folders, err := plan.Files(site, append(plan.Fence(), lost))
	var got config.Effector
	if err := errors.Join(err, folders[api.Effector].Decode(config.SettingsFile, &got)); err != nil {
		t.Fatal(err)
	}
	if want := []config.Target{{Origin: "https://api.example.com:443", Clients: []config.OAuth2{client}}}; !reflect.DeepEqual(got.Fence, want) {
		t.Errorf("the fence is %+v, want %+v", got.Fence, want)
	}
	if client.Resource = "https://mcp.example/mcp"; *got.Servers["docs"].OAuth2 != client {
		t.Errorf("the server's client is %+v, want %+v", got.Servers["docs"].OAuth2, client)
	}
	for service, files := range folders {
		if held := files[config.SecretFile("CLIENT")] != nil; held != (service == api.Effector) {
			t.Errorf("%s holds the secret: %v", service, held)
		}
	}
}

func TestMistakesInAServersAuth(t *testing.T) {
	for _, tc := range [][3]string{
		{"auth:", "secret: CLIENT, auth:", "both secret and auth"},
		{"https://mcp", "http://mcp", "in clear text"},
		{clientText, "{}", `the key "oauth2" is missing`},
		{"clientSecret: CLIENT", "clientSecret: CLIEN", `did you mean "CLIENT"?`},
	} {
		if _, problems := compileClients(t, strings.Replace(serverText, tc[0], tc[1], 1)); !strings.Contains(problems.String(), tc[2]) {
			t.Errorf("with %s: got %s, want %s", tc[1], problems, tc[2])
		}
	}
}
