package instance

import (
	"encoding/json"
	"strings"
	"testing"
)

const withKey = "secrets: [{name: KEY, valueFrom: {env: KEY}}]\n"

func TestProvidersAndServersAreRead(t *testing.T) {
	inst := load(t, folder(t, ConfigFile, withKey+`
providers:
  local: {api: openai-completions, baseUrl: "http://localhost:1/v1", secret: KEY, maxTokens: 9, models: {"a/b:1": {contextWindow: 99}}}
mcp:
  open: {url: "http://tools.example.com/mcp"}
  closed: {url: "https://tools.example.com/mcp", secret: KEY, timeout: 5s}
runs: {volume: 20Gi}
`))
	got, err := json.Marshal([]any{inst.Providers, inst.Servers, inst.Volume})
	want := `[{"local":{"api":"openai-completions","baseUrl":"http://localhost:1/v1","secret":"KEY","maxTokens":9,"models":{"a/b:1":{"contextWindow":99,"maxTokens":9}}}},` +
		`{"closed":{"url":"https://tools.example.com/mcp","secret":"KEY","timeoutMs":5000},"open":{"url":"http://tools.example.com/mcp","timeoutMs":60000}},21474836480]`
	if string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestProviderAndServerMistakesNameTheirCause(t *testing.T) {
	const api = `providers: {a: {api: openai-completions, baseUrl: `
	for text, want := range map[string]string{
		api + `"http://example.com", secret: KEY}}`:                     "clear text",
		api + `"example.com/v1"}}`:                                      "not an http or https URL",
		api + `"https://example.com", secret: KYE}}`:                    `"KEY"`,
		api + `"https://example.com", maxTokens: 0}}`:                   "above 0",
		api + `"https://example.com", maxTokens: 8, contextWindow: 8}}`: "no room for a prompt",
		`providers: {a: {api: openai, baseUrl: "https://example.com"}}`: "openai-completions",
		`providers: {a/b: {}}`:                                          "cannot be a provider's name",
		`providers: {a: }`:                                              "baseUrl",
		`mcp: {a: {url: "http://127.0.0.1.example.com", secret: KEY}}`:  "clear text",
		`mcp: {a: {url: "https://user:hidden@example.com"}}`:            "holds a user name or a password",
		`mcp: {a_b: {url: "https://example.com"}}`:                      "cannot be a server's name",
		`mcp: {jr2: {url: "https://example.com"}}`:                      "reserved",
		`mcp: {a: {command: npx, secret: KEY}}`:                         "no credential of its own",
		`mcp: {a: {command: npx -y @acme/tools}}`:                       "an item of args",
		`mcp: {a: {command: npx, url: "https://example.com"}}`:          "exactly one of url and command",
		`mcp: {a: {args: [x], url: "https://example.com"}}`:             "takes no args",
		`mcp: {a: {url: "https://example.com", timeout: 2h}}`:           "out of range",
		`runs: {volume: 20}`:                                            "as in 20Gi",
		`runs: {volume: 1Mi}`:                                           "16Mi or more",
	} {
		_, problems := Load(folder(t, ConfigFile, withKey+text))
		if got := problems.String(); !strings.Contains(got, want) || strings.Contains(got, "hidden") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
