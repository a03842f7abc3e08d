package clone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const (
	// draftFolder is a clone that is not whole yet. No Worktree can have its name.
	draftFolder = ".attaching"
	attachLimit = 30 * time.Minute
	// attachPatience ends the tries of a clone through a Custodian that does not answer.
	attachPatience = time.Minute
)

var commitLike = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// Attach serves [api.AttachRepos].
func (all *Clones) Attach(ctx context.Context, _ api.Attach) (api.Attached, error) {
	all.attaching.Do(func() { go all.attach() })
	select {
	case <-all.attached:
		return api.Attached{Done: all.problem == "", Problem: all.problem}, nil
	case <-ctx.Done():
	case <-time.After(api.SandboxWait):
	}
	return api.Attached{}, nil
}

func (all *Clones) attach() {
	defer close(all.attached)
	ctx, cancel := context.WithTimeout(context.Background(), attachLimit)
	defer cancel()
	for _, c := range all.slots {
		err := c.attach(ctx)
		if isOutage(err) { // A long clone has not used up the patience.
			patience, end := context.WithTimeout(ctx, attachPatience)
			err = outlast(patience, func() error { return c.attach(ctx) })
			end()
		}
		if err != nil {
			all.problem = fmt.Sprintf("the Repo Slot %q cannot be cloned: %v", c.Slot, err)
			return
		}
	}
}

// attach makes the clone under another name first, so that one which exists is whole.
func (c *clone) attach(ctx context.Context) error {
	if c.exists(defaultFolder) {
		return nil
	}
	work := c.workspace.Work
	if err := errors.Join(work.RemoveAll(c.name(draftFolder)), work.MkdirAll(c.name(), 0o777)); err != nil {
		return err
	}

	args, source := []string{"-c", staleHeader, "clone", "--quiet"}, c.origin
	if _, err := os.Stat(c.cache + "/objects"); err == nil {
		// The cache may belong to another uid, and git passes no setting on to this child.
		args, source = append(args, "--shared", "--upload-pack=git -c 'safe.directory=*' upload-pack"), c.cache
	}
	base := c.base()
	detached := commitLike.MatchString(base) || config.IsOtherRef(c.Ref)
	if detached {
		args = append(args, "--no-checkout")
	} else if base != "" {
		args = append(args, "--branch="+base)
	}
	_, err := c.gitIn(ctx, ".", append(args, "--", source, draftFolder)...)
	if err == nil && config.IsOtherRef(c.Ref) {
		// This one is never stale: the review of a pull request as it once was would pass for one of today's.
		_, err = c.gitIn(ctx, draftFolder, c.fetchArgs()...)
	}
	if err == nil && detached {
		_, err = c.gitIn(ctx, draftFolder, "checkout", "--quiet", base, "--")
	}
	if err != nil && missingRef.MatchString(err.Error()) {
		return fmt.Errorf("the repository has no branch, tag or commit %.200q", c.Ref)
	}
	if err == nil && source != c.origin {
		_, err = c.gitIn(ctx, draftFolder, "config", "remote.origin.url", c.origin)
	}
	if err != nil {
		return err
	}
	return work.Rename(c.name(draftFolder), c.name(defaultFolder))
}

var missingRef = regexp.MustCompile(`not found in upstream|invalid reference|reference is not a tree|unable to read tree`)

// base is the short name of the slot's Ref.
func (c *clone) base() string {
	return strings.TrimPrefix(strings.TrimPrefix(c.Ref, "refs/heads/"), "refs/tags/")
}
