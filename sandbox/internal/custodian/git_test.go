package custodian

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// repository makes one with a commit, and returns git's own server for it, at <prefix>/app.
func (w *world) repository(prefix string) http.Handler {
	root := w.TempDir()
	for _, arguments := range []string{"init -q app", "-C app commit -q --allow-empty -m the-first-commit"} {
		if out, err := w.git(root, strings.Fields(arguments)...); err != nil {
			w.Fatal(out)
		}
	}
	return &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Root: prefix,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}
}

func TestGitSpendsAStandIn(t *testing.T) {
	w := newWorld(t)
	repository := w.repository("/git")
	w.serve("203.0.113.1:443", func(rw http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			http.Error(rw, "a wrong password", http.StatusForbidden)
			return
		}
		repository.ServeHTTP(rw, r)
	})
	w.start()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), []byte(w.sandbox.CA), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := w.git(dir, "-c", "http.proxy="+w.address, "-c", "http.sslCAInfo="+dir+"/ca.pem", "clone", "https://me:"+tokenStandIn+"@example.com/git/app")
	if err != nil {
		t.Fatal(out)
	}
	w.has(must(w.git(dir, "-C", "app", "log")), "the-first-commit")
}

func TestGitFetchesFromOneReplicaAndCannotPush(t *testing.T) {
	w := newWorld(t)
	repository := w.repository("/repos/box-1")
	seen := make(chan string, 64)
	replicas := []string{"192.0.2.2", "192.0.2.3"}
	for _, replica := range replicas {
		w.serve(replica+":8081", func(rw http.ResponseWriter, r *http.Request) {
			seen <- fmt.Sprint(replica, " ", r.URL, " ", r.Header)
			if strings.Contains(r.URL.Path, "/lost/") {
				rw.WriteHeader(http.StatusBadGateway)
				_, _ = io.WriteString(rw, `{"error":"the remote gave nothing"}`)
				return
			}
			r.URL.RawQuery = url.Values{"service": r.URL.Query()["service"]}.Encode()
			repository.ServeHTTP(rw, r)
		})
	}
	// At first the only replica is down.
	w.names["manager.test"] = []string{"192.0.2.1"}
	w.managerAt("manager.test:8081")
	w.start()
	dir, cloned := t.TempDir(), make(chan string)
	go func() {
		out, err := w.git(dir, "-c", "http.extraHeader=Jr2-Stale: ok", "-c", "http.extraHeader=Cookie: its-own", "clone", "-q", "http://"+w.address+"/repos/app")
		cloned <- fmt.Sprint(out, err)
	}()
	w.eventually("it has dialled", func() (dialled bool) {
		w.do(func() {
			if dialled = len(w.dialled) > 0; dialled {
				w.names["manager.test"] = append(replicas, "192.0.2.1")
			}
		})
		return dialled
	})
	if got := <-cloned; got != "<nil>" {
		t.Fatal(got)
	}
	w.has(must(w.git(dir, "-C", "app", "log")), "the-first-commit")
	first := <-seen
	w.has(first, "/repos/box-1/app/info/refs?service=git-upload-pack&stale=ok", "Bearer the-fetch-token", "Git-Protocol:[version=2]")
	w.lacks(first, "its-own")
	for len(seen) > 0 {
		w.has(<-seen, strings.Fields(first)[0]+" /repos/box-1/app/git-upload-pack")
	}

	out, _ := w.git(dir, "-C", "app", "push", "origin", "HEAD:refs/heads/mine")
	w.has(out, "remote: jr2 Custodian: this origin is only for fetching", "push Effect")
	w.has(w.send("GET /repos/%2e%2e%2fbox-2%2fapp/info/refs HTTP/1.1\r\nHost: a\r\n\r\n"), "404", "no Repo Slot")
	if len(seen) > 0 {
		t.Errorf("sandbox-manager got %s", <-seen)
	}
	out, _ = w.git(dir, "ls-remote", "http://"+w.address+"/repos/lost")
	w.has(out, "remote: jr2 Custodian: sandbox-manager: the remote gave nothing")
	w.lacks(<-seen, "stale")
}
