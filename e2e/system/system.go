package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"jr2.local/kit/config"
	"jr2.local/kit/local"
)

// System is a running `jr2 dev`.
type System struct {
	*Instance
	// URL is Envoy's.
	URL string

	cmd     *exec.Cmd
	dev     *local.Process
	console Transcript
}

// Dev starts `jr2 dev --port 0` with any further flags, and returns once it is ready. It ends with
// this process at the latest.
func (in *Instance) Dev(ctx context.Context, flags ...string) (*System, error) {
	s := &System{Instance: in}
	s.cmd = in.Command(context.WithoutCancel(ctx), "jr2", append([]string{"dev", "--port", "0"}, flags...)...)
	program := local.Program{
		Command: func() *exec.Cmd { return s.cmd },
		Ready: func(context.Context) error {
			state, err := s.state()
			s.URL = state.URL
			return err
		},
		StopSignal: syscall.SIGTERM,
		KillSignal: syscall.SIGTERM, // The second one stops it at once.
	}
	var err error
	if s.dev, err = program.Start(&s.console); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*Patience)
	defer cancel()
	if err := s.dev.WaitReady(ctx); err != nil {
		s.dev.Stop(ctx)
		return nil, fmt.Errorf("start jr2 dev: %w\n%s", err, s.Console())
	}
	return s, nil
}

// crash matches what Go prints of a race or a panic, and what a service logs of one that it survived.
var crash = regexp.MustCompile(`(?m)DATA RACE|panic: |panicked|^fatal error: `)

// FindCrash fails if the log of the named process reports a race or a panic.
func FindCrash(name, log string) error {
	if at := crash.FindStringIndex(log); at != nil {
		return fmt.Errorf("%s reports a crash:\n%.8000s", name, log[at[0]:])
	}
	return nil
}

// Stop ends the System as SIGTERM does. It fails if that was not orderly, if a process outlived it,
// or if one ever reported a race or a panic. A second call does nothing.
func (s *System) Stop() error {
	if s.cmd == nil {
		return nil
	}
	state, err := s.state()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	s.dev.Stop(ctx)
	if ended := s.cmd.ProcessState; !ended.Success() || ctx.Err() != nil {
		err = errors.Join(err, ctx.Err(), fmt.Errorf("jr2 dev ended with %s:\n%s", ended, s.Console()))
	}
	s.cmd = nil

	for _, p := range state.Processes {
		if syscall.Kill(p.PID, 0) == nil {
			err = errors.Join(err, fmt.Errorf("%s (pid %d) outlived jr2 dev", p.Name, p.PID))
		}
	}
	if left := s.SandboxProcesses(""); len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("these outlived jr2 dev: %v", left))
	}
	if _, stale := s.state(); stale == nil {
		err = errors.Join(err, errors.New("dev.json outlived jr2 dev"))
	}
	logs, logsErr := s.Logs()
	for name, log := range logs {
		err = errors.Join(err, FindCrash(name, log))
	}
	return errors.Join(err, logsErr)
}

// Console returns what `jr2 dev` itself has printed.
func (s *System) Console() string { return s.console.String() }

// Logs returns each process's log by its label, such as runhost-2, and the Console as "dev".
func (s *System) Logs() (map[string]string, error) {
	logs := map[string]string{"dev": s.Console()}
	paths, err := filepath.Glob(s.inState("logs/*.log"))
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		logs[strings.TrimSuffix(filepath.Base(path), ".log")], err = string(data), errors.Join(err, readErr)
	}
	return logs, err
}

// Files returns the config, keys and secrets that a service was given.
func (s *System) Files(service string) (config.Files, error) {
	return config.Read(s.inState("config/" + service))
}

// Folders lists the names that Files takes.
func (s *System) Folders() (names []string, _ error) {
	entries, err := os.ReadDir(s.inState("config"))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// As returns a Client with the named token, or for "instance" with the Instance token.
func (s *System) As(ctx context.Context, name string) (Client, error) {
	result, err := s.JR2(ctx, "caller", "token", name)
	return Client{URL: s.URL, Token: strings.TrimSpace(result.Stdout)}, err
}

// Transcript is text that may be read while it is written.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
