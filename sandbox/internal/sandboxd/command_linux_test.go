package sandboxd_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestCommandOutcomes(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	b.sh("mkdir w; ln -s / out")
	in := func(dir string, argv ...string) api.CommandRequest {
		return api.CommandRequest{Argv: argv, Worktree: dir, Tail: 200}
	}
	with := func(value api.EnvValue) api.CommandRequest {
		return api.CommandRequest{Argv: []string{"printenv", "A"}, Env: map[string]api.EnvValue{"A": value}, Tail: 100}
	}
	for _, c := range []struct {
		request any
		want    string
	}{
		{script(`printf 'é\xff'; exit 3`), "map[code:3 outcome:exited tail:é\uFFFD]"},
		{script("kill -TERM $$"), "map[outcome:killed signal:SIGTERM tail:]"},
		{in("/work/w", "pwd"), "map[code:0 outcome:exited tail:" + b.work + "/w\n]"},
		{in("/work", "printf", "%s|", "a b", "$HOME", "-n"), "map[code:0 outcome:exited tail:a b|$HOME|-n|]"},
		{api.CommandRequest{Argv: []string{"printf", "aéü"}, Tail: 2}, "map[code:0 log:aéü outcome:exited tail:éü]"},
		{with(api.EnvValue{Text: "text"}), "map[code:0 outcome:exited tail:text\n]"},
		{with(api.EnvValue{Secret: "S"}), `map[code:127 outcome:exited tail:jr2: the variable "A" names a secret…`},
		{in("/work", "no-such"), "map[code:127 outcome:exited tail:jr2: \"no-such\" was not found in PATH\n]"},
		{in("/work/none", "true"), `map[code:127 outcome:exited tail:jr2: the Worktree "/work/none" is not a folder in /work…`},
		{in("/work/out", "true"), "map[code:127 …"},
		{in("/work", "echo", "\x00"), "map[code:127 outcome:exited tail:jr2: an argument has a NUL…"},
		{object{"argv": []string{"true"}, "new": 1}, `map[code:127 …unknown field "new"…`},
	} {
		like(t, b.settle(b.newStart(api.KindCommand, c.request)), c.want)
	}

	endless := b.command("echo first; yes")
	if log := endless["log"].(string); len(log) > 256<<10 || len(endless["tail"].(string)) != 100 || !strings.HasPrefix(log, "first\ny\n") {
		t.Errorf("the log has %d bytes, and the tail is %q", len(log), endless["tail"])
	}
	delete(endless, "log")
	like(t, endless, "map[outcome:killed reason:it printed more than 64 MiB signal:SIGKILL tail:…")

	slow := b.newStart(api.KindCommand, script("sleep 1000"))
	slow.Timeout = 50
	like(t, b.settle(slow), "map[outcome:timeout tail:]")
}

func TestACommandRunsOnceAndAStopKillsIt(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	stop := func(start api.EffectStart) string {
		return call(b, api.SandboxdEffects.Stop, api.EffectStop{ID: start.ID, Boot: start.Boot, NotAfter: start.NotAfter}).State
	}
	start := b.newStart(api.KindCommand, script("setsid sleep 1000 & echo $! >> pid; wait"))
	inBackground(b, api.SandboxdEffects.Start, start)
	pid := b.awaitFile("pid")
	stop(start)
	like(t, b.settle(start), "map[outcome:killed reason:it was stopped signal:SIGTERM tail:]")
	if alive(pid) || b.awaitFile("pid") != pid {
		t.Error("the command left a process, or ran twice")
	}

	overtaken := b.newStart(api.KindCommand, script("true"))
	like(t, stop(overtaken)+call(b, api.SandboxdEffects.Start, overtaken).State, api.EffectNever+api.EffectNever)
	b.kill()
	b.start()
	like(t, call(b, api.SandboxdEffects.Start, start).State, api.EffectOtherBoot)
}

func TestACommandThatExitsWhenItIsStoppedHasNotSucceeded(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	start := b.newStart(api.KindCommand, script("trap 'echo bye; exit 0' TERM; sleep 1000 & echo > waiting; wait"))
	inBackground(b, api.SandboxdEffects.Start, start)
	b.awaitFile("waiting")
	call(b, api.SandboxdEffects.Stop, api.EffectStop{ID: start.ID, Boot: start.Boot, NotAfter: start.NotAfter})
	like(t, b.settle(start), "map[outcome:killed reason:it was stopped signal:SIGTERM tail:bye\n]")
}

// beside runs a command that does nothing until the test has done the rest, and checks that it was spared.
func (b *box) beside(rest func()) {
	b.Helper()
	b.sh("mkfifo go")
	innocent := b.newStart(api.KindCommand, script("echo > waiting; cat go"))
	inBackground(b, api.SandboxdEffects.Start, innocent)
	b.awaitFile("waiting")
	rest()
	b.sh("echo spared > go")
	like(b, b.settle(innocent), "map[code:0 outcome:exited tail:spared\n]")
}

func TestAFullWorkFolderEndsTheCommandToBlame(t *testing.T) {
	t.Parallel()
	const chunk = "head -c 1000000 /dev/urandom"
	for name, filler := range map[string]string{
		"one file":      "cat /dev/urandom > big",
		"many files":    fmt.Sprintf("for i in {1..12}; do %s > big$i; done; sleep 1000", chunk),
		"quickly":       fmt.Sprintf("for i in {1..12}; do %s > $TMPDIR/big$i; done", chunk),
		"deleted files": fmt.Sprintf("for i in {1..12}; do exec {fd}> big; rm big; %s >&$fd; done; sleep 1000", chunk),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t, config.Sandbox{Size: api.Size{DiskBytes: 8 << 20}})
			b.beside(func() {
				like(t, b.command(filler), "map[outcome:killed reason:the work and temp folders passed the Sandbox's disk limit of 8 MiB…")
				if name != "deleted files" {
					like(t, b.tool("write", object{"path": "more", "content": "x"}), "!that would pass the Sandbox's disk limit…")
				}
				like(t, b.command("rm -f big* $TMPDIR/big*"), "map[code:0 outcome:exited tail:]")
				like(t, b.command("head -c 4000000 /dev/zero > fits"), "map[code:0 outcome:exited tail:]")
			})
		})
	}
}

func TestAHostThatIsNearlyFullEndsTheCommandThatWrites(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{Size: api.Size{DiskBytes: 1 << 30}})
	// Its temp folder is a small disk, which only it sees.
	b.under = []string{"unshare", "-Urm", "bash", "-c", `mount -t tmpfs -o size=16m none "$0" && exec -a sandboxd "$@"`, b.tmp}
	if said, err := exec.Command(b.under[0], append(b.under[1:], "printenv")...).CombinedOutput(); err != nil {
		t.Skipf("no file system can be mounted in a namespace: %.200s", said)
	}
	b.kill()
	b.start()
	b.beside(func() {
		like(t, b.command("head -c 8000000 /dev/zero > $TMPDIR/big"), "map[code:0 outcome:exited tail:]")
		like(t, b.command("while :; do cat /dev/zero > $TMPDIR/big; sleep 0.3; rm $TMPDIR/big; sleep 0.3; done"),
			"map[outcome:killed reason:the disk that holds the Sandbox's files is nearly full …")
		like(t, b.command("rm -f $TMPDIR/big"), "map[code:0 outcome:exited tail:]")
	})
}

func TestTooMuchMemoryEndsTheCommandToBlame(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{Size: api.Size{MemoryBytes: 24 << 20}})
	b.beside(func() {
		like(t, b.command("(head -c 48000000 /dev/zero; sleep 1000) | tail"),
			"map[outcome:killed reason:the Sandbox's processes passed its memory limit of 24 MiB signal:SIGKILL tail:]")
	})
}
