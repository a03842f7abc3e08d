// Package code runs Workspace code: it gives each command its environment, and holds all of them
// together to the Sandbox's Size.
package code

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
)

// Grace is how long a command that is stopped has to clean up, as git does with its lock files.
const Grace = time.Second

// Workspace is where Workspace code runs.
type Workspace struct {
	Work, Tmp Folder
	Env       []string
	Size      api.Size
	watcher   *watcher
}

// Open prepares the folders. image is the Sandbox Image's environment.
func Open(work, tmp string, image []string, sandbox config.Sandbox) (*Workspace, error) {
	w := &Workspace{Size: sandbox.Size}
	var errs [2]error
	w.Work, errs[0] = OpenFolder(work)
	w.Tmp, errs[1] = OpenFolder(tmp)
	err := errors.Join(errs[:]...)
	if err != nil {
		return nil, err
	}
	// What Workspace code left in the temp folder must not keep a Sandbox from starting again.
	if w.Env, err = environment(image, w.Tmp, sandbox); err != nil {
		slog.Warn("Workspace code lacks its home folder or its certificates", "error", err)
	}
	w.watcher = newWatcher(sandbox.Size, w.Work.Path, w.Tmp.Path)
	return w, nil
}

// LimitError says which limit a command was killed for.
type LimitError string

func (e LimitError) Error() string { return string(e) }

func isLimit(cause error) bool {
	_, is := errors.AsType[LimitError](cause)
	return is
}

// Ending is how a command ended.
type Ending struct {
	confine.Exit
	// Cause is set if sandboxd ended it. It is a [LimitError], or the cause of the command's context.
	Cause error
}

// Command is one that was started.
type Command struct {
	*watched
	done   chan struct{}
	ending Ending
}

// Start runs c, with its Env on top of the Workspace's.
func (w *Workspace) Start(ctx context.Context, c confine.Command) (*Command, error) {
	ctx, kill := context.WithCancelCause(ctx)
	c.Env, c.MaxFileBytes = slices.Concat(w.Env, c.Env), w.watcher.disk.maxFileBytes()
	c.Urgent = isLimit // In a pod, one more second of growth could end the whole container.
	command := &Command{watched: &watched{kill: kill}, done: make(chan struct{})}
	if err := w.watcher.add(command.watched); err != nil {
		kill(nil)
		return nil, err
	}
	process, err := confine.Start(ctx, c)
	if err != nil {
		w.watcher.remove(command.watched)
		kill(nil)
		return nil, err
	}
	command.pid.Store(int64(process.PID()))
	go func() {
		defer close(command.done)
		defer kill(nil)
		exit := process.Wait()
		stopped := ctx.Err() != nil
		command.pid.Store(0)
		// A shell passes on the signal's number as its code.
		if exit.Code == 128+int(syscall.SIGXFSZ) && c.MaxFileBytes > 0 {
			kill(w.watcher.disk.full())
			w.watcher.blame(command.watched, w.watcher.disk.full())
		}
		w.watcher.finish(command.watched)
		command.ending = Ending{Exit: exit, Cause: context.Cause(ctx)}
		// One that had exited by itself was not ended by its timeout or a stop.
		if !stopped && !isLimit(command.ending.Cause) {
			command.ending.Cause = nil
		}
	}()
	return command, nil
}

// Wait returns once none of the command's processes is left.
func (c *Command) Wait() Ending {
	<-c.done
	return c.ending
}

// Run runs c with all that it prints going to out, and kills it if that has no end. A command that
// cannot start has the code 126, and the reason in out.
func (w *Workspace) Run(ctx context.Context, c confine.Command, out *usage.Output) Ending {
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	out.Overflow = func() { kill(LimitError("it printed more than " + usage.Bytes(usage.MaxOutput))) }
	c.Stdout, c.Stderr, c.Grace = out, out, Grace
	command, err := w.Start(ctx, c)
	switch {
	case err == nil:
		return command.Wait()
	case ctx.Err() != nil:
		return Ending{Cause: context.Cause(ctx)}
	}
	fmt.Fprintf(out, "jr2: %v\n", err)
	return Ending{Exit: confine.Exit{Code: confine.CannotRun}}
}

// Reserve counts bytes that sandboxd is about to write for an Agent, or refuses them.
func (w *Workspace) Reserve(bytes int64) error { return w.watcher.disk.reserve(bytes) }
