package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

// planner goes on only if it has read what each step should have told it.
func planner(_ context.Context, r modeltest.Request) modeltest.Answer {
	const plan = `{"chart": {"initial": "a", "states": {"b": {"type": "final", "output": {"$ref": "event.output.status"}},
		"a": {"invoke": {"src": %q, "input": {"service": "{{input.service}}"}, "onDone": {"target": "b", "actions": "countRestart"}}}}}}`
	switch news := r.News(); {
	case r.Step() == 0 && strings.Contains(news, `"const":"restart"`) && !strings.Contains(news, "destroy"):
		return modeltest.Pick("run_plan", fmt.Sprintf(plan, "destroy"))
	case r.Step() == 1 && strings.Contains(news, "is not lent"):
		return modeltest.Pick("run_plan", fmt.Sprintf(plan, "restart"))
	case r.Step() == 2 && strings.Contains(news, "201"):
		return modeltest.Pick("finish", "{}")
	default:
		return modeltest.Answer{Status: http.StatusBadRequest, Error: "the script did not expect " + news}
	}
}

func TestAnAgentMendsItsRefusedPlanAndThatRuns(t *testing.T) {
	t.Parallel()
	w := copyOf(t, inRepository(t, "examples/plan"))
	check(t, w.Replace("jr2.yaml", "http://127.0.0.1:11434", serveAt(t, anyPort, modeltest.Handler(planner))))
	w.up("--skip-provider-preflight")

	planned := w.done(w.start(w.operator, "plan", `{"service": "search"}`))
	equalJSON(t, "output", planned.Output, `{"restarts": 1}`)
	equal(t, "all requests", len(w.target.Requests("/")), 1)
	w.onlyRequest("/restarts/search")
	contains(t, w.jr2("logs", planned.RunID), "is not lent")

	onCall := w.as("on-call")
	w.Env["JR2_TOKEN"] = onCall.Token
	equal(t, "the named Chart's run", decode[api.RunStatus](t, w.jr2("run", "plan/restart", "--input", `{"service": "mail"}`)).Workflow, "plan/restart")
	w.onlyRequest("/restarts/mail")
	equal(t, "status of a plan of its own", w.do(onCall, "POST", api.StartRun.URL("plan"), `{"service": "mail"}`).Status, http.StatusForbidden)
}
