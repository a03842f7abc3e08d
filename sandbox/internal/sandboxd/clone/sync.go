package clone

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jr2.local/kit/api"
)

const (
	syncLimit = 2 * time.Minute
	// syncRetries is how often the branch may move under a sync.
	syncRetries = 3
	// maxLater bounds the commits that a sync rewrites.
	maxLater = 1000
)

var errMoved = errors.New("the branch kept moving")

// Sync serves [api.SyncBranch]. Only the branch moves, and to the same files, so the Worktree, the
// index and the stash stay as they are.
func (all *Clones) Sync(ctx context.Context, request api.BranchSync) (api.BranchSynced, error) {
	// Once begun it goes on, and the next message finds it done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncLimit)
	defer cancel()
	synced, err := all.sync(ctx, request)
	if err != nil {
		return api.BranchSynced{Sync: api.SyncFailed, Reason: err.Error()}, nil
	}
	return synced, nil
}

func (all *Clones) sync(ctx context.Context, r api.BranchSync) (synced api.BranchSynced, err error) {
	switch {
	case !api.IsCommit(r.Source) || !api.IsCommit(r.Published):
		return synced, errors.New("the source and the published commit must be given in full")
	case r.Source == r.Published:
		return api.BranchSynced{Sync: api.SyncSkipped}, nil
	}
	c, err := all.take(ctx, r.Slot)
	if err != nil {
		return synced, err
	}
	defer c.unlock()
	if err := c.receive(ctx, r); err != nil {
		return synced, err
	}
	for range 1 + syncRetries {
		if synced, err = c.move(ctx, r); !errors.Is(err, errMoved) {
			break
		}
	}
	return synced, err
}

// receive gives the clone the published commit, and checks that it has the source's files.
func (c *clone) receive(ctx context.Context, r api.BranchSync) error {
	has := func() bool {
		sha, _ := c.commit(ctx, r.Published) // A git that fails here fails below too.
		return sha != ""
	}
	if !has() {
		bundle := []string{defaultFolder, ".git", "jr2", "sync.bundle"}
		if err := c.workspace.Work.Save(c.name(bundle...), r.Bundle, 0o666); err != nil {
			return err
		}
		defer func() { _ = c.workspace.Work.Remove(c.name(bundle...)) }() // The next sync replaces one that stays.
		if _, err := c.git(ctx, "bundle", "unbundle", c.path(bundle...)); err != nil {
			// It may build on commits that the remote has gained.
			c.fetch(ctx)
			if _, err := c.git(ctx, "bundle", "unbundle", c.path(bundle...)); err != nil && !has() {
				return fmt.Errorf("the published commit cannot be read: %w", err)
			}
		}
	}
	trees, err := c.git(ctx, "rev-parse", r.Source+"^{tree}", r.Published+"^{tree}")
	if source, published, _ := strings.Cut(trees, "\n"); err == nil && source != published {
		return errors.New("the published commit has other files than its source")
	}
	return err
}

func (c *clone) move(ctx context.Context, r api.BranchSync) (synced api.BranchSynced, err error) {
	ref := "refs/heads/" + r.Branch
	tip, err := c.commit(ctx, ref)
	if err != nil || tip == "" {
		return synced, errors.Join(err, fmt.Errorf("the clone has no branch %.200q", r.Branch))
	}
	under := func(commit, top string) bool {
		_, yes, _ := answer(c.git(ctx, "merge-base", "--is-ancestor", commit, top)) // A failure reads as no, which moves nothing.
		return yes
	}
	// A squash of changes that cancel out publishes a commit that is under its own source.
	hasSource := under(r.Source, tip)
	if under(r.Published, tip) && (!hasSource || !under(r.Published, r.Source)) {
		return api.BranchSynced{Sync: api.SyncAlready}, nil
	}
	if doing := c.inProgress(ref); doing != "" {
		return api.BranchSynced{Sync: api.SyncBusy, Reason: doing + " is in progress"}, nil
	}
	if !hasSource {
		return synced, errors.New("the branch no longer has the commit that was pushed")
	}
	moved, err := c.reparent(ctx, r, tip)
	if err != nil {
		return synced, err
	}
	if _, err := c.git(ctx, "update-ref", "-m", "jr2: sync with the published commit", ref, moved, tip); err != nil {
		return synced, fmt.Errorf("%w: %w", errMoved, err)
	}
	return api.BranchSynced{Sync: api.SyncDone}, nil
}

// inProgress names what a Worktree is in the middle of doing to the branch, or gives "".
func (c *clone) inProgress(ref string) string {
	work := c.workspace.Work
	dirs := []string{c.name(defaultFolder, ".git")}
	entries, _ := work.List(filepath.Join(dirs[0], "worktrees")) // There may be none.
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(dirs[0], "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		read := func(file string) string {
			data, _ := work.Load(filepath.Join(dir, file), 1<<20) // Most are missing.
			return strings.TrimSpace(string(data))
		}
		switch onBranch := read("HEAD") == "ref: "+ref; {
		case read("rebase-merge/head-name") == ref || read("rebase-apply/head-name") == ref || onBranch && read("rebase-apply/next") != "":
			return "a rebase"
		case onBranch && read("MERGE_HEAD") != "":
			return "a merge"
		case onBranch && read("CHERRY_PICK_HEAD")+read("REVERT_HEAD") != "":
			return "a cherry-pick or a revert"
		}
	}
	return ""
}

// reparent copies the commits made since the source onto the published one, and gives the copy of tip.
func (c *clone) reparent(ctx context.Context, r api.BranchSync, tip string) (string, error) {
	list, err := c.git(ctx, "rev-list", "--reverse", "--topo-order", "--ancestry-path", r.Source+".."+tip, "--")
	later := strings.Fields(list)
	if err != nil {
		return "", err
	} else if len(later) > maxLater {
		return "", fmt.Errorf("the branch has gained more than %d commits since the push", maxLater)
	}
	copies := map[string]string{r.Source: r.Published}
	for _, sha := range later {
		commit, err := c.run(ctx, defaultFolder, nil, "cat-file", "commit", sha)
		if err != nil {
			return "", err
		}
		copied, err := c.run(ctx, defaultFolder, withParents(commit, copies), "hash-object", "-t", "commit", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		copies[sha] = string(bytes.TrimSpace(copied))
	}
	return copies[tip], nil
}

// withParents rewrites a commit object with the copies of its parents. A signature would no longer hold, so it goes.
func withParents(commit []byte, copies map[string]string) []byte {
	header, message, _ := strings.Cut(string(commit), "\n\n")
	var lines []string
	signature := false
	for line := range strings.SplitSeq(header, "\n") {
		if signature = strings.HasPrefix(line, "gpgsig") || signature && strings.HasPrefix(line, " "); signature {
			continue
		}
		if parent, ok := strings.CutPrefix(line, "parent "); ok {
			if line = "parent " + cmp.Or(copies[parent], parent); slices.Contains(lines, line) {
				continue
			}
		}
		lines = append(lines, line)
	}
	return []byte(strings.Join(lines, "\n") + "\n\n" + message)
}
