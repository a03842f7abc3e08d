// Package localtest runs the verbs that work on an Instance folder, `jr2 dev` with the real services.
package localtest

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"jr2.local/cli/internal/command"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/local"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"jr2": func() { os.Exit(command.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[worldKey{}] = &world{t: t, script: env.T()}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dev": startDev, "halt": stopDev, "crash": crash, "await": await, "target": startTarget, "stores": startStores,
			"expand": expand, "capture": capture, "environments": startEnvironments, "unconfined": skipUnconfined,
		},
	})
}

type worldKey struct{}

// world is what one script has running.
type world struct {
	t      *testing.T
	script testscript.T
	dev    *local.Process
}

// linkServices puts the services of $JR2_BIN, or else of bin, in the folder that testscript made for this test's jr2.
var linkServices = sync.OnceValue(func() error {
	jr2, err := exec.LookPath("jr2")
	bin, binErr := filepath.Abs(cmp.Or(os.Getenv("JR2_BIN"), "../../../../bin"))
	for _, service := range slices.Concat(api.Services, api.SandboxPrograms) {
		err = errors.Join(err, os.Symlink(filepath.Join(bin, string(service)), filepath.Join(filepath.Dir(jr2), string(service))))
	}
	return errors.Join(err, binErr)
})

func eventually(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s; jr2 dev said:\n%s", what, ts.ReadFile("dev.log"))
		}
	}
}

// startDev runs `jr2 dev` with its output in dev.log, waits until it is ready, and sets $PORT and
// $EFFECTOR, which is an effector's pid. Arguments are variables to pass on.
func startDev(ts *testscript.TestScript, _ bool, variables []string) {
	ts.Check(linkServices())
	log, err := os.Create(ts.MkAbs("dev.log"))
	ts.Check(err)
	defer log.Close()
	dev, err := local.Program{KillSignal: syscall.SIGKILL, StopSignal: syscall.SIGKILL, Command: func() *exec.Cmd {
		cmd := exec.Command("jr2", "dev", "--port", "0")
		cmd.Dir, cmd.Env = ts.MkAbs("."), append([]string{"PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE")}, variables...)
		return cmd
	}}.Start(log)
	ts.Check(err)
	w := ts.Value(worldKey{}).(*world)
	w.dev = dev
	ts.Defer(func() { dev.Stop(w.t.Context()) })

	eventually(ts, "dev.json", func() bool {
		select {
		case <-dev.Done():
			ts.Fatalf("jr2 dev ended (%v):\n%s", dev.Wait(), ts.ReadFile("dev.log"))
		default:
		}
		_, err := devstate.Read(ts.MkAbs(".jr2"))
		return err == nil
	})
	ts.Setenv("EFFECTOR", fmt.Sprint(process(ts, "effector").PID))
	ts.Setenv("PORT", process(ts, "envoy").Address[len("127.0.0.1:"):])
}

func process(ts *testscript.TestScript, name string) devstate.Process {
	running, err := devstate.Read(ts.MkAbs(".jr2"))
	ts.Check(err)
	return running.Processes[slices.IndexFunc(running.Processes, func(p devstate.Process) bool { return p.Name == name })]
}

// stopDev sends `jr2 dev` TERM or KILL, and waits until none of its processes is left.
func stopDev(ts *testscript.TestScript, _ bool, args []string) {
	running, err := devstate.Read(ts.MkAbs(".jr2"))
	ts.Check(err)
	dev := ts.Value(worldKey{}).(*world).dev
	ts.Check(syscall.Kill(dev.PID(), map[string]syscall.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[0]]))
	if ended := dev.Wait().Error(); args[0] == "TERM" && ended != "exit status 0" {
		ts.Fatalf("jr2 dev ended with %s:\n%s", ended, ts.ReadFile("dev.log"))
	}
	for _, p := range running.Processes {
		eventually(ts, "the end of "+p.Name, func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(p.PID)).Output() // It fails once the process is gone.
			return len(state) == 0 || state[0] == 'Z'
		})
	}
}

// crash kills each named process, and waits until dev.json has another at the same address.
func crash(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		old := process(ts, name)
		ts.Check(syscall.Kill(old.PID, syscall.SIGKILL))
		eventually(ts, "a new "+name, func() bool {
			now := process(ts, name)
			return now.PID != old.PID && now.Address == old.Address
		})
	}
}

// await runs a command until it succeeds with an output that matches a pattern, its first argument.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	eventually(ts, args[0], func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) })
}

// skipUnconfined skips the rest of a script if the last command's output is a run that this kernel could give no Sandbox.
func skipUnconfined(ts *testscript.TestScript, _ bool, _ []string) {
	if reason := regexp.MustCompile(`this machine cannot confine[^"]*`).FindString(ts.ReadFile("stdout")); reason != "" {
		ts.Value(worldKey{}).(*world).script.Skip(reason)
	}
}

// expand copies a file, and fills in the script's variables.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[1])), 0o700))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// capture sets a variable to what a pattern's group matches in the last command's output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// startTarget serves https at $TARGET, under the certificate in target.pem. It answers 201 to the
// bearer token that it is given, and 401 to any other.
func startTarget(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+args[0] {
			w.WriteHeader(http.StatusCreated)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("TARGET", server.URL)
	ts.Check(os.WriteFile(ts.MkAbs("target.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
}

// startStores runs a Postgres at $DATABASE and a Redis at $REDIS.
func startStores(ts *testscript.TestScript, _ bool, _ []string) {
	t := scriptT{ts}
	ts.Setenv("DATABASE", local.TestPostgres(t).URL)
	ts.Setenv("REDIS", local.TestRedis(t).URL)
}

type scriptT struct{ *testscript.TestScript }

func (scriptT) Helper()             {}
func (t scriptT) Cleanup(f func())  { t.Defer(f) }
func (t scriptT) Fatal(args ...any) { t.Fatalf("%s", fmt.Sprint(args...)) }
