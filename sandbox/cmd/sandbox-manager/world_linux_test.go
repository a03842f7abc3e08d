package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
	programs "jr2.local/kit/local"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

const (
	gitToken    = "secret-that-reads-git"
	heldValue   = "secret-that-is-held"
	deployValue = "secret-that-deploys"
	// ordinaryUser runs the manager where the tests themselves run as root.
	ordinaryUser = 60999
)

// bin has the real programs, where any user can run them.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "jr2-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin+"/", "./sandbox/cmd/...", "./effector/cmd/sandbox-effector")
	build.Dir, build.Env = "../../..", append(os.Environ(), "CGO_ENABLED=0", "GOWORK=")
	// `make test` has just built them, and says so by putting its folder on PATH.
	if made, _ := filepath.Abs("../../../bin"); slices.Contains(filepath.SplitList(os.Getenv("PATH")), made) {
		build = exec.Command("install", "sandbox-manager", "sandboxd", "custodian", "sandbox-effector", bin)
		build.Dir = made
	}
	if output, err := build.CombinedOutput(); err != nil || os.Chmod(bin, 0o755) != nil {
		panic(string(output))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// asEachUser runs test as whoever runs the tests, and for root also as an ordinary user.
func asEachUser(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	users := []int{os.Geteuid()}
	if users[0] == 0 {
		users = append(users, ordinaryUser)
	}
	for _, uid := range users {
		t.Run(fmt.Sprint("uid ", uid), func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, uid))
		})
	}
}

// world is an Instance folder as `jr2 dev` lays it out, and a git server.
type world struct {
	t          *testing.T
	uid        int
	dir, state string
	git        *gittest.Server
	app        *gittest.Repo
	ports      [2]*programs.Port
	settings   config.SandboxManager
	deploy     string
	// cannotConfine runs the manager where no user namespace can be made.
	cannotConfine bool
	runhost       *wire.Client
}

func newWorld(t *testing.T, uid int) *world {
	top, err := os.MkdirTemp("", "jr2-world-") //nolint:usetesting // Another user must be able to enter it.
	check(t, err)
	// Deeper than a Unix socket's path can be.
	w := &world{t: t, uid: uid, dir: filepath.Join(top, strings.Repeat("a café's ", 12)), deploy: deployValue}
	w.state = filepath.Join(w.dir, ".jr2", "sandbox")
	check(t, os.MkdirAll(w.dir, 0o700))
	check(t, os.WriteFile(filepath.Join(w.dir, ".env"), []byte("TOKEN="+gitToken), 0o644))
	check(t, os.Chmod(top, 0o755))
	t.Cleanup(func() {
		if _, err := os.Stat(w.state); err == nil {
			w.suspend()
		}
		if logs, _ := filepath.Glob(w.state + "/sandboxes/*/log"); t.Failed() {
			for _, log := range logs {
				text, _ := os.ReadFile(log)
				t.Logf("%s:\n%s", filepath.Base(filepath.Dir(log)), text)
			}
		}
		check(t, os.RemoveAll(top))
	})

	w.git = gittest.New(t, gittest.Options{Token: gitToken})
	w.app = w.git.Repo("acme/app", gittest.Files{"README": "first\n"})
	var addresses []string
	for i := range w.ports {
		w.ports[i], err = programs.ReserveFreePort()
		check(t, err)
		t.Cleanup(w.ports[i].Release)
		addresses = append(addresses, w.ports[i].Address())
	}
	w.runhost = servicetest.Client(api.Runhost, addresses...)
	size := api.Size{MemoryBytes: 1 << 30, MilliCPU: 1000, DiskBytes: 1 << 30}
	w.settings = config.SandboxManager{
		Common: config.Common{Peers: map[api.Service][]string{api.SandboxManager: addresses}},
		Workspaces: map[string]config.Workspace{
			"bare": {Size: size},
			"code": {Size: size, Repos: map[string]string{"app": ""}},
			"full": {Size: size, Repos: map[string]string{"app": w.app.URL}, Held: []string{"HELD"}, Effector: true},
		},
		Credentials: config.GitCredentials{{Match: strings.TrimPrefix(w.git.URL, "http://") + "/acme", Token: "git"}},
		LeaseMs:     time.Hour.Milliseconds(),
	}
	return w
}

func (w *world) configDir(name api.Service) string {
	return filepath.Join(w.dir, ".jr2", "config", string(name))
}

// converge writes the config folders.
func (w *world) converge() {
	folders := map[api.Service]config.Files{
		api.SandboxManager: servicetest.Files(w.t, api.SandboxManager, w.settings, config.Files{"secret.git": []byte(gitToken)}),
		config.FolderOf(api.SandboxEffector, "full"): servicetest.Files(w.t, api.SandboxEffector,
			config.SandboxEffector{CommandSecrets: []string{"deploy"}, Credentials: w.settings.Credentials},
			config.Files{"secret.git": []byte(gitToken), "secret.deploy": []byte(w.deploy)}),
	}
	for key := range w.settings.Workspaces {
		held := map[string]config.Binding{"HELD": {Hosts: []string{"bound.invalid:443"}, Headers: []string{"authorization"}}}
		if key != "full" {
			held = nil
		}
		folders[config.FolderOf(api.Custodian, key)] = servicetest.Files(w.t, api.Custodian,
			config.Custodian{Common: w.settings.Common, Held: held}, config.Files{"secret.HELD": []byte(heldValue)})
	}
	for name, files := range folders {
		check(w.t, files.Write(w.configDir(name)))
	}
	check(w.t, os.Chown(w.dir, w.uid, -1))
	check(w.t, os.Chown(filepath.Join(w.dir, ".jr2"), w.uid, -1))
	check(w.t, filepath.WalkDir(w.configDir(""), func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, w.uid, -1) }))
}

func (w *world) command(args ...string) *exec.Cmd {
	// The strictest umask that people use must keep nothing from a Sandbox, and an open file give it nothing.
	script := `umask 077 && exec "$@" 9<.env`
	if w.cannotConfine {
		script = `exec unshare --map-root-user sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"' sh "$@"`
	}
	cmd := exec.Command("sh", append([]string{"-c", script, "sh", bin + "/sandbox-manager", "--provider", "local", "--state", w.state}, args...)...)
	cmd.Dir, cmd.Env = w.dir, []string{"PATH=" + os.Getenv("PATH"), "A_VARIABLE=secret-of-the-environment"}
	if w.uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	}
	return cmd
}

// start runs replica 0 or 1, and returns what kills it.
func (w *world) start(replica int) (kill func()) {
	if _, err := os.Stat(w.configDir(api.SandboxManager)); err != nil {
		w.converge()
	}
	cmd := w.command("--config", w.configDir(api.SandboxManager), "--internal", w.ports[replica].Address(), "--log-level", "warn")
	cmd.Stderr = w.t.Output()
	if err := cmd.Start(); errors.Is(err, fs.ErrPermission) && w.uid != os.Geteuid() {
		w.t.Skip("an ordinary user cannot reach the temp folder")
	} else {
		check(w.t, err)
	}
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	w.t.Cleanup(kill)
	servicetest.Eventually(w.t, "the manager answers", func() bool {
		_, err := wire.CallAt(w.t.Context(), w.runhost, w.ports[replica].Address(), api.HoldSandbox, api.SandboxHold{Name: "none"})
		return err == nil
	})
	return kill
}

func (w *world) suspend() {
	if output, err := w.command("--suspend").CombinedOutput(); err != nil {
		w.t.Errorf("suspend: %v: %s", err, output)
	}
}

func (w *world) spec(workspace string) *api.SandboxSpec {
	spec := &api.SandboxSpec{Workspace: workspace, Run: "run", Workflow: "test"}
	if workspace != "bare" {
		spec.Repos = []api.Repo{{Slot: "app", URL: w.app.URL}}
	}
	return spec
}

func (w *world) hold(hold api.SandboxHold) api.SandboxState {
	w.t.Helper()
	state, err := wire.Call(w.t.Context(), w.runhost, api.HoldSandbox, hold)
	check(w.t, err)
	if strings.Contains(state.Message, "this machine cannot confine") && !w.cannotConfine {
		w.t.Skip(state.Message)
	}
	return state
}

// settle holds a Sandbox as runhost does, until it is ready or over.
func (w *world) settle(name string, spec *api.SandboxSpec) (state api.SandboxState) {
	w.t.Helper()
	servicetest.Eventually(w.t, name+" is ready or over", func() bool {
		state = w.hold(api.SandboxHold{Name: name, Create: spec, Phase: state.Phase})
		return state.Phase == api.SandboxReady || state.Phase == api.SandboxFailed || state.Phase == api.SandboxLost
	})
	return state
}

func (w *world) release(name string) {
	w.t.Helper()
	_, err := wire.Call(w.t.Context(), w.runhost, api.ReleaseSandbox, api.SandboxName{Name: name})
	check(w.t, err)
}
