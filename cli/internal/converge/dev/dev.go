// Package dev runs a whole Instance on this machine: Envoy, Postgres, Redis and each service, as
// processes on loopback with their state in .jr2/.
package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/secret"
)

// DefaultPort is Envoy's port unless it is taken or another is asked for.
const DefaultPort = 4000

const (
	// Polling sees a file however an editor replaces it, and on any file system.
	watchPeriod = 200 * time.Millisecond
	retryPeriod = 5 * time.Second
)

// Options say what to run, and how.
type Options struct {
	instance.Folder
	// Port is Envoy's. Zero takes any free port; nil takes [DefaultPort] if that is free.
	Port *int
	// Replicas is how many processes each service has.
	Replicas int
	// SkipPreflight leaves models and tools unchecked.
	SkipPreflight bool
	// Epoch, if set, names an epoch that runhost begins before it takes any work.
	Epoch string
	// Progress gets everything that is meant for the person at the terminal.
	Progress io.Writer
}

// session is one `jr2 dev`, from start to stop.
type session struct {
	Options
	console *console
	dir     string // the state folder
	state   *devstate.State
	system  *system
	site    compile.Site
	// named lists the files that jr2.yaml last named, and stamp is what all files were when last read.
	named []string
	stamp string

	saidImages bool
}

// revision is the Instance as it was read once, ready to be applied.
type revision struct {
	plan      *compile.Plan
	variables map[string]string
	secrets   map[string]secret.Value
}

// Run serves the Instance until ctx ends, and then stops it in order. Once hurry ends too, it
// waits for nothing.
func Run(ctx, hurry context.Context, options Options) (err error) {
	s := &session{Options: options, dir: devstate.Dir(options.Root, options.Environment), console: &console{out: options.Progress}}
	if s.state, err = devstate.Open(s.dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.state.Close()) }()

	first, err := s.check(ctx)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	s.system = &system{root: s.Root, dir: s.dir, state: s.state, console: s.console, epoch: s.Epoch}
	defer s.system.stop(hurry)
	if err := s.start(ctx, first); err != nil && ctx.Err() == nil {
		return err
	}
	s.watch(ctx)
	return nil
}

func (s *session) start(ctx context.Context, first revision) (err error) {
	if s.site, err = s.system.prepare(s.Options, first); err != nil {
		return err
	}
	s.system.Loopback = s.site.Replicas
	if s.site.Keyring, err = s.state.Keyring(); err != nil {
		return err
	}
	// Redis is never the truth, so each start can have keys of its own. Then a shared server mixes
	// no two Instances, and remembers no delivery for a database that has been replaced.
	s.site.RedisPrefix = fmt.Sprintf("jr2:%s:%s:", first.plan.Config.Name, rand.Text()[:12])

	if err := startAll(ctx, s.system.stores); err != nil {
		return err
	}
	if err := s.converge(ctx, first); err != nil {
		return err
	}
	if err := s.system.open(ctx, s.site); err != nil {
		return err
	}
	name := first.plan.Config.Name
	if s.Environment != "" {
		name += " (" + s.Environment + ")"
	}
	s.console.say("%s is ready at %s (logs are in %s; Ctrl-C stops it)", name, s.site.URL, devstate.Path(devstate.Dir("", s.Environment), logsDir))
	s.offerConsole(ctx)
	return nil
}

// check reads the Instance, and tries its models and tools. After an error nothing has changed.
func (s *session) check(ctx context.Context) (revision, error) {
	r, err := s.read()
	if err == nil && !s.SkipPreflight {
		err = Preflight(ctx, r.plan, r.variables, r.secrets, s.console.say)
	}
	return r, err
}

// read loads and checks the Instance, and prints its problems.
func (s *session) read() (revision, error) {
	// Stamped first, so that an edit made while reading is seen as a change.
	s.stamp = instance.Stamp(s.Folder, s.named...)
	inst, problems := instance.Load(s.Folder)
	if !slices.Equal(inst.NamedFiles, s.named) && !inst.Unreadable {
		s.named = inst.NamedFiles
		return s.read()
	}
	variables, envProblems := instance.Variables(s.Folder)
	plan, planProblems := compile.Compile(inst)
	problems = slices.Concat(problems, envProblems, planProblems)

	r := revision{plan: plan, variables: variables}
	if !envProblems.HasErrors() {
		r.secrets = plan.Resolve(variables, &problems)
	}
	if problems.Sort(); len(problems) > 0 {
		s.console.say("%s", problems)
	}
	if problems.HasErrors() {
		return r, converge.ErrProblems
	}
	return r, nil
}

func (s *session) converge(ctx context.Context, r revision) (err error) {
	tokens, err := devstate.LockTokens(ctx, s.dir)
	if err != nil {
		return err
	}
	defer tokens.Close()
	s.site.Secrets = r.secrets
	if s.site.Tokens, err = tokens.Keep(slices.Collect(maps.Keys(r.plan.Config.Tokens))); err != nil {
		return err
	}
	s.system.caBundle = r.plan.Config.CABundle
	result, err := converge.Converge(ctx, s.system, r.plan, s.site)
	if err != nil {
		return err
	}
	s.noteImages(r.plan)
	result.Report(s.console.say)
	return nil
}

// noteImages says, once, that this machine runs no image.
func (s *session) noteImages(plan *compile.Plan) {
	if !s.saidImages && plan.NamesImages() {
		s.saidImages = true
		s.console.say("note: `image`, `user` and images/ are for Kubernetes; here a Sandbox runs this machine's programs, and has no User Container")
	}
}

// watch converges whenever the files change, until ctx ends.
func (s *session) watch(ctx context.Context) {
	var retry <-chan time.Time
	for seen := s.stamp; ; {
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-time.After(watchPeriod):
			before := seen
			// The files must hold still for one period, since a half-saved file can be a valid one.
			if seen = instance.Stamp(s.Folder, s.named...); seen == s.stamp || seen != before {
				continue
			}
		}
		retry = nil
		if _, err := os.Stat(s.dir); err != nil {
			s.console.say("the state folder is gone, so edits no longer apply: start `jr2 dev` again")
			s.stamp = seen
			continue
		}
		r, err := s.check(ctx)
		if err == nil {
			err = s.converge(ctx, r)
		}
		if errors.Is(err, converge.ErrProblems) {
			s.console.say("not converged: the last good Assembly keeps running")
		} else if err != nil && ctx.Err() == nil {
			s.console.say("not converged, and trying again in %s: %v", retryPeriod, err)
			retry = time.After(retryPeriod)
		}
	}
}
