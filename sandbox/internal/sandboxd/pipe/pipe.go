// Package pipe joins a person to a program or a port in the Sandbox.
package pipe

import (
	"context"
	"maps"
	"net/http"
	"os"
	"sync"
	"time"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	maxPipes = 128
	// abandoned is how long a pipe stays open with nobody reading it.
	abandoned = time.Minute
)

var errGone = api.Errorf(http.StatusNotFound, "the pipe is closed")

// All is a Sandbox's pipes.
type All struct {
	workspace *code.Workspace
	mu        sync.Mutex
	pipes     map[string]*pipe
}

type pipe struct {
	state
	in, out, err stream
	// The program or the connection ends with life, and done closes once it has.
	life context.Context
	stop context.CancelFunc
	done chan struct{}
	idle *time.Timer
	// opening lets an open that was sent twice wait for the first.
	opening sync.Once
	problem error

	// Its state guards these. delivered says that a read has been told of the end.
	terminal  *os.File
	code      int
	delivered bool
}

// New returns one with no pipe.
func New(workspace *code.Workspace) *All {
	return &All{workspace: workspace, pipes: map[string]*pipe{}}
}

// Open serves [api.OpenPipe].
func (a *All) Open(_ context.Context, open api.PipeOpen) (api.None, error) {
	switch {
	case open.ID == "" || len(open.ID) > 128:
		return api.None{}, api.Errorf(http.StatusBadRequest, "a pipe needs an id of at most 128 bytes")
	case open.Port < 0 || open.Port > 65535:
		return api.None{}, api.Errorf(http.StatusBadRequest, "%d is not a port", open.Port)
	case open.Port != 0 && (len(open.Argv) > 0 || open.Terminal != nil):
		return api.None{}, api.Errorf(http.StatusBadRequest, "a pipe leads to a program or to a port, and not to both")
	}
	p, err := a.add(open.ID)
	if err != nil {
		return api.None{}, err
	}
	p.opening.Do(func() {
		if p.problem = p.connect(a.workspace, open); p.problem != nil {
			a.close(open.ID, p)
			p.finish(0)
		}
	})
	return api.None{}, p.problem
}

func (a *All) add(id string) (*pipe, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.pipes[id]; p != nil {
		return p, nil
	}
	if len(a.pipes) == maxPipes {
		maps.DeleteFunc(a.pipes, func(_ string, p *pipe) bool {
			p.Lock()
			defer p.Unlock()
			return p.delivered
		})
	}
	if len(a.pipes) == maxPipes {
		return nil, api.Errorf(http.StatusTooManyRequests, "this Sandbox has %d open pipes, which is the most", maxPipes)
	}
	p := &pipe{done: make(chan struct{})}
	p.life, p.stop = context.WithCancel(context.Background())
	p.changed.L, p.in.state, p.out.state, p.err.state = &p.state, &p.state, &p.state, &p.state
	p.idle = time.AfterFunc(abandoned, func() { a.close(id, p) })
	a.pipes[id] = p
	return p, nil
}

func (a *All) find(id string) (*pipe, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.pipes[id]; p != nil {
		return p, nil
	}
	return nil, errGone
}

func (a *All) close(id string, p *pipe) {
	a.mu.Lock()
	if a.pipes[id] == p {
		delete(a.pipes, id)
	}
	p.idle.Stop()
	a.mu.Unlock()

	p.stop()
	p.Lock()
	defer p.Unlock()
	p.closed = true
	p.changed.Broadcast()
}

// finish says that no more output will come, and that no more input is wanted.
func (p *pipe) finish(code int) {
	p.Lock()
	defer p.Unlock()
	p.out.ended, p.in.ended, p.code = true, true, code
	p.changed.Broadcast()
	p.stop()
	close(p.done)
}

// Write serves [api.WritePipe]. If the pipe is full, it waits a while for room.
func (a *All) Write(ctx context.Context, write api.PipeWrite) (api.PipeWritten, error) {
	ctx, cancel := context.WithTimeout(ctx, api.SandboxWait)
	defer cancel()
	p, err := a.find(write.ID)
	if err != nil {
		return api.PipeWritten{}, err
	}
	upTo := write.Offset + int64(len(write.Data))
	if write.Close {
		a.close(write.ID, p)
		select {
		case <-p.done:
		case <-ctx.Done():
		}
		return api.PipeWritten{Offset: upTo}, nil
	}

	p.Lock()
	defer p.Unlock()
	if len(write.Data) > api.MaxPipeData || len(write.Data) > 0 && (write.Offset < 0 || write.Offset > p.in.end() && !p.in.ended) {
		return api.PipeWritten{}, api.Errorf(http.StatusBadRequest, "the pipe has taken %d bytes, and takes at most %d at once", p.in.end(), api.MaxPipeData)
	}
	if write.Resize != nil && p.terminal != nil {
		resize(p.terminal, *write.Resize)
	}
	p.waitLocked(ctx, func() bool { return p.in.hasRoom() || p.in.ended || len(write.Data) == 0 || upTo <= p.in.end() })
	switch {
	case p.closed:
		return api.PipeWritten{}, errGone
	case p.in.ended:
		return api.PipeWritten{Offset: max(upTo, p.in.end())}, nil // Nothing reads it any more.
	case len(write.Data) > 0 && upTo > p.in.end():
		p.in.putLocked(write.Data[p.in.end()-write.Offset:])
	}
	if write.End && upTo <= p.in.end() {
		p.in.ended = true
		p.changed.Broadcast()
	}
	return api.PipeWritten{Offset: p.in.end()}, nil
}

// Read serves [api.ReadPipe].
func (a *All) Read(ctx context.Context, read api.PipeRead) (api.PipeOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, api.SandboxWait)
	defer cancel()
	p, err := a.find(read.ID)
	if err != nil {
		return api.PipeOutput{}, err
	}
	p.idle.Reset(abandoned)
	p.Lock()
	defer p.Unlock()
	// A later read may overtake this one while it waits.
	drop := func() bool { return p.out.dropLocked(read.Offset) && p.err.dropLocked(read.ErrOffset) }
	if drop() {
		p.waitLocked(ctx, func() bool { return p.out.end() > read.Offset || p.err.end() > read.ErrOffset || p.out.ended })
	}
	switch {
	case p.closed:
		return api.PipeOutput{}, errGone
	case !drop():
		return api.PipeOutput{}, api.Errorf(http.StatusBadRequest, "the pipe's output is at the offsets %d and %d", p.out.offset, p.err.offset)
	}
	p.delivered = p.out.ended
	return api.PipeOutput{Data: p.out.data, Err: p.err.data, Ended: p.out.ended, Code: p.code}, nil
}
