package command_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"jr2.local/effector/internal/command"
	"jr2.local/effector/internal/placetest"
	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/servicetest"
)

func TestMain(m *testing.M) {
	confine.Init()
	os.Exit(m.Run())
}

const token = "deploy-token-1"

type out = placetest.Output

type world struct{ *placetest.World }

func newWorld(t *testing.T) world {
	if err := confine.Check(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	w := world{placetest.New(t)}
	w.Secrets["DEPLOY"], w.Secrets["KEY"] = token+"\n", "line one\nline two\n"
	w.Settings.CommandSecrets = []string{"DEPLOY", "KEY"}
	return w
}

func script(text string) api.CommandRequest {
	return api.CommandRequest{
		Argv: []string{"sh", "-c", text}, Worktree: "/work/app/task", Tail: 4096, Env: map[string]api.EnvValue{"TOKEN": {Secret: "DEPLOY"}},
	}
}

func (w world) run(request api.CommandRequest, want out) out {
	w.Helper()
	got := w.Boot(command.Kind).Run(request)
	w.Expect(got, want)
	return got
}

func TestItRunsACommitAndSaysIfTheWorktreeHadMore(t *testing.T) {
	w := newWorld(t)
	first := w.Agent(`printf '#!/bin/sh\necho "$1" $(cat README) $(git log --format=%%s)\n' >run; chmod +x run; echo ignored >.gitignore; git add .; git commit -qm First`)
	second := w.Agent("echo changed >README; git commit -qam Second; touch ignored")
	request := script("")
	request.Argv = []string{"./run", "$HOME; *"}
	w.run(request, out{"outcome": "exited", "code": 0, "tail": "$HOME; * changed Second\n", "commit": second, "dirty": false, "log": nil})

	w.Agent(`echo uncommitted >README; printf '#!/bin/sh\ntouch %s/ran\n' $ROOT >../trap; chmod +x ../trap; echo '* filter=trap' >.gitattributes
		git config core.fsmonitor $PWD/../trap; git config filter.trap.clean $PWD/../trap`)
	w.run(request, out{"tail": "$HOME; * changed Second\n", "dirty": true})
	if _, err := os.Stat(w.Root + "/ran"); err == nil {
		t.Error("a program of the Agent's config ran")
	}
	request.SHA = first
	w.run(request, out{"tail": "$HOME; * hello First\n", "commit": first})
	request.SHA, w.Cut.Branch, w.Cut.Commit = "", "", first
	w.run(request, out{"commit": first, "dirty": true})
}

func TestItGetsOnlyItsOwnSecretsAndFiles(t *testing.T) {
	w := newWorld(t)
	if err := w.Files().Write(w.Config); err != nil {
		t.Fatal(err)
	}
	request := script(`env | cut -d= -f1 | grep -vx 'PWD\|SHLVL\|_' | sort | xargs; echo "$TEXT" $TOKEN ${#TOKEN}; wc -l <$FILE >/dev/stderr; echo $TOKEN | base64 | cut -c1-8
		for own in . $HOME $TMPDIR; do mkdir $own/a; touch $own/a/b; chmod 0 $own/a; done
		for closed in ` + w.Config + `/secret.PUSH ` + w.Worktree + `/README ` + w.Repos + `/app/HEAD /proc/$PPID/cmdline ` + fmt.Sprintf("/proc/%d/environ", os.Getpid()) + `; do
			cat $closed >/dev/null 2>&1 && echo read $closed
		done
		for closed in $FILE ` + w.Worktree + `/new ` + w.Scratch + `/new; do (echo >>$closed) 2>/dev/null && echo wrote $closed; done; exit 3`)
	request.Env["FILE"], request.Env["TEXT"] = api.EnvValue{SecretFile: "KEY"}, api.EnvValue{Text: "é = $x"}
	w.run(request, out{"outcome": "exited", "code": 3, "tail": "FILE HOME PATH TEXT TMPDIR TOKEN\né = $x [secret] 14\n2\nZGVwbG95\n"})
	if left, _ := os.ReadDir(w.Scratch + "/tmp"); len(left) > 0 {
		t.Errorf("the scratch still has %v", left)
	}
}

func TestWhatCannotStartExitsWith127(t *testing.T) {
	w := newWorld(t)
	for reason, spoil := range map[string]func(*api.CommandRequest){
		"has cut no Worktree":    func(r *api.CommandRequest) { r.Worktree = "/work/app/default" },
		"has no secret PUSH":     func(r *api.CommandRequest) { r.Env["X"] = api.EnvValue{SecretFile: "PUSH"} },
		"may not set PATH":       func(r *api.CommandRequest) { r.Env["PATH"] = api.EnvValue{Text: "."} },
		"the name of a variable": func(r *api.CommandRequest) { r.Env["../x"] = api.EnvValue{SecretFile: "KEY"} },
		"holds a NUL":            func(r *api.CommandRequest) { r.Argv[2] = "\x00" },
		"argv is empty":          func(r *api.CommandRequest) { r.Argv = nil },
		"full id of a commit":    func(r *api.CommandRequest) { r.SHA = "--all" },
		"could not be read":      func(r *api.CommandRequest) { r.SHA = strings.Repeat("a", 40) },
		"was not found":          func(r *api.CommandRequest) { r.Argv = []string{"no-such-program"} },
		"request is larger":      func(r *api.CommandRequest) { r.Argv[2] = strings.Repeat("x", api.MaxEffectRequest) },
	} {
		request := script("echo ran")
		spoil(&request)
		if tail := w.run(request, out{"outcome": "exited", "code": 127}).Text("tail"); !strings.Contains(tail, reason) {
			t.Errorf("the tail is %q, want %q", tail, reason)
		}
	}
}

func TestOutputIsScrubbedBeforeItIsCut(t *testing.T) {
	w := newWorld(t)
	request := script(`echo first $TOKEN; seq 100000; printf 'é%.5s' $TOKEN; printf %s "${TOKEN#?????}" >&2; printf end`)
	request.Tail = 12
	log := w.run(request, out{"tail": "é[secret]end"}).Text("log")
	if len(log) > 256<<10 || !strings.HasPrefix(log, "first [secret]\n1\n") || !strings.HasSuffix(log, "100000\né[secret]end") {
		t.Errorf("the log has %d bytes, and begins %.30q", len(log), log)
	}
}

func TestALimitEndsIt(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   out
	}{
		"output": {"yes " + strings.Repeat(".", 200), out{"outcome": "killed", "reason": "64 MiB"}},
		"disk":   {"for i in 1 2 3 4; do head -c 600000 /dev/urandom >$TMPDIR/$i; done; exec sleep 600", out{"outcome": "killed", "reason": "disk"}},
		"signal": {"kill -SEGV $$", out{"outcome": "killed", "signal": "SIGSEGV", "reason": nil}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Sandbox.Size.DiskBytes = 1 << 20
			w.run(script(c.script), c.want)
		})
	}
	t.Run("time", func(t *testing.T) {
		b := newWorld(t).Boot(command.Kind)
		start := b.Starting(script("sleep 600"))
		start.Timeout = 500
		if got := b.Await(start); got["outcome"] != "timeout" {
			t.Errorf("the output is %v", got)
		}
	})
}

func TestAStopAsksFirstAndLeavesNoProcess(t *testing.T) {
	w := newWorld(t)
	b, marker := w.Boot(command.Kind), "6"+fmt.Sprint(os.Getpid())
	start := b.Starting(script(`trap 'echo tidied; exit 9' TERM; setsid sh -c 'touch ready; exec sleep ` + marker + `' & wait`))
	output := make(chan out)
	go func() { output <- b.Await(start) }()
	servicetest.Eventually(t, "the command runs", func() bool {
		found, _ := filepath.Glob(b.Place.Temp() + "/*/own/checkout/ready")
		return len(found) > 0
	})
	polled, _ := b.Poll(t.Context(), api.BootQuery{})
	if _, err := b.Stop(t.Context(), api.EffectStop{ID: start.ID, Boot: polled.ID}); err != nil {
		t.Fatal(err)
	}
	w.Expect(<-output, out{"outcome": "exited", "code": 9, "tail": "tidied\n"})
	if left := w.Sh(w.Root, `grep -las '^sleep.`+marker+`' /proc/[0-9]*/cmdline || true`); left != "" {
		t.Errorf("%s is left", left)
	}
}

func TestItWaitsForAPush(t *testing.T) {
	w := newWorld(t)
	b := w.Boot(command.Kind)
	_, end, _ := b.Place.Alone(t.Context())
	defer end()
	start := b.Starting(script("echo ran"))
	start.Timeout = 50
	w.Expect(b.Await(start), out{"outcome": "timeout", "reason": "was still running", "commit": nil})
}

func TestLocallyItsOnlyWayOutIsTheCustodian(t *testing.T) {
	w := newWorld(t)
	if err := exec.Command("unshare", "-Unpf", "true").Run(); err != nil {
		t.Skip("this kernel gives no user namespace: ", err)
	}
	w.Sandbox.CustodianSocket = w.Root + "/custodian"
	listener, err := net.Listen("unix", w.Sandbox.CustodianSocket)
	if err != nil {
		t.Fatal(err)
	}
	custodian := &http.Server{Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { fmt.Fprintln(rw, "proxied", r.Host) })}
	go func() { _ = custodian.Serve(listener) }()
	defer custodian.Close()
	// curl's 7 is a failure to connect, here to the test's own git server.
	w.run(script(`curl -s http://deploys.invalid/; git status --short; curl -s `+w.Sandbox.Repos[0].URL), out{"code": 7, "tail": "proxied deploys.invalid\n"})
}
