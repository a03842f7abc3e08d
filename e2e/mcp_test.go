package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/wire"
)

// mcpEffects starts an effector whose one server, "only", is at url. It returns a function that runs
// an Effect there and gives its output.
func mcpEffects(t *testing.T, url string) func(request string) string {
	effector, err := newWorld(t).StartAlone(patient(t), api.Effector, config.Effector{
		Servers: map[string]config.Server{"only": {URL: url, Tools: []string{grant.Every}}},
	})
	check(t, err)
	t.Cleanup(effector.Stop)
	runhost := wire.NewClient(api.Runhost, effector.Keyring.Files(api.Runhost).WireKey, nil)
	return func(request string) string {
		boot, err := wire.CallAt(t.Context(), runhost, effector.Address, api.PollBoot, api.BootQuery{})
		check(t, err)
		start := api.EffectStart{
			ID: rand.Text(), Boot: boot.ID, NotAfter: boot.Uptime + system.Patience.Milliseconds(), Kind: "mcp",
			Request: json.RawMessage(`{"server":"only",` + request + `}`),
		}
		state := api.EffectState{State: api.EffectRunning}
		for state.State == api.EffectRunning {
			state, err = wire.CallAt(t.Context(), runhost, effector.Address, api.StartEffect, start)
			check(t, err)
		}
		return string(state.Output)
	}
}

// granted starts an mcpbroker in front of a server, and returns a URL of it that needs no grant:
// it stands for runhost, and adds one to each request.
func granted(t *testing.T, server string) string {
	broker, err := newWorld(t).StartBroker(patient(t), server)
	check(t, err)
	t.Cleanup(broker.Stop)
	target, err := url.Parse(broker.URL)
	check(t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		body, _ := io.ReadAll(r.In.Body)
		r.Out.URL, r.Out.Body = target, io.NopCloser(bytes.NewReader(body))
		r.Out.Header.Set("Authorization", "Bearer "+broker.Grant(body))
	}})
	t.Cleanup(front.Close)
	return front.URL
}

func TestBothClientsWorkWithTheReferenceServer(t *testing.T) {
	t.Parallel()
	everything, err := system.StartEverything(patient(t))
	check(t, err)
	t.Cleanup(everything.Stop)
	address := "http://" + everything.Address + "/mcp"

	effect := mcpEffects(t, address)
	for request, want := range map[string]string{
		`"op":"call","name":"echo","arguments":{"message":"héllo"}`:                      `{"isError":false,"outcome":"returned","text":"Echo: héllo"}`,
		`"op":"call","name":"get-sum","arguments":{"a":"one"}`:                           `{"isError":true,"outcome":"returned"`,
		`"op":"call","name":"get-structured-content","arguments":{"location":"Chicago"}`: `"structured":{"conditions"`,
		`"op":"read","name":"demo://resource/dynamic/text/1"`:                            `"text":"Resource 1`,
		`"op":"read","name":"demo://resource/dynamic/blob/1"`:                            `"size":`,
		`"op":"read","name":"demo://nothing"`:                                            `"outcome":"refused"`,
		`"op":"prompt","name":"args-prompt","arguments":{"city":"Oslo"}`:                 `Oslo`,
	} {
		contains(t, effect(request), want)
	}

	broker := system.Client{URL: granted(t, address)}
	ask := func(method, params string) string {
		reply, err := broker.Do(t.Context(), http.MethodPost, "", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
		check(t, err)
		return reply.Body
	}
	contains(t, ask("tools/list", "{}"), `"name":"echo"`, `"name":"get-sum"`)
	contains(t, ask("tools/call", `{"name":"get-sum","arguments":{"a":2,"b":3}}`), "The sum of 2 and 3 is 5")
	contains(t, ask("tools/call", `{"name":"get-tiny-image"}`), `"mimeType":"image/png"`)

	// This server answers 400, and not 404, for a session that it has ended.
	sessions := regexp.MustCompile(`initialized with ID: (\S+)`).FindAllStringSubmatch(everything.Log(), -1)
	ended, err := system.Client{URL: address}.With("Mcp-Session-Id", sessions[len(sessions)-1][1]).Do(t.Context(), http.MethodDelete, "", "")
	check(t, err)
	equal(t, "status of ending the broker's session", ended.Status, http.StatusOK)
	contains(t, ask("tools/call", `{"name":"echo","arguments":{"message":"again"}}`), "Echo: again")
}

var allPassed = regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`)

// conform runs one scenario of the conformance suite. The error holds its report.
func conform(t *testing.T, args ...string) error {
	cmd, err := system.MCPProgram(patient(t), "conformance", args...)
	if err != nil {
		return err
	}
	cmd.Dir = t.TempDir()
	if output, err := cmd.CombinedOutput(); err != nil || !allPassed.Match(output) {
		return errors.Join(err, errors.New(string(output)))
	}
	return nil
}

func TestTheBrokerConforms(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "fixtures"}, nil)
	add := func(name, schema string, isError bool, content mcp.Content) {
		server.AddTool(&mcp.Tool{Name: name, Description: "A fixture.", InputSchema: json.RawMessage(schema)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{IsError: isError, Content: []mcp.Content{content}}, nil
			})
	}
	add("test_simple_text", `{"type":"object"}`, false, &mcp.TextContent{Text: "hello"})
	add("test_image_content", `{"type":"object"}`, false, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("\x89PNG")})
	add("test_error_handling", `{"type":"object"}`, true, &mcp.TextContent{Text: "it failed"})
	add("json_schema_2020_12_tool", `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,
		"$defs":{"address":{"type":"object"}},"properties":{"address":{"$ref":"#/$defs/address"}}}`, false, &mcp.TextContent{Text: "hello"})
	fixtures := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(fixtures.Close)

	address := granted(t, fixtures.URL)
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-error",
		"json-schema-2020-12", "dns-rebinding-protection",
	} {
		t.Run(scenario, func(t *testing.T) { check(t, conform(t, "server", "--url", address, "--scenario", scenario)) })
	}
}

func TestTheEffectorConforms(t *testing.T) {
	t.Parallel()
	for scenario, request := range map[string]string{
		"initialize": `"op":"call","name":"any"`,
		"tools_call": `"op":"call","name":"add_numbers","arguments":{"a":2,"b":3}`,
		"sse-retry":  `"op":"call","name":"test_reconnection"`,
	} {
		t.Run(scenario, func(t *testing.T) {
			check(t, system.Await(t.Context(), func() error {
				// The suite allows 200 ms beyond a stream's retry, which a busy machine may not keep.
				err := conformAsClient(t, scenario, request)
				if err == nil || !strings.Contains(err.Error(), " late (") {
					check(t, err)
				}
				return err
			}))
		})
	}
}

// conformAsClient has the suite judge one Effect. The suite runs a command with its server's URL, and
// judges when that exits. So the command hands the URL to this test, and waits.
func conformAsClient(t *testing.T, scenario, request string) error {
	curl, err := exec.LookPath("curl")
	check(t, err)
	urls, verdict := make(chan string, 1), make(chan error, 1)
	running, settled := context.WithCancel(t.Context())
	relay := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		urls <- string(body)
		<-running.Done()
	}))
	defer relay.Close()
	defer settled()
	go func() {
		verdict <- conform(t, "client", "--scenario", scenario, "--command", curl+" --silent "+relay.URL+" --data")
	}()
	select {
	case url := <-urls:
		contains(t, mcpEffects(t, url)(request), `"outcome":"returned"`)
		settled()
		return <-verdict
	case err := <-verdict:
		return errors.Join(errors.New("the suite did not run its command"), err)
	}
}
