package main

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"jr2.local/effector/internal/place"
	"jr2.local/effector/internal/placetest"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// TestMain lets this binary stand for the program.
func TestMain(m *testing.M) {
	confine.Init()
	if os.Getenv(config.SandboxVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// process is one life of the program.
type process struct {
	*placetest.World
	address string
	runhost *wire.Client
	kill    func()
}

func launch(w *placetest.World) process {
	if runtime.GOOS != "linux" {
		w.Skip("Sandboxes need Linux")
	}
	sandbox := w.Sandbox
	sandbox.Keys = servicetest.Keyring.Files(api.SandboxManager).SandboxKeys(api.SandboxEffector, sandbox.Name)
	variable, _ := json.Marshal(sandbox)
	files := w.Files()
	files[config.CallerPublicFile] = servicetest.Keyring.Files(api.SandboxEffector)[config.CallerPublicFile]
	if err := files.Write(w.Config); err != nil {
		w.Fatal(err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		w.Fatal(err)
	}
	defer listener.Close()
	inherited, _ := listener.File()
	defer inherited.Close()

	cmd := exec.Command(os.Args[0], "--config", w.Config, "--internal", "fd:3", "--work", w.Work, "--repos", w.Repos, "--scratch", w.Scratch)
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{config.SandboxVariable + "=" + string(variable)}, []*os.File{inherited}, w.Output()
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	kill := func() {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		_ = cmd.Wait()
	}
	w.Cleanup(kill)
	return process{w, listener.Addr().String(), servicetest.Client(api.Runhost).Sandbox(sandbox.Name), kill}
}

// run sends a start until it has settled, and returns nil if the process has died.
func (p process) run(id, kind string, request any) (output placetest.Output) {
	data, _ := json.Marshal(request)
	boot, err := wire.CallAt(p.Context(), p.runhost, p.address, api.SandboxEffectorEffects.Poll, api.BootQuery{})
	start := api.EffectStart{ID: id, Boot: boot.ID, NotAfter: time.Hour.Milliseconds(), Kind: kind, Timeout: 60_000, Request: data, Cut: &p.Cut}
	state := api.EffectState{State: api.EffectRunning}
	for err == nil && state.State == api.EffectRunning {
		state, err = wire.CallAt(p.Context(), p.runhost, p.address, api.SandboxEffectorEffects.Start, start)
	}
	_ = json.Unmarshal(state.Output, &output)
	return output
}

func TestItServesOnlyItsOwnSandboxAndKinds(t *testing.T) {
	t.Parallel()
	w := placetest.New(t)
	p := launch(w)
	if tip, err := wire.CallAt(t.Context(), p.runhost, p.address, api.ReadTip, w.Cut); err != nil || tip.Commit != w.Base {
		t.Fatalf("the tip is %+v, %v", tip, err)
	}
	if _, err := wire.CallAt(t.Context(), servicetest.Client(api.Runhost).Sandbox("another"), p.address, api.ReadTip, w.Cut); err == nil {
		t.Error("another Sandbox's key was taken")
	}
	w.Expect(p.run("1", "mcp", nil), placetest.Output{"outcome": "refused", "reason": `no kind "mcp"`})
	w.Expect(p.run("2", "http", map[string]string{"method": "POST", "body": "x"}), placetest.Output{"outcome": "refused", "reason": "only a file"})
}

func TestInstallLeavesAProgramThatRuns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var said []byte
	for _, argv := range [][]string{{os.Args[0], "install", dir}, {dir + "/sandbox-effector", "-version"}} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = []string{config.SandboxVariable + "={}"}
		var err error
		if said, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", argv, err, said)
		}
	}
	if !strings.HasPrefix(string(said), "sandbox-effector ") {
		t.Errorf("the copy said %q", said)
	}
}

func TestAPushThatWasKilledEndsPushedWithOneCommit(t *testing.T) {
	for _, when := range []string{"before it looked", "before the remote took it", "while the remote takes it", "after the remote took it"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			w := placetest.New(t)
			// An ECDSA signature differs each time, so the second try cannot make the same commit.
			w.Secrets["SIGN"] = w.Sh(w.Root, `ssh-keygen -q -t ecdsa -N '' -f key; echo "s@example.com $(cat key.pub)" >signers; cat key`)
			w.Settings.Credentials[0].SignSSHKey, w.Settings.Credentials[0].Signer = "SIGN", config.GitPerson{Name: "S", Email: "s@example.com"}
			w.Cut.Commit = w.Agent("c a; c b")
			request := api.PushRequest{Worktree: w.Cut.Path, Slot: "app", Squash: true, Sign: true, Message: "Fix it"}

			first, left := launch(w), make(chan struct{})
			w.Front.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				if when != "before it looked" && !strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
					w.ServeGit(rw, r)
					return
				}
				defer close(left)
				if when == "after the remote took it" {
					w.ServeGit(httptest.NewRecorder(), r)
				}
				w.Front.Store(nil)
				// The first try's request is held until the second's comes, and then goes first.
				second, served := make(chan struct{}), make(chan struct{})
				if when == "while the remote takes it" {
					w.Front.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
						if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
							close(second)
							<-served
						}
						w.ServeGit(rw, r)
					})))
				}
				first.kill()
				if left <- struct{}{}; when == "while the remote takes it" {
					<-second
					w.ServeGit(httptest.NewRecorder(), r)
					close(served)
				}
				rw.WriteHeader(http.StatusBadGateway)
			})))
			if output := first.run("push/1", api.KindPush, request); output != nil {
				t.Fatalf("the first try ended with %v", output)
			}
			<-left
			if when == "after the remote took it" {
				place.Remove(w.Scratch)
			}

			output := launch(w).run("push/2", api.KindPush, request)
			w.Expect(output, placetest.Output{"outcome": "pushed", "source": w.Cut.Commit, "squashed": "signed"})
			got := w.Sh(w.Remote, "git -c gpg.ssh.allowedSignersFile=$ROOT/signers log --format='%H %s %G?' main.."+placetest.Branch)
			if want := output.Text("published") + " Fix it G"; got != want || output["bundle"] == nil {
				t.Errorf("the remote has %q, want %q and a bundle in %v", got, want, output)
			}
		})
	}
}
