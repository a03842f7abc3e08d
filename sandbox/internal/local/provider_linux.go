package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/flock"
	"jr2.local/sandbox/internal/provider"
)

// leastRespite is how long a suspended Sandbox waits for a hold, if the lease is shorter: runhost has to start first.
const leastRespite = time.Minute

type local struct {
	store
	site     site
	settings func() *config.SandboxManager
	opened   time.Time
	// confines is set once this machine has confined something, and placedAt is when capacity was last looked for.
	confines atomic.Bool
	placedAt atomic.Int64
}

// New opens the Sandboxes in a state folder. It succeeds also where the kernel cannot confine: Create then says why.
func New(ctx context.Context, options Options, settings func() *config.SandboxManager) (_ provider.Provider, err error) {
	l := &local{settings: settings, opened: time.Now()}
	if l.store, err = openStore(options.State); err != nil {
		return nil, err
	}
	if l.site, err = newSite(options); err != nil {
		return nil, err
	}
	go l.tidy(ctx)
	return l, nil
}

func (l *local) Create(ctx context.Context, launch provider.Launch) error {
	if err := l.canRun(launch); err != nil {
		return provider.Refusal(err.Error())
	}
	lock, err := flock.Exclusive(ctx, l.lock())
	if err != nil {
		return err
	}
	err = l.add(launch)
	lock.Release()
	if err != nil {
		return err
	}
	return l.place(ctx)
}

func (l *local) canRun(launch provider.Launch) error {
	if !l.confines.Load() {
		if err := Check(); err != nil {
			return err
		}
		l.confines.Store(true)
	}
	for _, program := range api.SandboxPrograms {
		if _, err := os.Stat(l.site.program(program)); err != nil && (program != api.SandboxEffector || launch.Workspace.Effector) {
			return fmt.Errorf("%s is not in %s: run `make build` or `make install` again", program, l.site.Programs)
		}
	}
	return nil
}

func (l *local) Get(_ context.Context, name string) (provider.Sandbox, error) {
	r, err := l.folder(name).read()
	if errors.Is(err, provider.ErrNotFound) {
		r, err = l.readGrave(name)
	}
	return l.describe(l.folder(name), r), err
}

func (l *local) describe(f folder, r record) provider.Sandbox {
	s := provider.Sandbox{Name: f.name(), Spec: r.Spec, PlacedAt: r.PlacedAt, LeaseEnd: r.Lease.time(), Attached: r.Attached}
	if r.suspended() {
		// Its lease begins anew when there is a manager to renew it.
		respite := max(time.Duration(l.settings().LeaseMs)*time.Millisecond, leastRespite)
		s.LeaseEnd = time.Now().Add(respite - min(time.Since(l.opened), time.Since(r.SuspendedAt)))
	}
	switch {
	case r.End != nil:
		s.Phase, s.Reason, s.Message = r.End.Phase, r.End.Reason, r.End.Message
	case !r.placed():
		s.Phase, s.Message = api.SandboxPlacing, fmt.Sprintf("waiting for a Sandbox to end, since sandbox.most is %d", l.most())
	case r.Serving && f.alive():
		s.Phase, s.Addresses = api.SandboxReady, r.Addresses
	default:
		s.Phase, s.Message = api.SandboxProvisioning, "its programs are starting"
	}
	return s
}

func (l *local) Renew(ctx context.Context, name string, until time.Time) error {
	f, waiting := l.folder(name), false
	err := f.locked(ctx, func(r *record) error {
		if r.End != nil || r.placed() && r.expired() {
			return nil
		}
		r.Lease, r.SuspendedAt, waiting = newDeadline(until), time.Time{}, !r.placed()
		return l.save(f, r)
	})
	// A release makes room by itself. This is for room that came another way, and it reads every record.
	if waiting && err == nil && time.Since(time.Unix(0, l.placedAt.Load())).Abs() > time.Second {
		return l.place(ctx)
	}
	return err
}

func (l *local) MarkAttached(ctx context.Context, name string) error {
	return l.folder(name).update(ctx, func(r *record) { r.Attached = true })
}

func (l *local) MarkFailed(ctx context.Context, name, message string) error {
	return l.folder(name).update(ctx, func(r *record) {
		if !r.Attached { // Another replica may have had more luck.
			r.end(ending{Phase: api.SandboxFailed, Message: message})
		}
	})
}

func (l *local) Delete(ctx context.Context, name string) error {
	// Under this lock no Create can slip in between the look for a folder and its grave.
	lock, err := flock.Exclusive(ctx, l.lock())
	if err != nil {
		return err
	}
	err = l.condemn(ctx, name)
	lock.Release()
	if err != nil {
		return err
	}
	if err := l.folder(name).stop(ctx); err != nil {
		return err
	}
	if err := l.place(ctx); err != nil {
		slog.WarnContext(ctx, "cannot start a Sandbox that waits", "error", err)
	}
	return l.discard(name)
}

func (l *local) List(context.Context) (all []provider.Sandbox, err error) {
	records, err := l.records()
	for f, r := range records {
		all = append(all, l.describe(f, r))
	}
	return all, err
}

func (l *local) most() int { return cmp.Or(l.settings().Most, 32) }

// Suspend ends the processes of every Sandbox in a state folder, and keeps their files. The next
// renewal starts each again.
func Suspend(ctx context.Context, state string) error {
	s := store(state)
	records, err := s.records()
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	problems := []error{err}
	for f := range records {
		problems = append(problems, f.update(ctx, func(r *record) {
			if r.End == nil && !r.expired() && !r.suspended() {
				r.SuspendedAt = time.Now()
			}
		}))
	}
	for f := range records {
		problems = append(problems, f.stop(ctx))
	}
	return errors.Join(slices.DeleteFunc(problems, func(err error) bool { return errors.Is(err, provider.ErrNotFound) })...)
}
