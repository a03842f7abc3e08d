// Package clone keeps a Sandbox's clones, with the real git: it attaches them, cuts Worktrees, and
// moves a branch to the commit that a push published.
package clone

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	// defaultFolder is a slot's clone, which stays on the base.
	defaultFolder = "default"
	// maxGitOutput bounds what is read of one git command.
	maxGitOutput = 4 << 20
)

// gitOptions keep an Agent's hooks and helpers out of jr2's own git. That is for a sure result, and
// not for safety: this git is Workspace code, and can do no more than the Agent.
var (
	gitOptions = []string{
		"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "safe.directory=*",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false", "-c", "advice.detachedHead=false",
	}
	gitVariables = []string{
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C",
		"GIT_COMMITTER_NAME=jr2", "GIT_COMMITTER_EMAIL=jr2@jr2.invalid",
	}
)

// Clones has one for each Repo Slot.
type Clones struct {
	slots []*clone

	attaching sync.Once
	attached  chan struct{}
	problem   string
}

type clone struct {
	api.Repo
	workspace *code.Workspace
	// origin is its URL at the Custodian, and cache where its cache would be mounted.
	origin, cache string
	// busy is its lock.
	busy chan struct{}
}

// New touches nothing yet. caches is the folder of the caches, and custodian a host and port.
func New(workspace *code.Workspace, repos []api.Repo, caches, custodian string) *Clones {
	all := &Clones{attached: make(chan struct{})}
	for _, repo := range repos {
		all.slots = append(all.slots, &clone{
			Repo: repo, workspace: workspace, busy: make(chan struct{}, 1),
			origin: "http://" + custodian + "/repos/" + repo.Slot, cache: filepath.Join(caches, repo.Slot),
		})
	}
	return all
}

// take gives a slot's clone, locked.
func (all *Clones) take(ctx context.Context, slot string) (*clone, error) {
	i := slices.IndexFunc(all.slots, func(c *clone) bool { return c.Slot == slot })
	if i < 0 {
		return nil, refuse("this Workspace has no Repo Slot %.200q", slot)
	}
	select {
	case all.slots[i].busy <- struct{}{}:
		return all.slots[i], nil
	case <-ctx.Done():
		return nil, refuse("the clone of %q was busy until the timeout", slot)
	}
}

func (c *clone) unlock() { <-c.busy }

// name is a path in the slot's folder, relative to the work folder. path is that path in full.
func (c *clone) name(parts ...string) string { return filepath.Join(c.Slot, filepath.Join(parts...)) }
func (c *clone) path(parts ...string) string {
	return filepath.Join(c.workspace.Work.Path, c.name(parts...))
}

func (c *clone) exists(parts ...string) bool {
	_, err := c.workspace.Work.Lstat(c.name(parts...))
	return err == nil
}

// git runs in the clone, and gives its output without the last newline.
func (c *clone) git(ctx context.Context, args ...string) (string, error) {
	return c.gitIn(ctx, defaultFolder, args...)
}

func (c *clone) gitIn(ctx context.Context, folder string, args ...string) (string, error) {
	out, err := c.run(ctx, folder, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// gitError is a git that ran and failed.
type gitError struct {
	code  int
	words string
}

func (e gitError) Error() string { return e.words }

func (c *clone) run(ctx context.Context, folder string, input []byte, args ...string) ([]byte, error) {
	out, words := &bounded{}, &usage.Output{End: 1000}
	command := confine.Command{
		Argv: slices.Concat(gitOptions, args), Dir: c.path(folder), Stdout: out, Stderr: words,
		Env:   append([]string{"GIT_CEILING_DIRECTORIES=" + c.path()}, gitVariables...),
		Grace: code.Grace,
	}
	if input != nil {
		command.Stdin = bytes.NewReader(input)
	}
	running, err := c.workspace.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	switch ending := running.Wait(); {
	case ending.Cause != nil:
		return nil, ending.Cause
	case out.cut:
		return nil, errors.New("git printed too much")
	case ending.Code == confine.NotFound && strings.Contains(words.Last(words.End), "PATH"):
		return nil, errors.New("the Sandbox Image has no git")
	case ending.Code != 0:
		return nil, gitError{ending.Code, fmt.Sprintf("git ended with code %d: %s", ending.Code, strings.TrimSpace(words.Last(words.End)))}
	}
	return out.data, nil
}

// answer reads the result of a git command that says no by its exit code 1.
func answer(out string, err error) (string, bool, error) {
	if failed, ok := errors.AsType[gitError](err); ok && failed.code == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

// commit gives the first of these revisions that is a commit, or "".
func (c *clone) commit(ctx context.Context, revisions ...string) (string, error) {
	for _, revision := range revisions {
		if sha, ok, err := answer(c.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")); ok || err != nil {
			return sha, err
		}
	}
	return "", nil
}

// bounded keeps output whole, or says that it could not.
type bounded struct {
	data []byte
	cut  bool
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.cut = len(b.data)+len(p) > maxGitOutput; b.cut {
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
