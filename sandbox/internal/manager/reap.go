package manager

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"time"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/provider"
)

const (
	// unusedAge is how long the cache keeps a repository that nothing uses, if nobody asks for a sweep.
	unusedAge   = 30 * 24 * time.Hour
	sweepPeriod = 6 * time.Hour
)

func (m *manager) reapAlways(ctx context.Context) {
	for {
		if _, err := m.reap(ctx, false); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot reap Sandboxes", "error", err)
		}
		if !pause(ctx, min(m.settings.Get().lease()/5, 15*time.Second)) {
			return
		}
	}
}

// reap deletes the Sandboxes that have outlived their lease, and names them.
func (m *manager) reap(ctx context.Context, dryRun bool) (names []string, err error) {
	all, err := m.provider.List(ctx)
	if err != nil {
		return nil, err
	}
	countPhases(all)
	names = []string{}
	for _, listed := range all {
		if !isExpired(listed) {
			continue
		}
		// Each deletion takes a while, in which a later one on the list may have been renewed.
		if sandbox, getErr := m.provider.Get(ctx, listed.Name); getErr != nil || !isExpired(sandbox) {
			continue
		}
		if !dryRun {
			if deleteErr := m.provider.Delete(ctx, listed.Name); deleteErr != nil {
				err = errors.Join(err, deleteErr)
				continue
			}
			slog.InfoContext(ctx, "reaped a Sandbox past its lease", "sandbox", listed.Name)
			reaped.Inc()
		}
		names = append(names, listed.Name)
	}
	slices.Sort(names)
	return names, err
}

func (m *manager) sweep(ctx context.Context, sweep api.Sweep) (swept api.Swept, err error) {
	if sweep.RepoTTLMs < 0 {
		return swept, api.Errorf(http.StatusBadRequest, "repoTtlMs cannot be negative")
	}
	if swept.Sandboxes, err = m.reap(ctx, sweep.DryRun); err != nil {
		return swept, unavailable(err)
	}
	ttl := time.Duration(min(sweep.RepoTTLMs, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	swept.Repos, err = m.sweepCache(ctx, ttl, sweep.DryRun, swept.Sandboxes)
	return swept, err
}

// sweepAlways begins at once, since a replica on a laptop may never live for a whole period.
func (m *manager) sweepAlways(ctx context.Context) {
	for {
		swept, err := m.sweepCache(ctx, unusedAge, false, nil)
		for _, repo := range swept {
			slog.InfoContext(ctx, "removed an unused repository from the cache", "repo", repo.Identity, "bytes", repo.Bytes)
		}
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot sweep the repository cache", "error", err)
		}
		if !pause(ctx, sweepPeriod) {
			return
		}
	}
}

// sweepCache spares what a Sandbox borrows, unless that is among the reaped, which a dry run has left in place.
func (m *manager) sweepCache(ctx context.Context, ttl time.Duration, dryRun bool, reaped []string) ([]api.CachedRepo, error) {
	return m.cache.Sweep(ctx, ttl, dryRun, func() (map[string]bool, error) {
		all, err := m.provider.List(ctx)
		all = slices.DeleteFunc(all, func(s provider.Sandbox) bool { return slices.Contains(reaped, s.Name) })
		borrowed := map[string]bool{}
		for _, sandbox := range all {
			for _, slot := range sandbox.Spec.Repos {
				borrowed[identityOf(slot)] = true
			}
		}
		return borrowed, err
	})
}
