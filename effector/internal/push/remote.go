package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/config"
	"jr2.local/kit/gitremote"
	"jr2.local/kit/secret"
)

// remote is a Binding's repository, and the way to it.
type remote struct {
	// address is as written, since user@host:path and ssh://host/path mean different folders.
	address string
	url     *url.URL
	fence.GitCredential
}

func newRemote(f *fence.Fence, address string, perRun bool) (remote, error) {
	u, err := config.RepoURL(address)
	if err != nil {
		return remote{}, err
	}
	identity := config.RepoIdentity(u)
	if err := f.CheckPerRun(identity); perRun && err != nil {
		return remote{}, err
	}
	r := remote{address, u, f.GitCredential(identity)}
	switch {
	case u.Scheme == "http" && !secret.IsLoopback(u.Hostname()):
		return r, fmt.Errorf("%s is plain http: only https and ssh are pushed to", address)
	case u.Scheme == "ssh" && r.SSHKey.Reveal() == "":
		return r, fmt.Errorf("git.credentials has no sshKey that pushes to %s", identity)
	case u.Scheme == "ssh" && strings.TrimSpace(r.KnownHosts) == "":
		return r, fmt.Errorf("git.credentials has no knownHosts for %s", identity)
	}
	return r, nil
}

func (r remote) access() gitremote.Access {
	return gitremote.Access{URL: r.url, Token: r.Token, SSHKey: r.SSHKey, User: r.User, KnownHosts: r.KnownHosts, CABundle: r.CABundle}
}

// run runs a git that talks to the remote. Its key is a file in home, for that long.
func (r remote) run(ctx context.Context, repo git.Repo, home string, args ...string) (string, error) {
	defer place.Remove(home)
	env, err := r.access().Prepare(repo.Dir, home)
	if err != nil {
		return "", err
	}
	return repo.With(env...).Run(ctx, "", args...)
}

// fetch brings the mirror up to date, and notes what the remote has. The mirror serves every push
// of its slot, so that a Sandbox with no cache fetches the history only once.
func (p *push) fetch(ctx context.Context) error {
	mirror, err := git.Init(p.mirror(), p.cache())
	if err == nil {
		args := []string{
			"fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-head-ok",
			"--", p.remote.address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",
		}
		// The commits of a pull request that is the base are not the Agent's, to be squashed or signed.
		_, err = p.remote.run(ctx, mirror, p.home(), append(args, config.BaseRefspecs(p.base)...)...)
	}
	var refs string
	if err == nil {
		refs, err = mirror.Run(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)")
	}
	if err != nil {
		place.Remove(p.mirror()) // A git that was killed leaves its locks.
		return fmt.Errorf("%s: %w", p.remote.causeOf(err, "the remote could not be read"), err)
	}
	p.tip, p.known = "", nil
	for line := range strings.Lines(refs) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if p.known = append(p.known, id); name == p.ref() {
			p.tip = id
		}
	}
	p.known = slices.Compact(slices.Sorted(slices.Values(p.known)))
	return nil
}

var (
	// declined is git's report of a ref that was not updated. "[remote failure]" is none: that is doubt.
	declined   = regexp.MustCompile(`(?m)^!\t\S+\t\[(?:remote )?rejected\] \((.*)\)$`)
	turnedAway = regexp.MustCompile(`(?m)^error: RPC failed; HTTP 4\d\d`)
)

// send pushes a commit, if the branch is still where fetch saw it. refused says that the remote
// certainly did not take it.
func (p *push) send(ctx context.Context, commit string, options ...string) (refused bool, _ error) {
	args := append([]string{"push", "--porcelain", "--no-verify"}, options...)
	if p.Force {
		args = append(args, "--force-with-lease="+p.ref()+":"+p.tip)
	}
	report, err := p.remote.run(ctx, p.clean, p.home(), append(args, "--", p.remote.address, commit+":"+p.ref())...)
	if err == nil {
		return false, nil
	}
	if why := declined.FindStringSubmatch(report); why != nil {
		return true, fmt.Errorf("the remote refused the push (%s): %w", why[1], err)
	}
	failure, ran := errors.AsType[*git.Failure](err)
	return !ran || turnedAway.MatchString(failure.Words), fmt.Errorf("%s: %w", p.remote.causeOf(err, "the push failed"), err)
}

func (r remote) causeOf(err error, otherwise string) string {
	if failure, ok := errors.AsType[*git.Failure](err); ok {
		return cmp.Or(r.access().Hint(failure.Words), otherwise)
	}
	return otherwise
}
