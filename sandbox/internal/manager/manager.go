// Package manager creates, leases and reaps Sandboxes through a provider, and serves them the repository
// cache. It keeps no record of its own, so any replica answers for any Sandbox.
package manager

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/sandbox/internal/provider"
	"jr2.local/sandbox/internal/repo"
)

// Options say how a replica runs.
type Options struct {
	// State is the folder of the repository cache.
	State string
	// Provider opens the provider, which can ask for the current settings at any time.
	Provider func(ctx context.Context, settings func() *config.SandboxManager) (provider.Provider, error)
	// Deadline bounds provisioning once the caches are cloned. Zero means 120 s.
	Deadline time.Duration
	// WarmWait is how long a Sandbox waits for a remote that the cache can stand in for. Zero means 3 s.
	WarmWait time.Duration
}

type manager struct {
	Options
	service  *service.Service
	settings *service.Live[settings]
	provider provider.Provider
	cache    *repo.Cache

	mu sync.Mutex
	// attaching has the Sandboxes that this replica is making ready, and reading counts each slot's requests.
	attaching map[string]*attachment
	reading   map[string]int
}

// settings is one version of the files, so that a credential always finds the secret that it names.
type settings struct {
	config.SandboxManager
	files config.Files
}

func (s *settings) lease() time.Duration { return time.Duration(s.LeaseMs) * time.Millisecond }

func load(files config.Files) (*settings, error) {
	s := &settings{files: files}
	if err := files.Decode(config.SettingsFile, &s.SandboxManager); err != nil {
		return nil, err
	}
	if s.LeaseMs <= 0 {
		return nil, errors.New("config.json has no leaseMs")
	}
	return s, nil
}

// Setup mounts sandbox-manager's routes, and starts its reaper.
func (o Options) Setup(ctx context.Context, s *service.Service) (err error) {
	m := &manager{Options: o, service: s, attaching: map[string]*attachment{}, reading: map[string]int{}}
	if m.settings, err = service.Configure(s, load); err != nil {
		return err
	}
	if m.provider, err = o.Provider(ctx, func() *config.SandboxManager { return &m.settings.Get().SandboxManager }); err != nil {
		return err
	}
	if m.cache, err = repo.Open(filepath.Join(o.State, "repos")); err != nil {
		return err
	}
	s.OnClose(m.cache.Close)
	service.HandleOp(s, api.HoldSandbox, m.hold)
	service.HandleOp(s, api.ReleaseSandbox, m.release)
	service.HandleOp(s, api.SweepSandboxes, m.sweep)
	s.HandlePlain(api.AdvertiseRepo, m.admit(m.advertise))
	s.HandlePlain(api.UploadRepo, m.admit(m.upload))
	s.Go(m.reapAlways)
	s.Go(m.sweepAlways)
	return nil
}

// pause reports whether d has passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// backOff is the pause between looks at something that was first looked at then. It adds a tenth at most.
func backOff(then time.Time) time.Duration {
	return min(max(time.Since(then)/10, 5*time.Millisecond), 250*time.Millisecond)
}

// untilClosing ends a request's wait when the ports close, so that it does not delay the exit.
func (m *manager) untilClosing(ctx context.Context, most time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, most)
	go func() {
		select {
		case <-m.service.Closing():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
