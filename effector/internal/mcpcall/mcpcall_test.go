package mcpcall_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/effector/internal/boot"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/mcpcall"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/servicetest"
)

const (
	token    = "tracker-token-1"
	callEcho = `{"server":"tracker","op":"call","name":"echo","arguments":{"a":1}}`
)

// turn is one HTTP request to a scripted server.
type turn struct {
	http.ResponseWriter
	request *http.Request
	// id is that of the last JSON-RPC request, so that a resumed stream can answer it.
	id string
}

// script answers requests by their JSON-RPC method, or their HTTP method if they have none.
type script map[string]func(turn)

// send writes text, in which $ID stands for the request's id.
func send(contentType, text string) func(turn) {
	return func(t turn) {
		t.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(t, strings.ReplaceAll(text, "$ID", t.id))
	}
}

func result(text string) func(turn) {
	return send("application/json", `{"jsonrpc":"2.0","id":$ID,"result":`+text+`}`)
}

func rpcError(code int, message string) func(turn) {
	return send("application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":%q}}`, code, message))
}

func stream(text string) func(turn) { return send("text/event-stream", text) }

func status(code int) func(turn) {
	return func(t turn) {
		t.Header().Set("Location", "/elsewhere")
		t.WriteHeader(code)
	}
}

func drop(turn) { panic(http.ErrAbortHandler) }

func hang(t turn) { <-t.request.Context().Done() }

func endless(begin func(turn)) func(turn) {
	return func(t turn) {
		begin(t)
		for chunk, err := []byte(strings.Repeat("x", 64<<10)), error(nil); err == nil; {
			_, err = t.Write(chunk)
		}
	}
}

// inOrder answers each request with the next step.
func inOrder(steps ...func(turn)) func(turn) {
	next := make(chan func(turn), len(steps))
	for _, step := range steps {
		next <- step
	}
	return func(t turn) { (<-next)(t) }
}

type server struct {
	script
	mu     sync.Mutex
	seen   []string
	lastID string
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m := struct {
		ID     json.RawMessage
		Method string
	}{Method: r.Method}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &m)
	s.mu.Lock()
	if s.seen = append(s.seen, m.Method); m.ID != nil && m.Method != r.Method {
		s.lastID = string(m.ID)
	}
	t := turn{w, r, s.lastID}
	s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+token:
		w.WriteHeader(http.StatusUnauthorized)
	case s.script[m.Method] != nil:
		s.script[m.Method](t)
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", "session-1")
		result(`{"protocolVersion":"2025-06-18"}`)(t)
	case r.Header.Get("Mcp-Session-Id") != "session-1" || r.Header.Get("Mcp-Protocol-Version") != "2025-06-18":
		w.WriteHeader(http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func (s *server) count(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.seen), func(seen string) bool { return seen != method }))
}

func start(t *testing.T, s script) (*server, config.Effector) {
	scripted := &server{script: s}
	listening := httptest.NewServer(scripted)
	t.Cleanup(listening.Close)
	return scripted, declare(listening.URL)
}

func declare(url string) config.Effector {
	return config.Effector{Servers: map[string]config.Server{"tracker": {URL: url, Secret: "TOKEN", TimeoutMs: 60_000, Tools: []string{"echo"}}}}
}

// run returns an Effect's output.
func run(t *testing.T, settings config.Effector, request string, timeoutMs int64) string {
	t.Helper()
	f, err := fence.Load(servicetest.Files(t, api.Effector, settings, config.Files{config.SecretFile("TOKEN"): []byte(token)}), &oauth.Cache{})
	if err != nil {
		t.Fatal(err)
	}
	b := boot.New(map[string]kind.Kind{"mcp": kind.Of(mcpcall.Prepare)}, func() *fence.Fence { return f })
	polled, _ := b.Poll(t.Context(), api.BootQuery{})
	for {
		state, err := b.Start(t.Context(), api.EffectStart{
			ID: "1", Boot: polled.ID, NotAfter: time.Hour.Milliseconds(), Kind: "mcp", Timeout: timeoutMs, Request: json.RawMessage(request),
		})
		if err != nil {
			t.Fatal(err)
		}
		if state.State != api.EffectRunning {
			return strings.TrimSpace(string(state.Output))
		}
	}
}

func expect(t *testing.T, output, outcome, part string) {
	t.Helper()
	if !strings.Contains(output, `"outcome":"`+outcome+`"`) || !strings.Contains(output, part) || strings.Contains(output, token[:9]) {
		t.Errorf("output = %.1500s\nwant %s with %s, and no part of the token", output, outcome, part)
	}
}

func TestOutcomes(t *testing.T) {
	const (
		call   = "tools/call"
		done   = `{"content":[{"type":"text","text":"done"}]}`
		answer = `data: {"jsonrpc":"2.0","id":$ID,"result":` + done + "}\n\n"
		primed = "id: 7\nretry: 1\ndata:\n\n"
	)
	fromSeven := func(t turn) {
		if t.request.Header.Get("Last-Event-ID") == "7" {
			stream(answer)(t)
		}
	}
	for name, c := range map[string]struct {
		script        script
		outcome, part string
		calls         int
	}{
		"JSON":           {script{call: result(done)}, "returned", `{"isError":false,"outcome":"returned","text":"done"}`, 1},
		"a tool's error": {script{call: result(`{"content":[],"isError":true,"structuredContent":null}`)}, "returned", `{"isError":true,"outcome":"returned","text":""}`, 1},
		"a stream with CRLF, a BOM and other messages": {script{call: stream(strings.ReplaceAll(
			"\uFEFF: hello\n\ndata: {\"method\":\"notifications/progress\"}\n\ndata: {\"id\":$ID,\ndata: \"method\":\"ping\"}\n\n"+answer, "\n", "\r\n",
		))}, "returned", "done", 1},
		"a stream with lone CRs":   {script{call: stream(strings.ReplaceAll(answer, "\n", "\r"))}, "returned", "done", 1},
		"a resumed stream":         {script{call: stream(primed), "GET": inOrder(status(503), stream(""), fromSeven)}, "returned", "done", 1},
		"a resumption refused":     {script{call: stream(primed), "GET": status(404)}, "unknown", "did not resume", 1},
		"resumptions with no news": {script{call: stream(primed), "GET": stream("")}, "unknown", "closed before", 1},
		"a stream with no id":      {script{call: stream(": hello\n\n"), "GET": stream(answer)}, "unknown", "closed before", 1},
		"a drop after the act":     {script{call: drop}, "unknown", "before an answer", 1},
		"an endless body":          {script{call: endless(send("application/json", `{"a":"`))}, "unknown", "larger than 16 MiB", 1},
		"an endless event":         {script{call: endless(stream(primed + "data: "))}, "unknown", "larger than 16 MiB", 1},
		"a 503":                    {script{call: status(503)}, "unknown", "503", 1},
		"a page":                   {script{call: send("text/html", "<p>"+token)}, "unknown", "not MCP's", 1},
		"an internal error":        {script{call: rpcError(-32603, "no "+token)}, "unknown", "no [secret]", 1},
		"a secret at a reason's cut": {
			script{call: rpcError(-32603, strings.Repeat("x", 1014)+token+" and more")}, "unknown", "x[secret] a [jr2 cut this message at 1 KiB]", 1,
		},
		"no resource, for a call":     {script{call: rpcError(-32002, "")}, "unknown", "-32002", 1},
		"bad arguments":               {script{call: rpcError(-32602, "a is no text")}, "refused", "a is no text", 1},
		"a 429":                       {script{call: status(429)}, "refused", "429", 1},
		"a redirect":                  {script{call: status(307)}, "refused", "307", 1},
		"a 400 in a live session":     {script{call: status(400), "ping": result("{}")}, "refused", "400", 1},
		"a session lost with 404":     {script{call: inOrder(status(404), result(done))}, "returned", "done", 2},
		"a session lost with 400":     {script{call: inOrder(status(400), result(done)), "ping": status(400)}, "returned", "done", 2},
		"every session lost":          {script{call: status(404)}, "refused", "404", 2},
		"an elicitation by URL":       {script{call: rpcError(-32042, "sign in")}, "input-required", "sign in", 1},
		"an elicitation mid-call":     {script{call: stream("data: {\"id\":1,\"method\":\"elicitation/create\"}\n\n" + answer)}, "input-required", "asked for input", 1},
		"a handshake with a 401":      {script{"initialize": status(401)}, "refused", "401", 0},
		"a handshake with an error":   {script{"initialize": rpcError(-32603, "closed")}, "refused", "closed", 0},
		"a handshake with a 500":      {script{"initialize": status(500)}, "unreachable", "500", 0},
		"a handshake that is dropped": {script{"initialize": drop}, "unreachable", "handshake", 0},
		"an old revision":             {script{"initialize": result(`{"protocolVersion":"2024-11-05"}`)}, "unreachable", "2024-11-05", 0},
		"the stateless revision's input": {script{
			"initialize": status(400), "server/discover": result(`{"supportedVersions":["2026-07-28"]}`), "tools/list": result(`{"tools":[]}`),
			call: result(`{"resultType":"input_required"}`),
		}, "input-required", "asked for input", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, settings := start(t, c.script)
			expect(t, run(t, settings, callEcho, 0), c.outcome, c.part)
			if got := s.count(call); got != c.calls {
				t.Errorf("the server got %d calls, want %d", got, c.calls)
			}
		})
	}
}

func TestResults(t *testing.T) {
	for _, c := range []struct {
		request string
		script  script
		want    string
	}{
		{
			`"op":"call","name":"echo"`,
			script{"tools/call": result(`{"content":[{"type":"text","text":"a"},{"type":"image"},{"type":"text","text":"b"}],"structuredContent":{"` + token + `": 9007199254740993}}`)},
			`{"isError":false,"outcome":"returned","structured":{"[secret]":9007199254740993},"text":"a\nb"}`,
		},
		{
			`"op":"call","name":"echo","maxBody":12`,
			script{"tools/call": result(`{"content":[{"type":"text","text":"é ` + token + `é"}]}`)},
			`{"isError":false,"outcome":"returned","text":"é [secret]","truncated":true}`,
		},
		{
			`"op":"call","name":"echo","maxBody":8`,
			script{"tools/call": result(`{"content":[],"structuredContent":{"a":"123"}}`)},
			`{"isError":false,"outcome":"returned","text":"","truncated":true}`,
		},
		{
			`"op":"read","name":"doc://a"`,
			script{"resources/read": result(`{"contents":[{"uri":"doc://a","text":"hi"},{"mimeType":"image/png","blob":"AAAAAA=="}]}`)},
			`{"outcome":"returned","structured":[{"text":"hi","uri":"doc://a"},{"mimeType":"image/png","size":4}],"text":"hi"}`,
		},
		{
			`"op":"read","name":"doc://b"`,
			script{"resources/read": rpcError(-32002, "gone")},
			`{"outcome":"refused","reason":"tracker: the server answered with the error -32002: gone"}`,
		},
		{
			`"op":"prompt","name":"greet"`,
			script{"prompts/get": result(`{"messages":[{"role":"user","content":{"type":"text","text":"hi"}}]}`)},
			`{"outcome":"returned","structured":[{"content":{"text":"hi","type":"text"},"role":"user"}],"text":"hi"}`,
		},
	} {
		s, settings := start(t, c.script)
		if got := run(t, settings, `{"server":"tracker",`+c.request+`}`, 0); got != c.want {
			t.Errorf("output of %s\n got %s\nwant %s", c.request, got, c.want)
		}
		servicetest.Eventually(t, "the session is ended", func() bool { return s.count("DELETE") == 1 })
	}
}

func TestTheFenceSendsNothing(t *testing.T) {
	s, settings := start(t, nil)
	url := settings.Servers["tracker"].URL
	settings.Servers["no-secret"] = config.Server{URL: url, Secret: "OTHER"}
	// The test's own server, under a name that does not promise loopback.
	settings.Servers["clear"] = config.Server{URL: strings.Replace(url, "127.0.0.1", "0.0.0.0", 1), Secret: "TOKEN"}
	for request, reason := range map[string]string{
		`{"server":"other","op":"read","name":"a"}`:                     "no MCP server",
		`{"server":"tracker","op":"call","name":"get-env"}`:             "allows no call",
		`{"server":"tracker","op":"list"}`:                              "not call, read or prompt",
		`{"server":"tracker","op":"call","name":"echo","arguments":[]}`: "not an object",
		`{"server":"tracker","op":"read","url":"a"}`:                    "unreadable",
		`{"server":"no-secret","op":"read","name":"a"}`:                 "missing",
		`{"server":"clear","op":"read","name":"a"}`:                     "only over https",
	} {
		expect(t, run(t, settings, request, 0), "refused", reason)
	}
	if got := s.count("initialize"); got != 0 {
		t.Errorf("the server got %d handshakes", got)
	}
}

func TestTimeouts(t *testing.T) {
	_, settings := start(t, script{"initialize": hang})
	expect(t, run(t, settings, callEcho, 50), "unreachable", "before the timeout")
	brief := settings.Servers["tracker"]
	brief.TimeoutMs = 50
	settings.Servers["tracker"] = brief
	expect(t, run(t, settings, callEcho, 0), "unreachable", "before the timeout")
}

func TestACallThatTimesOutIsCancelled(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	s, settings := start(t, script{"tools/call": func(t turn) { timeOut(); hang(t) }})
	f, err := fence.Load(servicetest.Files(t, api.Effector, settings, config.Files{config.SecretFile("TOKEN"): []byte(token)}), &oauth.Cache{})
	if err != nil {
		t.Fatal(err)
	}
	call, err := mcpcall.Prepare(f, json.RawMessage(callEcho))
	if err != nil {
		t.Fatal(err)
	}
	if got := call.Send(ctx); got.Outcome != kind.Unknown {
		t.Errorf("output = %+v, want unknown", got)
	}
	servicetest.Eventually(t, "the session is ended", func() bool { return s.count("DELETE") == 1 })
	if s.count("notifications/cancelled") != 1 || s.count("tools/call") != 1 {
		t.Errorf("the server saw %v, want one call and its cancellation", s.seen)
	}
}

func TestTLSNeedsTheCABundle(t *testing.T) {
	listening := httptest.NewTLSServer(&server{script: script{"tools/call": result(`{"content":[]}`)}})
	defer listening.Close()
	settings := declare(listening.URL)
	expect(t, run(t, settings, callEcho, 0), "unreachable", "certificate")
	settings.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listening.Certificate().Raw}))
	expect(t, run(t, settings, callEcho, 0), "returned", "")
}
