package repo

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Remote is a repository, and what it takes to read it.
type Remote struct {
	// Identity is its host and path.
	Identity string
	// Base is a Repo Slot's ref.
	Base string

	url *url.URL
	// address is the URL for git. In ssh's short form the path is relative, so that one stays as written.
	address              string
	token, sshKey        secret.Value
	user                 string
	knownHosts, caBundle string
}

// NewRemote finds a URL's credential among sandbox-manager's settings and files.
func NewRemote(text string, settings *config.SandboxManager, files config.Files) (r Remote, err error) {
	if r.url, err = config.RepoURL(text); err != nil {
		return r, err
	}
	r.Identity, r.address, r.caBundle = config.RepoIdentity(r.url), r.url.String(), settings.CABundle
	credential, _ := settings.Credentials.For(r.Identity)
	r.user, r.knownHosts = cmp.Or(credential.User, "x-access-token"), credential.KnownHosts
	switch {
	case r.url.Scheme == "ssh" && credential.SSHKey == "":
		err = fmt.Errorf("git.credentials has no sshKey for %s", r.Identity)
	case r.url.Scheme == "ssh":
		r.address = text
		r.sshKey, err = files.Secret(config.SecretFile(credential.SSHKey))
	case credential.Token == "":
	case r.url.Scheme == "http" && !secret.IsLoopback(r.url.Hostname()):
		err = fmt.Errorf("the token for %s is not sent over plain http: use https", r.Identity)
	default:
		r.token, err = files.Secret(config.SecretFile(credential.Token))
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

// privateDir holds a fetch's key and trust files while it lasts. Its name is relative to the entry, where
// git runs, so that no path needs quoting for ssh or its shell.
const privateDir = "private"

const sshCommand = "ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none -i " + privateDir + "/key" +
	" -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o UserKnownHostsFile=" + privateDir + "/known_hosts" +
	" -o ConnectTimeout=30 -o ServerAliveInterval=20 -o LogLevel=ERROR"

// access returns the environment in which git reaches this remote and no other. Secrets are there or in
// privateDir, and never on a command line.
func (r Remote) access(entry string) (env []string, err error) {
	files := map[string]string{}
	settings := [][2]string{
		{"http.followRedirects", "false"},
		// A remote that has stalled for two minutes is down.
		{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"},
	}
	env = []string{"GIT_ALLOW_PROTOCOL=" + r.url.Scheme}
	if r.url.Scheme == "ssh" {
		files["key"], files["known_hosts"] = unixLines(r.sshKey.Reveal()), unixLines(r.knownHosts)
		env = append(env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+sshCommand)
	}
	if r.token.Reveal() != "" {
		origin := r.url.Scheme + "://" + r.url.Host
		settings = append(settings, [2]string{"http." + origin + ".extraHeader", "Authorization: Basic " + r.basicPair()})
	}
	if r.url.Scheme == "https" && (r.caBundle != "" || os.Getenv("SSL_CERT_FILE") != "") {
		files["roots.pem"] = systemRoots() + "\n" + unixLines(r.caBundle)
		settings = append(settings, [2]string{"http.sslCAInfo", filepath.Join(entry, privateDir, "roots.pem")})
	}

	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(entry, privateDir), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(entry, privateDir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))), nil
}

func (r Remote) basicPair() string {
	return base64.StdEncoding.EncodeToString([]byte(r.user + ":" + r.token.Reveal()))
}

// unixLines makes a file as people save it into one that ssh reads.
func unixLines(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
}

// systemRoots gives the machine's own certificates, since git takes only one file of them.
func systemRoots() string {
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if roots, err := os.ReadFile(path); err == nil {
			return string(roots)
		}
	}
	return ""
}

// hints turn what git says into what to do about it.
var hints = [][2]string{
	{"could not read Username", "the remote asks for a token that it accepts: see git.credentials"},
	{"Permission denied (", "the remote does not accept the sshKey of git.credentials"},
	{"Host key verification failed", "the host's key is not in the knownHosts of git.credentials"},
	{"returned error: 30", "the remote redirects, and jr2 does not follow: use the new url"},
	{"certificate", "the remote's certificate is not trusted: see caBundle"},
}

// explain words a failed fetch, with no secret in it.
func (r Remote) explain(err error) error {
	said := err.Error()
	if r.token.Reveal() != "" {
		said = secret.NewScrubber(r.token, secret.New(r.basicPair())).ScrubHead(said)
	}
	said = strings.ToValidUTF8(strings.Join(strings.Fields(said), " "), "?")
	for _, hint := range hints {
		if strings.Contains(said, hint[0]) {
			return fmt.Errorf("cannot fetch %s: %s (%.300s)", r.Identity, hint[1], said)
		}
	}
	return fmt.Errorf("cannot fetch %s: %.500s", r.Identity, said)
}
