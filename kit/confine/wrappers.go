package confine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// wrapperName is a wrapper's whole command line.
	wrapperName = "jr2-wrapper"
	// maxIdle is how many wrappers wait for a next program. Starting one costs more than a small program does.
	maxIdle = 2
)

// job is what a wrapper is told to run.
type job struct {
	Argv, Env []string
	Dir       string
	Terminal  bool
	Grace     time.Duration
	// Confined stands beside Rules so that empty rules cannot arrive as none.
	Confined     bool
	Rules        *Rules
	Proxy        string
	MaxFileBytes int64
}

// wrapper is the caller's end of one. A job goes out as one byte that carries its three files, and
// then as gob. An Exit comes back. Closing the connection stops the job.
type wrapper struct {
	process *os.Process
	conn    *net.UnixConn
	out     *gob.Encoder
	in      *gob.Decoder
	// A wrapper cannot undo a job's limit or namespaces.
	maxFileBytes int64
	reusable     bool
}

// wrappers has this process's. Its lock also keeps a new one from being taken for a stray.
var wrappers = struct {
	sync.Mutex
	live map[int]bool
	idle []*wrapper
}{live: map[int]bool{}}

// ready is set by Init.
var ready bool

var prepareCaller = sync.OnceValue(func() error {
	if !ready {
		return errors.New("this program has not called confine.Init")
	}
	return adoptOrphans()
})

// assign hands j to an idle wrapper, or to a new one.
func assign(j job, files [3]*os.File) (*wrapper, error) {
	if err := prepareCaller(); err != nil {
		return nil, err
	}
	for {
		w := takeIdle(j)
		fresh := w == nil
		if fresh {
			var err error
			if w, err = newWrapper(j); err != nil {
				return nil, fmt.Errorf("cannot start a process: %w", err)
			}
		}
		err := w.send(j, files)
		if err == nil {
			return w, nil
		}
		if w.end(); fresh {
			return nil, fmt.Errorf("cannot start a process: %w", err)
		}
	}
}

func (j job) plain() bool { return !j.Confined && j.Proxy == "" }

func takeIdle(j job) *wrapper {
	wrappers.Lock()
	defer wrappers.Unlock()
	i := slices.IndexFunc(wrappers.idle, func(w *wrapper) bool { return w.maxFileBytes == j.MaxFileBytes })
	if i < 0 || !j.plain() {
		return nil
	}
	w := wrappers.idle[i]
	wrappers.idle = slices.Delete(wrappers.idle, i, i+1)
	_ = w.process.Signal(syscall.SIGCONT) // Some program may have stopped it. If it is dead, the send fails.
	return w
}

func newWrapper(j job) (*wrapper, error) {
	mine, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer mine.Close()
	defer theirs.Close()
	conn, err := net.FileConn(mine)
	if err != nil {
		return nil, err
	}
	wrappers.Lock()
	defer wrappers.Unlock()
	process, err := os.StartProcess("/proc/self/exe", []string{wrapperName}, &os.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=2"}, Files: []*os.File{nil, nil, nil, theirs}, Sys: wrapperAttributes(j.Proxy != ""),
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	wrappers.live[process.Pid] = true
	return &wrapper{
		process: process, conn: conn.(*net.UnixConn), out: gob.NewEncoder(conn), in: gob.NewDecoder(conn),
		maxFileBytes: j.MaxFileBytes, reusable: j.plain(),
	}, nil
}

func (w *wrapper) send(j job, files [3]*os.File) error {
	// A large job does not fit in the socket, and a wrapper that was stopped reads nothing.
	_ = w.conn.SetWriteDeadline(time.Now().Add(time.Minute))
	rights := syscall.UnixRights(int(files[0].Fd()), int(files[1].Fd()), int(files[2].Fd()))
	if _, _, err := w.conn.WriteMsgUnix([]byte{0}, rights, nil); err != nil {
		return err
	}
	return w.out.Encode(j)
}

// await gives the job's end, and whether the wrapper lives on. Once ctx has ended, the wrapper has so much time to report it.
func (w *wrapper) await(ctx context.Context, limit time.Duration, urgent func(error) bool) (exit Exit, idle bool) {
	keep := context.AfterFunc(ctx, func() {
		if urgent != nil && urgent(context.Cause(ctx)) {
			_ = w.process.Kill() // Its program is then a stray.
			return
		}
		_ = w.conn.CloseWrite()
		_ = w.conn.SetReadDeadline(time.Now().Add(limit))
		_ = w.process.Signal(syscall.SIGCONT)
	})
	err := w.in.Decode(&exit)
	if keep() && err == nil && w.reusable {
		return exit, true
	}
	if w.end(); err != nil {
		killStrays()
		return killedBy(syscall.SIGKILL), false
	}
	return exit, false
}

func (w *wrapper) rest() {
	wrappers.Lock()
	defer wrappers.Unlock()
	if wrappers.idle = append(wrappers.idle, w); len(wrappers.idle) > maxIdle {
		go wrappers.idle[0].end()
		wrappers.idle = slices.Delete(wrappers.idle, 0, 1)
	}
}

func (w *wrapper) end() {
	w.conn.Close()
	_ = w.process.Kill() // It may be dead already.
	_, _ = w.process.Wait()
	wrappers.Lock()
	defer wrappers.Unlock()
	delete(wrappers.live, w.process.Pid)
}

// killStrays kills what a dead wrapper has left to this process. The caller's other children are
// told apart by their session, which no descendant of a wrapper can enter.
func killStrays() {
	wrappers.Lock()
	defer wrappers.Unlock()
	self, _ := readStat(os.Getpid())
	killChildren(func(child stat) bool { return child.session != self.session && !wrappers.live[child.pid] })
}

// ReapOrphans collects each ended child that is no wrapper. It is for a pid 1 that starts nothing but through this package.
func ReapOrphans() {
	wrappers.Lock()
	defer wrappers.Unlock()
	for _, child := range readTree()[os.Getpid()] {
		if !wrappers.live[child.pid] {
			_, _ = syscall.Wait4(child.pid, nil, syscall.WNOHANG, nil) // One that still runs is for the next time.
		}
	}
}
