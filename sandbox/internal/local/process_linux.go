package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jr2.local/sandbox/internal/provider"
)

// The names under which this program runs itself again.
const (
	supervisorName = "jr2-sandbox"
	jailName       = "jr2-jail"
)

// siteVariable holds a supervisor's site.
const siteVariable = "JR2_SANDBOX_SITE"

// Init runs a supervisor or enters a jail, if this process was started for that, and then does not return.
// It is the first line of main.
func Init() {
	switch os.Args[0] {
	case supervisorName:
		if err := supervise(folder(os.Args[1])); err != nil {
			fmt.Fprintln(os.Stderr, "the supervisor has given up:", err)
			os.Exit(1)
		}
		os.Exit(0)
	case jailName:
		enterJail()
	}
}

// closeOnExec keeps every descriptor from first on out of the programs that this process runs.
func closeOnExec(first uint) error {
	return unix.CloseRange(first, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
}

// startSupervisor hands it the lock on aliveFile, so that there is no moment at which a second could start.
func (f folder) startSupervisor(s site) error {
	alive, err := os.OpenFile(f.path(aliveFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer alive.Close()
	if err := unix.FcntlFlock(alive.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return fmt.Errorf("lock %s: %w", alive.Name(), err)
	}
	log, err := os.OpenFile(f.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{supervisorName, string(f)}, Dir: string(f),
		Env: append(os.Environ(), siteVariable+"="+string(encoded)), Stdout: log, Stderr: log, ExtraFiles: []*os.File{alive},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // Its record says how it ended.
	return nil
}

// alive reports whether a supervisor runs. It asks about the lock, and does not take it.
func (f folder) alive() bool {
	file, err := os.Open(f.path(aliveFile))
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
}

// stop waits for the end of a supervisor whose record tells it to end. It exits after its programs.
func (f folder) stop(ctx context.Context) error {
	for began := time.Now(); f.alive(); {
		signal := syscall.SIGTERM
		if time.Since(began) > 10*time.Second {
			signal = syscall.SIGKILL // Its programs die with it.
		}
		if err := f.signal(ctx, signal); err != nil {
			return err
		}
		if time.Since(began) > 30*time.Second {
			return fmt.Errorf("the supervisor of %s does not end", f.name())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// signal cannot hit another process that has the same number: it takes a handle first, and then sees that
// the supervisor still lives. One that has not yet recorded its number is about to read the record.
func (f folder) signal(ctx context.Context, signal syscall.Signal) error {
	err := f.locked(ctx, func(r *record) error {
		if r.PID <= 0 {
			return nil
		}
		process, err := os.FindProcess(r.PID)
		if err != nil {
			return err
		}
		if f.alive() {
			_ = process.Signal(signal) // It may have ended just now.
		}
		return process.Release()
	})
	if errors.Is(err, provider.ErrNotFound) {
		return nil
	}
	return err
}
