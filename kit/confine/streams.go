package confine

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// maxPipeBytes is the most that an unprivileged process can make a pipe hold.
const maxPipeBytes = 1 << 20

// streams joins a Command's readers and writers to the three files that its program gets.
type streams struct {
	files [3]*os.File
	// theirs are closed once the wrapper has its copies.
	theirs  []*os.File
	input   *os.File
	outputs []*os.File
	copying sync.WaitGroup
}

func connect(c Command) (*streams, error) {
	if c.Terminal != nil {
		return &streams{files: [3]*os.File{c.Terminal, c.Terminal, c.Terminal}}, nil
	}
	s := &streams{}
	var errs [3]error
	s.files[0], errs[0] = s.from(c.Stdin)
	s.files[1], errs[1] = s.to(c.Stdout)
	// One pipe for both keeps their order.
	if s.files[2] = s.files[1]; !reflect.ValueOf(c.Stderr).Comparable() || c.Stderr != c.Stdout {
		s.files[2], errs[2] = s.to(c.Stderr)
	}
	if err := errors.Join(errs[:]...); err != nil {
		s.handedOver()
		s.finish()
		return nil, err
	}
	return s, nil
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.theirs = append(s.theirs, file)
	return file, err
}

func (s *streams) from(source io.Reader) (*os.File, error) {
	switch source := source.(type) {
	case nil:
		return s.null()
	case *os.File:
		return source, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.input = append(s.theirs, r), w
	// Nobody waits for this, since source may block for ever.
	go func() {
		_, _ = io.Copy(w, source) // A program need not read its input.
		w.Close()
	}()
	return r, nil
}

func (s *streams) to(target io.Writer) (*os.File, error) {
	switch target := target.(type) {
	case nil:
		return s.null()
	case *os.File:
		return target, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.outputs = append(s.theirs, w), append(s.outputs, r)
	s.copying.Go(func() {
		defer r.Close() // If target has failed, the program's next write does too.
		if _, err := io.Copy(target, r); errors.Is(err, os.ErrDeadlineExceeded) {
			drain(target, r)
		}
	})
	return w, nil
}

// drain copies what a pipe holds now. It does not wait for the end, which a stranger who has
// opened the pipe could put off for ever.
func drain(target io.Writer, pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		_, _ = io.CopyN(target, impatient(fd), maxPipeBytes) // An empty pipe is the usual end.
	})
}

func (s *streams) handedOver() {
	for _, file := range s.theirs {
		file.Close()
	}
}

// finish ends the copying, when no process is left to write.
func (s *streams) finish() {
	s.input.Close()
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now()) // It fails for one that has ended already.
	}
	s.copying.Wait()
}

// impatient reads a descriptor that does not block.
type impatient int

func (fd impatient) Read(p []byte) (int, error) {
	if n, _ := syscall.Read(int(fd), p); n > 0 {
		return n, nil
	}
	return 0, io.EOF
}
