package sandboxd_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
)

func TestOnlyPeersAreServed(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	status := func(method, path string) string {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), method, "http://"+b.address+path, nil)))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return path + " " + response.Status
	}
	for _, route := range api.Routes() {
		if route.Owner == api.Sandboxd {
			like(t, status(route.Method, route.Path), "… 401 Unauthorized")
		}
	}
	like(t, status(http.MethodGet, "/healthz"), "… 200 OK")
	_, err := wire.CallAt(t.Context(), b.clients[api.Harness], b.address, api.OpenPipe, api.PipeOpen{ID: "p"})
	like(t, err, "…harness may not call POST /pipes/open")
}

func TestWorkspaceCodeGetsItsEnvironmentAndNothingOfSandboxds(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{StandIns: map[string]string{"TOKEN": "stand-in"}, CA: "OURS", CABundle: "THEIRS", Size: api.Size{MilliCPU: 1500}})
	like(t, b.sh(`echo $IMAGE $TOKEN $HTTPS_PROXY $NO_PROXY $HOME; env | grep JR2_; tail -n 2 $SSL_CERT_FILE; ls /proc/self/fd`),
		"kept stand-in http://127.0.0.1:15001 localhost,127.0.0.1,::1 "+b.tmp+"/.jr2/home\nJR2_CPUS=2\nTHEIRS\nOURS\n0\n1\n2\n3")
	like(t, b.sh(`git init -q r; cd r; git commit -q --allow-empty -m x; git log --format=%an`), "jr2 Agent")

	pid := b.process.Process.Pid
	like(t, b.sh(fmt.Sprintf(`for s in TERM INT HUP QUIT ABRT SEGV USR1; do kill -$s %d; done; echo sent`, pid)), "sent")
	// Root may read any process, and Workspace code is never root.
	if os.Geteuid() != 0 {
		like(t, b.tool("bash", object{"command": fmt.Sprintf("cat /proc/%d/environ", pid)}), "!…Permission denied…")
	}
	like(t, b.tool("bash", object{"command": "kill -TERM $$"}), "![killed by SIGTERM]")
}

func TestNothingOutlivesSandboxd(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	inBackground(b, api.UseTool, b.newUse("bash", object{"command": "setsid sleep 1000 & echo $! > pid; wait"}))
	pid := b.awaitFile("pid")
	b.kill()
	await(t, "the command's end", func() bool { return !alive(pid) })
}

func TestInstall(t *testing.T) {
	t.Parallel()
	dir, self := t.TempDir(), must(os.Executable())
	if out, err := (&exec.Cmd{Path: self, Args: []string{"sandboxd", "install", dir}}).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	out, _ := (&exec.Cmd{Path: dir + "/sandboxd", Args: []string{"sandboxd"}}).CombinedOutput()
	like(t, string(out), "usage: sandboxd…")
}

func BenchmarkTool(b *testing.B) {
	box := newBox(b, config.Sandbox{Size: api.Size{DiskBytes: 10 << 30, MemoryBytes: 2 << 30}})
	box.sh("seq 100 > f")
	b.Run("bash by itself", func(b *testing.B) {
		for b.Loop() {
			must(exec.Command("bash", "-c", "true").CombinedOutput())
		}
	})
	for tool, arguments := range map[string]object{
		"read": {"path": "f"}, "write": {"path": "g", "content": "x"}, "bash": {"command": "true"}, "grep": {"pattern": "7"},
	} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				box.tool(tool, arguments)
			}
		})
	}
}
