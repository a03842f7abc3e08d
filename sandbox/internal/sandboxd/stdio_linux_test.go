package sandboxd_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func serveMCP() {
	fmt.Println("a banner")
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	say := func(text string) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
	for name, handler := range map[string]mcp.ToolHandler{
		"pid": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return say(strconv.Itoa(os.Getpid()))
		},
		"long": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return say(strings.Repeat("é", 40_000))
		},
		"echo": func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return say(os.Getenv("TOKEN") + os.Getenv(config.SandboxVariable) + string(r.Params.Arguments))
		},
		"mixed": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: object{"a": 1}, IsError: true, Content: []mcp.Content{
				&mcp.ImageContent{Data: []byte("x"), MIMEType: "image/png"}, &mcp.AudioContent{Data: []byte("x"), MIMEType: "audio/wav"},
			}}, nil
		},
		"ask": func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			_, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "?"})
			return nil, err
		},
		"crash": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			fmt.Fprintln(os.Stderr, "boom")
			os.Exit(3)
			return nil, nil
		},
	} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, handler)
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func TestStdioServers(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{StandIns: map[string]string{"TOKEN": "stand-in"}, Servers: map[string]config.StdioServer{
		"test":    {Command: must(os.Executable()), Args: []string{"serve-mcp"}, TimeoutMs: 60_000},
		"silent":  {Command: "sleep", Args: []string{"1000"}, TimeoutMs: 50},
		"missing": {Command: "no-such", TimeoutMs: 60_000},
	}})
	use := func(conversation, server, tool string, arguments object) string {
		use := b.newUse(tool, arguments)
		use.Conversation, use.Server = conversation, server
		return b.use(use)
	}
	like(t, len(call(b, api.ListTools, api.SandboxToolQuery{Conversation: "a", Server: "test"}).Tools), "6")
	first := use("a", "test", "pid", nil)
	like(t, use("a", "test", "echo", object{"n": 1<<53 + 1}), `stand-in{"n":9007199254740993}`)
	like(t, use("a", "test", "long", nil), strings.Repeat("é", 100)+"…é\n[jr2 cut this result at 64 KiB]")
	like(t, use("a", "test", "mixed", nil), `!{"a":1}<image/png>[jr2 left out content of the kind "audio"]`)
	like(t, use("a", "test", "ask", nil), `!the MCP server "test" failed: …elicitation…`)
	like(t, use("a", "test", "none", nil), `!the MCP server "test" failed: …unknown tool…`)
	like(t, use("a", "test", "pid", nil), first)

	other := use("b", "test", "pid", nil)
	like(t, use("a", "test", "crash", nil), `!the MCP server "test" failed: it ended with code 3, and its last words were: boom`)
	again := use("a", "test", "pid", nil)
	call(b, api.EndTools, api.ToolsEnd{Conversation: "b", Seq: b.seq.Load(), Over: true})
	if other == first || again == first || alive(other) || !alive(again) {
		t.Errorf("a had the processes %s and %s, and b, which is over, %s", first, again, other)
	}

	left := use("c", "test", "pid", nil)
	like(t, call(b, api.ListServed, api.None{}), "{[a c]}")
	if call(b, api.EndServed, api.Conversations{Names: []string{"b", "c"}}); alive(left) || !alive(again) {
		t.Errorf("only c's process %s should have ended, and not a's %s", left, again)
	}
	like(t, call(b, api.ListServed, api.None{}), "{[a]}")

	like(t, use("a", "silent", "x", nil), `!the MCP server "silent" failed: it gave no answer in 50ms…`)
	like(t, use("a", "other", "x", nil), `!this Workspace has no MCP server "other"`)
	_, err := try(b, api.ListTools, api.SandboxToolQuery{Conversation: "a", Server: "missing"})
	like(t, err, `…the MCP server "missing" failed: it ended with code 127, …"no-such" was not found in PATH`)
}
