// Package clone reads the Agent's clone as plain files. No git ever takes it for its repository,
// so its config, hooks, alternates, replace refs, grafts and shallow file have no effect.
package clone

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"jr2.local/effector/internal/beneath"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
)

const (
	maxRef        = 1 << 10
	maxPackedRefs = 64 << 20
)

func gitDir(slot string) string { return path.Join(slot, "default", ".git") }

// ReadTip serves [api.ReadTip].
func ReadTip(p *place.Place) func(context.Context, api.Cut) (api.Tip, error) {
	return func(_ context.Context, cut api.Cut) (tip api.Tip, _ error) {
		_, err := p.Check(&cut, cut.Path)
		if err == nil {
			tip.Commit, err = Tip(p, cut)
		}
		if err != nil {
			tip.Problem = err.Error()
		}
		return tip, nil
	}
}

// Tip returns the commit of a checked cut's branch. Its errors quote nothing from a file.
func Tip(p *place.Place, cut api.Cut) (string, error) {
	if cut.Branch == "" {
		return "", fmt.Errorf("the Worktree %s is detached, so it has no branch", cut.Path)
	}
	ref := "refs/heads/" + cut.Branch
	// git packs a ref before it removes the loose one, so in this order one of the two is seen.
	commit, err := looseRef(p.Work, path.Join(gitDir(cut.Slot), ref))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) {
		commit, err = packedRef(p.Work, path.Join(gitDir(cut.Slot), "packed-refs"), ref)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the clone has no commit on a branch %s", cut.Branch)
	case err != nil:
		return "", fmt.Errorf("the branch %s is unreadable: %w", cut.Branch, err)
	case !api.IsCommit(commit):
		return "", fmt.Errorf("the branch %s holds no SHA-1 commit id", cut.Branch)
	}
	return commit, nil
}

func looseRef(work, name string) (string, error) {
	file, _, err := beneath.File(work, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxRef))
	return strings.TrimSpace(string(text)), err
}

func packedRef(work, name, ref string) (string, error) {
	file, info, err := beneath.File(work, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size() > maxPackedRefs {
		return "", fmt.Errorf("packed-refs is larger than %d MiB", maxPackedRefs>>20)
	}
	return findPacked(io.LimitReader(file, info.Size()), ref)
}

func findPacked(refs io.Reader, ref string) (string, error) {
	lines := bufio.NewScanner(refs)
	for lines.Scan() {
		if commit, name, _ := strings.Cut(lines.Text(), " "); name == ref && api.IsCommit(commit) {
			return commit, nil
		}
	}
	if lines.Err() != nil {
		return "", lines.Err()
	}
	return "", fs.ErrNotExist
}
