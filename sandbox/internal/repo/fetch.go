package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/flock"
)

// FetchTimeout bounds one fetch, the first included.
const FetchTimeout = 25 * time.Minute

// Asking for the default branch makes the remote list every ref that it has, so it is done seldom.
const defaultBranchAge = 10 * time.Minute

var (
	tracer = otel.Tracer("jr2.local/sandbox/repo")

	fetchSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_sandbox_repo_fetch_duration_seconds",
		Help:    "Time to refresh a cached repository from its remote, by outcome.",
		Buckets: prometheus.ExponentialBuckets(0.02, 3, 11),
	}, []string{"outcome"})
)

type fetch struct {
	done chan struct{}
	err  error
}

// Refresh waits for a fetch that begins after this call. Callers share one where they can, and it
// goes on when ctx ends. The error holds no secret.
func (c *Cache) Refresh(ctx context.Context, remote Remote) error {
	c.mu.Lock()
	if err := c.ctx.Err(); err != nil {
		c.mu.Unlock()
		return err
	}
	f := c.next[remote.key()]
	if f == nil {
		f = &fetch{done: make(chan struct{})}
		c.next[remote.key()] = f
		c.fetches.Go(func() { c.run(trace.ContextWithSpanContext(c.ctx, trace.SpanContextFromContext(ctx)), f, remote) })
	}
	c.mu.Unlock()
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cache) run(ctx context.Context, f *fetch, remote Remote) {
	ctx, cancel := context.WithTimeout(ctx, FetchTimeout)
	defer cancel()
	w := writer{entry: c.entry(remote.Identity)}
	if f.err = c.Use(ctx, []string{remote.Identity}, func() error { return nil }); f.err == nil {
		w.lock, f.err = flock.Exclusive(ctx, filepath.Join(w.entry, lockFile))
	}
	c.mu.Lock()
	delete(c.next, remote.key())
	c.mu.Unlock()
	if f.err == nil {
		defer w.lock.Release()
		f.err = w.observedFetch(ctx, remote)
	}
	if f.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		f.err = fmt.Errorf("cannot fetch %s: it took over %.0f minutes", remote.Identity, FetchTimeout.Minutes())
	}
	close(f.done)

	if f.err == nil {
		// This only joins packs. What no branch leads to any more may still be a Sandbox's base.
		if _, err := w.git(ctx, nil, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", "--prune=never"); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot repack a cached repository", "repo", remote.Identity, "error", err)
		}
	}
}

// writer changes an entry, and holds its lock.
type writer struct {
	entry string
	lock  flock.Lock
}

func (w writer) git(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := git(ctx, w.entry, args...)
	cmd.Env = append(cmd.Env, env...)
	cmd.ExtraFiles = []*os.File{w.lock.File} // A git that outlives us still keeps the others out.
	return output(cmd)
}

func (w writer) observedFetch(ctx context.Context, remote Remote) error {
	ctx, span := tracer.Start(ctx, "fetch", trace.WithAttributes(attribute.String("jr2.repo", remote.Identity)))
	defer span.End()
	began, outcome := time.Now(), "ok"
	err := w.fetch(ctx, remote)
	if err != nil {
		outcome, err = "error", remote.explain(err)
		span.SetStatus(codes.Error, "the fetch failed")
	}
	fetchSeconds.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	return err
}

func (w writer) fetch(ctx context.Context, remote Remote) error {
	private := filepath.Join(w.entry, privateDir)
	defer os.RemoveAll(private)
	env, err := remote.access.Prepare(w.entry, private)
	if err != nil {
		return err
	}
	list := sync.OnceValues(func() (string, error) {
		return w.git(ctx, env, "ls-remote", "--symref", "--", remote.address, "HEAD")
	})
	cloned, err := os.Stat(filepath.Join(w.entry, clonedFile))
	due := err != nil || time.Since(cloned.ModTime()) > defaultBranchAge
	if due {
		var listing sync.WaitGroup
		listing.Go(func() { _, _ = list() }) // Both wait for the remote, so they do it side by side.
		defer listing.Wait()
	}
	if err = w.mirror(ctx, env, remote); err != nil && w.removeLeftovers() {
		err = w.mirror(ctx, env, remote)
	}
	if err != nil {
		return err
	}
	if !due && git(ctx, w.entry, "rev-parse", "--quiet", "--verify", "HEAD").Run() == nil {
		return nil
	}
	listed, err := list()
	if err != nil {
		return err
	}
	// An empty repository names none.
	if branch, _, _ := strings.Cut(listed, "\t"); strings.HasPrefix(branch, "ref: refs/heads/") {
		if _, err := w.git(ctx, nil, "symbolic-ref", "HEAD", strings.TrimPrefix(branch, "ref: ")); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(w.entry, clonedFile), []byte("\n"), 0o600)
}

// mirror copies the branches, the tags and the base. It takes the base by its exact name, which a run
// may have chosen: as a pattern, refs/pull would bring every pull request.
func (w writer) mirror(ctx context.Context, env []string, remote Remote) error {
	args := []string{
		"fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules",
		"--", remote.address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",
	}
	if config.IsOtherRef(remote.Base) {
		_, err := w.git(ctx, env, append(args, "+"+remote.Base+":"+remote.Base)...)
		if err == nil || !strings.Contains(err.Error(), "couldn't find remote ref") {
			return err
		}
		// It goes as a deleted branch does. This fails for a name that the cache cannot have.
		_, _ = w.git(ctx, nil, "update-ref", "-d", "--", remote.Base)
	}
	_, err := w.git(ctx, env, args...)
	return err
}

// removeLeftovers removes what a killed git has left, and reports whether a lock file was among it.
func (w writer) removeLeftovers() (unlocked bool) {
	_ = filepath.WalkDir(filepath.Join(w.entry, gitDir), func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		if strings.HasSuffix(path, ".lock") {
			unlocked = os.Remove(path) == nil || unlocked
		} else if strings.HasPrefix(path, filepath.Join(w.entry, gitDir, "objects", "pack", "tmp_")) {
			return os.Remove(path)
		}
		return nil
	}) // What stays, git names in its error.
	return unlocked
}
