// Package flock locks files between processes. The kernel lets go of a lock when its holders die.
package flock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// Lock is a held one. A child that inherits its File holds it too, should the parent die.
type Lock struct{ *os.File }

// Exclusive waits until nobody else holds path. It tries once even if ctx has ended.
func Exclusive(ctx context.Context, path string) (Lock, error) {
	return take(ctx, path, syscall.LOCK_EX)
}

// Shared waits until nobody holds path exclusively.
func Shared(ctx context.Context, path string) (Lock, error) { return take(ctx, path, syscall.LOCK_SH) }

func take(ctx context.Context, path string, how int) (Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Lock{}, err
	}
	// A blocking call would hold a thread, and could not end with ctx.
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err == nil {
			return Lock{file}, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return Lock{}, errors.Join(err, file.Close())
		}
		select {
		case <-ctx.Done():
			return Lock{}, errors.Join(ctx.Err(), file.Close())
		case <-time.After(pause):
		}
	}
}

// Release lets go, also for the children.
func (l Lock) Release() {
	_ = syscall.Flock(int(l.Fd()), syscall.LOCK_UN) // Closing does the same for us.
	_ = l.Close()
}
