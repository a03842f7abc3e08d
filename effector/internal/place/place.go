// Package place is where a Sandbox Effector stands: its Sandbox, the Agent's files, and its own scratch.
package place

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// MaxCommands is how many commands run at once.
const MaxCommands = 8

// Folders are a Sandbox Effector's, as it sees them.
type Folders struct {
	// Work is the Agent's, and nothing in it is trusted. Repos has each slot's cache, or is missing.
	Work, Repos string
	// Scratch and Config are its own.
	Scratch, Config string
}

// Place is what all Effects of one Sandbox Effector share.
type Place struct {
	Folders
	Sandbox config.Sandbox
	turns   *semaphore.Weighted
}

// New returns a Place, and removes what an earlier process left unfinished.
func New(folders Folders, sandbox config.Sandbox) (_ *Place, err error) {
	for _, folder := range []*string{&folders.Work, &folders.Repos, &folders.Scratch, &folders.Config} {
		if *folder, err = filepath.Abs(*folder); err != nil {
			return nil, err
		}
	}
	p := &Place{folders, sandbox, semaphore.NewWeighted(MaxCommands)}
	Remove(p.Temp())
	return p, os.MkdirAll(p.Temp(), 0o700)
}

// Temp is the part of the scratch that lasts as long as this process.
func (p *Place) Temp() string { return filepath.Join(p.Scratch, "tmp") }

// Share waits for a command's turn, and returns a folder of its own. end removes that and ends the turn.
func (p *Place) Share(ctx context.Context) (dir string, end func(), err error) { return p.turn(ctx, 1) }

// Alone is [Place.Share] for a push. No command runs beside it, since a command has the same
// user as the programs that hold the push's keys.
func (p *Place) Alone(ctx context.Context) (dir string, end func(), err error) {
	return p.turn(ctx, MaxCommands)
}

func (p *Place) turn(ctx context.Context, weight int64) (string, func(), error) {
	if p.turns.Acquire(ctx, weight) != nil {
		return "", nil, errors.New("a push or a credentialed command of this Workspace was still running")
	}
	dir, err := os.MkdirTemp(p.Temp(), "")
	if err != nil {
		p.turns.Release(weight)
		return "", nil, err
	}
	return dir, func() {
		Remove(dir)
		p.turns.Release(weight)
	}, nil
}

// Remove deletes a folder of the scratch, also where a command has made a part of it read-only.
func Remove(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	// What these two calls cannot mend, RemoveAll reports.
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		slog.Warn("a part of the scratch stays", "error", err)
	}
}

// Check returns the Binding of a cut's slot, if the cut is sound and is that of the named Worktree.
func (p *Place) Check(cut *api.Cut, worktree string) (api.Repo, error) {
	if cut == nil || cut.Path != worktree {
		return api.Repo{}, fmt.Errorf("the run has cut no Worktree at %.300q", worktree)
	}
	i := slices.IndexFunc(p.Sandbox.Repos, func(repo api.Repo) bool { return repo.Slot == cut.Slot })
	switch {
	case i < 0:
		return api.Repo{}, fmt.Errorf("this Sandbox has no Repo Slot %.100q", cut.Slot)
	case path.Clean(cut.Path) != cut.Path || path.Dir(cut.Path) != path.Join(api.WorkDir, cut.Slot):
		return api.Repo{}, fmt.Errorf("%.300q is no Worktree of the Repo Slot %s", cut.Path, cut.Slot)
	case cut.Branch != "" && !config.IsRef(cut.Branch):
		return api.Repo{}, fmt.Errorf("%.300q is not the name of a branch", cut.Branch)
	}
	return p.Sandbox.Repos[i], nil
}

// InWork gives a checked Worktree's path relative to [Folders.Work].
func InWork(worktree string) string { return path.Join(".", strings.TrimPrefix(worktree, api.WorkDir)) }
