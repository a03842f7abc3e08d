package push_test

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"jr2.local/effector/internal/place"
	"jr2.local/effector/internal/placetest"
	"jr2.local/effector/internal/push"
)

func (w world) front(handle http.HandlerFunc) { w.Front.Store(&handle) }

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

func TestWhatTheRemoteRefusesIsRejectedAndScrubbed(t *testing.T) {
	w := newWorld(t)
	source := w.Agent("c a")
	w.write("words", "\x1b[31mprotected: "+placetest.Token+"\n"+strings.Repeat("and so on\n", 10_000))
	w.Sh(w.Remote, `mkdir -p hooks; printf '#!/bin/sh\ncat %s/words; exit 1\n' $ROOT >hooks/pre-receive; chmod +x hooks/*`)
	got := w.push(source, with{}, out{"outcome": "rejected", "stage": "push", "reason": "(pre-receive hook declined): remote: [31mprotected: [secret]"})
	if detail := got.Text("detail"); len(detail) > 4096 || !strings.Contains(detail, "protected: [secret]") {
		t.Errorf("the detail is %q", detail)
	}

	for _, at := range []string{"service=git-receive-pack", "/git-receive-pack"} {
		w.front(func(rw http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.RequestURI, at) {
				rw.WriteHeader(http.StatusForbidden)
			} else {
				w.ServeGit(rw, r)
			}
		})
		w.push(source, with{}, out{"outcome": "rejected", "stage": "push", "reason": "403"})
	}
	w.Secrets["PUSH"] = "another-token"
	w.push(source, with{}, out{"outcome": "rejected", "stage": "fetch", "reason": "does not accept the token"})
	w.log("%s", "")
}

func TestATokenForAnyHostDoesNotGoToARunsURL(t *testing.T) {
	w := newWorld(t)
	w.Sandbox.PerRun = []string{"app"}
	w.front(func(http.ResponseWriter, *http.Request) { t.Error("the remote was asked") })
	w.push(w.Base, with{}, out{"outcome": "rejected", "stage": "start", "reason": "write a match that names the host"})
	w.Front.Store(nil)
	w.Settings.Credentials[0].Match = strings.TrimSuffix(strings.TrimPrefix(w.Sandbox.Repos[0].URL, "http://"), "/app.git")
	w.push(w.Base, with{}, out{"outcome": "pushed"})
}

func TestASquashLeavesThePullRequestThatIsItsBase(t *testing.T) {
	w := newWorld(t)
	w.Sandbox.Repos[0].Ref = "refs/pull/7/head"
	source := w.Agent("c theirs; git push -q $ROOT/app.git HEAD:refs/pull/7/head; c a; c b")
	w.push(source, with{Squash: true, Sign: true, Message: "Ours"}, out{"outcome": "pushed", "newCommits": 1})
	w.log("%s %G?", "Ours G\nAdd theirs N")
}

func TestAnyBranchThatCanBeCutIsPushed(t *testing.T) {
	w := newWorld(t)
	w.Cut.Branch = "fix/café+#7"
	source := w.Agent("git checkout -qb 'fix/café+#7'; c a")
	w.push(source, with{SHA: source, Force: true, Sign: true}, out{"outcome": "pushed", "newCommits": 1})
	if got := w.Sh(w.Remote, "git log -1 --format=%s 'fix/café+#7'"); got != "Add a" {
		t.Errorf("the remote's branch has %q", got)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	w := newWorld(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	w.front(func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, elsewhere.URL+r.RequestURI, http.StatusFound)
	})
	w.push(w.Base, with{}, out{"outcome": "rejected", "stage": "fetch", "reason": "302"})
}

func TestHTTPSTrustsTheInstancesBundle(t *testing.T) {
	w := newWorld(t)
	server := httptest.NewUnstartedServer(w.ServeGit)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	w.Sandbox.Repos[0].URL = server.URL + "/app.git"
	w.push(w.Base, with{}, out{"outcome": "rejected", "stage": "fetch", "reason": "certificate"})
	w.Settings.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.push(w.Base, with{}, out{"outcome": "pushed", "newCommits": 0, "unchanged": nil})
}

func TestSSHChecksTheHost(t *testing.T) {
	w := newWorld(t)
	host, _ := newKey(t)
	user, private := newKey(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &ssh.Server{
		HostSigners:      []ssh.Signer{host},
		PublicKeyHandler: func(_ ssh.Context, key ssh.PublicKey) bool { return ssh.KeysEqual(key, user.PublicKey()) },
		Handler: func(s ssh.Session) {
			cmd := exec.Command("git", strings.TrimPrefix(s.Command()[0], "git-"), w.Root+s.Command()[1])
			cmd.Stdout, cmd.Stderr = s, s.Stderr()
			in, _ := cmd.StdinPipe()
			go func() { _, _ = io.Copy(in, s); in.Close() }()
			_ = cmd.Run()
			_ = s.Exit(cmd.ProcessState.ExitCode())
		},
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	address := listener.Addr().String()
	w.Sandbox.Repos[0].URL, w.Secrets["KEY"] = "ssh://git@"+address+"/app.git", private
	w.Scratch += " with a space"
	entry, source := &w.Settings.Credentials[0], w.Agent("c a")
	entry.SSHKey = "KEY"

	w.push(source, with{}, out{"outcome": "rejected", "stage": "start", "reason": "no knownHosts"})
	entry.KnownHosts = knownhosts.Line([]string{address}, user.PublicKey())
	w.push(source, with{}, out{"outcome": "rejected", "stage": "fetch", "reason": "not in the knownHosts"})
	entry.KnownHosts = knownhosts.Line([]string{address}, host.PublicKey()) + "\r\n"
	w.push(source, with{}, out{"outcome": "pushed", "published": source})
	w.log("%s", "Add a")
}

func TestForceSparesWhatCameAfterItLooked(t *testing.T) {
	w := newWorld(t)
	w.other("main", branch, "seen")
	unseen := w.other(branch, "aside", "unseen")
	w.front(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("service") == "git-receive-pack" {
			w.write("app.git/refs/heads/"+branch, unseen+"\n")
		}
		w.ServeGit(rw, r)
	})
	w.push(w.Agent("c a"), with{Force: true}, out{"outcome": "rejected", "stage": "push", "reason": "stale info"})
	w.log("%s", "Add unseen\nAdd seen")
}

func TestALostAnswerIsSettledByTheRemoteOrIsUnknown(t *testing.T) {
	w := newWorld(t)
	var take, staysAway, away atomic.Bool
	w.front(func(rw http.ResponseWriter, r *http.Request) {
		switch {
		case away.Load():
			rw.WriteHeader(http.StatusBadGateway)
		case isPush(r):
			if take.Load() {
				w.ServeGit(httptest.NewRecorder(), r)
			}
			away.Store(staysAway.Load())
			rw.WriteHeader(http.StatusBadGateway)
		default:
			w.ServeGit(rw, r)
		}
	})
	source, request := w.Agent("c a"), with{Squash: true, Sign: true, Message: "Once"}
	w.push(source, request, out{"outcome": "unknown", "reason": "502"})
	take.Store(true)
	w.push(source, request, out{"outcome": "pushed", "newCommits": 1})

	// A repeat that cannot look does not say that nothing was pushed, and one that can gives the first try's answer.
	staysAway.Store(true)
	b, start := w.starting(w.Agent("c b"), request)
	w.Expect(b.Await(start), out{"outcome": "unknown"})
	w.Expect(w.Boot(push.Kind).Await(start), out{"outcome": "unknown", "reason": "an earlier try may have gone out"})
	away.Store(false)
	w.other(branch, branch, "theirs")
	repeat := w.Boot(push.Kind).Await(start)
	w.Expect(repeat, out{"outcome": "pushed", "newCommits": 1, "unchanged": nil})
	w.sync(repeat)

	// With the scratch gone too, it finds its commit on the remote.
	place.Remove(w.Scratch)
	w.Expect(w.Boot(push.Kind).Await(start), out{"outcome": "pushed", "published": repeat["published"], "via": "cherry", "unchanged": true})
	w.log("%s %G?", "Add theirs N\nOnce G\nOnce G")
}

func TestAnotherCommitUnderAnEarlierPushsIDIsPushed(t *testing.T) {
	w := newWorld(t)
	b, first := w.starting(w.Agent("c a"), with{})
	w.Expect(b.Await(first), out{"outcome": "pushed"})
	source := w.Agent("c b")
	b, second := w.starting(source, with{})
	second.ID = first.ID
	w.Expect(b.Await(second), out{"outcome": "pushed", "published": source})
}

func TestAPushEndsAtItsTimeoutAndWaitsForACommand(t *testing.T) {
	w := newWorld(t)
	w.front(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	b, start := w.starting(w.Base, with{})
	_, end, _ := b.Place.Share(t.Context())
	start.Timeout = 100
	w.Expect(b.Await(start), out{"outcome": "rejected", "stage": "start", "reason": "was still running"})
	end()
	start.ID = "next"
	w.Expect(b.Await(start), out{"outcome": "rejected", "reason": "the timeout passed"})
	if left, _ := os.ReadDir(b.Place.Temp()); len(left) > 0 {
		t.Errorf("the scratch still has %v", left)
	}
}
