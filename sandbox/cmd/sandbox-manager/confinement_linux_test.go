package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/gittest"
	"jr2.local/kit/servicetest"
)

func TestWorkspaceCodeIsConfined(t *testing.T) {
	asEachUser(t, func(t *testing.T, w *world) {
		w.start(0)
		w.git.Repo("acme/other", gittest.Files{"README": "secret-of-another-repository"})
		otherSpec := w.spec("code")
		otherSpec.Repos[0].URL = w.git.URL + "/acme/other.git"
		other, s := w.ready("other", otherSpec), w.ready("mine", w.spec("full"))
		other.want("echo secret-of-another-sandbox | tee /work/note /tmp/note /dev/shm/note | wc -l", "1")

		// What it is for.
		s.want("cat /work/app/default/README /work/app/default/.git/objects/info/alternates; id -un; hostname; nproc; ls /repos",
			"first\n/repos/app/objects\nagent\nmine\n1\napp")
		s.want(`touch /work/a /tmp/a ~/a /dev/shm/a && mkdir /work/d && mv /work/a /work/d && echo "${HELD:0:13}"`, "jr2-stand-in-")
		tip := w.app.Commit("main", "Second", gittest.Files{"README": "second\n"})
		s.want("cd /work/app/default && git fetch -q && git rev-parse origin/main", tip)

		// Files.
		home, _ := os.UserHomeDir()
		for _, path := range []string{w.dir + "/.env", w.dir + "/.jr2", other.folder(), home, "/etc/shadow", "/etc/ssh", "/var", "/work/note", "/tmp/note", "/dev/shm/note"} {
			s.want(fmt.Sprintf("test -e %q || echo absent", path), "absent")
		}
		s.want(`env | grep -e secret- -e JR2_SANDBOX; grep -rsl -e 'secret-''that' -e 'secret-''of' -e 'PRIVATE ''KEY' /work /tmp /repos /run/config /etc/passwd /proc/[0-9]*/environ`, "")
		s.want("for f in /proc/1/environ /proc/1/mem /proc/1/fd/2; do head -c1 $f 2>/dev/null && echo $f; done", "")
		s.want("ls /proc/self/fd | xargs", "0 1 2 3")
		s.want("for d in / /usr /usr/bin /etc /dev /repos/app /repos/app/objects /run/jr2; do touch $d/x 2>/dev/null && echo $d; done", "")

		// Privileges.
		s.want(`grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | cut -f2 | uniq | xargs; ulimit -Hu | awk '{print $1 <= 4096}'`, "0000000000000000 1 2\n1")
		s.want("unshare --user true 2>/dev/null || echo refused", "refused")
		if info, err := os.Stat(filepath.Join(s.folder(), "work/d")); err != nil || info.Sys().(*syscall.Stat_t).Uid == 0 {
			t.Errorf("Workspace code is root outside, or %v", err)
		}
		s.want(fmt.Sprintf("grep -l sandbox-''manager /proc/[0-9]*/comm; test -e /proc/%d/cwd/record.json || echo unseen", s.supervisor()), "unseen")

		// The network. Each address is one that this test listens on.
		store, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer store.Close()
		go func() {
			_ = http.Serve(store, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("Workspace code has reached this machine") }))
		}()
		s.want("tail -n +3 /proc/net/dev | grep -c '^ *lo:'; tail -n +2 /proc/net/route", "1")
		for _, address := range []string{store.Addr().String(), w.ports[0].Address(), other.Sandboxd, s.Effector} {
			if address == config.CustodianAddress {
				continue // The manager has drawn that port by chance.
			}
			s.want(fmt.Sprintf("(: </dev/tcp/%s) 2>/dev/null || echo closed", strings.Replace(address, ":", "/", 1)), "closed")
			s.want(fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/15001; printf 'CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n' >&3; head -c12 <&3`, address), "HTTP/1.1 403")
		}

		// Whatever it does to its files, a release removes them.
		runs := s.leaveProcess()
		s.want(fmt.Sprintf("cd /work; ln -s %q out; for i in {1..30}; do mkdir %s; cd $_; done; mkdir -p x/y; touch x/y/z; chmod 500 x/y; chmod 0 x /tmp /work",
			w.dir, strings.Repeat("d", 200)), "")
		w.release(s.name)
		trash, _ := os.ReadDir(filepath.Join(w.state, "trash"))
		if _, err := os.Stat(s.folder()); err == nil || len(trash) > 0 || runs() {
			t.Errorf("after the release: the folder gives %v, the trash has %v, and a process runs: %v", err, trash, runs())
		}
		if _, err := os.Stat(filepath.Join(w.dir, ".env")); err != nil {
			t.Error("the removal has followed a link")
		}
	})
}

func TestMachineThatCannotConfineRunsNoSandbox(t *testing.T) {
	t.Parallel()
	if output, err := exec.Command("unshare", "--map-root-user", "sh", "-c", "echo 0 >/proc/sys/user/max_user_namespaces").CombinedOutput(); err != nil || confine.Check() != nil {
		t.Skipf("this needs a kernel that confines: %s", output)
	}
	w := newWorld(t, os.Geteuid())
	w.cannotConfine = true
	w.start(0)
	wantOver(t, w.settle("mine", w.spec("code")), api.SandboxFailed, "", "sysctl -w user.max_user_namespaces")
	if made, _ := os.ReadDir(filepath.Join(w.state, "sandboxes")); len(made) > 0 {
		t.Errorf("it has made %v", made)
	}
}

func TestSandboxEffectorReadsTheWorkAndAloneHasItsSecrets(t *testing.T) {
	asEachUser(t, func(t *testing.T, w *world) {
		w.start(0)
		s := w.ready("mine", w.spec("full"))
		commit := s.bash(`umask 077; cd /work/app/default && git worktree add -q -b task ../task && cd ../task &&
			echo mended >README && git commit -qam Mend && git rev-parse HEAD`)

		output := s.effect(api.KindPush, api.PushRequest{Worktree: "/work/app/task", Slot: "app"}, commit)
		if w.app.Tip("task") != commit {
			t.Errorf("the push of %s gave %s", commit, output)
		}

		deploy := func() string {
			return s.effect(api.KindCommand, api.CommandRequest{
				Worktree: "/work/app/task", Tail: 1000, Env: map[string]api.EnvValue{"KEY": {Secret: "deploy"}},
				Argv: []string{"bash", "-c", `exec 3<>/dev/tcp/127.0.0.1/15001; printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3
					echo $(cat README) ${#KEY} $(tail -1 <&3) $(cat /run/config/secret.git 2>/dev/null || echo closed)`},
			}, commit)
		}
		if output := deploy(); !strings.Contains(output, fmt.Sprint("mended ", len(deployValue), " ok closed")) {
			t.Fatalf("the command gave %s", output)
		}
		w.deploy = deployValue + "-rotated"
		w.converge()
		servicetest.Eventually(t, "the command gets the new secret", func() bool { return strings.Contains(deploy(), fmt.Sprint("mended ", len(w.deploy))) })
	})
}

func TestACredentialedCommandKeepsToTheSandboxsSize(t *testing.T) {
	t.Parallel()
	w := newWorld(t, os.Geteuid())
	small := w.settings.Workspaces["full"]
	small.Size.MemoryBytes, small.Size.DiskBytes = 32<<20, 4<<20
	w.settings.Workspaces["full"] = small
	w.start(0)
	s := w.ready("mine", w.spec("full"))
	s.want("git -C /work/app/default worktree add -q -b task ../task", "")
	for script, reason := range map[string]string{
		"for i in {1..6}; do head -c 1000000 /dev/urandom >$i; done; sleep 1000": "disk limit of 4 MiB",
		"(head -c 64000000 /dev/zero; sleep 1000) | tail":                        "memory limit of 32 MiB",
	} {
		request := api.CommandRequest{Worktree: "/work/app/task", Env: map[string]api.EnvValue{"KEY": {Secret: "deploy"}}, Argv: []string{"bash", "-c", script}}
		if output := s.effect(api.KindCommand, request, ""); !strings.Contains(output, `"killed"`) || !strings.Contains(output, reason) {
			t.Errorf("%s gave %s", script, output)
		}
	}
}
