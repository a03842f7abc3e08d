package sandboxd_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/wire"
	"jr2.local/sandbox/internal/sandboxd"
)

// TestMain lets this binary stand for sandboxd, and for an MCP server.
func TestMain(m *testing.M) {
	confine.Init()
	switch {
	case os.Args[0] == "sandboxd":
		if err := sandboxd.Main(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case len(os.Args) == 2 && os.Args[1] == "serve-mcp":
		serveMCP()
	default:
		os.Exit(m.Run())
	}
}

var keys = map[api.Service][]byte{api.Runhost: []byte("r"), api.Harness: []byte("h"), api.SandboxManager: []byte("m")}

// box is a sandboxd process.
type box struct {
	testing.TB
	work, tmp, address string
	sandbox            config.Sandbox
	args               []string
	// under is a command that executes sandboxd, if set.
	under   []string
	process *exec.Cmd
	clients map[api.Service]*wire.Client
	seq     atomic.Int64
}

func newBox(t testing.TB, sandbox config.Sandbox, args ...string) *box {
	t.Helper()
	sandbox.Keys = keys
	b := &box{TB: t, work: t.TempDir(), tmp: t.TempDir(), sandbox: sandbox, args: args, clients: map[api.Service]*wire.Client{}}
	for peer, key := range keys {
		b.clients[peer] = wire.NewClient(peer, func(api.Service) []byte { return key }, nil)
	}
	b.start()
	t.Cleanup(b.kill)
	return b
}

func (b *box) start() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	inherited := must(listener.(*net.TCPListener).File())
	defer inherited.Close()
	b.address = listener.Addr().String()
	b.process = &exec.Cmd{
		Path: must(os.Executable()), ExtraFiles: []*os.File{inherited}, Stderr: os.Stderr,
		Args: append([]string{"sandboxd", "--listen=fd:3", "--work", b.work, "--tmp", b.tmp, "--repos", b.tmp + "/none"}, b.args...),
		Env: []string{
			"PATH=" + b.tmp + "/bin:" + os.Getenv("PATH"), "IMAGE=kept", "JR2_OTHER=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
			config.SandboxVariable + "=" + string(must(json.Marshal(b.sandbox))),
		},
	}
	if b.under != nil {
		b.process.Args = slices.Concat(b.under, []string{b.process.Path}, b.process.Args[1:])
		b.process.Path = must(exec.LookPath(b.under[0]))
	}
	if err := b.process.Start(); err != nil {
		b.Fatal(err)
	}
}

func (b *box) kill() {
	_ = b.process.Process.Kill()
	_ = b.process.Wait()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func try[Q, A any](b *box, op api.Op[Q, A], request Q) (A, error) {
	return wire.CallAt(context.WithoutCancel(b.Context()), b.clients[op.From[0]], b.address, op, request)
}

func call[Q, A any](b *box, op api.Op[Q, A], request Q) A {
	b.Helper()
	answer, err := try(b, op, request)
	if err != nil {
		b.Fatal(err)
	}
	return answer
}

type object = map[string]any

func (b *box) newUse(tool string, arguments object) api.ToolUse {
	return api.ToolUse{Conversation: "c", Seq: b.seq.Add(1), Tool: tool, Arguments: must(json.Marshal(arguments)), Access: api.AccessWrite, Cwd: "/work"}
}

// use gives a call's result as text. That of an error begins with "!".
func (b *box) use(use api.ToolUse) string {
	b.Helper()
	used := call(b, api.UseTool, use)
	for used.State == api.EffectRunning {
		used = call(b, api.UseTool, use)
	}
	var result mcp.CallToolResult
	if err := json.Unmarshal(used.Result, &result); err != nil {
		return used.State
	}
	var text strings.Builder
	if result.IsError {
		text.WriteString("!")
	}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			text.WriteString(content.Text)
		case *mcp.ImageContent:
			text.WriteString("<" + content.MIMEType + ">")
		}
	}
	return text.String()
}

func (b *box) tool(tool string, arguments object) string {
	b.Helper()
	return b.use(b.newUse(tool, arguments))
}

// sh runs a script that must succeed.
func (b *box) sh(script string) string {
	b.Helper()
	out := b.tool("bash", object{"command": "set -e; " + script})
	if strings.HasPrefix(out, "!") {
		b.Fatalf("%s: %s", script, out)
	}
	return strings.TrimSpace(out)
}

func (b *box) newStart(kind string, request any) api.EffectStart {
	boot := call(b, api.SandboxdEffects.Poll, api.BootQuery{})
	return api.EffectStart{ID: rand.Text(), Boot: boot.ID, NotAfter: boot.Uptime + 60_000, Kind: kind, Timeout: 120_000, Request: must(json.Marshal(request))}
}

func (b *box) settle(start api.EffectStart) (output object) {
	b.Helper()
	state := call(b, api.SandboxdEffects.Start, start)
	for state.State == api.EffectRunning {
		state = call(b, api.SandboxdEffects.Start, start)
	}
	if err := json.Unmarshal(state.Output, &output); err != nil {
		b.Fatalf("the Effect is %s", state.State)
	}
	return output
}

func script(text string) api.CommandRequest {
	return api.CommandRequest{Argv: []string{"bash", "-c", text}, Worktree: "/work", Tail: 100}
}

func (b *box) command(text string) object {
	b.Helper()
	return b.settle(b.newStart(api.KindCommand, script(text)))
}

// inBackground sends a message whose answer the test asks for again later.
func inBackground[Q, A any](b *box, op api.Op[Q, A], request Q) {
	go func() { _, _ = try(b, op, request) }()
}

// awaitFile gives what a file in the work folder holds, once that is a whole line.
func (b *box) awaitFile(name string) (text string) {
	b.Helper()
	await(b, name, func() bool {
		data, _ := os.ReadFile(filepath.Join(b.work, name))
		text = string(data)
		return strings.HasSuffix(text, "\n")
	})
	return strings.TrimSpace(text)
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func alive(pid string) bool {
	_, err := os.Stat("/proc/" + pid + "/cwd")
	return err == nil
}

// like checks got against want, in which … stands for any text.
func like(t testing.TB, got any, want string) {
	t.Helper()
	text, isText := got.(string)
	if !isText {
		text = fmt.Sprint(got)
	}
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("got  %.1500q\nwant %q", text, want)
	}
}
