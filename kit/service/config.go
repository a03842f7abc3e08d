package service

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// Polling sees a file however it was replaced, by a rename or by Kubernetes' swap of a link.
const watchPeriod = 250 * time.Millisecond

// Live is a value made from the service's files, and made again when they change.
type Live[T any] struct{ value atomic.Pointer[T] }

// Get returns the value of the last good files.
func (l *Live[T]) Get() *T { return l.value.Load() }

// Configure calls load now and whenever the files change. If any load fails, every value stays as
// it was, and so does the digest that the service reports. Call it during [Setup].
func Configure[T any](s *Service, load func(config.Files) (*T, error)) (*Live[T], error) {
	live := &Live[T]{}
	prepare := func(files config.Files) (func(), error) {
		value, err := load(files)
		return func() { live.value.Store(value) }, err
	}
	commit, err := prepare(s.watcher.first)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.options.Config, err)
	}
	commit()
	s.watcher.loaders = append(s.watcher.loaders, prepare)
	return live, nil
}

// basics is what this package needs of every service's files.
type basics struct {
	files   config.Files
	common  config.Common
	roots   *x509.CertPool
	callers *caller.Verifier
}

func (s *Service) loadBasics() (err error) {
	s.watcher.dir = s.options.Config
	if s.watcher.first, err = config.Read(s.options.Config); err != nil {
		return err
	}
	s.watcher.state.Store(&api.ConfigState{Digest: s.watcher.first.Digest()})
	s.basics, err = Configure(s, func(files config.Files) (_ *basics, err error) {
		b := &basics{files: files}
		if err = files.Decode(config.SettingsFile, &b.common); err != nil {
			return nil, err
		}
		if b.roots, err = b.common.Roots(); err != nil {
			return nil, err
		}
		b.callers, err = caller.NewVerifier(files[config.CallerPublicFile])
		return b, err
	})
	return err
}

// Files returns the last good files.
func (s *Service) Files() config.Files { return s.basics.Get().files }

// ConfigDir is the folder of those files.
func (s *Service) ConfigDir() string { return s.options.Config }

// ConfigState says which files the service runs on.
func (s *Service) ConfigState() api.ConfigState { return *s.watcher.state.Load() }

// Common returns the settings that every service has.
func (s *Service) Common() config.Common { return s.basics.Get().common }

// Roots returns what an outgoing call trusts: the system's roots and the Instance's caBundle.
func (s *Service) Roots() *x509.CertPool { return s.basics.Get().roots }

type watcher struct {
	dir     string
	first   config.Files
	loaders []func(config.Files) (commit func(), err error)
	state   atomic.Pointer[api.ConfigState]
}

func (w *watcher) run(ctx context.Context) {
	Every(ctx, watchPeriod, func() {
		files, err := config.Read(w.dir)
		if err != nil {
			return // A file went away mid-read; the next pass sees the finished folder.
		}
		digest, state := files.Digest(), w.state.Load()
		if digest == state.Digest || digest == state.Refused {
			return
		}
		if err := w.apply(files); err != nil {
			slog.Warn("keeping the last good config", "error", err)
			w.state.Store(&api.ConfigState{Digest: state.Digest, Refused: digest, Problem: err.Error()})
			return
		}
		slog.Info("config changed", "digest", digest)
		w.state.Store(&api.ConfigState{Digest: digest})
	})
}

func (w *watcher) apply(files config.Files) (err error) {
	commits := make([]func(), len(w.loaders))
	for i, prepare := range w.loaders {
		if commits[i], err = prepare(files); err != nil {
			return err
		}
	}
	for _, commit := range commits {
		commit()
	}
	return nil
}
