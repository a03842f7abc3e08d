// Package confine runs a program that nobody vouches for, and leaves none of its processes behind.
//
// Each program runs under a wrapper: this same binary, executed again. The wrapper adopts the
// program's orphans, so it knows every descendant, and it kills them all when the program ends, when
// it is told to, or when the caller dies. A program that kills its wrapper gains nothing, since the
// caller then adopts what is left and kills that.
//
// Neither a wrapper nor its program gets the caller's variables, and the program none of its files.
package confine

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The exit codes of a program that never ran. The reason is on its Stderr.
const (
	CannotRun = 126
	NotFound  = 127
)

// patience is how long a wrapper may take to obey a stop. One that takes longer is killed.
const patience = 2 * time.Second

// Rules is all of the file system that a program may touch. Read includes execute, and a missing path is skipped.
type Rules struct{ Read, Write []string }

// Command is a program to run. It is looked up in the PATH of Env, which is its whole environment.
type Command struct {
	Argv, Env []string
	Dir       string
	// Stdin, Stdout and Stderr are as in [os/exec.Cmd]. A Terminal stands for all three.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Terminal       *os.File
	// Rules, if set, gives the program a Landlock domain of its own.
	Rules *Rules
	// Grace is the time between SIGTERM and SIGKILL when the context ends. With 0 there is no SIGTERM.
	Grace time.Duration
	// Urgent, if set, picks the causes of that end for which there is no Grace.
	Urgent func(cause error) bool
	// Proxy, if set, gives the program user, network and pid namespaces of its own, in which
	// config.CustodianAddress leads to this Unix socket.
	Proxy string
	// MaxFileBytes, if set, is the size past which it cannot write to any file.
	MaxFileBytes int64
}

// Exit is how a program ended.
type Exit struct {
	// Code is 128 plus the signal's number, if there is a Signal.
	Code int
	// Signal is like "SIGKILL".
	Signal string
}

func killedBy(signal syscall.Signal) Exit {
	name := unix.SignalName(signal)
	if name == "" {
		name = fmt.Sprintf("SIG%d", signal)
	}
	return Exit{Code: 128 + int(signal), Signal: name}
}

// Process is a program that was started.
type Process struct {
	pid  int
	done chan struct{}
	exit Exit
}

// Run is [Start] and [Process.Wait].
func Run(ctx context.Context, c Command) (Exit, error) {
	p, err := Start(ctx, c)
	if err != nil {
		return Exit{}, err
	}
	return p.Wait(), nil
}

// Start runs c until it or ctx ends. After an error nothing has run.
func Start(ctx context.Context, c Command) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	streams, err := connect(c)
	if err != nil {
		return nil, err
	}
	w, err := assign(job{
		Argv: c.Argv, Env: c.Env, Dir: c.Dir, Terminal: c.Terminal != nil, Grace: c.Grace,
		Confined: c.Rules != nil, Rules: c.Rules, Proxy: c.Proxy, MaxFileBytes: c.MaxFileBytes,
	}, streams.files)
	streams.handedOver()
	if err != nil {
		streams.finish()
		return nil, err
	}
	p := &Process{pid: w.process.Pid, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		var idle bool
		p.exit, idle = w.await(ctx, c.Grace+patience, c.Urgent)
		// Only then may it run another program, since until then its pid stands for this one.
		if streams.finish(); idle {
			w.rest()
		}
	}()
	return p, nil
}

// Wait returns once no descendant is left, and all that they printed is written.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// PID is the wrapper's. Until Wait returns, its descendants are exactly the program's processes.
func (p *Process) PID() int { return p.pid }
