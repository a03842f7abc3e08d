package clone

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// record is what a clone remembers of the cut of one folder. It is saved before git changes
// anything, so that a cut which stopped half way can be undone and made again.
type record struct {
	Branch string `json:"branch,omitempty"`
	// Created is the commit at which the cut creates its branch, if it does.
	Created string `json:"created,omitempty"`
	Done    bool   `json:"done,omitempty"`
}

func (k *cut) recordName() string { return k.name(defaultFolder, ".git", "jr2", "cuts", k.folder) }

func (k *cut) recall() (r record, ok bool) {
	data, err := k.workspace.Work.Load(k.recordName(), 4096)
	ok = err == nil && json.Unmarshal(data, &r) == nil
	return r, ok
}

func (k *cut) remember(r record) error {
	data, _ := json.Marshal(r) // It always encodes.
	return k.workspace.Work.Save(k.recordName(), data, 0o666)
}

// add runs `git worktree add`, wholly or not at all.
func (k *cut) add(ctx context.Context, created string, args ...string) error {
	r := record{Branch: k.Branch, Created: created}
	if err := k.remember(r); err != nil {
		return refuse("the cut cannot be recorded: %v", err)
	}
	_, err := k.git(ctx, append([]string{"worktree", "add", "--quiet"}, args...)...)
	if err == nil {
		r.Done = true
		return k.remember(r)
	}
	timedOut := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if undoErr := k.undo(ctx, r); undoErr != nil || timedOut {
		return errors.Join(err, undoErr)
	}
	return Refusal(err.Error())
}

func (k *cut) undo(ctx context.Context, r record) error {
	if err := k.workspace.Work.RemoveAll(k.name(k.folder)); err != nil {
		return err
	}
	// git keeps a Worktree locked while it makes it. These two fail if it did not get that far.
	_, _ = k.git(ctx, "worktree", "unlock", k.path(k.folder))
	if r.Created != "" {
		_, _ = k.git(ctx, "update-ref", "-d", "--", "refs/heads/"+r.Branch, r.Created)
	}
	if _, err := k.git(ctx, "worktree", "prune"); err != nil {
		return err
	}
	return k.workspace.Work.Remove(k.recordName())
}
