package command

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"jr2.local/effector/internal/beneath"
	"jr2.local/effector/internal/clone"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/place"
)

// dirtyTimeout bounds the look at the Worktree, where a FIFO can keep git waiting.
const dirtyTimeout = 30 * time.Second

// checkOut fills dir with the commit to run, as a repository of that one commit. view is a folder for its own use.
func (c *command) checkOut(ctx context.Context, view, dir string) (commit string, dirty bool, err error) {
	head := c.cut.Commit
	if c.cut.Branch != "" {
		if head, err = clone.Tip(c.place, c.cut); err != nil && c.SHA == "" {
			return "", false, err
		}
	}
	commit = cmp.Or(c.SHA, head)

	objects, err := clone.Open(ctx, c.place, c.cut.Slot, view, filepath.Join(c.place.Repos, c.cut.Slot))
	if err != nil {
		return "", false, err
	}
	defer place.Remove(view)
	defer objects.Close()
	checkout, err := git.Init(filepath.Join(dir, ".git"))
	if err != nil {
		return "", false, err
	}
	if err := objects.ImportAlone(ctx, checkout, commit); err != nil {
		return "", false, err
	}
	if _, err := checkout.With("GIT_WORK_TREE="+dir).Run(ctx, "", "read-tree", "--reset", "-u", commit); err != nil {
		return "", false, fmt.Errorf("%s could not be checked out: %w", commit, err)
	}
	return commit, head == "" || !c.isClean(ctx, objects.Repo, head), nil
}

// isClean reports whether the Worktree certainly holds head and nothing else. git reads the files
// with our config and index, and never enters a submodule, which has the Agent's.
func (c *command) isClean(ctx context.Context, view git.Repo, head string) bool {
	worktree, err := beneath.Dir(c.place.Work, place.InWork(c.cut.Path))
	if err != nil {
		return false
	}
	worktree.Close()
	ctx, cancel := context.WithTimeout(ctx, dirtyTimeout)
	defer cancel()
	view = view.With("GIT_WORK_TREE=" + filepath.Join(c.place.Work, place.InWork(c.cut.Path)))
	if _, err := view.Run(ctx, "", "read-tree", head); err != nil || view.Write("HEAD", head+"\n") != nil {
		return false
	}
	changes, err := view.Run(ctx, "", "status", "--porcelain", "--no-renames", "--ignore-submodules=all")
	return err == nil && changes == ""
}
