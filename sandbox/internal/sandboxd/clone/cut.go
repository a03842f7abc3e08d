package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Where a cut found what it checked out.
const (
	foundLocal  = "local"
	foundRemote = "remote"
	foundNone   = "none"
	foundHeld   = "held"
	foundCommit = "commit"
)

// maxName is the longest name of a Worktree or a branch, which leaves git room in a file's name.
const maxName = 200

// Refusal says why a cut changed nothing.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Worktree is a cut that is ready.
type Worktree struct {
	Slot, Head, Found string
	// Stale says that the fetch failed.
	Stale bool
}

// cut is one under way. Its clone is locked.
type cut struct {
	*clone
	api.WorktreeRequest
	folder string
	stale  bool
	// checkouts has the branch of each of the clone's Worktrees by its path, and "" for one that has none.
	checkouts map[string]string
}

// Cut makes a Worktree, or finds it made. After an error that is no [Refusal], it may be half made.
func (all *Clones) Cut(ctx context.Context, request api.WorktreeRequest) (Worktree, error) {
	slot, folder, err := check(request)
	if err != nil {
		return Worktree{}, err
	}
	c, err := all.take(ctx, slot)
	if err != nil {
		return Worktree{}, err
	}
	defer c.unlock()

	k := &cut{clone: c, WorktreeRequest: request, folder: folder}
	worktree, err := k.make(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the cut did not end before its timeout")
	}
	worktree.Slot, worktree.Stale = slot, k.stale
	return worktree, err
}

func check(r api.WorktreeRequest) (slot, folder string, err error) {
	rest, inWork := strings.CutPrefix(r.Path, api.WorkDir+"/")
	slot, folder, _ = strings.Cut(rest, "/")
	switch {
	case !inWork || folder == "" || strings.Contains(folder, "/"):
		err = refuse("the path %.200q is not like %s/<slot>/<name>", r.Path, api.WorkDir)
	case folder == defaultFolder:
		err = refuse("%s is the clone itself: choose another name", r.Path)
	case folder[0] == '.' || folder[0] == '-' || len(folder) > maxName || strings.ContainsFunc(folder, unicode.IsControl):
		err = refuse("the name %.200q must be one line of at most %d bytes that starts with neither . nor -", folder, maxName)
	case (r.Branch == "") == (r.Detach == ""):
		err = refuse("a cut needs either a branch or a commit to detach at")
	case r.Detach != "" && r.From != "":
		err = refuse("from goes with a branch, and not with detach")
	case r.Expect != "" && r.Expect != "new" && r.Expect != "existing":
		err = refuse("expect is new or existing, and not %.200q", r.Expect)
	case strings.ContainsFunc(r.From+r.Detach, unicode.IsControl) || len(r.From+r.Detach) > 1000:
		err = refuse("%.200q is no branch, tag or commit", r.From+r.Detach)
	}
	return slot, folder, err
}

func (k *cut) checkBranch(ctx context.Context) error {
	valid := len(k.Branch) <= maxName && k.Branch[0] != '-' && k.Branch != "HEAD" && k.Branch != "@" &&
		!strings.HasPrefix(k.Branch, "refs/") && !strings.Contains(k.Branch, "\x00")
	var err error
	if valid {
		_, valid, err = answer(k.git(ctx, "check-ref-format", "refs/heads/"+k.Branch))
	}
	if err == nil && !valid {
		return refuse("%.200q is not a name that a branch can have", k.Branch)
	}
	return err
}

func (k *cut) make(ctx context.Context) (Worktree, error) {
	if !k.exists(defaultFolder, ".git") {
		return Worktree{}, refuse("the clone of %q is missing", k.Slot)
	}
	if k.Branch != "" {
		if err := k.checkBranch(ctx); err != nil {
			return Worktree{}, err
		}
	}
	last, known := k.recall()
	if known && !last.Done {
		if err := k.undo(ctx, last); err != nil {
			return Worktree{}, err
		}
		known = false
	}
	k.stale = !k.fetch(ctx)
	if err := k.listCheckouts(ctx); err != nil {
		return Worktree{}, err
	}

	holds, isCut := k.checkouts[k.path(k.folder)]
	if known {
		holds = last.Branch // The Agent may be in the middle of a rebase, or on another branch.
	}
	switch {
	case !isCut && !k.vacant():
		return Worktree{}, refuse("%s exists, and is not a Worktree", k.Path)
	case isCut && holds != k.Branch && holds == "":
		return Worktree{}, refuse("%s is a detached cut already", k.Path)
	case isCut && holds != k.Branch:
		return Worktree{}, refuse("%s is the cut of the branch %q already", k.Path, holds)
	case k.Detach != "":
		return k.detach(ctx, isCut)
	case isCut:
		head, err := k.commit(ctx, "refs/heads/"+k.Branch)
		if err == nil && head == "" {
			err = refuse("the branch %q of %s was deleted", k.Branch, k.Path)
		}
		return Worktree{Head: head, Found: foundHeld}, err
	case known && last.Branch == k.Branch:
		k.Expect = "" // It was met when the folder, which is gone now, was first cut.
	}
	return k.branch(ctx)
}

func (k *cut) listCheckouts(ctx context.Context) error {
	if _, err := k.git(ctx, "worktree", "prune"); err != nil {
		return err
	}
	list, err := k.git(ctx, "worktree", "list", "--porcelain")
	k.checkouts = parseCheckouts(list)
	return err
}

// parseCheckouts reads what `git worktree list --porcelain` prints.
func parseCheckouts(list string) map[string]string {
	checkouts := map[string]string{}
	for entry := range strings.SplitSeq(list, "\n\n") {
		path, rest, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\n")
		_, rest, _ = strings.Cut(rest, "\nbranch refs/heads/")
		checkouts[path], _, _ = strings.Cut(rest, "\n")
	}
	return checkouts
}

// vacant reports whether there is nothing at the cut's path, or an empty folder.
func (k *cut) vacant() bool {
	info, err := k.workspace.Work.Lstat(k.name(k.folder))
	if err != nil || !info.IsDir() {
		return err != nil
	}
	entries, err := k.workspace.Work.List(k.name(k.folder))
	return err == nil && len(entries) == 0
}

func (k *cut) branch(ctx context.Context) (Worktree, error) {
	for path, branch := range k.checkouts {
		if branch == k.Branch {
			return Worktree{}, refuse("the branch %q is checked out in %s", branch, filepath.Join(api.WorkDir, k.Slot, filepath.Base(path)))
		}
	}
	local, err := k.commit(ctx, "refs/heads/"+k.Branch)
	remote, remoteErr := k.commit(ctx, "refs/remotes/origin/"+k.Branch)
	switch exists := local+remote != ""; {
	case err != nil || remoteErr != nil:
		return Worktree{}, errors.Join(err, remoteErr)
	case exists && k.Expect == "new":
		return Worktree{}, refuse("the branch %q exists, and a new one is expected", k.Branch)
	case !exists && k.stale:
		return Worktree{}, refuse("the fetch failed, so it is not known whether the remote has the branch %q", k.Branch)
	case !exists && k.Expect == "existing":
		return Worktree{}, refuse("the branch %q does not exist, and an existing one is expected", k.Branch)
	case local != "":
		return Worktree{Head: local, Found: foundLocal}, k.add(ctx, "", k.path(k.folder), k.Branch)
	case remote != "":
		return Worktree{Head: remote, Found: foundRemote},
			k.add(ctx, remote, "--track", "-b", k.Branch, k.path(k.folder), "refs/remotes/origin/"+k.Branch)
	}
	start, err := k.resolve(ctx, k.From)
	if err != nil {
		return Worktree{}, err
	}
	return Worktree{Head: start, Found: foundNone}, k.add(ctx, start, "--no-track", "-b", k.Branch, k.path(k.folder), start)
}

func (k *cut) detach(ctx context.Context, isCut bool) (Worktree, error) {
	head, err := k.resolve(ctx, k.Detach)
	switch {
	case err != nil:
	case !isCut:
		err = k.add(ctx, "", "--detach", k.path(k.folder), head)
	default:
		if _, err = k.gitIn(ctx, k.folder, "checkout", "--quiet", "--force", "--detach", head); err == nil {
			_, err = k.gitIn(ctx, k.folder, "clean", "--quiet", "-ffd")
		}
	}
	return Worktree{Head: head, Found: foundCommit}, err
}

// resolve gives the commit that a name stands for, and for "" that of the base.
func (k *cut) resolve(ctx context.Context, name string) (string, error) {
	base := cmp.Or(k.base(), "HEAD")
	tries := []string{"refs/heads/" + name, "refs/remotes/origin/" + name, name}
	if !api.IsCommit(name) { // No tag can stand in for a commit's whole id.
		tag := strings.TrimPrefix(strings.TrimPrefix(name, "refs/tags/"), "tags/")
		tries = slices.Insert(tries, 2, remoteTags+tag)
	}
	switch name {
	case "":
		tries = []string{"refs/remotes/origin/" + base, remoteTags + base, "refs/tags/" + base, base}
		if config.IsOtherRef(base) {
			tries = []string{base, "HEAD"} // If the remote has dropped it, the clone is still there.
		}
	case k.checkouts[k.path(defaultFolder)]:
		// The clone's own branch stays where it was at the start, and the remote's has gone on.
		tries[0], tries[1] = tries[1], tries[0]
	}
	sha, err := k.commit(ctx, tries...)
	_, unreadable := errors.AsType[gitError](err)
	switch {
	case sha != "" || err != nil && !unreadable:
		return sha, err
	case name == "":
		return "", refuse("the base of %q has no commit: the repository is empty, or its default branch is missing and the slot needs a ref", k.Slot)
	case k.stale:
		return "", refuse("the fetch failed, and the clone has no branch, tag or commit %.200q", name)
	}
	return "", refuse("the repository has no branch, tag or commit %.200q", name)
}
