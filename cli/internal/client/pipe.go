package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
)

const (
	// fullPause is the wait before input that a pipe had no room for is offered again.
	fullPause = 20 * time.Millisecond
	// closeWait bounds the goodbye. A pipe that misses it closes by itself.
	closeWait = 3 * time.Second
)

// Pipe joins this process to a program or a port in a Sandbox. Each direction counts its bytes, so an
// outage loses none and doubles none.
type Pipe struct {
	client        *Client
	workspace, id string
	query         url.Values
	// taken is how much input the other end has.
	taken atomic.Int64
}

// OpenPipe runs a program or connects to a port, with user in the User Container. It gives open its ID.
func (c *Client) OpenPipe(ctx context.Context, workspace string, user bool, open api.PipeOpen) (*Pipe, error) {
	p := &Pipe{client: c, workspace: workspace, id: rand.Text()}
	if user {
		p.query = url.Values{"user": {"true"}}
	}
	open.ID = p.id
	_, _, err := c.fetch(ctx, p.request(api.OpenWorkspacePipe, open))
	return p, err
}

func (p *Pipe) request(route *api.Route, message any) request {
	body, _ := json.Marshal(message) // Each is plain data.
	return request{route: route, vars: []string{p.workspace}, query: p.query, body: body}
}

func (p *Pipe) write(ctx context.Context, message api.PipeWrite) (taken int64, err error) {
	message.ID, message.Offset = p.id, p.taken.Load()
	reply, err := call[api.PipeWritten](ctx, p.client, p.request(api.WriteWorkspacePipe, message))
	return reply.Value.Offset, err
}

// Resize gives the program's terminal another size.
func (p *Pipe) Resize(ctx context.Context, size api.Terminal) error {
	_, err := p.write(ctx, api.PipeWrite{Resize: &size})
	return err
}

// Join copies both ways until the other end is done, and returns a program's exit code. It closes the pipe,
// and does not wait for a read of in that is under way.
func (p *Pipe) Join(ctx context.Context, in io.Reader, out, errOut io.Writer) (code int, err error) {
	defer p.close(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		// Whether a pipe that is gone has ended well is for the reader to say.
		if err := p.send(ctx, in); err != nil && Status(err) != http.StatusNotFound {
			cancel(err)
		}
	}()
	return p.receive(ctx, out, errOut)
}

func (p *Pipe) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeWait)
	defer cancel()
	_, _ = p.write(ctx, api.PipeWrite{Close: true}) // See closeWait.
}

func (p *Pipe) send(ctx context.Context, in io.Reader) error {
	buffer := make([]byte, api.MaxPipeData)
	for {
		n, readErr := in.Read(buffer)
		if err := p.sendAll(ctx, buffer[:n]); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			_, err := p.write(ctx, api.PipeWrite{End: true})
			return err
		} else if readErr != nil {
			return readErr
		}
	}
}

func (p *Pipe) sendAll(ctx context.Context, data []byte) error {
	for len(data) > 0 {
		taken, err := p.write(ctx, api.PipeWrite{Data: data})
		if err != nil {
			return err
		}
		more := taken - p.taken.Load()
		if more < 0 || more > int64(len(data)) {
			return fmt.Errorf("the Sandbox says that it has %d bytes of input, which cannot be", taken)
		}
		p.taken.Store(taken)
		if data = data[more:]; more == 0 {
			time.Sleep(fullPause)
		}
	}
	return nil
}

func (p *Pipe) receive(ctx context.Context, out, errOut io.Writer) (code int, err error) {
	for at := (api.PipeRead{ID: p.id}); ; {
		reply, err := call[api.PipeOutput](ctx, p.client, p.request(api.ReadWorkspacePipe, at))
		if err != nil {
			return 0, err
		}
		got := reply.Value
		if err := errors.Join(writeSome(out, got.Data), writeSome(errOut, got.Err)); err != nil || got.Ended {
			return got.Code, err
		}
		at.Offset, at.ErrOffset = at.Offset+int64(len(got.Data)), at.ErrOffset+int64(len(got.Err))
	}
}

func writeSome(w io.Writer, data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}
