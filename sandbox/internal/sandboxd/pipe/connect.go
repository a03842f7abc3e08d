package pipe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/creack/pty"

	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/sandbox/internal/sandboxd/code"
)

// shell is bash where the image has it.
var shell = []string{"/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec /bin/sh"}

// connect starts what the pipe leads to. Unless it fails, finish is called in the end.
func (p *pipe) connect(workspace *code.Workspace, open api.PipeOpen) error {
	if open.Port != 0 {
		return p.dial(open.Port)
	}
	c := confine.Command{Argv: open.Argv, Dir: workspace.Work.Path, Stdin: &p.in, Stdout: &p.out, Stderr: &p.err}
	if len(c.Argv) == 0 {
		c.Argv = shell
	}
	words, drained := &p.err, func() {}
	if open.Terminal != nil {
		var err error
		if c.Terminal, drained, err = p.openTerminal(*open.Terminal); err != nil {
			return api.Errorf(http.StatusConflict, "this Sandbox cannot open a terminal: %v", err)
		}
		defer c.Terminal.Close()
		c.Env, words = []string{"TERM=" + cmp.Or(open.Terminal.Term, "xterm")}, &p.out
	}
	running, err := workspace.Start(p.life, c)
	if err != nil {
		return api.Errorf(http.StatusConflict, "%v", err)
	}
	go func() {
		ending := running.Wait()
		drained()
		if ending.Cause != nil {
			fmt.Fprintf(words, "jr2 killed the command: %v\r\n", ending.Cause)
		}
		p.finish(ending.Code)
	}()
	return nil
}

// openTerminal gives the program's side of one. drained returns once all that was written to it is in the pipe.
func (p *pipe) openTerminal(size api.Terminal) (theirs *os.File, drained func(), err error) {
	mine, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	resize(mine, size)
	p.Lock()
	p.terminal = mine
	p.Unlock()
	go func() {
		if _, err := io.Copy(mine, &p.in); err == nil {
			_, _ = mine.Write([]byte{4}) // Ctrl-D is how a terminal's input ends.
		}
	}()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(&p.out, mine) // The end of a terminal is an error.
	}()
	// To close it any sooner would hang up on a program that is about to exit by itself.
	context.AfterFunc(p.life, func() {
		p.Lock()
		defer p.Unlock()
		p.terminal = nil
		mine.Close()
	})
	return theirs, func() { <-copied }, nil
}

func resize(terminal *os.File, size api.Terminal) {
	fit := func(n int) uint16 { return uint16(min(max(n, 0), math.MaxUint16)) }
	_ = pty.Setsize(terminal, &pty.Winsize{Rows: fit(size.Rows), Cols: fit(size.Columns)}) // The program may have ended.
}

func (p *pipe) dial(port int) error {
	dialer := net.Dialer{Timeout: 4 * time.Second}
	conn, err := dialer.DialContext(p.life, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		conn, err = dialer.DialContext(p.life, "tcp", net.JoinHostPort("::1", strconv.Itoa(port)))
	}
	if err != nil {
		return api.Errorf(http.StatusConflict, "nothing listens on port %d in the Sandbox", port)
	}
	context.AfterFunc(p.life, func() { conn.Close() })
	go func() {
		_, _ = io.Copy(conn, &p.in) // The other direction tells of a broken connection.
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	go func() {
		_, _ = io.Copy(&p.out, conn)
		p.finish(0)
	}()
	return nil
}
