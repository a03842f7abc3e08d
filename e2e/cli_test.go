package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jr2.local/kit/api"
)

func TestAnInstalledJR2GoesFromInitToAFinishedRun(t *testing.T) {
	t.Parallel()
	w, prefix := newWorld(t), t.TempDir()
	install := w.Command(t.Context(), "make", "-C", inRepository(t, "."), "-o", "tools", "-o", "build", "install", "BIN="+w.Bin, "PREFIX="+prefix)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("make install: %v\n%s", err, output)
	}
	path := slices.DeleteFunc(filepath.SplitList(w.Env["PATH"]), func(dir string) bool { return strings.HasPrefix(dir, inRepository(t, "bin")) })
	w.Bin, w.Env["PATH"] = filepath.Join(prefix, "bin"), strings.Join(path, ":")

	w.jr2("init")
	w.jr2("check")
	contains(t, w.jr2("test"), " passed, 0 failed")
	w.up()

	finished := make(chan string, 1)
	go func() {
		result, _ := w.JR2(t.Context(), "run", "approval", "--input", `{"subject": "a desk"}`)
		finished <- fmt.Sprint(result.Code, " ", result.Stdout, result.Stderr)
	}()
	var inbox api.Inbox
	w.await(func() error {
		printed := w.jr2("gates")
		inbox = decode[api.Inbox](t, printed)
		return lacks(printed, "a desk")
	})
	w.answer(w.as("approver"), inbox.Gates[0].RunID, "review", "approve")
	contains(t, <-finished, `0 {"runId"`, `"status":"done"`, `"approver":"approver"`)
}

func TestEachVerbWorksAgainstTheSystem(t *testing.T) {
	t.Parallel()
	w := common(t)
	start := func() string {
		return decode[api.Started](t, w.jr2("run", "approval", "--input", `{"amount": 9007199254740993}`, "--detach")).RunID
	}
	run, cancelled := start(), start()

	contains(t, w.jr2("workflows"), `"name":"approval"`, `"name":"call"`)
	contains(t, w.jr2("whoami"), `"name":"instance"`)
	contains(t, w.jr2("caller", "token", "starter"), "jr2c_")
	contains(t, w.jr2("version"), `"hash":"`+w.assembly()+`"`)
	contains(t, w.jr2("status"), w.assembly())
	contains(t, w.jr2("runs", "--workflow", "approval"), run, cancelled)
	contains(t, w.jr2("gates", "--workflow", "approval"), run, cancelled)
	contains(t, w.jr2("completion", "bash"), "__complete")
	contains(t, w.jr2("__complete", "run", "appr"), "approval")

	w.jr2("send", run[:8], "--gate", "review", "--event", "reject", "--input", `{"reason": "too much"}`)
	equalJSON(t, "state", decode[api.RunStatus](t, w.jr2("status", run[:8])).Value, `"rejected"`)
	contains(t, w.do(w.operator, "GET", api.GetHistory.URL(run), "").Body, "9007199254740993", "too much")
	contains(t, w.jr2("watch", run), `"event":"status"`, `"status":"done"`)

	w.jr2("send", cancelled, "--event", "CANCEL")
	status := decode[api.RunStatus](t, w.jr2("status", cancelled, "--json"))
	equal(t, "status and cancelledBy", []string{status.Status, status.CancelledBy.Name}, []string{api.StatusCancelled, "instance"})

	called := decode[api.RunStatus](t, w.jr2("run", "call", "--input", `{"path": "`+rand.Text()+`"}`))
	equalJSON(t, "output", called.Output, `"response"`)

	_, delivery := w.awaitingReview("logged")
	w.deliver(delivery)
	contains(t, w.jr2("hooks", "github"), `"delivery":"`+delivery.ID+`"`)

	contains(t, w.jr2Fails(2, "runs", "--verbose"), "unknown flag")
	contains(t, w.jr2Fails(1, "run", "absent"), "absent")
}

// This runs alone, since under the race detector it needs a whole core.
func TestInstancesPassTheirScenarios(t *testing.T) {
	passes := func(t *testing.T, source string) {
		w := newWorld(t)
		check(t, w.Copy(source))
		printed := w.jr2("test")
		scenarios, err := filepath.Glob(w.Path("workflows/*.test.yaml"))
		if err != nil || len(scenarios) == 0 {
			t.Fatalf("there is no scenario: %v", err)
		}
		for _, file := range scenarios {
			contains(t, printed, "ok   "+strings.TrimSuffix(filepath.Base(file), ".test.yaml")+": ")
		}
	}
	for _, name := range []string{"release", "statecharts", "triage"} {
		t.Run("sample "+name, func(t *testing.T) { passes(t, inShared(t, "instances/"+name)) })
	}
	for _, config := range glob(t, "examples/*/jr2.yaml") {
		t.Run(filepath.Dir(config), func(t *testing.T) { passes(t, inRepository(t, filepath.Dir(config))) })
	}
}
