package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"jr2.local/kit/service"
	"jr2.local/sandbox/internal/provider"
)

// store is the state folder.
type store string

// Its parts.
const (
	sandboxesDir = "sandboxes"
	// gravesDir says why each deleted Sandbox ended, so that a late message cannot bring it back.
	gravesDir = "graves"
	// trashDir has the folders that are being removed.
	trashDir = "trash"
)

const graveAge = 24 * time.Hour

func openStore(dir string) (store, error) {
	dir, err := filepath.Abs(dir)
	for _, part := range []string{sandboxesDir, gravesDir, trashDir} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, part), 0o700))
	}
	return store(dir), err
}

func (s store) path(parts ...string) string {
	return filepath.Join(string(s), filepath.Join(parts...))
}

// lock is held to add a Sandbox, to give one room, or to write a grave.
func (s store) lock() string { return s.path("sandboxes.lock") }

func (s store) folder(name string) folder { return folder(s.path(sandboxesDir, name)) }

func (s store) records() (map[folder]record, error) {
	entries, err := os.ReadDir(s.path(sandboxesDir))
	records := map[folder]record{}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		f := s.folder(entry.Name())
		if r, readErr := f.read(); readErr == nil {
			records[f] = r
		} else if !errors.Is(readErr, provider.ErrNotFound) {
			err = errors.Join(err, readErr)
		}
	}
	return records, err
}

// add makes a Sandbox's folder, unless the name has had one. The record comes last.
func (s store) add(launch provider.Launch) error {
	f := s.folder(launch.Name)
	if _, err := f.read(); !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	if _, err := s.readGrave(launch.Name); !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	if err := writeJSON(f.path(launchFile), launch); err != nil {
		return err
	}
	return f.write(&record{Spec: launch.Spec, CreatedAt: time.Now(), Lease: newDeadline(launch.LeaseEnd)})
}

// condemn ends a Sandbox in its record, and writes its grave.
func (s store) condemn(ctx context.Context, name string) error {
	if _, err := s.readGrave(name); !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	last := record{End: &removed}
	err := s.folder(name).locked(ctx, func(r *record) error {
		if r.expired() {
			r.end(leaseExpired)
		}
		r.end(removed)
		last = *r
		_ = s.folder(name).write(r) // A full disk must not keep us from making room.
		return nil
	})
	if err != nil && !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	// One that was forgotten while it waited for capacity has had no life, and may be asked for again.
	if !last.placed() && *last.End == leaseExpired {
		return nil
	}
	if err := writeJSON(s.path(gravesDir, name), last.End); err != nil {
		slog.WarnContext(ctx, "cannot record why a Sandbox ended", "sandbox", name, "error", err)
	}
	return nil
}

func (s store) readGrave(name string) (r record, err error) {
	if readJSON(s.path(gravesDir, name), &r.End) != nil || r.End == nil {
		return record{}, provider.ErrNotFound
	}
	return r, nil
}

// discard removes the folder of a Sandbox that has no process.
func (s store) discard(name string) error {
	trash := s.path(trashDir, name+"-"+rand.Text())
	if err := os.Rename(string(s.folder(name)), trash); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := removeAll(trash); err != nil {
		slog.Warn("cannot remove a Sandbox's files yet", "error", err)
	}
	return nil
}

// tidy removes old graves, and what a crash has left in the trash.
func (s store) tidy(ctx context.Context) {
	service.Every(ctx, time.Hour, func() {
		for dir, age := range map[string]time.Duration{gravesDir: graveAge, trashDir: 0} {
			entries, _ := os.ReadDir(s.path(dir)) // The next hour tries again.
			for _, entry := range entries {
				if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() >= age {
					_ = removeAll(s.path(dir, entry.Name()))
				}
			}
		}
	})
}

// removeAll also removes what Workspace code has made unreadable or unwritable, as Go does its module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlock(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// unlock opens a folder and those below it to their owner. It goes by handles, which follow no link out
// and reach deeper than a path can. What it fails on, the removal names.
func unlock(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlock(dir, entry.Name())
		}
	}
}
