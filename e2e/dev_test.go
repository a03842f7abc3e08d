package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/local"
)

func TestDevKeepsRunsThroughEditsCrashesAndARestart(t *testing.T) {
	t.Parallel()
	w := copyOf(t, basic).up()

	t.Run("a bad edit leaves the last good Assembly", func(t *testing.T) {
		w := w.in(t)
		good := w.assembly()
		printed := w.printsAfter("last good Assembly", func() {
			check(t, w.Replace("workflows/approval.yaml", "approve: approved", "approve: aproved"))
		})
		contains(t, printed, "workflows/approval.yaml:12:20: ", "aproved", "did you mean")
		equal(t, "Assembly", w.assembly(), good)
		equal(t, "status", w.answer(w.operator, w.start(w.operator, "approval", ""), "review", "approve").Status, api.StatusDone)
		w.edit("workflows/approval.yaml", "aproved", "approved")
	})
	t.Run("feeds outlive Redis", func(t *testing.T) {
		w := w.in(t)
		w.followsARun(func() { w.kill("redis") })
	})
	t.Run("a second jr2 dev is refused", func(t *testing.T) {
		oneSentence(t, w.in(t).jr2Fails(1, "dev", "--port", "0"), "running")
	})

	// What waits at a Gate, on a timer and on a call is all there after a restart.
	parked, napping := w.start(w.operator, "approval", ""), w.start(w.operator, "nap", "")
	_, delivery := w.awaitingReview("before the restart")
	w.deliver(delivery)
	calling, answer := w.callInFlight("stopping")
	w.answer(w.operator, napping, "awake", "doze")
	token := w.operator.Token
	stopped := make(chan error, 1)
	w.printsAfter("stopping", func() { go func() { stopped <- w.dev.Stop() }() })
	answer()
	check(t, <-stopped)
	contains(t, w.jr2Fails(1, "runs"), "no Instance is running here")

	w.up()
	equal(t, "the Instance token is the same", w.operator.Token == token, true)
	equal(t, "status", w.answer(w.operator, parked, "review", "approve").Status, api.StatusDone)
	w.done(napping)
	equal(t, "outcome", w.outcome(calling), "response")
	w.onlyRequest("/stopping/")
	equal(t, "the earlier delivery is seen", w.deliver(delivery).Seen, true)
}

func TestDevUsesExistingStoresAndNeedsNoRedis(t *testing.T) {
	t.Parallel()
	postgres, redis := local.TestPostgres(t), local.TestRedis(t)
	w := copyOf(t, basic)
	w.Env["JR2_DATABASE_URL"], w.Env["JR2_REDIS_URL"] = postgres.URL, redis.URL
	w.up()
	equal(t, "private stores", len(w.processes("postgres", "redis")), 0)

	run, delivery := w.awaitingReview("with Redis")
	w.deliver(delivery)
	rows, err := system.Dump(t.Context(), postgres.URL)
	check(t, err)
	contains(t, rows, run)

	w.followsARun(redis.Stop)
	w.await(func() error { return lacks(w.dev.Console(), "Redis") })
	equal(t, "a copy is seen with Redis down", w.deliver(delivery).Seen, true)
	run, delivery = w.awaitingReview("without Redis")
	w.deliver(delivery)
	w.done(run)
}

// Every other test relies on this check.
func TestASystemWhoseLogHoldsARaceFailsItsStop(t *testing.T) {
	t.Parallel()
	w := copyOf(t, basic).up()
	check(t, w.Write(".jr2/logs/planted.log", "WARNING: DATA RACE\n"))
	contains(t, fmt.Sprint(w.dev.Stop()), "planted reports a crash")
}

func oneSentence(t *testing.T, printed string, parts ...string) {
	t.Helper()
	if strings.Count(printed, "\n") != 1 || strings.Contains(printed, ". ") {
		t.Errorf("want one sentence, got:\n%s", printed)
	}
	contains(t, printed, parts...)
}

func TestDevSaysInOneSentenceWhatItLacks(t *testing.T) {
	t.Parallel()
	t.Run("a secret", func(t *testing.T) {
		w := copyOf(t, inRepository(t, "examples/release"))
		check(t, w.Replace(".env", "DEPLOY_TOKEN=", "# DEPLOY_TOKEN="))
		oneSentence(t, w.jr2Fails(1, "dev", "--port", "0"), "set DEPLOY_TOKEN in .env")
	})
	t.Run("a port", func(t *testing.T) {
		taken, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer taken.Close()
		port := fmt.Sprint(taken.Addr().(*net.TCPAddr).Port)
		oneSentence(t, copyOf(t, basic).jr2Fails(1, "dev", "--port", port), "port "+port+" is taken", "--port")
	})
	for missing, says := range map[string]string{"envoy": "install Envoy", "redis-server": "install Redis", "effector": "make build"} {
		t.Run(missing, func(t *testing.T) {
			w := copyOf(t, basic)
			w.withPrograms(t, missing)
			oneSentence(t, w.jr2Fails(1, "dev", "--port", "0"), missing, says)
		})
	}
}

// withPrograms leaves the Instance a copy of jr2 and an empty PATH. Beside jr2 is a stand-in for
// each program but missing: they are looked for before any is started.
func (w *world) withPrograms(t *testing.T, missing string) {
	bin := t.TempDir()
	// No child may inherit the copy while it is open for writing, or Linux would not run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(filepath.Join(bin, "jr2"), []byte(read(t, filepath.Join(w.Bin, "jr2"))), 0o700))
	for _, name := range append(serviceNames(), "envoy", "redis-server") {
		if name != missing {
			check(t, os.WriteFile(filepath.Join(bin, name), nil, 0o700))
		}
	}
	w.Bin, w.Env["PATH"] = bin, bin
}
