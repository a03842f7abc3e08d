package repo

import (
	"fmt"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/kit/gitremote"
	"jr2.local/kit/secret"
)

// Remote is a repository, and what it takes to read it.
type Remote struct {
	// Identity is its host and path.
	Identity string
	// Base is a Repo Slot's ref.
	Base string

	// address is the URL for git. In ssh's short form the path is relative, so that one stays as written.
	address string
	access  gitremote.Access
}

// NewRemote finds a URL's credential among sandbox-manager's settings and files.
func NewRemote(text string, settings *config.SandboxManager, files config.Files) (r Remote, err error) {
	u, err := config.RepoURL(text)
	if err != nil {
		return r, err
	}
	r.Identity, r.address = config.RepoIdentity(u), u.String()
	credential, _ := settings.Credentials.For(r.Identity)
	r.access = gitremote.Access{URL: u, User: credential.User, KnownHosts: credential.KnownHosts, CABundle: settings.CABundle}
	switch {
	case u.Scheme == "ssh" && credential.SSHKey == "":
		err = fmt.Errorf("git.credentials has no sshKey for %s", r.Identity)
	case u.Scheme == "ssh":
		r.address = text
		r.access.SSHKey, err = files.Secret(config.SecretFile(credential.SSHKey))
	case credential.Token == "":
	case u.Scheme == "http" && !secret.IsLoopback(u.Hostname()):
		err = fmt.Errorf("the token for %s is not sent over plain http: use https", r.Identity)
	default:
		r.access.Token, err = files.Secret(config.SecretFile(credential.Token))
	}
	return r, err
}

// key is the same for those that can share a fetch.
func (r Remote) key() string {
	if config.IsOtherRef(r.Base) {
		return r.address + " " + r.Base
	}
	return r.address
}

// privateDir is the part of an entry that holds a fetch's key and trust files, while it lasts.
const privateDir = "private"

// explain words a failed fetch, with no secret in it.
func (r Remote) explain(err error) error {
	said := err.Error()
	if r.access.Token.Reveal() != "" {
		said = secret.NewScrubber(r.access.Token, r.access.BasicPair()).ScrubHead(said)
	}
	said = strings.ToValidUTF8(strings.Join(strings.Fields(said), " "), "?")
	if hint := r.access.Hint(said); hint != "" {
		return fmt.Errorf("cannot fetch %s: %s (%.300s)", r.Identity, hint, said)
	}
	return fmt.Errorf("cannot fetch %s: %.500s", r.Identity, said)
}
