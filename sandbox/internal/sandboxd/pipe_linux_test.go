package sandboxd_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// exchange sends all input to a pipe, each message twice, and reads it to its end.
func (b *box) exchange(open api.PipeOpen, input []byte) (all api.PipeOutput) {
	b.Helper()
	call(b, api.OpenPipe, open)
	call(b, api.OpenPipe, open)
	go func() {
		for offset := 0; ; {
			end := min(offset+100_000, len(input))
			write := api.PipeWrite{ID: open.ID, Offset: int64(offset), Data: input[offset:end], End: end == len(input)}
			_, _ = try(b, api.WritePipe, write)
			written, err := try(b, api.WritePipe, write)
			if offset = int(written.Offset); err != nil || offset == len(input) {
				return
			}
		}
	}()
	return b.readPipe(open.ID)
}

func (b *box) readPipe(id string) (all api.PipeOutput) {
	b.Helper()
	for !all.Ended {
		read := api.PipeRead{ID: id, Offset: int64(len(all.Data)), ErrOffset: int64(len(all.Err))}
		call(b, api.ReadPipe, read)
		got := call(b, api.ReadPipe, read)
		if len(got.Data) > api.MaxPipeData {
			b.Errorf("one read gave %d bytes", len(got.Data))
		}
		all = api.PipeOutput{Data: append(all.Data, got.Data...), Err: append(all.Err, got.Err...), Ended: got.Ended, Code: got.Code}
	}
	return all
}

func TestPipesCarryEveryByteOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{}, "--pipes-only")
	input := make([]byte, 1<<20)
	_, _ = rand.Read(input)
	got := b.exchange(api.PipeOpen{ID: "cat", Argv: []string{"sh", "-c", "cat; echo done >&2; exit 4"}}, input)
	if !bytes.Equal(got.Data, input) || string(got.Err) != "done\n" || got.Code != 4 {
		t.Errorf("got %d bytes, %q and the code %d", len(got.Data), got.Err, got.Code)
	}

	echo := must(net.Listen("tcp", "127.0.0.1:0"))
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	if got := b.exchange(api.PipeOpen{ID: "port", Port: echo.Addr().(*net.TCPAddr).Port}, input); !bytes.Equal(got.Data, input) {
		t.Errorf("the port gave %d bytes", len(got.Data))
	}

	like(t, string(b.exchange(api.PipeOpen{ID: "shell"}, []byte("echo $((6*7))")).Data), "42\n")
	_, err := try(b, api.ListTools, api.SandboxToolQuery{})
	like(t, err, "…status 404…")
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	argv := []string{"sh", "-c", "echo $TERM; stty size; echo > begun; read line; stty size < /dev/tty; exit 5"}
	call(b, api.OpenPipe, api.PipeOpen{ID: "t", Argv: argv, Terminal: &api.Terminal{Rows: 24, Columns: 80, Term: "vt100"}})
	b.awaitFile("begun")
	call(b, api.WritePipe, api.PipeWrite{ID: "t", Data: []byte("typed\n"), Resize: &api.Terminal{Rows: 50, Columns: 100}})
	got := b.readPipe("t")
	like(t, strings.Fields(string(got.Data)), "[vt100 24 80 typed 50 100]")
	like(t, got.Code, "5")
}

func TestClosingAPipeEndsItsProgram(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	for _, terminal := range []*api.Terminal{nil, {}} {
		b.sh("rm -f pid")
		call(b, api.OpenPipe, api.PipeOpen{ID: "p", Argv: []string{"sh", "-c", "echo $$ > pid; exec yes"}, Terminal: terminal})
		pid := b.awaitFile("pid")
		_, err := try(b, api.ReadPipe, api.PipeRead{ID: "p", Offset: 1 << 30})
		like(t, err, "…the pipe's output is at the offsets 0 and 0")
		if call(b, api.WritePipe, api.PipeWrite{ID: "p", Close: true}); alive(pid) {
			t.Error("the program is left")
		}
		_, err = try(b, api.ReadPipe, api.PipeRead{ID: "p"})
		like(t, err, "…the pipe is closed")
	}
}
