package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

// maxForwarded is how many connections are carried at once. Further ones wait to be accepted.
const maxForwarded = 32

type forwardVerb struct {
	remote
	stdio           bool
	port, localPort int
	workspace       string
}

func newForward() *cobra.Command {
	v := &forwardVerb{}
	cmd := &cobra.Command{
		Use: "forward <workspace> <port>", Short: "Reach a port of a Sandbox from this machine",
		Long:    "Listen on 127.0.0.1, print the address, and carry each connection to a port of the Sandbox's loopback, until Ctrl-C.",
		Example: "  jr2 workspace forward 3f2a 3000\n  ssh -o ProxyCommand='jr2 workspace forward 3f2a 2222 --stdio' sandbox",
		Args:    takes(theWorkspace, "the port"), ValidArgsFunction: firstArgument(v.completer(workspaceNames)),
	}
	cmd.Flags().BoolVar(&v.stdio, "stdio", false, "carry one connection over standard input and output")
	cmd.Flags().IntVar(&v.localPort, "local-port", 0, "the `port` to listen on (default: a free one)")
	cmd.MarkFlagsMutuallyExclusive("stdio", "local-port")
	return v.offlineVerb(cmd, v.run)
}

func (v *forwardVerb) run(ctx context.Context, args []string) (err error) {
	if v.port, err = strconv.Atoi(args[1]); err != nil || v.port < 1 || v.port > 65535 {
		return usagef("the port must be a number from 1 to 65535; --local-port chooses the one on this machine")
	}
	if v.localPort < 0 || v.localPort > 65535 {
		return usagef("--local-port must be from 0 to 65535")
	}
	if err := v.connect(); err != nil {
		return err
	}
	w, err := v.readyWorkspace(ctx, args[0])
	if err != nil {
		return err
	}
	v.workspace = w.Name
	ctx, stop := untilHangUp(ctx)
	defer stop()
	if v.stdio {
		return v.carry(ctx, os.Stdin, filePrinter{v.out})
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(v.localPort)))
	if err != nil {
		return err
	}
	defer listener.Close()
	if v.wantJSON {
		raw, _ := render.Marshal(map[string]string{"address": listener.Addr().String()}) // Strings encode.
		v.out.JSON(raw)
	} else {
		v.out.Say("%s", listener.Addr())
	}
	v.progress.Note("Forwarding to port %d of %s. Ctrl-C stops it.", v.port, w.Name)
	return v.serve(ctx, listener)
}

// filePrinter keeps what a port sends from driving a terminal.
type filePrinter struct{ *render.Printer }

func (p filePrinter) Write(data []byte) (int, error) {
	p.File(data)
	return len(data), p.Err()
}

func (v *forwardVerb) carry(ctx context.Context, in io.Reader, out io.Writer) error {
	pipe, err := v.client.OpenPipe(ctx, v.workspace, false, api.PipeOpen{Port: v.port})
	if err == nil {
		_, err = pipe.Join(ctx, in, out, io.Discard)
	}
	return err
}

// serve ends well when ctx does, since that is the only way to stop it, and badly when the Sandbox is gone.
func (v *forwardVerb) serve(outer context.Context, listener net.Listener) error {
	var carrying sync.WaitGroup
	defer carrying.Wait()
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { listener.Close() })
	for room := make(chan struct{}, maxForwarded); ; {
		room <- struct{}{}
		conn, err := listener.Accept()
		switch {
		case outer.Err() != nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		}
		carrying.Go(func() {
			defer func() { <-room }()
			if err := v.serveOne(ctx, conn); err != nil {
				cancel(err)
			}
		})
	}
}

// serveOne returns an error only if no further connection can do better.
func (v *forwardVerb) serveOne(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err := v.carry(ctx, conn, conn)
	// A browser that drops a connection is no news.
	if dropped := errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET); err == nil || dropped || ctx.Err() != nil {
		return nil
	}
	if _, gone := v.readyWorkspace(ctx, v.workspace); gone != nil {
		return fmt.Errorf("the forward has ended: %w", gone)
	}
	v.progress.Note("A connection to port %d failed: %v", v.port, err)
	return nil
}
