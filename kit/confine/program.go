package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// notFoundError says that the program or its folder is missing.
type notFoundError struct{ error }

// start executes the program in a session of its own, and returns its pid.
func (o order) start() (pid int, err error) {
	path, err := o.find()
	if err != nil {
		return 0, notFoundError{err}
	}
	if o.MaxFileBytes > 0 {
		limit := uint64(o.MaxFileBytes)
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}) // It fails if there is a lower one.
	}
	if o.Proxy != "" {
		if err := openProxy(o.Proxy); err != nil {
			return 0, fmt.Errorf("cannot give the command a network of its own: %w", err)
		}
	}
	program := &exec.Cmd{
		Path: path, Args: o.Argv, Env: append([]string{}, o.Env...), Dir: o.Dir,
		Stdin: o.files[0], Stdout: o.files[1], Stderr: o.files[2],
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: o.Terminal},
	}
	// One thread is confined, forks, and ends. The wrapper's others can still read /proc and reach the Custodian.
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := confineThread(o.job); err != nil {
			started <- fmt.Errorf("cannot confine the command: %w", err)
			return
		}
		started <- program.Start()
	}()
	if err := <-started; err != nil {
		if cause, ok := errors.AsType[*os.PathError](err); ok {
			err = fmt.Errorf("cannot execute %.200q: %w", o.Argv[0], cause.Err)
		}
		return 0, err
	}
	pid = program.Process.Pid
	return pid, program.Process.Release() // The wrapper collects every child itself.
}

// find gives the program's file.
func (j job) find() (string, error) {
	if info, err := os.Stat(cmp.Or(j.Dir, "/")); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working directory %.200q does not exist", j.Dir)
	}
	if len(j.Argv) == 0 || j.Argv[0] == "" {
		return "", errors.New("the command is empty")
	}
	name := j.Argv[0]
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return j.Dir + "/" + path
	}
	if strings.Contains(name, "/") {
		if _, err := os.Stat(inDir(name)); errors.Is(err, os.ErrNotExist) {
			return "", fmt.Errorf("%.200q was not found", name)
		}
		return name, nil
	}
	search := defaultPath
	for _, variable := range j.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		path := inDir(filepath.Join(folder, name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%.200q was not found in PATH", name)
}
