package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

func TestTheTriageSampleRunsUnchanged(t *testing.T) {
	t.Parallel()
	triage := story{
		workflow: "triage", input: "report", server: "everything", propose: "propose", param: "message",
		gate: "approval", approve: "approve", finish: "finish",
	}
	w := newAgentWorld(t, inShared(t, "instances/triage"), triage, "127.0.0.1:9010", "127.0.0.1:3001")
	w.up()
	equalJSON(t, "output", w.status(w.playThrough().run).Output, `{"reply": "about job 0"}`)
}

// invoiceInstance is the example, with a key for its provider and a token for its server.
func invoiceInstance(t *testing.T) agentWorld {
	invoice := story{
		workflow: "invoice", input: "invoice", server: "office", propose: "draft", param: "letter",
		gate: "review", approve: "send", finish: "close",
	}
	w := newAgentWorld(t, inRepository(t, "examples/invoice"), invoice, anyPort, anyPort)
	for old, replacement := range map[string]string{
		`http://127.0.0.1:11434/v1"`: w.modelURL + `/v1", secret: KEY`,
		`http://127.0.0.1:3001/mcp"`: w.serverURL + `/mcp", secret: TOKEN`,
		"providers:":                 "secrets: [{name: KEY, valueFrom: {env: MODEL_KEY}}, {name: TOKEN, valueFrom: {env: SERVER_TOKEN}}]\nproviders:",
	} {
		check(t, w.Replace("jr2.yaml", old, replacement))
	}
	check(t, w.Replace("workflows/invoice.yaml", "local/qwen3", "local/default"))
	w.traced("http/protobuf")
	return w
}

// These share one System, and so take turns.
func TestAnAgentInTheInvoiceExample(t *testing.T) {
	t.Parallel()
	w := invoiceInstance(t)
	w.up()
	for _, part := range []struct {
		name string
		test func(agentWorld)
	}{
		{"its work is on record", workIsOnRecord},
		{"a tool outside the allowlist reaches no server", toolOutsideTheAllowlist},
		{"a dropped connection is one call and unknown", droppedConnections},
		{"a person steers and follows it", steerAndFollow},
		{"killing the harness resends nothing", killing(api.Harness)},
		{"killing mcpbroker resends nothing", killing(api.Mcpbroker)},
		{"killing runhost resends nothing", killing(api.Runhost)},
		{"a refused converge changes nothing", refusedConverges},
		{"keys and tokens stay where they belong", secretsStayPut},
		{"its services last as long as a run needs them", servicesComeAndGo},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(w.in(t)) })
	}
}

func workIsOnRecord(w agentWorld) {
	j := w.playThrough()
	status := w.status(j.run)
	equalJSON(w.t, "output", status.Output, fmt.Sprintf(`{"letter": "about job %d", "sent": true}`, j.number))
	equal(w.t, "tokens of three answers", status.Spend.Tokens, api.Tokens{Input: 30, Output: 15})
	entries := decode[api.AuditLog](w.t, w.jr2("audit", "--run", j.run, "--act", "tool")).Entries
	if len(entries) != 1 {
		w.t.Fatalf("the audit log has the calls %+v, want one", entries)
	}
	equal(w.t, "the call", []string{entries[0].Agent, entries[0].Server, entries[0].Tool}, []string{"clerk", "office", "get-sum"})
	contains(w.t, w.jr2("mcp", "tools", "office"), `"name":"get-sum"`, `"name":"get-tiny-image"`, `"properties"`)
	contains(w.t, w.jr2Fails(1, "mcp", "tools", "ofice"), `did you mean "office"?`)
}

func toolOutsideTheAllowlist(w agentWorld) {
	j := w.begin(&job{firstTool: "echo"})
	w.awaitGate(j)
	contains(w.t, w.readAt(j, 1), "There is no tool named")
	broker := system.Client{URL: "http://" + w.processes("mcpbroker")[0].Internal}.With("Accept", "application/json, text/event-stream")
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get-sum","arguments":{"a":%d,"b":1}}}`, j.number)
	for _, broker.Token = range []string{"", w.operator.Token} {
		equal(w.t, "status of a call with no grant", w.do(broker, "POST", api.AskServer.URL("office"), call).Status, http.StatusUnauthorized)
	}
	w.jr2("send", j.run, "--gate", "review", "--event", "revise", "--input", `{"note": "Let it be."}`)
	w.ended(j, 0, 0)
	contains(w.t, w.readAt(j, 2), "Let it be.")
}

func droppedConnections(w agentWorld) {
	tool, effect := w.begin(&job{dropAt: atTool}), w.begin(&job{dropAt: atEffect})
	for _, j := range []*job{tool, effect} {
		w.approveJob(j)
		w.ended(j, 1, 1)
	}
	contains(w.t, w.readAt(tool, 1), "unknown")
	contains(w.t, w.readAt(effect, 2), `"outcome":"unknown"`)
	contains(w.t, string(w.status(effect.run).Output), `"sent":false`)
}

func steerAndFollow(w agentWorld) {
	t, j := w.t, w.begin(&job{holdAt: atTool})
	w.awaitHold(j)
	followed, err := os.Create(w.Path("followed"))
	check(t, err)
	defer followed.Close()
	follower := w.Command(patient(t), "jr2", "logs", j.run, "clerk", "-f")
	follower.Stdout, follower.Stderr = followed, followed
	check(t, follower.Start())
	w.await(func() error { return lacks(read(t, followed.Name()), "[prompt] Check this invoice") })

	equalJSON(t, "Agents", []byte(w.jr2("steer", j.run)), `[{"agent": "clerk", "open": true, "steerable": true}]`)
	contains(t, w.jr2Fails(1, "steer", j.run, "clark", "Hello."), "Its Agents are: clerk")
	equal(t, "output of steer", w.jr2("steer", j.run[:8], "clerk", "Write in French."), "")
	close(j.release)
	w.awaitGate(j)
	contains(t, w.readAt(j, 1), "Write in French.")
	status := w.status(j.run)
	equal(t, "the message and the outstanding pick", []string{status.Steering[0].State, status.Held[0].Pick}, []string{"heard", "draft"})
	w.await(func() error { return lacks(read(t, followed.Name()), "[text] I have a draft.") })

	// The follower attaches again, and neither misses nor repeats an entry.
	w.kill("console-api")
	w.approveJob(j)
	w.ended(j, 1, 1)
	check(t, follower.Wait())
	logs := w.jr2("logs", j.run)
	equal(t, "what was followed", withLabels(read(t, followed.Name())), logs)
	contains(t, logs, "[draft answer] ", "Echo: about job", `[text] \u202e[not]`)
	equal(t, "the log has a tool's result or an escape", strings.Contains(logs, "The sum of") || strings.Contains(logs, "\x1b"), false)
	contains(t, w.jr2Fails(1, "logs", j.run, "clark"), "only of clerk")
}

// withLabels leaves out what a follower says of an outage.
func withLabels(printed string) (entries string) {
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(line, "[clerk] ") {
			entries += line
		}
	}
	return entries
}

// killing kills a service while four runs stand at four points.
func killing(service api.Service) func(agentWorld) {
	return func(w agentWorld) {
		model, tool, effect, gate := w.begin(&job{holdAt: atModel}), w.begin(&job{holdAt: atTool}), w.begin(&job{holdAt: atEffect}), w.begin(&job{})
		w.approveJob(effect)
		w.awaitGate(gate)
		held := []*job{model, tool, effect}
		for _, j := range held {
			w.awaitHold(j)
		}
		w.kill(string(service))
		for _, j := range held {
			close(j.release)
		}
		for _, j := range []*job{gate, model, tool} {
			w.approveJob(j)
		}
		for _, j := range append(held, gate) {
			w.ended(j, 1, 1)
			contains(w.t, w.readAt(j, 2), "Echo: about job")
		}
		contains(w.t, w.readAt(model, 1), "The sum of")
		if service != api.Runhost { // Whether a lease outlasts runhost's restart is a matter of time.
			contains(w.t, w.readAt(tool, 1), "unknown")
		}
	}
}

func refusedConverges(w agentWorld) {
	before := w.assembly()
	printed := w.printsAfter("the last good Assembly keeps running", func() {
		check(w.t, w.Replace(".env", modelKey, "a-mistyped-key"))
	})
	contains(w.t, printed, "the model local/default was refused")
	w.printsAfter(`invoice/clerk names the tool "get-summ", which the MCP server office does not list; did you mean "get-sum"?`, func() {
		check(w.t, w.Replace("workflows/invoice.yaml", "[get-sum]", "[get-summ]"))
	})
	w.playThrough()
	equal(w.t, "the Assembly", w.assembly(), before)

	check(w.t, w.Replace("workflows/invoice.yaml", "[get-summ]", "[get-sum]"))
	w.edit(".env", "a-mistyped-key", modelKey)
	printed = w.printsAfter("converged: Assembly", func() { check(w.t, w.Replace("jr2.yaml", "/mcp", "/nothing")) })
	contains(w.t, printed, "warning: the MCP server office could not be checked")
	w.edit("jr2.yaml", "/nothing", "/mcp")
}

func secretsStayPut(w agentWorld) {
	starter, trace := inNewTrace(w.operator)
	w.operator = starter
	w.playThrough()
	w.awaitSpans(trace, "runhost", "harness", "mcpbroker", "effector")
	w.mu.Lock()
	equal(w.t, "tokens at the server", w.tokens, map[string]bool{"Bearer " + serverToken: true})
	w.mu.Unlock()

	places, err := w.dev.Logs()
	check(w.t, err)
	address, err := w.dev.DatabaseURL()
	check(w.t, err)
	places["Postgres"], err = system.Dump(w.t.Context(), address)
	check(w.t, err)
	places["the spans"] = w.collector.Dump()
	equal(w.t, "Postgres has the conversations", system.Mentions(places["Postgres"], "I have a draft."), true)
	for place, text := range places {
		equal(w.t, "a secret is in "+place, system.Mentions(text, modelKey) || system.Mentions(text, serverToken), false)
	}
	for _, service := range api.Services {
		files := fmt.Sprintf("%s", w.files(service))
		equal(w.t, string(service)+" holds the key and the token", []bool{strings.Contains(files, modelKey), strings.Contains(files, serverToken)},
			[]bool{service == api.Harness, service == api.Mcpbroker || service == api.Effector})
	}
}

func servicesComeAndGo(w agentWorld) {
	j := w.begin(&job{})
	w.awaitGate(j)
	workflow, settings := read(w.t, w.Path("workflows/invoice.yaml")), read(w.t, w.Path("jr2.yaml"))
	secrets, _, _ := strings.Cut(settings, "providers:")
	w.printsAfter("converged: Assembly", func() { check(w.t, w.Write("workflows/invoice.yaml", "initial: a\nstates: {a: {type: final}}\n")) })
	w.printsAfter("converged: Assembly", func() { check(w.t, w.Write("jr2.yaml", secrets)) })
	w.approveJob(j)
	w.ended(j, 1, 1)

	w.edit("workflows/invoice.yaml", "initial: a", "description: Another Assembly.\ninitial: a")
	equal(w.t, "processes for Agents", len(w.processes("harness", "mcpbroker")), 0)
	equal(w.t, "files of the harness", len(w.files(api.Harness)), 0)
	w.printsAfter("converged: Assembly", func() { check(w.t, w.Write("jr2.yaml", settings)) })
	w.printsAfter("converged: Assembly", func() { check(w.t, w.Write("workflows/invoice.yaml", workflow)) })
	w.playThrough()
}
