package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/flock"
)

// leftoverPrefix marks a folder that is not yet an entry, or no longer one.
const leftoverPrefix = ".tmp-"

// Sweep removes the entries that have gone unused for ttl, but for those that borrowed names. It calls
// borrowed while no new use can begin.
func (c *Cache) Sweep(ctx context.Context, ttl time.Duration, dryRun bool, borrowed func() (map[string]bool, error)) ([]api.CachedRepo, error) {
	lock, err := flock.Exclusive(ctx, filepath.Join(c.dir, lockFile))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	keep, err := borrowed()
	if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(c.dir)
	if err != nil {
		return nil, err
	}
	swept := []api.CachedRepo{}
	for _, folder := range folders {
		entry := filepath.Join(c.dir, folder.Name())
		if strings.HasPrefix(folder.Name(), leftoverPrefix) {
			if !dryRun {
				err = errors.Join(err, os.RemoveAll(entry))
			}
			continue
		}
		repo, isEntry := describe(entry)
		if !isEntry || keep[repo.Identity] || time.Since(repo.UsedAt) < ttl || isFetching(ctx, entry) {
			continue
		}
		repo.Bytes = sizeOf(entry)
		swept = append(swept, repo)
		if !dryRun {
			// Half an entry must never pass for a whole one.
			leftover := filepath.Join(c.dir, leftoverPrefix+folder.Name())
			err = errors.Join(err, os.Rename(entry, leftover), os.RemoveAll(leftover))
		}
	}
	slices.SortFunc(swept, func(a, b api.CachedRepo) int { return strings.Compare(a.Identity, b.Identity) })
	return swept, err
}

func describe(entry string) (repo api.CachedRepo, isEntry bool) {
	identity, readErr := os.ReadFile(filepath.Join(entry, identityFile))
	info, statErr := os.Stat(filepath.Join(entry, identityFile))
	if readErr != nil || statErr != nil {
		return repo, false
	}
	return api.CachedRepo{Identity: string(identity), UsedAt: info.ModTime().UTC()}, true
}

// isFetching waits a moment, which is all that the end of a fetch takes.
func isFetching(ctx context.Context, entry string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock, err := flock.Exclusive(ctx, filepath.Join(entry, lockFile))
	if err == nil {
		lock.Release()
	}
	return err != nil
}

func sizeOf(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	}) // The size is only shown.
	return bytes
}
