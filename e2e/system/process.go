package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"syscall"

	"jr2.local/kit/api"
)

// Process is one entry of dev.json.
type Process struct {
	// Name is the service's, or envoy, postgres or redis.
	Name    string
	PID     int
	Address string
	// Internal is a service's port for health, metrics and other services.
	Internal string
}

type devState struct {
	URL       string
	Processes []Process
}

func (s *System) state() (state devState, err error) {
	data, err := os.ReadFile(s.inState("dev.json"))
	if err != nil {
		return state, err
	}
	return state, json.Unmarshal(data, &state)
}

// Processes lists the processes with one of these names, or all of them if none is given.
func (s *System) Processes(names ...string) ([]Process, error) {
	state, err := s.state()
	if len(names) == 0 {
		return state.Processes, err
	}
	return slices.DeleteFunc(state.Processes, func(p Process) bool { return !slices.Contains(names, p.Name) }), err
}

// Signal sends a signal to every replica of name, and returns them.
func (s *System) Signal(name string, signal syscall.Signal) ([]Process, error) {
	replicas, err := s.Processes(name)
	if err == nil && len(replicas) == 0 {
		err = fmt.Errorf("no process is named %s", name)
	}
	for _, p := range replicas {
		err = errors.Join(err, syscall.Kill(p.PID, signal))
	}
	return replicas, err
}

// Kill sends SIGKILL to every replica of name, and waits until the System has recovered.
func (s *System) Kill(ctx context.Context, name string) error {
	killed, err := s.Signal(name, syscall.SIGKILL)
	if err != nil {
		return err
	}
	return s.AwaitRecovery(ctx, killed)
}

// AwaitRecovery waits until `jr2 dev` has replaced these processes, and every service is ready.
func (s *System) AwaitRecovery(ctx context.Context, gone []Process) error {
	return Await(ctx, func() error {
		processes, err := s.Processes()
		if err != nil {
			return err
		}
		for _, p := range processes {
			if slices.Contains(gone, p) {
				return fmt.Errorf("%s (pid %d) has not been replaced", p.Name, p.PID)
			}
			if p.Internal != "" {
				err = errors.Join(err, ready(ctx, "http://"+p.Internal))
			}
		}
		return errors.Join(err, ready(ctx, s.URL))
	})
}

func ready(ctx context.Context, url string) error {
	_, err := Call[api.Readiness](ctx, Client{URL: url}, http.MethodGet, api.GetReadiness.Path, "")
	return err
}
