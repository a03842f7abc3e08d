// Package gitremote sets the real git up to reach one remote with one credential, for the repository
// cache and for a push.
package gitremote

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Access is a repository, and what it takes to reach it.
type Access struct {
	// URL has passed [config.RepoURL].
	URL *url.URL
	// Token and User are for http, and SSHKey and KnownHosts for ssh.
	Token, SSHKey    secret.Value
	User, KnownHosts string
	CABundle         string
}

// Prepare returns the variables with which a git that runs in cwd reaches this remote and no other. No
// secret is for a command line. It writes the files that they name into private, which the caller removes.
func (a Access) Prepare(cwd, private string) (env []string, err error) {
	// A relative path has none of the user's folder names, which ssh or its shell might expand.
	near, err := filepath.Rel(cwd, private)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	// A remote that has stalled for two minutes is down.
	settings := "'http.followRedirects=false' 'http.lowSpeedLimit=1' 'http.lowSpeedTime=120'"
	env = []string{"GIT_ALLOW_PROTOCOL=" + a.URL.Scheme}
	if a.URL.Scheme == "ssh" {
		files["key"], files["known_hosts"] = UnixLines(a.SSHKey.Reveal()), UnixLines(a.KnownHosts)
		env = append(env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND=ssh -F /dev/null -o BatchMode=yes -o LogLevel=ERROR"+
			" -o ConnectTimeout=30 -o ServerAliveInterval=20 -o StrictHostKeyChecking=yes -o UpdateHostKeys=no"+
			" -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile="+near+"/known_hosts"+
			" -o IdentitiesOnly=yes -o IdentityAgent=none -o PreferredAuthentications=publickey -i "+near+"/key")
	} else if a.Token.Reveal() != "" {
		settings += " 'http." + a.URL.Scheme + "://" + a.URL.Host + ".extraHeader=Authorization: Basic " + a.BasicPair().Reveal() + "'"
	}
	if chosen := os.Getenv("SSL_CERT_FILE"); a.URL.Scheme == "https" && a.CABundle+chosen != "" {
		files["roots.pem"] = config.SystemRoots(chosen) + "\n" + UnixLines(a.CABundle)
		env = append(env, "GIT_SSL_CAINFO="+filepath.Join(private, "roots.pem"))
	}
	// A Sandbox Image may have a git too old for GIT_CONFIG_COUNT, which it would ignore.
	return append(env, "GIT_CONFIG_PARAMETERS="+settings), WriteFiles(private, files)
}

// BasicPair is the token as it is sent.
func (a Access) BasicPair() secret.Value {
	pair := cmp.Or(a.User, "x-access-token") + ":" + strings.TrimSpace(a.Token.Reveal())
	return secret.New(base64.StdEncoding.EncodeToString([]byte(pair)))
}

// Hint turns what git or ssh has said into what is to be mended, or gives "".
func (a Access) Hint(said string) string {
	switch has := func(words string) bool { return strings.Contains(said, words) }; {
	case has("could not read Username") && a.Token.Reveal() == "":
		return "the remote asks for a token, and git.credentials has none for this"
	case has("could not read Username"):
		return "the remote does not accept the token of git.credentials"
	case has("Permission denied ("):
		return "the remote does not accept the sshKey of git.credentials"
	case has("Host key verification failed"):
		return "the host's key is not in the knownHosts of git.credentials"
	case has("returned error: 30"):
		return "the remote redirects, and jr2 does not follow: use the new url"
	case has("certificate"):
		return "the remote's certificate is not trusted: see caBundle"
	}
	return ""
}

// UnixLines gives a key or a list as ssh and gpg read it, however an editor has saved it.
func UnixLines(text string) string {
	return strings.TrimSpace(strings.NewReplacer("\r", "", "\ufeff", "").Replace(text)) + "\n"
}

// WriteFiles puts files into dir, for this user alone.
func WriteFiles(dir string, files map[string]string) (err error) {
	for name, content := range files {
		err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return err
}
