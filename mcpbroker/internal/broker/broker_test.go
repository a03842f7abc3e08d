package broker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/grant"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

type bearing string

func (b bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestAStandardClientReachesServersOfEachRevision(t *testing.T) {
	for _, revision := range []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"} {
		t.Run(revision, func(t *testing.T) {
			r := start(t, revision)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{
				Endpoint:   "http://" + r.InternalAddress() + api.AskServer.URL("tracker"),
				HTTPClient: &http.Client{Transport: bearing(r.grant("issues.search", `{"region":"Zürich"}`).Sign(grantKey))},
			}, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "issues.search", Arguments: map[string]any{"region": "Zürich"}})
			if err != nil {
				t.Fatal(err)
			}
			r.has(result.Content[0].(*mcp.TextContent).Text, `{"region":"Zürich"}`)

			listed, err := session.ListTools(t.Context(), nil)
			if err != nil || len(listed.Tools) != 2 {
				t.Fatalf("ListTools() = %+v, %v, want two tools", listed, err)
			}
			r.has(fmt.Sprint(listed.Tools[0].Name, " ", listed.Tools[1].Name, " ", listed.Tools[0].Description, listed.Tools[0].InputSchema),
				"echo issues.search uses [secret]", "title:[secret]")
		})
	}
}

func TestWithoutTheRightGrantNothingReachesTheServer(t *testing.T) {
	r := start(t)
	for _, bearer := range []string{"", token, r.grant("echo", "{}").Sign([]byte("another key"))} {
		if status, _ := r.ask(bearer, "tools/list", "{}"); status != http.StatusUnauthorized {
			t.Errorf("status with the bearer %.20q = %d, want 401", bearer, status)
		}
	}
	for _, c := range []struct {
		tool   string
		change func(*grant.Grant)
		status int
		part   string
	}{
		{"echo", func(g *grant.Grant) { g.Expires = time.Now() }, 401, "expired"},
		{"echo", func(g *grant.Grant) { g.Server = "chat" }, 403, "another server"},
		{"echo", func(g *grant.Grant) { g.Call.Boot = "earlier" }, 409, "another boot"},
		{"echo", func(g *grant.Grant) { g.Call = nil }, 200, "does not allow"},
		{"echo", func(g *grant.Grant) { g.Call.Tool = "issues.search" }, 200, "does not allow"},
		{"echo", func(g *grant.Grant) { g.Call = r.grant("echo", `{"a":2}`).Call }, 200, "does not allow"},
		{"ungranted", func(*grant.Grant) {}, 200, "does not allow"},
		{"unlisted", func(*grant.Grant) {}, 200, "no longer allowed"},
	} {
		g := r.grant(c.tool, `{"a":1}`)
		c.change(&g)
		if status, body := r.callWith(g, c.tool, `{"a":1}`); status != c.status || !strings.Contains(body, c.part) {
			t.Errorf("got %d %s, want %d with %q", status, body, c.status, c.part)
		}
	}
	if got := r.requests.Load(); got != 0 {
		t.Errorf("the server got %d requests", got)
	}
}

func TestACallRunsOnceWhoeverAsks(t *testing.T) {
	r := start(t)
	g := r.grant("echo", `{"a":1,"b":9007199254740993}`)
	bodies := make([]string, 10)
	var asking sync.WaitGroup
	for i := range bodies {
		asking.Go(func() { _, bodies[i] = r.callWith(g, "echo", `{"b": 9007199254740993, "a": 1}`) })
	}
	asking.Wait()
	r.ran(1)
	r.has(strings.Join(bodies, ""), "9007199254740993", "never repeats")
}

func TestADropAfterTheToolActedIsOneCallAndUnknown(t *testing.T) {
	r := start(t)
	r.has(r.call("echo", `{"a":1}`), `\"a\":1`) // So that the next call meets a kept connection.
	sdk := *r.handler.Load()
	r.serve(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		sdk.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	}))
	r.has(r.call("echo", "{}"), `"isError":true`, "outcome of this call is unknown")
	r.ran(2)
}

func TestOneSessionServesUntilTheServerForgetsIt(t *testing.T) {
	r := start(t)
	for i := range 20 {
		r.has(r.call("echo", `{"a":1}`), `\"a\":1`)
		if i == 10 {
			r.Reconfigure(t, r.files(token, time.Hour))
		}
	}
	if got, want := r.requests.Load(), int32(2+20); got != want {
		t.Errorf("the server got %d requests, want one handshake and the calls: %d", got, want)
	}
	if r.connections.Load() >= r.requests.Load() {
		t.Error("no connection was used twice")
	}
	r.serve(r.sdk(false))
	r.has(r.call("echo", `{"a":2}`), `\"a\":2`)
	r.ran(21)
}

func TestAStreamThatTheServerClosesIsResumed(t *testing.T) {
	r := start(t)
	r.tool("act", func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		request.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
		return text("done"), nil
	})
	r.has(r.call("act", "{}"), `"text":"done"`)
	r.ran(1)
}

func TestFailuresAreWordsForTheModel(t *testing.T) {
	r := start(t)
	r.has(r.call("act", "{}"), `"isError":true`, "did not run", "unknown tool")

	cancelled := make(chan struct{})
	r.tool("act", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		<-ctx.Done()
		close(cancelled)
		return nil, ctx.Err()
	})
	r.Reconfigure(t, r.files(token, 2*time.Second))
	r.has(r.call("act", "{}"), `"isError":true`, "may have acted", "before the timeout")
	select {
	case <-cancelled:
	case <-time.After(time.Minute):
		t.Error("the tool was not cancelled")
	}
}

func TestResultsAreBoundedAndScrubbed(t *testing.T) {
	r := start(t)
	image := func(mimeType string, data string) []mcp.Content {
		return []mcp.Content{&mcp.ImageContent{MIMEType: mimeType, Data: []byte(data)}}
	}
	for _, c := range []struct {
		result *mcp.CallToolResult
		part   string
	}{
		{text(strings.Repeat("x", 64<<10)), `xx"}]`},
		{text(strings.Repeat("x", 64<<10-10) + token + strings.Repeat("y", 1<<20)), `x[secret]yy\n[jr2 cut this result at 64 KiB]"}]`},
		{&mcp.CallToolResult{StructuredContent: map[string]string{"key": token}, IsError: true}, `"text":"{\"key\":\"[secret]\"}"}],"isError":true`},
		{&mcp.CallToolResult{Content: image("image/png", "abc")}, `"data":"YWJj"`},
		{&mcp.CallToolResult{Content: image("image/png", "a"+token)}, "left out an image that holds a secret"},
		{&mcp.CallToolResult{Content: image("image/svg+xml", "abc")}, "left out an image that is not"},
		{&mcp.CallToolResult{Content: slices.Repeat(image("image/png", "abc"), 21)}, "left out an image, since"},
		{&mcp.CallToolResult{Content: image("image/png", strings.Repeat("x", 5<<20+1))}, "left out an image, since"},
		{&mcp.CallToolResult{Content: []mcp.Content{&mcp.AudioContent{Data: []byte("abc")}}}, `left out content of the kind \"audio\"`},
	} {
		r.tool("act", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return c.result, nil })
		r.has(r.call("act", "{}"), c.part)
	}
}

func TestAListIsSortedAndBounded(t *testing.T) {
	r := start(t)
	sdk := *r.handler.Load()
	listing := func(page string) {
		r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			var id int
			if _, err := fmt.Sscanf(string(body), `{"id":%d,"jsonrpc":"2.0","method":"tools/list"`, &id); err == nil {
				_, _ = fmt.Fprintf(w, `{"id":%d,"result":%s}`, id, page)
				return
			}
			request.Body = io.NopCloser(strings.NewReader(string(body)))
			sdk.ServeHTTP(w, request)
		}))
	}
	bearer := r.grant("echo", "{}").Sign(grantKey)
	listing(`{"tools":[{"name":"echo","description":"first"},{"name":"act"},{"name":"echo","description":"second"}]}`)
	_, body := r.ask(bearer, "tools/list", "{}")
	r.has(body, `[{"inputSchema":{"type":"object"},"name":"act"},{"description":"first","inputSchema":{"type":"object"},"name":"echo"}]`)

	listing(`{"tools":[],"nextCursor":"more"}`)
	_, body = r.ask(bearer, "tools/list", "{}")
	r.has(body, `"message":"the list of tools is longer than`)
}

func TestProbe(t *testing.T) {
	r := start(t)
	probe := func(server string) api.Probe {
		probe, err := wire.Call(t.Context(), servicetest.Client(api.Converge, r.InternalAddress()), api.ProbeServer, api.ToolQuery{Server: server})
		if err != nil {
			t.Fatal(err)
		}
		return probe
	}
	if got := probe("tracker"); len(got.Tools) != 4 {
		t.Errorf("probe = %+v, want all four tools", got)
	}
	r.has(probe("chat").Refused, `no server "chat"`)
	r.Reconfigure(t, r.files("expired-token", time.Minute))
	r.has(probe("tracker").Refused, "401")
	r.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	r.Reconfigure(t, r.files(token, time.Minute))
	r.has(probe("tracker").Silent, "before an answer")
}

func TestACallIsASpanAndAMetric(t *testing.T) {
	r := start(t)
	r.tool("act", func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(request.Extra.Header.Get("Traceparent") + " " + fmt.Sprint(request.Params.Meta["traceparent"])), nil
	})
	spans.Reset()
	body := r.call("act", "{}")
	span := spans.Ended()[0]
	parent := fmt.Sprintf("00-%s-%s-01", span.SpanContext().TraceID(), span.SpanContext().SpanID())
	r.has(body, parent+" "+parent)
	var attributes []string
	for _, a := range span.Attributes() {
		attributes = append(attributes, string(a.Key)+"="+a.Value.AsString())
	}
	r.has(strings.Join(attributes, " "), "jr2.run.id=run-1", "gen_ai.agent.name=triager", "jr2.mcp.server=tracker", "gen_ai.tool.name=act")
	_, metrics := r.do(http.MethodGet, "/metrics", "", "")
	r.has(metrics, `jr2_mcpbroker_call_duration_seconds_count{agent="triager",outcome="returned",server="tracker",tool="act",workflow="triage"}`)
}

func TestADrainFinishesCallsAndBeginsNone(t *testing.T) {
	arrived, release, answered := make(chan struct{}), make(chan struct{}), make(chan string)
	r := start(t, "2025-11-25")
	r.tool("act", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		close(arrived)
		<-release
		return text("done"), nil
	})
	// This holds the port open, as the drain delay does.
	delay := make(chan struct{})
	r.OnDrain(func(context.Context) { <-delay })
	begun := r.grant("act", "{}")
	go func() { _, body := r.callWith(begun, "act", "{}"); answered <- body }()
	<-arrived
	var stopping sync.WaitGroup
	stopping.Go(r.Stop)
	servicetest.Eventually(t, "the boot is draining", func() bool {
		status, _ := r.do(http.MethodGet, api.GetBrokerBoot.Path, "", "")
		return status == http.StatusServiceUnavailable
	})
	if status, _ := r.callWith(r.grant("echo", "{}"), "echo", "{}"); status != http.StatusConflict {
		t.Errorf("status of a new call = %d, want 409", status)
	}
	_, repeated := r.callWith(begun, "act", "{}")
	r.has(repeated, "never repeats")
	close(delay)
	<-r.Closing()
	close(release)
	r.has(<-answered, `"text":"done"`)
	stopping.Wait()
	r.ran(1)
	if left := slices.Collect(r.server.Sessions()); len(left) > 0 {
		t.Error("the session was left open")
	}
}
