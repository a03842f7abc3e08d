//go:build !linux

package local

import (
	"context"
	"time"

	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

const errNotLinux = provider.Refusal("a local Sandbox needs Linux's namespaces and Landlock: run `jr2 dev` in a Linux virtual machine, or use `jr2 up`")

// Init does nothing here.
func Init() {}

// Check says why this machine cannot confine a Sandbox.
func Check() error { return errNotLinux }

// Suspend has nothing to end here.
func Suspend(context.Context, string) error { return nil }

// New returns a provider that refuses every Sandbox.
func New(context.Context, Options, func() *config.SandboxManager) (provider.Provider, error) {
	return refusing{}, nil
}

type refusing struct{}

func (refusing) Create(context.Context, provider.Launch) error    { return errNotLinux }
func (refusing) Renew(context.Context, string, time.Time) error   { return provider.ErrNotFound }
func (refusing) MarkAttached(context.Context, string) error       { return provider.ErrNotFound }
func (refusing) MarkFailed(context.Context, string, string) error { return provider.ErrNotFound }
func (refusing) Delete(context.Context, string) error             { return nil }
func (refusing) List(context.Context) ([]provider.Sandbox, error) { return nil, nil }

func (refusing) Get(context.Context, string) (provider.Sandbox, error) {
	return provider.Sandbox{}, provider.ErrNotFound
}
