package remotetest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"jr2.local/kit/api"
)

// echo is an Instance with one Sandbox, whose pipes give back their input. It takes little at a time,
// and loses some answers after it has acted on them.
type echo struct {
	mu      sync.Mutex
	pipes   map[string]*echoPipe
	answers int
}

type echoPipe struct {
	input, output []byte
	ended, closed bool
}

func (e *echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	for r.Context().Err() == nil {
		if answer, lose := e.act(r.URL.Path, body); lose {
			panic(http.ErrAbortHandler)
		} else if answer != nil {
			_ = json.NewEncoder(w).Encode(answer)
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// act has no answer for a read that must wait.
func (e *echo) act(path string, body []byte) (answer any, lose bool) {
	var m struct {
		api.PipeWrite
		Terminal *api.Terminal
	}
	_ = json.Unmarshal(body, &m)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.pipes[m.ID]
	switch strings.TrimPrefix(path, "/workspaces/box/pipes") {
	case "":
		if p == nil {
			p = &echoPipe{}
			e.pipes[m.ID] = p
			p.tell(m.Terminal)
		}
		answer = struct{}{}
	case "/write":
		fresh := m.Data[min(len(p.input)-int(m.Offset), len(m.Data)):]
		fresh = fresh[:min(len(fresh), 100_000)]
		p.input, p.output = append(p.input, fresh...), append(p.output, fresh...)
		p.ended, p.closed = p.ended || m.End || string(fresh) == "\x04", p.closed || m.Close
		p.tell(m.Resize)
		answer = api.PipeWritten{Offset: int64(len(p.input))}
	case "/read":
		if int(m.Offset) == len(p.output) && !p.ended {
			return nil, false
		}
		answer = api.PipeOutput{Data: bytes.Clone(p.output[m.Offset:]), Ended: p.ended, Code: 7}
	default:
		return api.Workspaces{Workspaces: []api.Workspace{{Name: "box", Phase: api.SandboxReady}}}, false
	}
	e.answers++
	return answer, e.answers%7 == 0
}

func (p *echoPipe) tell(size *api.Terminal) {
	if size != nil {
		p.output = fmt.Appendf(p.output, "<%s %dx%d>", size.Term, size.Columns, size.Rows)
	}
}

// withEcho gives a jr2 that talks to an echo, and checks at the end that it has closed each pipe.
func withEcho(t *testing.T, args ...string) *exec.Cmd {
	t.Parallel()
	e := &echo{pipes: map[string]*echoPipe{}}
	server := httptest.NewServer(e)
	t.Cleanup(func() {
		server.Close()
		for id, p := range e.pipes {
			if !p.closed {
				t.Errorf("the pipe %s was left open", id)
			}
		}
	})
	cmd := exec.CommandContext(t.Context(), "jr2", append([]string{"workspace"}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"JR2_URL=" + server.URL, "JR2_TOKEN=jr2i_x", "TERM=vt100", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestAShellPassesEachByteOnceAndTheExitCode(t *testing.T) {
	cmd, input := withEcho(t, "shell", "box", "--", "cat"), noise(600_000)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if !bytes.Equal(output, input) || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("got %d bytes of %d, and %v", len(output), len(input), err)
	}
}

func TestAShellAtATerminalIsRawAndFollowsItsSize(t *testing.T) {
	cmd := withEcho(t, "shell", "box")
	screen := must(pty.StartWithSize(cmd, &pty.Winsize{Cols: 100, Rows: 30}))
	defer screen.Close()
	var shown []byte
	await := func(text string) {
		t.Helper()
		for buffer := make([]byte, 1024); !bytes.Contains(shown, []byte(text)); {
			n, err := screen.Read(buffer)
			if shown = append(shown, buffer[:n]...); err != nil {
				t.Fatalf("the terminal has no %q, but %q", text, shown)
			}
		}
	}
	await("<vt100 100x30>")
	must(screen.WriteString("\x03\x1b[A")) // Ctrl-C is a byte, and no line end is needed.
	await("\x03\x1b[A")
	must(0, pty.Setsize(screen, &pty.Winsize{Cols: 60, Rows: 20}))
	await("<vt100 60x20>")
	must(screen.WriteString("\x04"))
	await("\x04")
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("jr2 ended with %v", err)
	}
}

func TestAForwardCarriesConnectionsSideBySide(t *testing.T) {
	cmd := withEcho(t, "forward", "box", "3000")
	stdout := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	address := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("it listens on %q", address)
	}
	idle, busy, input := must(net.Dial("tcp", address)), must(net.Dial("tcp", address)), noise(30_000)
	defer idle.Close()
	defer busy.Close()
	must(idle.Write([]byte("a")))
	must(idle.Read(make([]byte, 1)))
	must(busy.Write(input))
	must(0, busy.(*net.TCPConn).CloseWrite())
	if output, err := io.ReadAll(busy); !bytes.Equal(output, input) {
		t.Errorf("got %d bytes of %d, and %v", len(output), len(input), err)
	}
	must(0, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); err != nil {
		t.Errorf("jr2 ended with %v", err)
	}
}
