package clone

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"jr2.local/kit/config"
)

// staleHeader has the Custodian answer from the cache even if the remote is down.
const staleHeader = "http.extraHeader=Jr2-Stale: ok"

// remoteTags has the remote's tags as they are now. In refs/tags, which is the Agent's too, git only
// adds those that are on a branch, and moves none.
const remoteTags = "refs/jr2/tags/"

var (
	// broken matches git's words for a request that got no whole answer.
	broken = regexp.MustCompile(`unable to access 'http|RPC failed|unexpected disconnect|early EOF|hung up|expected flush|still expected|length header`)
	// declined matches a 4xx that asking again does not mend. 424 is the remote's failure.
	declined = regexp.MustCompile(`(error:|HTTP) 4([01]\d|2[0-8])`)
)

// isOutage reports whether git failed for a Custodian or a sandbox-manager that may yet come back.
func isOutage(err error) bool {
	failed, ran := errors.AsType[gitError](err)
	return ran && broken.MatchString(failed.words) && !declined.MatchString(failed.words)
}

// outlast tries until the result is no outage, or patience has ended.
func outlast(patience context.Context, try func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if !isOutage(err) {
			return err
		}
		select {
		case <-patience.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// share gives a part of the time that ctx has left.
func share(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(part*float64(time.Until(deadline))))
}

// fetch reports whether the clone now has what the remote has. If not, it has what the cache has.
// A remote that hangs gets half of the time, and a quarter is always left for what follows.
func (c *clone) fetch(ctx context.Context) (fresh bool) {
	ctx, cancel := share(ctx, 3.0/4)
	defer cancel()
	args := c.fetchArgs()
	err := outlast(ctx, func() error {
		ctx, cancel := share(ctx, 2.0/3)
		defer cancel()
		_, err := c.git(ctx, args...)
		return err
	})
	if err != nil {
		_ = outlast(ctx, func() error { // It is stale either way.
			_, err := c.git(ctx, slices.Concat([]string{"-c", staleHeader}, args)...)
			return err
		})
	}
	return err == nil
}

// fetchArgs name the Custodian by its URL, since the Agent may have changed what origin means.
func (c *clone) fetchArgs() []string {
	args := []string{
		"fetch", "--quiet", "--prune", "--no-recurse-submodules", "--no-write-fetch-head",
		c.origin, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:" + remoteTags + "*",
	}
	return append(args, config.BaseRefspecs(c.Ref)...)
}
