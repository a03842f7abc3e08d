package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
)

const (
	fencesFile = "fences.json"
	configDir  = "config"
	// stopLimit bounds each stage of the stop.
	stopLimit = 30 * time.Second
)

// system is the processes of an Instance. It is a [converge.Target].
type system struct {
	converge.Loopback
	// root is the Instance folder, and dir the state folder.
	root, dir string
	state     *devstate.State
	console   *console
	ports     []*local.Port
	// epoch, if set, is runhost's --epoch.
	epoch string
	// env is each service's environment.
	env map[string]string

	stores   []*child // Postgres and Redis, unless they are the user's own
	services []*child
	envoy    *child
	// writeEnvoy writes Envoy's files for a caBundle.
	writeEnvoy func(caBundle string) error

	// caBundle is what the Instance trusts, and trusted what the processes were started with.
	caBundle, trusted string

	mu sync.Mutex
	// url is set while dev.json is kept.
	url string
}

// Fences returns what KeepFences stored, in this `jr2 dev` or an earlier one.
func (s *system) Fences() (fences converge.Fences, err error) {
	err = s.state.Restore(fencesFile, &fences)
	return fences, err
}

// KeepFences stores fences in the state folder.
func (s *system) KeepFences(_ context.Context, fences converge.Fences) error {
	return s.state.Save(fencesFile, fences)
}

// Apply writes the services' folders. It runs just the services that have one, and restarts them
// when the caBundle has changed, since their connections hold on to the roots they began with.
func (s *system) Apply(ctx context.Context, folders map[api.Service]config.Files) error {
	if err := s.writeFolders(folders); err != nil {
		return err
	}
	if err := s.writeEnvoy(s.caBundle); err != nil {
		return err
	}
	if err := s.retrust(ctx); err != nil {
		return err
	}
	var missing []*child
	for _, c := range s.services {
		switch wanted := folders[api.Service(c.Name)] != nil; {
		case wanted && !c.running():
			missing = append(missing, c)
		case !wanted && c.running():
			if err := s.retire(ctx, c); err != nil {
				return err
			}
		}
	}
	return startAll(ctx, missing)
}

// retire stops a service that is no longer needed, and takes its secrets away.
func (s *system) retire(ctx context.Context, c *child) error {
	stopAll(ctx, []*child{c})
	c.current.Store(nil)
	if c.Name == string(api.SandboxManager) {
		s.suspendSandboxes() // Nothing would end a kept one with its lease.
	}
	return errors.Join(s.announce(), os.RemoveAll(devstate.Path(s.dir, configDir, c.Name)))
}

func (s *system) retrust(ctx context.Context) error {
	running := slices.DeleteFunc(append(slices.Clone(s.services), s.envoy), func(c *child) bool { return !c.running() })
	if s.trusted == s.caBundle || len(running) == 0 {
		s.trusted = s.caBundle
		return nil
	}
	s.console.say("caBundle changed: restarting each service once its calls have ended")
	for _, c := range running {
		c.stop(ctx)
		if err := startAll(ctx, []*child{c}); err != nil {
			return err
		}
	}
	s.trusted = s.caBundle
	return nil
}

// open starts Envoy, and writes dev.json once a request through it reaches every service.
func (s *system) open(ctx context.Context, site compile.Site) error {
	for _, c := range s.services {
		if !c.running() {
			continue
		}
		if err := awaitOK(ctx, "http://"+c.Internal+api.GetReadiness.Path, ""); err != nil {
			return fmt.Errorf("%s is not ready (see %s): %w", c.label, c.log.name(), err)
		}
	}
	if err := startAll(ctx, []*child{s.envoy}); err != nil {
		return err
	}
	if err := awaitOK(ctx, site.URL+api.GetAssembly.Path, site.Tokens[caller.InstanceName].Reveal()); err != nil {
		return fmt.Errorf("no request gets through Envoy (see %s): %w", s.envoy.log.name(), err)
	}
	s.mu.Lock()
	s.url = site.URL
	s.mu.Unlock()
	return s.announce()
}

func awaitOK(ctx context.Context, url, token string) error {
	return converge.Await(ctx, func(ctx context.Context) error { return converge.Get(ctx, url, token, &struct{}{}) })
}

func (s *system) children() []*child {
	if s.envoy == nil {
		return slices.Concat(s.services, s.stores)
	}
	return slices.Concat([]*child{s.envoy}, s.services, s.stores)
}

// announce brings dev.json up to date.
func (s *system) announce() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.url == "" {
		return nil
	}
	running := devstate.Running{URL: s.url}
	for _, c := range s.children() {
		if current := c.current.Load(); current != nil {
			process := c.Process
			process.PID = current.PID()
			running.Processes = append(running.Processes, process)
		}
	}
	return s.state.Announce(running)
}

// stop closes the door first. Each service drains while those that it calls, or that take its
// outcomes, are still there, and the stores outlast everything that uses them.
func (s *system) stop(hurry context.Context) {
	s.mu.Lock()
	wasOpen := s.url != ""
	s.url = ""
	s.mu.Unlock()
	if wasOpen {
		s.console.say("stopping once the calls under way have ended (Ctrl-C again stops at once)")
	}
	err := s.state.Withdraw()

	stages := make([][]*child, 6)
	for _, c := range s.children() {
		c.log.muted.Store(true) // Each process would complain that the others are going.
		stage := 3
		switch {
		case c == s.envoy:
			stage = 0
		case c.Name == string(api.Harness):
			stage = 1
		case c.Name == string(api.Mcpbroker) || c.Name == string(api.Effector):
			stage = 2
		case c.Name == string(api.SandboxManager):
			stage = 4
		case slices.Contains(s.stores, c):
			stage = 5
		}
		stages[stage] = append(stages[stage], c)
	}
	for _, stage := range stages {
		stopAll(hurry, stage)
	}
	s.suspendSandboxes()
	for _, port := range s.ports {
		port.Release()
	}
	// These folders hold the secrets' values, and the next start writes them again.
	err = errors.Join(err, os.RemoveAll(devstate.Path(s.dir, configDir)))
	if err != nil {
		s.console.say("warning: %v", err)
	}
}

// startAll starts children side by side, and waits until each answers.
func startAll(ctx context.Context, children []*child) error {
	for _, c := range children {
		if err := c.start(); err != nil {
			return err
		}
	}
	for _, c := range children {
		if err := c.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

func stopAll(hurry context.Context, children []*child) {
	ctx, cancel := context.WithTimeout(hurry, stopLimit)
	defer cancel()
	var stops sync.WaitGroup
	for _, c := range children {
		stops.Go(func() { c.stop(ctx) })
	}
	stops.Wait()
}
