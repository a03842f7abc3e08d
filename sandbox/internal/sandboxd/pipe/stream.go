package pipe

import (
	"context"
	"io"
	"sync"

	"jr2.local/kit/api"
)

// stream is one direction of a pipe. It holds at most [api.MaxPipeData], so a slow reader slows the writer.
type stream struct {
	*state
	// data begins at offset. It only grows at its end, so a slice of it never changes.
	offset int64
	data   []byte
	ended  bool
}

// state is the lock of a pipe's streams, and their way to wait for each other.
type state struct {
	sync.Mutex
	changed sync.Cond
	closed  bool
}

// waitLocked returns when ready does, the pipe is closed or ctx has ended.
func (s *state) waitLocked(ctx context.Context, ready func() bool) {
	defer context.AfterFunc(ctx, func() {
		s.Lock()
		defer s.Unlock()
		s.changed.Broadcast()
	})()
	for !ready() && !s.closed && ctx.Err() == nil {
		s.changed.Wait()
	}
}

func (s *stream) end() int64    { return s.offset + int64(len(s.data)) }
func (s *stream) hasRoom() bool { return len(s.data) < api.MaxPipeData }

// putLocked takes as much as there is room for.
func (s *stream) putLocked(p []byte) int {
	n := min(len(p), api.MaxPipeData-len(s.data))
	s.data = append(s.data, p[:n]...)
	s.changed.Broadcast()
	return n
}

// dropLocked lets go of all before offset. It reports whether the stream has that place.
func (s *stream) dropLocked(offset int64) bool {
	if offset < s.offset || offset > s.end() {
		return false
	}
	s.offset, s.data = offset, s.data[offset-s.offset:]
	s.changed.Broadcast()
	return true
}

// Write is for what the program or the port sends.
func (s *stream) Write(p []byte) (n int, err error) {
	s.Lock()
	defer s.Unlock()
	for n < len(p) {
		if s.waitLocked(context.Background(), s.hasRoom); s.closed {
			return n, io.ErrClosedPipe
		}
		n += s.putLocked(p[n:])
	}
	return n, nil
}

// Read is for what the program or the port gets.
func (s *stream) Read(p []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	if s.waitLocked(context.Background(), func() bool { return len(s.data) > 0 || s.ended }); s.closed || len(s.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.data)
	s.dropLocked(s.offset + int64(n))
	return n, nil
}
