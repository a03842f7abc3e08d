package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
)

type shellVerb struct {
	remote
	user bool
	argv []string
}

func newShell() *cobra.Command {
	v := &shellVerb{}
	cmd := &cobra.Command{
		Use: "shell <workspace> [-- command...]", Short: "Open a shell in a Sandbox, or run a command there",
		Long: `Open a shell in a Sandbox, or run a command there. It is confined as an Agent's commands are.

It gets a terminal if both input and output are one. The exit code is the program's.`,
		Example: "  jr2 workspace shell 3f2a\n  jr2 workspace shell 3f2a -- git -C /work/app/task diff > task.patch",
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 && len(args) > 1 {
				return errors.New("write -- before the command")
			}
			if dash >= 0 {
				args, v.argv = args[:dash], args[dash:]
			}
			if dash >= 0 && (len(v.argv) == 0 || v.argv[0] == "") {
				return errors.New("the command after -- is missing")
			}
			return takes(theWorkspace)(cmd, args)
		},
		ValidArgsFunction: firstArgument(v.completer(workspaceNames)),
	}
	cmd.Flags().BoolVar(&v.user, "user", false, "run it in the User Container")
	run := v.verb(cmd, v.run).RunE
	// The command's own arguments may be empty, which no verb's may.
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, args[:1]) }
	return cmd
}

func (v *shellVerb) run(ctx context.Context, args []string) error {
	w, err := v.readyWorkspace(ctx, args[0])
	if err != nil {
		return err
	}
	ctx, stop := untilHangUp(ctx)
	defer stop()
	open := api.PipeOpen{Argv: v.argv}
	if canAsk() && v.out.Terminal() {
		open.Terminal = new(terminalNow())
	}
	pipe, err := v.client.OpenPipe(ctx, w.Name, v.user, open)
	if err != nil {
		return err
	}
	if open.Terminal != nil {
		before, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return err
		}
		defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // It fails only once the terminal is gone.
		v.client.OnOutage = func(err error) {
			v.noteOutage(err)
			fmt.Fprint(v.cmd.ErrOrStderr(), "\r") // A raw terminal adds none.
		}
		go followResizes(ctx, pipe, *open.Terminal)
	}
	code, err := pipe.Join(ctx, os.Stdin, v.cmd.OutOrStdout(), v.cmd.ErrOrStderr())
	switch {
	case errors.Is(err, syscall.EPIPE):
		return exitCode(128 + syscall.SIGPIPE) // As a program here would end under `| head`.
	case err == nil && code != 0:
		return exitCode(code)
	}
	return err
}

// untilHangUp lets a verb close its pipes when its terminal or its reader goes, which would otherwise kill it.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func terminalNow() api.Terminal {
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		columns, rows = 80, 24
	}
	return api.Terminal{Rows: rows, Columns: columns, Term: os.Getenv("TERM")}
}

func followResizes(ctx context.Context, pipe *client.Pipe, told api.Terminal) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		if now := terminalNow(); now != told && pipe.Resize(ctx, now) == nil {
			told = now
		}
		select {
		case <-ctx.Done():
			return
		case <-resized:
		}
	}
}
