// Package remotetest runs the verbs that talk to an Instance against a scripted server.
package remotetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"jr2.local/cli/internal/command"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"jr2":      func() { os.Exit(command.Main()) },
		"terminal": func() { os.Exit(terminal(os.Args[1:])) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			s := &server{replies: map[string][]reply{}}
			listener := httptest.NewServer(s)
			env.Defer(listener.Close)
			env.Values[serverKey{}] = s
			env.Setenv("JR2_URL", listener.URL)
			env.Setenv("JR2_TOKEN", "jr2c_ci")
			env.Setenv("SERVER", listener.URL)
			env.Setenv("RUN", "3f2a0000-0000-4000-8000-000000000001")
			env.Setenv("TZ", "UTC")
			env.Setenv("NO_COLOR", "1")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"reply": queueReply, "requests": printRequests, "await": awaitRequest, "exits": exits, "resave": resave,
			"dev": dev,
		},
	})
}

// terminal runs a command with a terminal for its output, and prints what the terminal got, with
// each escape character as ^[.
func terminal(args []string) int {
	cmd := exec.Command(args[0], args[1:]...)
	screen, err := pty.Start(cmd)
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(screen, os.Stdin) // What the script gives as input is typed.
	shown, _ := io.ReadAll(screen)   // A terminal ends with an error, not with EOF.
	fmt.Print(strings.NewReplacer("\r\n", "\n", "\x1b", "^[").Replace(string(shown)))
	_ = cmd.Wait() // The exit code says it all.
	return cmd.ProcessState.ExitCode()
}

// exits CODE COMMAND... runs a command that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// dev gives the working folder the state of a `jr2 dev` at the server's URL, and sets
// INSTANCE_TOKEN. With ! it lets go of the state as a killed one does, and leaves dev.json.
func dev(ts *testscript.TestScript, killed bool, _ []string) {
	dir := devstate.Dir(ts.MkAbs("."), "")
	if killed {
		ts.Check(os.Remove(devstate.Path(dir, "lock")))
		return
	}
	state, err := devstate.Open(dir)
	ts.Check(err)
	ts.Defer(func() { state.Close() })
	tokens, err := devstate.LockTokens(context.Background(), dir)
	ts.Check(err)
	defer tokens.Close()
	_, err = tokens.Keep(nil)
	ts.Check(err)
	ts.Check(state.Announce(devstate.Running{URL: ts.Getenv("SERVER")}))
	token, err := devstate.Token(dir, caller.InstanceName)
	ts.Check(err)
	ts.Setenv("INSTANCE_TOKEN", token)
}

// resave FORM FROM TO writes a file again as another editor would.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n")
	var err error
	switch args[0] {
	case "bom":
		text, err = unicode.UTF8BOM.NewEncoder().String(text)
	case "utf16":
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case "latin1":
		text = strings.ReplaceAll(text, "é", "\xe9")
	case "padded":
		text += strings.Repeat(" ", api.MaxBody)
	}
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}

type serverKey struct{}

// server gives each request the next reply that is queued for it. The last one repeats.
type server struct {
	mu      sync.Mutex
	replies map[string][]reply
	log     bytes.Buffer
}

type reply struct {
	status, body string
	headers      []string
	// served marks a last reply that a newly queued one replaces.
	served bool
}

func lockServer(ts *testscript.TestScript) *server {
	s := ts.Value(serverKey{}).(*server)
	s.mu.Lock()
	return s
}

// reply METHOD URI STATUS [BODY|@FILE [HEADER VALUE]] queues a reply. STATUS may be drop, which
// cuts the connection, feed, which sends events and ends, or hold, which sends them and waits.
func queueReply(ts *testscript.TestScript, _ bool, args []string) {
	next := reply{status: args[2]}
	if len(args) > 3 {
		next.body, next.headers = args[3], args[4:]
	}
	if file, ok := strings.CutPrefix(next.body, "@"); ok {
		next.body = ts.ReadFile(file)
	}
	next.body = strings.ReplaceAll(next.body, "$RUN", ts.Getenv("RUN"))
	s := lockServer(ts)
	defer s.mu.Unlock()
	route := args[0] + " " + args[1]
	if queue := s.replies[route]; len(queue) == 1 && queue[0].served {
		delete(s.replies, route)
	}
	s.replies[route] = append(s.replies[route], next)
}

// requests prints the requests since it last did, one a line.
func printRequests(ts *testscript.TestScript, _ bool, _ []string) {
	s := lockServer(ts)
	defer s.mu.Unlock()
	fmt.Fprint(ts.Stdout(), s.log.String())
	s.log.Reset()
}

// await TEXT waits for a request whose line has that text.
func awaitRequest(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		s := lockServer(ts)
		seen := strings.Contains(s.log.String(), args[0])
		s.mu.Unlock()
		if seen {
			return
		}
	}
	ts.Fatalf("no request has %q", args[0])
}

func (s *server) take(r *http.Request) reply {
	body, _ := io.ReadAll(r.Body)
	route := r.Method + " " + r.RequestURI
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(&s.log, "%s auth=%s key=%s body=%s\n", route, r.Header.Get("Authorization"), r.Header.Get(api.HeaderIdempotencyKey), body)
	queue := s.replies[route]
	if len(queue) == 0 {
		return reply{status: "404", body: fmt.Sprintf(`{"error":"the script has no reply to %s"}`, route)}
	}
	if queue[0].served = true; len(queue) > 1 {
		s.replies[route] = queue[1:]
	}
	return queue[0]
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	next := s.take(r)
	if len(next.headers) > 0 {
		w.Header().Set(next.headers[0], next.headers[1])
	}
	switch next.status {
	case "drop":
		panic(http.ErrAbortHandler)
	case "feed", "hold":
		w.Header().Set("Content-Type", "text/event-stream")
	default:
		status, _ := strconv.Atoi(next.status)
		w.WriteHeader(status)
	}
	fmt.Fprint(w, next.body)
	if next.status == "hold" {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}
