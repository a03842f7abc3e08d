package instance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

// defaultGitUser goes with a token. GitHub asks for it, and most other hosts take any name.
const defaultGitUser = "x-access-token"

// GitCredential is one entry of `git.credentials`, as each of its two holders gets it.
type GitCredential struct {
	// Read is sandbox-manager's part, and Push a Sandbox Effector's. Both have the match.
	Read, Push config.GitCredential
	Pos        source.Position
}

// GitCredentials is `git.credentials`.
type GitCredentials []GitCredential

// For returns the entry with the longest match for a repository's identity.
func (all GitCredentials) For(identity string) (GitCredential, bool) {
	var matches config.GitCredentials
	for _, entry := range all {
		matches = append(matches, entry.Read)
	}
	best, found := matches.For(identity)
	if !found {
		return GitCredential{}, false
	}
	return all[slices.Index(matches, best)], true
}

func (r *reader) readGit(root string, node *source.Node) {
	for _, item := range r.List(r.Fields(node, "credentials")["credentials"]) {
		entry, ok := r.readGitCredential(root, item)
		if i := slices.IndexFunc(r.config.Git, func(c GitCredential) bool { return c.Read.Match == entry.Read.Match }); ok && i >= 0 {
			r.Add(entry.Pos, fmt.Sprintf("the entry on line %d matches %s already", r.config.Git[i].Pos.Line, entry.Read.Match),
				"join the two; one entry may have a token for https and an sshKey for ssh")
		} else if ok {
			r.config.Git = append(r.config.Git, entry)
		}
	}
}

// readGitCredential reads one entry. ok says that it has a match, whatever else is wrong with it.
func (r *reader) readGitCredential(root string, node *source.Node) (entry GitCredential, ok bool) {
	fields := r.Fields(node, "match", "token", "user", "sshKey", "knownHosts", "push", "sign", "committer")
	r.Require(node, fields, "match")
	var push source.Fields
	if given := fields["push"]; len(given.Keys()) > 0 {
		push = r.Fields(given, "token", "sshKey")
	} else if given != nil {
		r.Add(given.Pos, "push names no credential", "write push: {token: SECRET} or push: {sshKey: SECRET}")
	}

	shared := config.GitCredential{User: r.readGitUser(fields["user"]), KnownHosts: r.readKnownHosts(root, fields["knownHosts"])}
	if text, isText := r.Text(fields["match"]); isText {
		var err error
		entry.Pos = fields["match"].Pos
		if shared.Match, err = identityPrefix(text); err != nil {
			r.Add(entry.Pos, err.Error(), `write it as github.com/acme, as https://github.com/acme/app.git, or as "*"`)
		}
	}
	for _, key := range []*source.Node{fields["sshKey"], push["sshKey"]} {
		if key != nil && fields["knownHosts"] == nil {
			r.Add(key.Pos, "an sshKey needs knownHosts, so that jr2 can tell the real host",
				"save the host's keys in a file, as `ssh-keyscan github.com` prints them, and give its path")
			break
		}
	}
	entry.Read, entry.Push = shared, shared
	entry.Read.Token, entry.Read.SSHKey = r.readSecretName(fields["token"]), r.readSecretName(fields["sshKey"])
	entry.Push.Token, entry.Push.SSHKey = r.readSecretName(push["token"]), r.readSecretName(push["sshKey"])
	r.readSign(&entry.Push, fields["sign"])
	entry.Push.Committer = r.readGitPerson(fields["committer"], r.Fields(fields["committer"], "name", "email"))
	return entry, shared.Match != ""
}

var (
	shortRepoStart = regexp.MustCompile(`^([^/:@]+@[^/:]+):/?`)
	errWildcard    = errors.New("a match is whole segments, and a * stands only alone or after the last /")
)

// identityPrefix gives a match as the start of a [config.RepoIdentity], however it is written.
func identityPrefix(match string) (string, error) {
	if match == "*" {
		return match, nil
	}
	if !strings.Contains(match, "://") {
		if match = shortRepoStart.ReplaceAllString(match, "ssh://$1/"); !strings.HasPrefix(match, "ssh://") {
			match = "https://" + match
		}
	}
	if match = strings.TrimSuffix(strings.TrimSuffix(match, "/*"), "/"); strings.Contains(match, "*") {
		return "", errWildcard
	}
	// With one more segment, even a bare host is a repository's URL.
	const filler = "/repository"
	u, err := config.RepoURL(match + filler)
	if err != nil {
		return "", errors.New("this match is not the start of a repository's URL, or holds a credential")
	}
	prefix := strings.TrimSuffix(config.RepoIdentity(u), filler)
	if strings.Contains(prefix, "/") {
		prefix = strings.TrimSuffix(prefix, ".git")
	}
	if strings.HasSuffix(prefix, "/") {
		return "", errors.New("this match ends in a segment that no repository has")
	}
	return prefix, nil
}

var gitUserForm = regexp.MustCompile(`^[^:\p{Cc}]{1,256}$`)

func (r *reader) readGitUser(node *source.Node) string {
	user, ok := r.Text(node)
	if !ok {
		return defaultGitUser
	}
	if !gitUserForm.MatchString(user) {
		r.Add(node.Pos, "this is not a user's name", "write the name alone, with no colon; its password is the token")
	}
	return user
}

func (r *reader) readSign(push *config.GitCredential, node *source.Node) {
	fields := r.Fields(node, "sshKey", "gpgKey", "name", "email")
	if node != nil && (fields["sshKey"] == nil) == (fields["gpgKey"] == nil) {
		r.Add(node.Pos, "sign needs exactly one of sshKey and gpgKey", "give the name of the secret that holds the private key")
	}
	push.SignSSHKey, push.SignGPGKey = r.readSecretName(fields["sshKey"]), r.readSecretName(fields["gpgKey"])
	push.Signer = r.readGitPerson(node, fields)
}

var (
	// A commit's header ends a name at <, and itself at a line's end.
	gitNameForm = regexp.MustCompile(`^[^<>\p{Cc}]{1,256}$`)
	// This is wider than net/mail, which refuses the name[bot]@host of a GitHub App.
	gitEmailForm = regexp.MustCompile(`^[^<>@ \p{Cc}]{1,128}@[^<>@ \p{Cc}]{1,255}$`)
)

func (r *reader) readGitPerson(node *source.Node, fields source.Fields) (person config.GitPerson) {
	r.Require(node, fields, "name", "email")
	if name, ok := r.Text(fields["name"]); ok {
		if person.Name = strings.TrimSpace(name); !gitNameForm.MatchString(person.Name) {
			r.Add(fields["name"].Pos, "this cannot be a name in a commit", "write one line with no < or >; the address goes in email")
		}
	}
	if email, ok := r.Text(fields["email"]); ok {
		if person.Email = email; !gitEmailForm.MatchString(email) {
			r.Add(fields["email"].Pos, "this is not an email address", "write it bare, as in bot@example.com")
		}
	}
	return person
}
