package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
	"jr2.local/sandbox/internal/provider"
	"jr2.local/sandbox/internal/repo"
)

// attachment is one replica's work to make a Sandbox ready. Two replicas may do it at once, since each
// step is safe to repeat. Its deadlines count from its own start, so our outage fails no Sandbox.
type attachment struct {
	// fetching names the repositories until the cache has them.
	fetching atomic.Pointer[string]
}

var errNotNeeded = errors.New("the Sandbox is over, or another replica has attached it")

// attach returns the work on a placed Sandbox, which it starts if there is none.
func (m *manager) attach(ctx context.Context, sandbox provider.Sandbox) *attachment {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.attaching[sandbox.Name]; a != nil {
		return a
	}
	a := &attachment{}
	var identities []string
	for _, slot := range sandbox.Spec.Repos {
		identities = append(identities, identityOf(slot))
	}
	if identities != nil {
		a.fetching.Store(new(strings.Join(identities, ", ")))
	}
	m.attaching[sandbox.Name] = a
	parent := trace.SpanContextFromContext(ctx)
	m.service.Go(func(ctx context.Context) {
		m.provision(trace.ContextWithSpanContext(ctx, parent), a, sandbox)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.attaching, sandbox.Name)
	})
	return a
}

// provision records how the work ended. If it cannot, the next hold starts it again.
func (m *manager) provision(ctx context.Context, a *attachment, sandbox provider.Sandbox) {
	ctx, span := tracer.Start(ctx, "provision", trace.WithAttributes(attribute.String("jr2.sandbox", sandbox.Name)))
	defer span.End()
	ctx = service.WithRun(ctx, sandbox.Spec.Run)

	problem := m.fillCaches(ctx, slotsOf(sandbox.Spec))
	if problem == nil {
		a.fetching.Store(nil)
		problem = m.cloneSlots(ctx, sandbox.Name)
	}
	var err error
	switch {
	case ctx.Err() != nil || errors.Is(problem, errNotNeeded):
	case problem != nil:
		span.SetStatus(codes.Error, "the Sandbox failed")
		slog.WarnContext(ctx, "a Sandbox failed", "sandbox", sandbox.Name, "reason", problem.Error())
		outcomes.WithLabelValues("failed").Inc()
		err = m.provider.MarkFailed(ctx, sandbox.Name, problem.Error())
	default:
		outcomes.WithLabelValues("ready").Inc()
		readySeconds.Observe(time.Since(sandbox.PlacedAt).Seconds())
		err = m.provider.MarkAttached(ctx, sandbox.Name)
	}
	if err != nil && !errors.Is(err, provider.ErrNotFound) {
		slog.WarnContext(ctx, "cannot record how provisioning ended", "sandbox", sandbox.Name, "error", err)
		pause(ctx, time.Second)
	}
}

func (m *manager) fillCaches(ctx context.Context, slots []repoSlot) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, slot := range slots {
		group.Go(func() error {
			if err := m.fillCache(ctx, slot); err != nil {
				return fmt.Errorf("Repo Slot %q: %w", slot.Slot, err) //nolint:staticcheck // The capitals are the name's own.
			}
			return nil
		})
	}
	return group.Wait()
}

// fillCache brings a slot's cache up to date. Only one that lacks the base has to wait for the remote.
func (m *manager) fillCache(ctx context.Context, slot repoSlot) error {
	identity := identityOf(slot.Repo)
	if !m.cache.Has(ctx, identity, slot.Ref) {
		return m.refresh(ctx, slot)
	}
	wait, cancel := context.WithTimeout(ctx, cmp.Or(m.WarmWait, 3*time.Second))
	defer cancel()
	if err := m.refresh(wait, slot); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "the remote is slow or down, so a Sandbox starts from the cache", "repo", identity, "error", err)
	}
	return nil
}

func (m *manager) refresh(ctx context.Context, slot repoSlot) error {
	remote, err := m.settings.Get().remote(slot)
	if err != nil {
		return err
	}
	return m.cache.Refresh(ctx, remote)
}

// cloneSlots waits for the Sandbox's programs, and has sandboxd clone. While sandboxd says that it is
// cloning, it has as long as a cache would.
func (m *manager) cloneSlots(ctx context.Context, name string) error {
	began, limit := time.Now(), cmp.Or(m.Deadline, 120*time.Second)
	for heard := began; ; {
		attached, err := m.askToAttach(ctx, name)
		switch {
		case errors.Is(err, errNotNeeded):
			return err
		case err != nil && time.Since(heard) > limit:
			return fmt.Errorf("the Sandbox was not ready within %g s: %w", limit.Seconds(), err)
		case err != nil:
		case attached.Problem != "":
			return errors.New(attached.Problem)
		case attached.Done:
			return nil
		case time.Since(began) > repo.FetchTimeout:
			return fmt.Errorf("the Repo Slots were not cloned within %.0f minutes", repo.FetchTimeout.Minutes())
		default:
			heard = time.Now()
		}
		if !pause(ctx, backOff(began)) {
			return ctx.Err()
		}
	}
}

func (m *manager) askToAttach(ctx context.Context, name string) (api.Attached, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*api.SandboxWait)
	defer cancel()
	sandbox, err := m.provider.Get(ctx, name)
	switch {
	case errors.Is(err, provider.ErrNotFound) || err == nil && (sandbox.Attached || isOver(sandbox) || sandbox.Phase == api.SandboxPlacing):
		return api.Attached{}, errNotNeeded
	case err != nil:
		return api.Attached{}, err
	case sandbox.Phase != api.SandboxReady:
		return api.Attached{}, errors.New(cmp.Or(sandbox.Message, "its programs have not started"))
	}
	return wire.CallAt(ctx, m.service.Wire().Sandbox(name), sandbox.Addresses.Sandboxd, api.AttachRepos, api.Attach{})
}
