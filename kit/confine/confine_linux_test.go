package confine

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Init()
	// Like the programs that use this package.
	if err := Hide(); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var system = []string{"/usr", "/bin", "/lib", "/lib64", "/no/such/folder"}

func bash(script string) Command { return Command{Argv: []string{"bash", "-c", script}} }

func run(t *testing.T, c Command) (Exit, string) {
	t.Helper()
	var out strings.Builder
	c.Stdout, c.Stderr = &out, &out
	exit, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

// begin returns once c has printed a line.
func begin(ctx context.Context, t *testing.T, c Command) (p *Process, line string) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	c.Stdout, c.Stderr = w, w
	p, err = Start(ctx, c)
	if w.Close(); err != nil {
		t.Fatal(err)
	}

	line, _ = bufio.NewReader(r).ReadString('\n')
	return p, line
}

func wantGone(t *testing.T, pids string) {
	t.Helper()
	if pids == "" {
		t.Error("the command named no process")
	}
	for pid := range strings.FieldsSeq(pids) {
		if _, err := strconv.Atoi(pid); err != nil {
			t.Fatalf("the command printed %q", pids)
		}
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Errorf("process %s is left", pid)
		}
	}
}

func TestExits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"tool": 0o755, "text": 0o644} {
		// By another process, since a file that any fork of this one has open cannot be executed.
		run(t, bash(fmt.Sprintf(`printf '#!/bin/sh\necho tool' > %[1]s/%[2]s; chmod %[3]o %[1]s/%[2]s`, dir, name, mode)))
	}
	for _, c := range []struct {
		command Command
		want    Exit
		output  string
	}{
		{bash("echo a; echo b >&2; echo c; exit 3"), Exit{Code: 3}, "a\nb\nc\n"},
		{bash("kill -TERM $$"), Exit{143, "SIGTERM"}, ""},
		{bash("kill -TERM $PPID; echo alive"), Exit{}, "alive\n"},
		{Command{Argv: []string{"cat"}, Stdin: strings.NewReader("in")}, Exit{}, "in"},
		{Command{Argv: []string{"env"}, Env: []string{"A=1", "A=\xff"}}, Exit{}, "A=\xff\n"},
		{Command{Argv: []string{"env"}}, Exit{}, ""},
		{Command{Argv: []string{"ls", "/proc/self/fd"}}, Exit{}, "0\n1\n2\n3\n"},
		{Command{Argv: []string{"tool"}, Env: []string{"PATH=" + dir}}, Exit{}, "tool\n"},
		{Command{Argv: []string{"./tool"}, Dir: dir}, Exit{}, "tool\n"},
		{Command{Argv: []string{"./text"}, Dir: dir}, Exit{Code: 126}, "jr2: cannot execute \"./text\": permission denied\n"},
		{Command{Argv: []string{"tool"}, Dir: dir}, Exit{Code: 127}, "jr2: \"tool\" was not found in PATH\n"},
		{Command{Argv: []string{"true"}, Dir: "/no/such"}, Exit{Code: 127}, "jr2: the working directory \"/no/such\" does not exist\n"},
		{Command{}, Exit{Code: 127}, "jr2: the command is empty\n"},
		{Command{Argv: []string{"truncate", "-s", "2000", "big"}, Dir: dir, MaxFileBytes: 1000}, Exit{153, "SIGXFSZ"}, ""},
		{Command{Argv: []string{"truncate", "-s", "2000", "big"}, Dir: dir}, Exit{}, ""},
	} {
		if exit, output := run(t, c.command); exit != c.want || output != c.output {
			t.Errorf("%q = %+v, %q; want %+v, %q", c.command.Argv, exit, output, c.want, c.output)
		}
	}
	if _, output := run(t, bash("seq 200000")); !strings.HasSuffix(output, "\n199999\n200000\n") {
		t.Errorf("long output ends with %q", output[max(0, len(output)-20):])
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	t.Parallel()
	const escape = `a=$(setsid sleep 1000 >/dev/null & echo $!); (trap '' TERM; exec sleep 1000) & echo $a $! $$; `
	for name, c := range map[string]struct {
		then string
		stop bool
		want Exit
	}{
		"it exits":             {"exit 2", false, Exit{Code: 2}},
		"it is stopped":        {"wait", true, Exit{137, "SIGKILL"}},
		"it kills its wrapper": {"kill -KILL $PPID; wait", false, Exit{137, "SIGKILL"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			bystander := exec.CommandContext(ctx, "cat")
			input, _ := bystander.StdinPipe()
			if err := bystander.Start(); err != nil {
				t.Fatal(err)
			}
			ctx, stop = context.WithCancel(ctx)
			defer stop()
			p, pids := begin(ctx, t, bash(escape+c.then))
			if c.stop {
				if n := len(Descendants(p.PID())[p.PID()]); n != 3 {
					t.Errorf("it has %d processes, want 3", n)
				}
				stop()
			}
			if exit := p.Wait(); exit != c.want {
				t.Errorf("exit = %+v, want %+v", exit, c.want)
			}
			wantGone(t, pids)
			if input.Close(); bystander.Wait() != nil {
				t.Error("another child of the caller was killed")
			}
		})
	}
}

func TestAFrozenWrapperStillStops(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	p, pid := begin(ctx, t, bash("kill -STOP $PPID; echo $$; exec sleep 1000"))
	stop()
	p.Wait()
	wantGone(t, pid)
}

func TestGrace(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]struct {
		grace time.Duration
		exit  Exit
	}{
		"trap 'exit 7' TERM; echo; while :; do sleep 0.01 & wait; done": {time.Minute, Exit{Code: 7}},
		"trap '' TERM; echo; sleep 1000":                                {50 * time.Millisecond, Exit{137, "SIGKILL"}},
	} {
		ctx, stop := context.WithCancel(t.Context())
		c := bash(script)
		c.Grace = want.grace
		p, _ := begin(ctx, t, c)
		if stop(); p.Wait() != want.exit {
			t.Errorf("%s = %+v, want %+v", script, p.Wait(), want.exit)
		}
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	if err := Check(); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	setup := bash("mkdir own; echo granted > key; echo other > closed")
	setup.Dir = dir
	run(t, setup)
	for script, allowed := range map[string]bool{
		"cat key": true, "mkdir own/a; echo > own/f; ln own/f own/a/f; echo > /dev/null": true,
		"cat closed": false, "echo > key": false, "truncate -s 0 key": false, "ls /proc": false, "ln closed own/closed": false,
	} {
		c := bash("set -e; " + script)
		c.Dir = dir
		c.Rules = &Rules{Read: append([]string{dir + "/key"}, system...), Write: []string{dir + "/own", "/dev/null"}}
		if exit, output := run(t, c); (exit.Code == 0) != allowed || !allowed && !strings.Contains(output, "denied") && !strings.Contains(output, "cross-device") {
			t.Errorf("%s = %+v, %q; allowed: %t", script, exit, output, allowed)
		}
	}
	if exit, output := run(t, Command{Argv: []string{"true"}, Rules: &Rules{}}); exit.Code != CannotRun {
		t.Errorf("with empty rules = %+v, %q", exit, output)
	}
}

func TestProxyIsTheOnlyWayOut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	if _, err := Run(t.Context(), Command{Argv: []string{"true"}, Proxy: socket}); err != nil || Check() != nil {
		t.Skip("this kernel cannot confine:", err, Check())
	}
	custodian, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer custodian.Close()
	go func() {
		if conn, err := custodian.Accept(); err == nil {
			line, _ := bufio.NewReader(conn).ReadString('\n')
			fmt.Fprint(conn, "got ", line)
			conn.Close()
		}
	}()
	host, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()

	c := bash(fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/15001; echo hello >&3; cat <&3 > answer; cat answer
		(: <>/dev/tcp/127.0.0.1/%d) 2>/dev/null || echo closed
		grep CapEff /proc/self/status; setsid sleep 1000 &`, host.Addr().(*net.TCPAddr).Port))
	c.Proxy, c.Dir, c.Rules = socket, dir, &Rules{Read: append([]string{"/proc"}, system...), Write: []string{dir, "/dev/null"}}
	if exit, output := run(t, c); exit.Code != 0 || output != "got hello\nclosed\nCapEff:\t0000000000000000\n" {
		t.Errorf("= %+v, %q", exit, output)
	}

	ctx, stop := context.WithCancel(t.Context())
	c = bash("echo; exec sleep 1000")
	c.Proxy, c.Grace = socket, time.Minute
	p, _ := begin(ctx, t, c)
	if stop(); p.Wait().Signal != "SIGTERM" {
		t.Errorf("stopped = %+v", p.Wait())
	}
}

func FuzzParseStat(f *testing.F) {
	f.Add("a) S 1 2 3 (b")
	f.Fuzz(func(t *testing.T, name string) {
		line := "7 (" + name + ") S 4 5 6" + strings.Repeat(" 0", 15) + " 99 0 0\n"
		if got, _ := parseStat(7, []byte(line)); got != (stat{7, 4, 5, 6, "99"}) {
			t.Errorf("parseStat(%q) = %+v", line, got)
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if _, err := Run(b.Context(), Command{Argv: []string{"true"}}); err != nil {
			b.Fatal(err)
		}
	}
}
