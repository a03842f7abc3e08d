package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
)

// grace lets a command that is stopped let go of what it holds outside, such as a lock.
const grace = 5 * time.Second

func (c *command) run(ctx context.Context) kind.Output {
	if err := confine.Check(); err != nil {
		return notRun(confine.CannotRun, "cannot confine the command: "+err.Error())
	}
	dir, end, err := c.place.Share(ctx)
	if err != nil {
		return c.unstarted(ctx, err)
	}
	defer end()
	in, err := makeFolders(dir)
	if err != nil {
		return c.unstarted(ctx, err)
	}

	// The checkout is watched too, since a small commit can stand for any number of files.
	var wrapper atomic.Int64
	var watching sync.WaitGroup
	ctx, kill := context.WithCancelCause(ctx)
	watching.Go(func() { watch(ctx, c.place.Sandbox.Size, in.own, &wrapper, kill) })
	defer watching.Wait()
	defer kill(nil)

	commit, dirty, err := c.checkOut(ctx, in.view, in.checkout)
	if err != nil {
		return c.unstarted(ctx, err)
	}
	program, err := c.confined(in)
	if err != nil {
		return c.unstarted(ctx, err)
	}
	printed, fields := usage.ForCommand(c.Tail)
	scrubbed := c.scrubber.Writer(printed)
	program.Stdout = &counted{Writer: scrubbed, kill: kill}
	program.Stderr = program.Stdout
	process, err := confine.Start(ctx, program)
	if err != nil {
		return c.unstarted(ctx, err)
	}
	wrapper.Store(int64(process.PID()))
	// Only a stop gets the grace.
	defer context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), context.Canceled) {
			killUnder(process.PID())
		}
	})()
	exit := process.Wait()
	if exit.Signal == "" || ctx.Err() == nil {
		scrubbed.Close() // What a kill has cut off may be the start of a secret, and stays back.
	}

	output := ended(exit, context.Cause(ctx), fields())
	output.Fields["commit"], output.Fields["dirty"] = commit, dirty
	return output
}

// ended gives the outcome of a command whose context has ended for this cause, or has not.
func ended(exit confine.Exit, cause error, fields map[string]any) kind.Output {
	output := kind.Output{Outcome: "killed", Fields: fields}
	switch limit, passed := errors.AsType[limitError](cause); {
	case passed:
		fields["signal"], output.Reason = cmp.Or(exit.Signal, "SIGKILL"), limit.Error()
	case errors.Is(cause, context.DeadlineExceeded):
		output.Outcome = "timeout"
	case exit.Signal == "SIGXFSZ":
		fields["signal"], output.Reason = exit.Signal, "a file of the command passed the Sandbox's disk limit"
	case exit.Signal != "":
		fields["signal"] = exit.Signal
	default:
		output.Outcome, fields["code"] = "exited", exit.Code
	}
	return output
}

// unstarted is the output of a command that failed before its program ran.
func (c *command) unstarted(ctx context.Context, err error) kind.Output {
	if limit, passed := errors.AsType[limitError](context.Cause(ctx)); passed {
		err = limit
	}
	reason, _ := git.Explain(err, c.scrubber)
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return kind.Output{Outcome: "timeout", Reason: fmt.Sprint("it never started: ", reason), Fields: map[string]any{"tail": ""}}
	}
	return notRun(confine.NotFound, reason)
}
