package localtest

import (
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/local"
)

// startEnvironments runs `jr2 dev --env NAME` for each name at once, with their output in dev.log.
// It waits until all are ready, and sets $NAME, in capitals, to each one's URL.
func startEnvironments(ts *testscript.TestScript, _ bool, names []string) {
	ts.Check(linkServices())
	log, err := os.OpenFile(ts.MkAbs("dev.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	ts.Check(err)
	defer log.Close()
	w := ts.Value(worldKey{}).(*world)
	for _, name := range names {
		dev, err := local.Program{KillSignal: syscall.SIGKILL, StopSignal: syscall.SIGTERM, Command: func() *exec.Cmd {
			cmd := exec.Command("jr2", "dev", "--port", "0", "--env", name)
			cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE")}
			return cmd
		}}.Start(log)
		ts.Check(err)
		ts.Defer(func() { dev.Stop(w.t.Context()) })
	}
	for _, name := range names {
		eventually(ts, name+"'s dev.json", func() bool {
			running, err := devstate.Read(devstate.Dir(ts.MkAbs("."), name))
			ts.Setenv(strings.ToUpper(name), running.URL)
			return err == nil
		})
	}
}
