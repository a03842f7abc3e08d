package repo

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
	"jr2.local/kit/servicetest"
)

const token = "a-token-that-reads"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("error = %v, want one with %q", err, words)
	}
}

func open(t *testing.T, dir string) *Cache {
	t.Helper()
	c, err := Open(dir)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// remoteOf reads url with the token, if that is set.
func remoteOf(t *testing.T, url, token, caBundle string) Remote {
	t.Helper()
	settings := &config.SandboxManager{Common: config.Common{CABundle: caBundle}}
	if token != "" {
		settings.Credentials = config.GitCredentials{{Match: "*", Token: "read"}}
	}
	r, err := NewRemote(url, settings, config.Files{config.SecretFile("read"): []byte(token + "\r\n")})
	check(t, err)
	return r
}

func (c *Cache) ask(t *testing.T, r Remote, args ...string) string {
	t.Helper()
	answer, err := output(git(t.Context(), c.entry(r.Identity), args...))
	check(t, err)
	return answer
}

func TestCacheFollowsTheRemoteAndLosesNoObject(t *testing.T) {
	t.Parallel()
	server := gittest.New(t, gittest.Options{Token: token, TLS: true})
	app := server.Repo("acme/app", gittest.Files{"a": "1"})
	gone := app.Commit("gone", "Soon deleted", gittest.Files{"b": "2"})
	app.Git("tag", "v1", "main")
	dir := filepath.Join(t.TempDir(), "the café's cache")
	c, r := open(t, dir), remoteOf(t, app.URL, token, server.CA)
	if c.Has(t.Context(), r.Identity, "") {
		t.Fatal("an empty cache has the repository")
	}
	check(t, c.Refresh(t.Context(), r))
	for ref, want := range map[string]bool{"": true, "gone": true, "refs/tags/v1": true, gone: true, "other": false} {
		if got := c.Has(t.Context(), r.Identity, ref); got != want {
			t.Errorf("Has(%q) = %v", ref, got)
		}
	}

	// The default branch is renamed, another is deleted, and a killed git has left a lock.
	app.Git("branch", "-m", "main", "trunk")
	app.Git("branch", "-D", "gone")
	check(t, os.WriteFile(filepath.Join(c.Dir(r.Identity), "refs/heads/trunk.lock"), nil, 0o600))
	check(t, c.Refresh(t.Context(), r))
	if got := c.ask(t, r, "for-each-ref", "--format=%(HEAD)%(refname:short)"); got != "*trunk\n v1" {
		t.Errorf("the cache's refs are %q", got)
	}
	c.ask(t, r, "cat-file", "-e", gone+":b")

	c.Close()
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), token) || strings.Contains(string(data), r.access.BasicPair().Reveal()) {
			t.Errorf("%s holds the token", path)
		}
		return err
	}))
}

func TestCacheHasAPullRequestOnlyOnceItIsABase(t *testing.T) {
	t.Parallel()
	app := gittest.New(t, gittest.Options{}).Repo("app", gittest.Files{"a": "1"})
	app.Git("update-ref", "refs/pull/7/head", "main")
	app.Git("update-ref", "refs/pull/8/head", "main")
	c, r := open(t, t.TempDir()), remoteOf(t, app.URL, "", "")
	want := func(base, refs string) {
		t.Helper()
		r.Base = base
		check(t, c.Refresh(t.Context(), r))
		if got := c.ask(t, r, "for-each-ref", "--format=%(refname)", "refs/pull"); got != refs {
			t.Errorf("after a fetch for %q the cache has %q", base, got)
		}
	}
	want("refs/pull", "")
	want("refs/pull/7/head", "refs/pull/7/head")
	want("main", "refs/pull/7/head")
	app.Git("update-ref", "-d", "refs/pull/7/head")
	want("refs/pull/7/head", "")
}

func TestFailedFetchSaysWhyAndGivesNoSecretAway(t *testing.T) {
	t.Parallel()
	server, elsewhere := gittest.New(t, gittest.Options{Token: token, TLS: true}), gittest.New(t, gittest.Options{TLS: true})
	app := server.Repo("app", gittest.Files{"a": "1"})
	elsewhere.Intercept(func(http.ResponseWriter, *http.Request) bool {
		t.Error("a redirect was followed")
		return true
	})
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusMovedPermanently)
		case strings.HasPrefix(r.URL.Path, "/echo"):
			http.Error(w, "refused "+token+" in "+r.Header.Get("Authorization"), http.StatusForbidden)
		default:
			return false
		}
		return true
	})
	c := open(t, t.TempDir())
	for words, r := range map[string]Remote{
		"asks for a token":               remoteOf(t, app.URL, "", server.CA),
		"does not accept the token":      remoteOf(t, app.URL, "another-token", server.CA),
		"see caBundle":                   remoteOf(t, app.URL, token, ""),
		"does not follow":                remoteOf(t, server.URL+"/moved", token, server.CA),
		"not found":                      remoteOf(t, server.URL+"/missing", token, server.CA),
		"refused [secret] in Basic [sec": remoteOf(t, server.URL+"/echo", token, server.CA),
	} {
		wantError(t, c.Refresh(t.Context(), r), words)
		if c.Has(t.Context(), r.Identity, "") {
			t.Errorf("%s counts as cloned", r.Identity)
		}
	}
}

func TestTokenGoesOverPlainHTTPOnlyToLoopback(t *testing.T) {
	t.Parallel()
	settings := &config.SandboxManager{Credentials: config.GitCredentials{{Match: "git.example/acme", Token: "read"}, {Match: "localhost:3000", Token: "read"}}}
	files := config.Files{config.SecretFile("read"): []byte(token)}
	_, err := NewRemote("http://git.example/acme/app", settings, files)
	wantError(t, err, "not sent over plain http")
	for url, want := range map[string]string{
		"https://git.example/acme/app": token, "http://localhost:3000/app": token, "https://git.example/acme-other/app": "", "http://git.example/open": "",
	} {
		if r, err := NewRemote(url, settings, files); err != nil || r.access.Token.Reveal() != want {
			t.Errorf("%s gets the token %q, and the error %v", url, r.access.Token.Reveal(), err)
		}
	}
}

func TestRefreshesShareAFetchAndMissNoCommit(t *testing.T) {
	t.Parallel()
	server := gittest.New(t, gittest.Options{})
	app := server.Repo("app", gittest.Files{"a": "1"})
	dir := t.TempDir()
	c, replica, r := open(t, dir), open(t, dir), remoteOf(t, app.URL, "", "")
	check(t, c.Refresh(t.Context(), r))

	var fetches atomic.Int32
	goOn := make(chan struct{})
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || fetches.Add(1) > 1 {
			return false
		}
		<-goOn
		http.Error(w, "too late", http.StatusGatewayTimeout)
		return true
	})
	var all sync.WaitGroup
	all.Go(func() { _ = replica.Refresh(t.Context(), r) })
	servicetest.Eventually(t, "the first fetch is under way", func() bool { return fetches.Load() == 1 })

	tip := app.Commit("main", "Later", gittest.Files{"a": "2"})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for range 5 {
		wantError(t, c.Refresh(impatient, r), "canceled")
	}
	c.mu.Lock()
	shared := c.next[r.key()]
	c.mu.Unlock()
	close(goOn)
	all.Wait()
	<-shared.done
	if got := c.ask(t, r, "rev-parse", "main"); got != tip || fetches.Load() != 2 {
		t.Errorf("main is %s after %d fetches, want %s after 2", got, fetches.Load(), tip)
	}
}

func TestSweepKeepsWhatIsBorrowedOrRecent(t *testing.T) {
	t.Parallel()
	c := open(t, t.TempDir())
	check(t, c.Use(t.Context(), []string{"host/borrowed", "host/old", "host/recent"}, func() error { return nil }))
	for _, identity := range []string{"host/borrowed", "host/old"} {
		check(t, os.Chtimes(filepath.Join(c.entry(identity), identityFile), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	for i, dryRun := range []bool{true, false, false} {
		swept, err := c.Sweep(t.Context(), time.Hour, dryRun, func() (map[string]bool, error) { return map[string]bool{"host/borrowed": true}, nil })
		check(t, err)
		if found := len(swept) == 1 && swept[0].Identity == "host/old" && swept[0].Bytes > 0; found != (i < 2) {
			t.Errorf("sweep %d gave %v", i, swept)
		}
	}
	for identity, want := range map[string]bool{"host/borrowed": true, "host/old": false, "host/recent": true} {
		if _, err := os.Stat(c.Dir(identity)); (err == nil) != want {
			t.Errorf("%s: %v", identity, err)
		}
	}
}

func TestSSHChecksTheHostsKey(t *testing.T) {
	t.Parallel()
	app := gittest.New(t, gittest.Options{}).Repo("app", gittest.Files{"a": "1"})
	newKey := func() (gossh.Signer, []byte) {
		_, private, _ := ed25519.GenerateKey(nil)
		signer, err := gossh.NewSignerFromKey(private)
		check(t, err)
		block, err := gossh.MarshalPrivateKey(private, "")
		check(t, err)
		// As an editor on Windows saves it.
		return signer, []byte(strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	}
	host, _ := newKey()
	reader, readerFile := newKey()
	stranger, strangerFile := newKey()
	server := &ssh.Server{
		PublicKeyHandler: func(_ ssh.Context, key ssh.PublicKey) bool { return ssh.KeysEqual(key, reader.PublicKey()) },
		Handler: func(session ssh.Session) {
			cmd := exec.Command("git", "upload-pack", app.Dir)
			cmd.Stdout = session
			input, _ := cmd.StdinPipe()
			go func() {
				defer input.Close()
				_, _ = io.Copy(input, session)
			}()
			_ = cmd.Run() // git's client says how it went.
		},
	}
	server.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })

	c := open(t, filepath.Join(t.TempDir(), "100% a 'folder'"))
	refresh := func(known gossh.Signer, key []byte) error {
		settings := &config.SandboxManager{Credentials: config.GitCredentials{{
			Match: "*", SSHKey: "key", KnownHosts: knownhosts.Line([]string{listener.Addr().String()}, known.PublicKey()),
		}}}
		r, err := NewRemote(fmt.Sprintf("ssh://git@%s/app.git", listener.Addr()), settings, config.Files{config.SecretFile("key"): key})
		check(t, err)
		return c.Refresh(t.Context(), r)
	}
	wantError(t, refresh(stranger, readerFile), "not in the knownHosts")
	wantError(t, refresh(host, strangerFile), "does not accept the sshKey")
	check(t, refresh(host, readerFile))
	identity := listener.Addr().String() + "/app"
	if _, err := os.Stat(filepath.Join(c.entry(identity), privateDir)); err == nil || !c.Has(t.Context(), identity, "main") {
		t.Error("the key is still on disk, or main is not")
	}
}
