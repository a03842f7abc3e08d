package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/provider"
)

const (
	lookPeriod = 250 * time.Millisecond
	// A Sandbox is over once one of its programs has died more than maxDeaths times within deathWindow.
	maxDeaths   = 10
	deathWindow = time.Minute
	maxLog      = 8 << 20
)

// supervisor runs one Sandbox's programs. All of its work is on the main goroutine.
type supervisor struct {
	folder
	site   site
	launch provider.Launch
	// programs are in the order of their start.
	programs []*program
	events   chan event
	serving  bool
	// mirrored is the digest of the files that the Sandbox Effector has.
	mirrored string
}

// event says that one start of a program has begun to serve, or has ended.
type event struct {
	program *program
	process *process
	ended   bool
}

func supervise(f folder) error {
	// To the kernel, the parent that the programs must not outlive is this thread.
	runtime.LockOSThread()
	// No program is to have the lock on aliveFile, or whatever the manager's own parent had left open.
	if err := closeOnExec(3); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()

	s := &supervisor{folder: f, events: make(chan event)}
	if err := f.update(ctx, func(r *record) { r.PID = os.Getpid() }); err != nil {
		return err
	}
	err := s.run(ctx)
	for _, p := range s.programs {
		p.kill()
	}
	_ = os.RemoveAll(s.path(effectorConfigDir)) // The removal of the folder tries again.

	var expired bool
	recordErr := f.update(context.Background(), func(r *record) {
		r.Serving = false
		switch {
		case err != nil && r.Attached:
			r.end(ending{api.SandboxLost, api.LostCrashed, err.Error()})
		case err != nil:
			r.end(ending{Phase: api.SandboxFailed, Message: err.Error()})
		case r.expired():
			r.end(leaseExpired)
		}
		expired = r.End != nil && *r.End == leaseExpired
	})
	if expired { // There may be no manager to do it.
		for _, name := range append(s.writable(), launchFile) {
			err = errors.Join(err, removeAll(s.path(name)))
		}
	}
	return errors.Join(err, recordErr)
}

// run returns nil once the Sandbox is to stop, and an error if it can never run again.
func (s *supervisor) run(ctx context.Context) error {
	r, err := s.read()
	if err != nil || shouldStop(r) {
		return err
	}
	if err := json.Unmarshal([]byte(os.Getenv(siteVariable)), &s.site); err != nil {
		return err
	}
	if err := errors.Join(os.Unsetenv(siteVariable), readJSON(s.path(launchFile), &s.launch)); err != nil {
		return err
	}
	if err := s.prepare(r.Addresses); err != nil {
		return err
	}
	look := time.NewTicker(lookPeriod)
	defer look.Stop()
	for {
		if err := s.startDue(); err != nil {
			return err
		}
		s.publish(ctx)
		select {
		case <-ctx.Done():
			return nil
		case e := <-s.events:
			if err := s.note(e); err != nil {
				return err
			}
		case <-look.C:
			if r, err := s.read(); errors.Is(err, provider.ErrNotFound) || err == nil && shouldStop(r) {
				return nil
			}
			s.mirrorConfig()
			if info, err := os.Stderr.Stat(); err == nil && info.Size() > maxLog {
				_ = os.Stderr.Truncate(0) // The next look tries again.
			}
		}
	}
}

func shouldStop(r record) bool { return r.End != nil || r.suspended() || r.expired() }

func (s *supervisor) startDue() error {
	for _, p := range s.programs {
		if p.process != nil || time.Now().Before(p.due) {
			continue
		}
		err := p.launch(s.events)
		if errors.Is(err, errInterrupted) || err != nil && s.serving {
			err = s.died(p, err) // What has worked before may work again.
		}
		if err != nil {
			return fmt.Errorf("%s cannot start: %w", p.name, err)
		}
	}
	return nil
}

func (s *supervisor) note(e event) error {
	switch {
	case e.process != e.program.process: // We have ended that one.
	case !e.ended:
		e.program.serves = true
	default:
		e.program.process, e.program.serves = nil, false
		if err := s.died(e.program, errors.New(e.process.cmd.ProcessState.String())); err != nil {
			return fmt.Errorf("%s keeps ending: %w%s", e.program.name, err, s.lastWords())
		}
	}
	return nil
}

// died sets the time of a program's next start, or returns cause if there is to be none.
func (s *supervisor) died(p *program, cause error) error {
	slog.Warn("a program has ended", "program", p.name, "how", cause)
	p.deaths = append(slices.DeleteFunc(p.deaths, func(t time.Time) bool { return time.Since(t) > deathWindow }), time.Now())
	if len(p.deaths) > maxDeaths {
		return cause
	}
	if len(p.deaths) > 1 {
		p.due = time.Now().Add(lookPeriod / 2)
	}
	return nil
}

// lastWords gives the last line of the log that is not the supervisor's own.
func (s *supervisor) lastWords() string {
	log, _ := os.ReadFile(s.path(logFile)) // The exit status has to do then.
	for _, line := range slices.Backward(strings.Split(strings.TrimSpace(string(log)), "\n")) {
		if line != "" && !strings.Contains(line, "a program has ended") {
			return fmt.Sprintf(", and the log ends with %.400s", strings.ToValidUTF8(line, "?"))
		}
	}
	return ""
}

// publish records when all programs first serve. A later restart is not seen outside: the supervisor
// keeps the listeners, where connections wait for the new process.
func (s *supervisor) publish(ctx context.Context) {
	if s.serving || slices.ContainsFunc(s.programs, func(p *program) bool { return !p.serves }) {
		return
	}
	err := s.update(ctx, func(r *record) {
		r.Serving, r.Addresses = true, api.SandboxAddresses{Sandboxd: s.address(api.Sandboxd), Effector: s.address(api.SandboxEffector)}
	})
	s.serving = err == nil
}
