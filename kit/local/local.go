// Package local runs programs on this machine, for `jr2 dev` and for tests: private Postgres and
// Redis servers that listen on loopback and need a password, and the ports that they keep.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Program describes a server that can be started any number of times.
type Program struct {
	// Command returns a new command for each start.
	Command func() *exec.Cmd
	// Ready returns nil once the server answers.
	Ready func(context.Context) error
	// StopSignal asks the server to finish its work and exit.
	StopSignal syscall.Signal
	// KillSignal ends it at once, with its children.
	KillSignal syscall.Signal
}

// Process is one start of a Program.
type Process struct {
	program Program
	process *os.Process
	done    chan struct{}
	err     error
}

// Start runs p with its output going to log. The process is in a group of its own, so that Ctrl-C
// reaches only its parent, which can then stop things in order. On Linux it dies with its parent.
func (p Program) Start(log io.Writer) (*Process, error) {
	cmd := p.Command()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.WaitDelay = time.Second // a child of the process may hold its output open
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	dieWithParent(cmd.SysProcAttr, p.KillSignal)

	process := &Process{program: p, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must live as long as the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		process.process = cmd.Process
		started <- err
		if err == nil {
			process.err = cmd.Wait()
			close(process.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return process, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.process.Pid }

// Done is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to exit, and returns an error that says how it did.
func (p *Process) Wait() error {
	<-p.done
	if p.err == nil {
		return errors.New("exit status 0")
	}
	return p.err
}

// WaitReady returns nil once the process answers, and an error if it exits or ctx ends first.
func (p *Process) WaitReady(ctx context.Context) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := p.program.Ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return p.Wait()
		case <-ctx.Done():
			return fmt.Errorf("not ready: %w", err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// Stop asks the process to exit, and ends it by force once ctx is done. It returns when the process is gone.
func (p *Process) Stop(ctx context.Context) {
	// Signal fails only for a process that has exited already.
	_ = p.process.Signal(p.program.StopSignal)
	select {
	case <-p.done:
		return
	case <-ctx.Done():
	}
	_ = p.process.Signal(p.program.KillSignal)
	select {
	case <-p.done:
	case <-time.After(5 * time.Second):
		_ = p.process.Kill()
		<-p.done
	}
}
