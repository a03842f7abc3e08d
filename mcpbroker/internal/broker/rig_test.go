package broker_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/servicetest"
	"jr2.local/mcpbroker/internal/broker"
)

const token = "tracker-token-1"

var (
	spans    = tracetest.NewSpanRecorder()
	grantKey = servicetest.Keyring.Files(api.Runhost)[config.GrantKeyFile]
)

func init() {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
}

// rig is an mcpbroker in front of one server, "tracker", which is built on the official SDK.
type rig struct {
	*testing.T
	servicetest.Replica
	boot     string
	server   *mcp.Server
	upstream *httptest.Server
	// handler serves the requests that bear the token.
	handler                      atomic.Pointer[http.Handler]
	requests, calls, connections atomic.Int32
}

// start offers only the given revisions, or else all.
func start(t *testing.T, revisions ...string) *rig {
	r := &rig{T: t}
	r.server = mcp.NewServer(&mcp.Implementation{Name: "tracker"}, &mcp.ServerOptions{PageSize: 2, SupportedProtocolVersions: revisions})
	for _, name := range []string{"echo", "issues.search", "ungranted", "unlisted"} {
		r.tool(name, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return text(string(request.Params.Arguments)), nil
		})
	}
	r.serve(r.sdk(len(revisions) == 1 && revisions[0] == "2026-07-28"))
	r.upstream = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		if request.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(*r.handler.Load()).ServeHTTP(w, request)
	}))
	r.upstream.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			r.connections.Add(1)
		}
	}
	r.upstream.Start()
	t.Cleanup(r.upstream.Close)
	r.use(servicetest.Start(t, api.Mcpbroker, r.files(token, time.Minute), broker.Setup))
	return r
}

// use sends the rig's requests to replica.
func (r *rig) use(replica servicetest.Replica) {
	r.Replica = replica
	_, body := r.do(http.MethodGet, api.GetBrokerBoot.Path, "", "")
	var boot api.BrokerBoot
	if err := json.Unmarshal([]byte(body), &boot); err != nil {
		r.Fatal(err)
	}
	r.boot = boot.Boot
}

func (r *rig) files(token string, timeout time.Duration) config.Files {
	return servicetest.Files(r, api.Mcpbroker, config.Mcpbroker{Servers: map[string]config.Server{
		"tracker": {URL: r.upstream.URL, Secret: "TOKEN", TimeoutMs: timeout.Milliseconds(), Tools: []string{"echo", "issues.search", "ungranted", "act"}},
	}}, config.Files{config.SecretFile("TOKEN"): []byte(token)})
}

// sdk returns a handler that knows no session yet.
func (r *rig) sdk(stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return r.server }, &mcp.StreamableHTTPOptions{
		Stateless: stateless, EventStore: mcp.NewMemoryEventStore(nil),
	})
}

func (r *rig) serve(handler http.Handler) { r.handler.Store(&handler) }

func (r *rig) tool(name string, handle mcp.ToolHandler) {
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region","title":"` + token + `"}}}`)
	r.server.AddTool(&mcp.Tool{Name: name, Description: "uses " + token, InputSchema: schema},
		func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			r.calls.Add(1)
			return handle(ctx, request)
		})
}

func text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// grant is for one new call.
func (r *rig) grant(tool, arguments string) grant.Grant {
	digest, err := grant.Digest(json.RawMessage(arguments))
	if err != nil {
		r.Fatal(err)
	}
	return grant.Grant{
		Run: "run-1", Workflow: "triage", Agent: "triager", Server: "tracker", Tools: []string{"echo", "issues.search", "unlisted", "act"},
		Call: &grant.Call{ID: rand.Text(), Boot: r.boot, Tool: tool, Arguments: digest}, Expires: time.Now().Add(time.Hour),
	}
}

func (r *rig) do(method, path, bearer, body string) (int, string) {
	request, _ := http.NewRequestWithContext(r.Context(), method, "http://"+r.InternalAddress()+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+bearer)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func (r *rig) ask(bearer, method, params string) (int, string) {
	return r.do(http.MethodPost, api.AskServer.URL("tracker"), bearer, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func (r *rig) callWith(g grant.Grant, tool, arguments string) (int, string) {
	return r.ask(g.Sign(grantKey), "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// call makes a granted call, and returns the body of the answer.
func (r *rig) call(tool, arguments string) string {
	_, body := r.callWith(r.grant(tool, arguments), tool, arguments)
	return body
}

func (r *rig) has(body string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			r.Errorf("the answer lacks %s: %.600s", part, body)
		}
	}
	if strings.Contains(body, token[:9]) {
		r.Errorf("the answer holds a part of the token: %.600s", body)
	}
}

func (r *rig) ran(want int32) {
	r.Helper()
	if got := r.calls.Load(); got != want {
		r.Errorf("tools ran %d times, want %d", got, want)
	}
}
