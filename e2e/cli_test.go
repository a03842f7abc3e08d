package e2e

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"jr2.local/kit/api"
)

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

func TestInstancesPassTheirScenarios(t *testing.T) {
	t.Parallel()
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
