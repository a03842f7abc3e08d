package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// systemRoots lists where distributions keep their certificates. git takes one file, in place of its own.
var systemRoots = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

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

// run runs a git that talks to the remote. Its credentials are files in home, for that long.
func (r remote) run(ctx context.Context, repo git.Repo, home string, args ...string) (string, error) {
	env := []string{"HOME=" + home, "GIT_ALLOW_PROTOCOL=" + r.url.Scheme}
	files := map[string]string{".gitconfig": "[http]\nfollowRedirects = false\n[credential]\nhelper = store\n"}
	if r.url.Scheme == "ssh" {
		files["key"], files["known_hosts"] = keyFile(r.SSHKey), keyFile(secret.New(r.KnownHosts))
		env = append(env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND=ssh -F /dev/null -o BatchMode=yes -o LogLevel=ERROR -o ConnectTimeout=30"+
			` -o StrictHostKeyChecking=yes -o UserKnownHostsFile="\"$HOME/known_hosts\"" -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no`+
			` -o IdentitiesOnly=yes -o IdentityAgent=none -o PreferredAuthentications=publickey -i "$HOME/key"`)
	} else if token := strings.TrimSpace(r.Token.Reveal()); token != "" {
		// git's own helper gives this out only for the same scheme, host and port.
		entry := url.URL{Scheme: r.url.Scheme, Host: r.url.Host, User: url.UserPassword(cmp.Or(r.User, "x-access-token"), token)}
		files[".git-credentials"] = entry.String() + "\n"
	}
	if r.CABundle != "" {
		files["roots.pem"] = readSystemRoots() + "\n" + r.CABundle
		env = append(env, "GIT_SSL_CAINFO="+filepath.Join(home, "roots.pem"))
	}
	defer place.Remove(home)
	if err := writeFiles(home, files); err != nil {
		return "", err
	}
	return repo.With(env...).Run(ctx, "", args...)
}

func readSystemRoots() string {
	for _, name := range systemRoots {
		if roots, err := os.ReadFile(name); err == nil {
			return string(roots)
		}
	}
	return ""
}

// keyFile is a key as ssh and gpg read it, however an editor has saved it.
func keyFile(key secret.Value) string {
	return strings.TrimSpace(strings.NewReplacer("\r", "", "\ufeff", "").Replace(key.Reveal())) + "\n"
}

func writeFiles(dir string, files map[string]string) error {
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return err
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
		return fmt.Errorf("%s: %w", causeOf(err, "the remote could not be read"), err)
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
	return !ran || turnedAway.MatchString(failure.Words), fmt.Errorf("%s: %w", causeOf(err, "the push failed"), err)
}

// causes maps what git or ssh says to what is to be mended.
var causes = [][2]string{
	{"Host key verification failed", "the host's key is not in the knownHosts of git.credentials"},
	{"Permission denied (", "the remote does not accept the sshKey that pushes"},
	{"Authentication failed", "the remote does not accept the token that pushes"},
	{"could not read Username", "the remote asks for a token, and git.credentials has none that pushes there"},
	{"returned error: 30", "the remote redirects, and a push follows no redirect"},
}

func causeOf(err error, otherwise string) string {
	if failure, ok := errors.AsType[*git.Failure](err); ok {
		for _, cause := range causes {
			if strings.Contains(failure.Words, cause[0]) {
				return cause[1]
			}
		}
	}
	return otherwise
}
