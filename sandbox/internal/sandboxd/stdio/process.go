// Package stdio runs MCP servers as Workspace code, and calls them over their standard input and output.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	// handshakeVersion is the last that begins with initialize. It is tried first, since an older
	// server may not answer any other first message.
	handshakeVersion = "2025-11-25"
	// grace is how long a server has to end, and to take note of a cancelled call.
	grace = time.Second
)

// client offers a server nothing: no elicitation, sampling or roots.
var client = mcp.NewClient(&mcp.Implementation{Name: "jr2", Version: "1"}, &mcp.ClientOptions{
	Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
})

// process is one life of a server.
type process struct {
	session *mcp.ClientSession
	life    context.Context
	stop    context.CancelFunc
	// ended closes once none of its processes is left. Then epitaph says why.
	ended   chan struct{}
	epitaph string
}

func start(ctx context.Context, workspace *code.Workspace, server config.StdioServer) (*process, error) {
	p, err := startAs(ctx, workspace, server, handshakeVersion)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return startAs(ctx, workspace, server, "")
	}
	return p, err
}

func startAs(ctx context.Context, workspace *code.Workspace, server config.StdioServer, version string) (*process, error) {
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	printed, output := io.Pipe()
	words := &usage.Output{End: 2000}
	p := &process{ended: make(chan struct{})}
	p.life, p.stop = context.WithCancel(context.Background())
	running, err := workspace.Start(p.life, confine.Command{
		Argv: append([]string{server.Command}, server.Args...), Dir: workspace.Work.Path,
		Stdin: input, Stdout: output, Stderr: words, Grace: grace,
	})
	if input.Close(); err != nil {
		p.stop()
		return nil, errors.Join(err, requests.Close())
	}
	go func() {
		p.epitaph = epitaph(running.Wait(), words)
		close(p.ended)
		output.Close()
		requests.Close()
	}()

	answers, messages := io.Pipe()
	go func() {
		messages.CloseWithError(keepMessages(messages, printed))
		printed.Close()
		p.stop()
	}()
	context.AfterFunc(p.life, func() { messages.Close() })
	err = p.ask(ctx, func() (err error) {
		p.session, err = client.Connect(ctx, &mcp.IOTransport{Reader: answers, Writer: requests}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		return err
	})
	if err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

func epitaph(ending code.Ending, words *usage.Output) string {
	text := fmt.Sprintf("it ended with code %d", ending.Code)
	if limit, ok := errors.AsType[code.LimitError](ending.Cause); ok {
		text = "it was killed: " + limit.Error()
	}
	if last := strings.TrimSpace(words.Last(words.End)); last != "" {
		text += ", and its last words were: " + last
	}
	return text
}

// keepMessages leaves out lines that are not JSON-RPC, such as the banner that many servers print.
func keepMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, mcp.DefaultMaxLineLength-1)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// ask makes one exchange. A server that breaks the protocol is ended.
func (p *process) ask(ctx context.Context, exchange func() error) error {
	returned := make(chan struct{})
	defer close(returned)
	// A write to a server that reads nothing does not heed ctx.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(grace):
			p.stop()
		}
	})()

	err := exchange()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, bufio.ErrTooLong):
		p.end()
		return fmt.Errorf("its answer was larger than %s", usage.Bytes(mcp.DefaultMaxLineLength))
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, mcp.ErrConnectionClosed) {
		return refusal
	}
	// If it is ending by itself, its own words say more than err.
	select {
	case <-p.ended:
		return errors.New(p.epitaph)
	case <-time.After(grace):
		p.end()
		return err
	}
}

func (p *process) alive() bool {
	select {
	case <-p.ended:
		return false
	default:
		return p.life.Err() == nil
	}
}

func (p *process) end() {
	p.stop()
	<-p.ended
}
