// Package repo is the repository cache: one bare repository for each identity. Sandboxes' clones borrow
// its objects, so no object ever leaves an entry, and an entry goes only whole. Replicas may share the folder.
package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"jr2.local/sandbox/internal/flock"
)

// The parts of an entry. A Sandbox sees only gitDir.
const (
	gitDir = "git"
	// identityFile is written last, and its time is that of the entry's last use.
	identityFile = "identity"
	// clonedFile exists once a fetch has succeeded. Its time is when the default branch was last asked for.
	clonedFile = "cloned"
	// lockFile is held by whoever changes the entry. Beside the entries, it keeps a sweep from all of them.
	lockFile = "lock"
)

// Cache is one replica's handle on the folder.
type Cache struct {
	dir string
	// ctx bounds the fetches, which outlive whoever asked for them.
	ctx     context.Context
	cancel  context.CancelFunc
	fetches sync.WaitGroup

	mu sync.Mutex
	// next has, by [Remote.key], the fetch that has not begun. Whoever asks now can share it and miss nothing.
	next map[string]*fetch
}

// Open returns the cache in dir, which it makes if need be.
func Open(dir string) (*Cache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{dir: dir, next: map[string]*fetch{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, os.MkdirAll(dir, 0o700)
}

// Close ends the fetches under way.
func (c *Cache) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.fetches.Wait()
}

func (c *Cache) entry(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:16]))
}

// Dir is the bare repository of an identity.
func (c *Cache) Dir(identity string) string { return filepath.Join(c.entry(identity), gitDir) }

// Use makes sure that each identity has an entry, however empty, and calls record while no sweep runs.
// So a sweep either sees what record has stored, or is over before the entries are made.
func (c *Cache) Use(ctx context.Context, identities []string, record func() error) error {
	lock, err := flock.Shared(ctx, filepath.Join(c.dir, lockFile))
	if err != nil {
		return err
	}
	defer lock.Release()
	for _, identity := range identities {
		if err := c.touch(ctx, identity); err != nil {
			return err
		}
	}
	return record()
}

func (c *Cache) touch(ctx context.Context, identity string) error {
	entry, now := c.entry(identity), time.Now()
	if err := os.Chtimes(filepath.Join(entry, identityFile), now, now); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	draft, err := os.MkdirTemp(c.dir, leftoverPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// A Sandbox may run as another user, who must read it whatever our umask.
	if _, err := output(git(ctx, draft, "init", "--quiet", "--bare", "--template=", "--shared=0644")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, identityFile), []byte(identity), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, entry); !errors.Is(err, os.ErrExist) { // Another has made it meanwhile.
		return err
	}
	return nil
}

// Has reports whether a repository has been cloned, and has ref, if that is set.
func (c *Cache) Has(ctx context.Context, identity, ref string) bool {
	entry := c.entry(identity)
	if _, err := os.Stat(filepath.Join(entry, clonedFile)); err != nil || ref == "" {
		return err == nil
	}
	return git(ctx, entry, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}").Run() == nil
}
