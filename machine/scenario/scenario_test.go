package scenario_test

import (
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/scenario"
	"jr2.local/machine/source"
)

func TestEveryKindOfStep(t *testing.T) {
	t.Parallel()
	runInstance(t, "../assembly/testdata/shop", "PAY_TOKEN", "CHAT_PATH", "CHAT_PASSWORD")
	runInstance(t, "../assembly/testdata/desk")
	runInstance(t, "../assembly/testdata/pools")
	runInstance(t, "../assembly/testdata/coding", "NPM_TOKEN", "DEPLOY_TOKEN")
}

const workflow = `
context: {n: 0}
events: {go: {}, crash: {}, spin: {}}
actors: {call: {http: {method: GET, url: "https://h.example"}}}
initial: a
states:
  a:
    invoke: {src: gate}
    on: {go: b, spin: c, crash: {guard: 1 / context.n > 0}}
  b: {invoke: {src: call, onDone: a}}
  c: {after: {0: {target: c, reenter: true}}}
`

func build(tb testing.TB, text string) *assembly.Assembly {
	a, problems := assembly.Build(assembly.Source{Files: map[string][]byte{"workflows/w.yaml": []byte(text)}, Providers: []string{"p"}, Servers: []string{"s"}})
	if len(problems) > 0 {
		tb.Fatal(problems)
	}
	return a
}

func TestFailuresAndProblemsSayWhereAndWhy(t *testing.T) {
	t.Parallel()
	const toB = "answer: {gate: a, event: {type: go}}\n- "
	a := build(t, workflow)
	for _, tc := range [][2]string{
		{"expect: {status: done, value: b, context: {n: 1}}", `4:5: step 1 (expect): status: expected "done", got "active"; value: expected "b", got "a"; context.n: expected 1, got 0`},
		{"expect: {gates: [], output: 1, fault: x}", `4:5: step 1 (expect): output: expected 1, got null; fault: expected "x", got ""; gates: expected [], got ["a"]`},
		{"answer: {gate: b, event: {type: go}}", `4:5: step 1 (answer): expected the open Gate "b", got ["a"]; the run is active in "a"`},
		{"answer: {gate: a, event: {type: go}, refused: true}", `4:5: step 1 (answer): expected the run to refuse "go", but it took it`},
		{"answer: {gate: a, event: {type: crash}}", "4:5: no step expects the status error; the run ended as error: workflows/w.yaml:9:41: division by zero"},
		{"answer: {gate: a, event: {type: crash}}\n- expect: {fault: by zero}", ``},
		{"answer: {gate: a, event: {type: spin}}", `4:5: step 1 (answer): more than 50000 timers fired`},
		{toB + "expect: {requests: {call: {method: PUT}}}", `5:5: step 2 (expect): requests.call.method: expected "PUT", got "GET"`},
		{toB + "expect: {requests: {call: {headers: {a: b}}}}", `5:5: step 2 (expect): requests.call.headers: expected {"a":"b"}, got {}`},
		{toB + "expect: {requests: {call: {ulr: x}}}", `5:5: step 2 (expect): requests.call.ulr is no part of a request; did you mean "url"?`},
		{toB + "expect: {requests: {}}", `5:5: step 2 (expect): requests: expected [], got ["b"]`},
		{toB + "settle: {slot: call, output: {outcome: respons}}", `5:5: step 2 (settle): unknown outcome "respons"; did you mean "response"?`},
		{toB + "settle: {slot: call, output: {outcome: unknown, status: 200}}", `5:5: step 2 (settle): the outcome unknown has no "status"`},
		{toB + "settle: {slot: call, output: {outcome: response, status: '200'}}", `5:5: step 2 (settle): status cannot be "200"; write it like 200`},
		{"cancel: {}\n- cancel: {}", `5:5: step 2 (cancel): the run has ended`},
		{"defect: planted\n- expect: {fault: planted, ending: none}\n- retry: {}\n- expect: {status: active, gates: [a]}", ``},
		{"answer: {gate: a, event: {type: crash}}\n- expect: {status: error}\n- retry: {}", `6:5: no step expects the status error`},
		{"retry: {}", `4:5: step 1 (retry): the run is active, and only`},
		{"retry: {refused: cleaned up}", `4:5: step 1 (retry): expected a refusal with "cleaned up", got`},
		{"migrate: {refused: true}", `4:5: step 1 (migrate): expected a refusal, but it went through`},
		{"expect: {ending: cancelled}", `4:5: step 1 (expect): ending: expected "cancelled", got "none"`},
		{"expect: {}", `4:13: this expect names nothing`},
		{"expect: {context: {m: null}}", `4:24: unknown context key "m"; did you mean "n"?`},
		{"expct: {status: active}", `4:5: unknown key "expct"; did you mean "expect"?`},
		{"answer: {gate: a, event: {type: og}, refused: true}", `4:37: unknown event "og"; did you mean "go"?`},
		{"deliver: {kind: github, key: push, payload: {}}", `4:34: no Gate slot or trigger has a handler for github "push"`},
		{"advance: soon", `4:14: "soon" is not a duration`},
	} {
		wantFailure(t, a, tc)
	}
}

func TestAgentStepsSayWhereAndWhy(t *testing.T) {
	t.Parallel()
	a := build(t, `
events: {go: {}}
actors:
  bot: {agent: {model: p/m, workspace: none}}
  doc: {mcp: {server: s, read: "doc://1"}}
invoke: {src: bot, input: {prompt: hi}}
on: {agent.fault: {}}
initial: a
states: {a: {on: {go: b}}, b: {invoke: {src: doc, onDone: a}}}
`)
	const toB = "pick: {agent: bot, event: {type: go}}\n- "
	for _, tc := range [][2]string{
		{"pick: {agent: bto, event: {type: go}}", `4:5: step 1 (pick): expected the Turn of "bto", got ["bot"]`},
		{"pick: {agent: bot, event: {type: go}, refused: true}", `4:5: step 1 (pick): expected the run to refuse "go", but it took it`},
		{toB + "pick: {agent: bot, event: {type: go}}", `5:5: step 2 (pick): the run does not take "go" now: the pick "go" is outstanding`},
		{toB + "expect: {agents: {bot: {answer: 1}}}", `5:5: step 2 (expect): agents.bot.answer: expected 1, but no pick has its answer`},
		{toB + "expect: {agents: {bot: {allowed: [go], outstanding: null}}}", `5:5: step 2 (expect): agents.bot.outstanding: expected null, got "go"; agents.bot.allowed: expected ["go"], got []`},
		{toB + "settle: {slot: doc, output: {outcome: returned, isError: true}}", `5:5: step 2 (settle): the outcome returned has no "isError"`},
		{"expect: {agents: {bot: {prompt: ho, open: false, steering: [x]}}}", `4:5: step 1 (expect): agents.bot.prompt: expected "ho", got "hi"; agents.bot.open: expected false, got true; agents.bot.steering: expected ["x"], got []`},
		{"expect: {agents: {bto: {open: false}}}", `4:5: step 1 (expect): agents: expected the Agent "bto", got ["bot"]`},
		{"fault: {agent: bot, reason: x}\n- expect: {agents: {bot: {allowed: []}}}", `5:5: step 2 (expect): agents: expected the Turn of "bot", got []`},
		{"expect: {agents: {bot: {}}}", `4:28: this Agent names nothing`},
	} {
		wantFailure(t, a, tc)
	}
}

// wantFailure plays steps, and compares the start of what goes wrong.
func wantFailure(t *testing.T, a *assembly.Assembly, tc [2]string) {
	t.Helper()
	results, problems := scenario.Run(a, "workflows/w.test.yaml", []byte("tests:\n- name: t\n  steps:\n  - "+strings.ReplaceAll(tc[0], "\n", "\n  ")))
	if len(results) == 1 && results[0].Failure != nil {
		problems = append(problems, *results[0].Failure)
	}
	if got := strings.TrimPrefix(problems.String(), "workflows/w.test.yaml:"); !strings.HasPrefix(got, tc[1]) || (got == "") != (tc[1] == "") {
		t.Errorf("%s\n got %s\nwant %s", tc[0], got, tc[1])
	}
}

func TestAFileIsCheckedWhileItsWorkflowHasProblems(t *testing.T) {
	t.Parallel()
	const file = "tests: [{name: t, steps: [{advance: soon}, {answer: {gate: a, event: {type: og}}}, {expect: {context: {n: 0}}}]}]"
	for text, want := range map[string][]string{
		workflow + "  d: {always: nowhere}": {`"soon" is not a duration`, `unknown event "og"`},
		workflow + "  d: [":                 {`"soon" is not a duration`},
	} {
		a, _ := assembly.Build(assembly.Source{Files: map[string][]byte{"workflows/w.yaml": []byte(text)}})
		var problems source.Problems
		scenario.Check(a, "workflows/w.test.yaml", []byte(file), &problems)
		if len(problems) != len(want) {
			t.Fatalf("got %s\nwant %q", problems, want)
		}
		for i, problem := range problems {
			if problem.Message != want[i] {
				t.Errorf("got %s, want %s", problem, want[i])
			}
		}
	}
}

func FuzzRun(f *testing.F) {
	a := build(f, workflow)
	f.Add("tests: [{name: t, run: {startedBy: a}, steps: [{answer: {gate: a, event: {type: go}}}, {expect: {requests: {call: {query: {}}}}}, " +
		"{settle: {slot: call, output: {outcome: response, headers: {}}}}, {advance: 1s}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		if results, problems := scenario.Run(a, "workflows/w.test.yaml", []byte(text)); len(results) == 0 && !problems.HasErrors() {
			t.Fatal("nothing ran, and nothing was reported")
		}
	})
}

func TestSandboxStepsSayWhyTheyFail(t *testing.T) {
	t.Parallel()
	a := build(t, "workspace: {}\nactors: {ls: {command: {argv: [ls]}}}\non: {workspace.lost: {}}\ninvoke: {src: ls, onDone: {}}")
	for steps, want := range map[string]string{
		"{sandbox: {phase: failed}}":                                 "the Sandbox is ready already; to have it wait",
		"{sandbox: {phase: lost}}, {sandbox: {phase: lost}}":         "the Sandbox is lost already",
		"{sandbox: {phase: lost, at: x}}":                            `expected one live Sandbox, got those of the Workspaces [""]`,
		"{expect: {sandbox: {live: false, phase: lost}}}":            `sandbox.live: expected false, got true; sandbox.phase: expected "lost", got "ready"`,
		"{expect: {requests: {ls: {argv: [ls, -l], env: {A: b}}}}}":  `requests.ls.argv: expected ["ls","-l"], got ["ls"]; requests.ls.env: expected {"A":"b"}, got {}`,
		"{settle: {slot: ls, output: {outcome: exit}}}":              `unknown outcome "exit"`,
		"{settle: {slot: ls, output: {outcome: timeout, code: 1}}}":  `the outcome timeout has no "code"`,
		"{settle: {slot: ls, output: {outcome: exited, code: '1'}}}": `code cannot be "1"; write it like 0`,
	} {
		results, problems := scenario.Run(a, "workflows/w.test.yaml", []byte("tests: [{name: n, steps: ["+steps+"]}]"))
		if len(results) != 1 || results[0].Failure == nil || !strings.Contains(results[0].Failure.Message, want) {
			t.Errorf("%s gave %+v %s, want %s", steps, results, problems, want)
		}
	}
}
