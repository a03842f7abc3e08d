package confine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// tick is how often a wrapper looks whether the processes that it has told to end have.
const tick = 10 * time.Millisecond

// Init must be the first line of main, and of TestMain. In a wrapper it never returns.
func Init() {
	if len(os.Args) != 1 || os.Args[0] != wrapperName {
		ready = true
		return
	}
	// The main thread cannot end, so it must never be the one that is confined.
	runtime.LockOSThread()
	if err := serve(); err != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// order is a job with its files.
type order struct {
	job
	files [3]*os.File
}

// serve is the life of a wrapper.
func serve() error {
	inherited := os.NewFile(3, "caller")
	conn, err := net.FileConn(inherited)
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	// Caught and not ignored, since a program would inherit what is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	unfit := prepareWrapper()

	orders, out := make(chan order), gob.NewEncoder(conn)
	go receive(conn.(*net.UnixConn), orders)
	for o := range orders {
		if err := out.Encode(o.run(unfit, orders)); err != nil {
			return err
		}
	}
	return nil
}

// receive closes orders when the caller stops the job, or dies.
func receive(conn *net.UnixConn, orders chan<- order) {
	defer close(orders)
	in := gob.NewDecoder(conn)
	for {
		control := make([]byte, syscall.CmsgSpace(3*4))
		_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
		if err != nil {
			return
		}
		messages, err := syscall.ParseSocketControlMessage(control[:n])
		if err != nil || len(messages) != 1 {
			return
		}
		var o order
		fds, err := syscall.ParseUnixRights(&messages[0])
		if err != nil || len(fds) != len(o.files) || in.Decode(&o.job) != nil {
			return
		}
		for i, fd := range fds {
			o.files[i] = os.NewFile(uintptr(fd), "stream")
		}
		orders <- o
	}
}

func (o order) run(unfit error, stop <-chan order) Exit {
	pid, err := 0, unfit
	if err == nil {
		pid, err = o.start()
	}
	if err != nil {
		fmt.Fprintf(o.files[2], "jr2: %v\n", err)
	}
	for _, file := range o.files {
		file.Close()
	}
	if _, missing := errors.AsType[notFoundError](err); missing {
		return Exit{Code: NotFound}
	} else if err != nil {
		return Exit{Code: CannotRun}
	}

	ended := make(chan Exit, 1)
	go func() { ended <- collectUntil(pid) }()
	var exit Exit
	select {
	case exit = <-ended:
	case <-stop:
		exit = o.stop(ended)
	}
	for anyLeft() {
		if isolated() {
			signalDescendants(syscall.SIGKILL)
			time.Sleep(time.Millisecond)
		} else {
			killChildren(func(stat) bool { return true })
		}
	}
	return exit
}

// stop ends the program, after its grace.
func (o order) stop(ended chan Exit) Exit {
	if o.Grace > 0 {
		signalDescendants(syscall.SIGTERM)
		for deadline := time.Now().Add(o.Grace); time.Now().Before(deadline) && (len(ended) == 0 || anyLeft()); {
			time.Sleep(tick)
		}
	}
	for len(ended) == 0 {
		signalDescendants(syscall.SIGKILL)
		time.Sleep(time.Millisecond)
	}
	return <-ended
}

// isolated reports whether this wrapper is the first process of a pid namespace of its own.
func isolated() bool { return os.Getpid() == 1 }

func signalDescendants(signal syscall.Signal) {
	if isolated() {
		_ = syscall.Kill(-1, signal) // They are all that is in the namespace, and /proc has other numbers for them.
		return
	}
	signalAll(readTree().take(os.Getpid()), signal)
}

// collectUntil collects orphans as they end, until the program itself does.
func collectUntil(program int) Exit {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return killedBy(syscall.SIGKILL)
		case pid == program && status.Signaled():
			return killedBy(status.Signal())
		case pid == program && status.Exited():
			return Exit{Code: status.ExitStatus()}
		}
	}
}

// anyLeft collects the children that have ended, and reports whether there are others.
func anyLeft() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}
