package assembly_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
)

// Pieces of the Machines below.
const (
	bot     = aSlot + "agent: {model: local/m, workspace: none, "
	anMCP   = aSlot + "mcp: {server: docs, "
	withBot = "actors: {bot: {agent: {model: local/m, workspace: none}}, " +
		"call: {mcp: {server: docs, call: c, input: {required: [q], properties: {q: {type: string}, n: {type: integer}}}}}}\n"
	asked   = "invoke: {src: bot, input: {prompt: p}}\n"
	routed  = "on: {go: {}, agent.fault: {}}\n"
	oneGo   = withBot + "events: {go: {}}\n"
	toCall  = withBot + asked + "initial: a\nstates:\n  a: {on: {go: b}}\n  b: {invoke: {onDone: a, fromPick: go, "
	goWithQ = "\non: {agent.fault: {}}\nevents: {go: {input: {required: [q], properties: {q: {type: string}"
)

func TestEachMistakeWithAnAgentIsOneProblemAtItsPlace(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{"actors: {»s: {agent: {model: local/m}}}", `the Agent s needs a Workspace; give the Agent workspace: none, or add`},
		{aSlot + "agent: {model: local/m, workspace: »wirte}", `unknown access "wirte"; did you mean "write"?`},
		{aSlot + "agent: {model: »m, workspace: none}", `"m" is not a model`},
		{aSlot + "agent: {model: »locl/m, workspace: none}", `unknown provider "locl"; did you mean "local"?`},
		{bot + "instructions: 'Hi »{{ input.a }}'}", `an expression cannot stand here`},
		{bot + "thinkingLevel: »hihg}", `unknown thinking level "hihg"; did you mean "high"?`},
		{bot + "budget: {tokens: »0}}", `a budget is at least 1 token`},
		{bot + "budget: »9}", `expected a mapping`},
		{bot + "mcp: [{server: »jira, tools: [a]}]}", `unknown MCP server "jira"; declare it under mcp in jr2.yaml`},
		{bot + "mcp: [»{server: docs}]}", `this server has no list of tools`},
		{bot + "mcp: [»{server: docs, tools: []}]}", `this server has no list of tools`},
		{bot + "mcp: [{server: docs, tools: [a, »a]}]}", `the tool "a" is named twice`},
		{bot + "mcp: [{server: docs, tools: [a, »'*']}]}", `"*" stands alone`},
		{bot + "mcp: [{server: docs, tools: [a]}, {server: »docs, tools: [b]}]}", `the server "docs" is named twice`},
		{aSlot + "mcp: »{server: docs}", `an mcp slot needs one of call, read and prompt`},
		{aSlot + "mcp: {server: »dosc, call: c}", `unknown MCP server "dosc"; did you mean "docs"?`},
		{anMCP + "call: c, read: »r}", `an mcp slot has both call and read`},
		{anMCP + "call: '»{{ input.tool }}'}", `an expression cannot stand here`},
		{anMCP + "read: r, input: »{type: object}}", `a read has no arguments`},
		{anMCP + "call: c, input: »{type: string}}", `the arguments must be an object`},
		{anMCP + "read: r}\ninvoke: {src: s, onDone: [{guard: has(event.output.text) && event.output.»isError}, {}]}", `unknown field "isError"`},
		{oneGo + "on: {go: {}}\ninvoke: {src: »bot, input: {prompt: p}}", `the state of the Agent bot has no route for agent.fault`},
		{oneGo + asked + "on: {go: {}, »agent.falt: {}}", `unknown event "agent.falt"; did you mean "agent.fault"?`},
		{oneGo + asked + "on: {go: {}, agent.fault: {guard: event.»reson == ''}}", `unknown field "reson"; did you mean "reason"?`},
		{oneGo + "on: {agent.fault: {}}\ninvoke: {src: »bot, input: {prompt: p}}", `the Menu of the Agent bot is empty in this state`},
		{oneGo + routed + "invoke: {src: »bot}", `bot needs an input; add input, with prompt`},
		{oneGo + routed + "invoke: {src: bot, input: {prompt: p, model: »far/m}}", `unknown provider "far"`},
		{oneGo + routed + "invoke: {src: bot, input: {prompt: p}, onDone: »{}}", `bot is never done, so it has no onDone`},
		{oneGo + routed + asked + "initial: a\nstates: {»a: {type: parallel, states: {b: {}}}}", `a parallel state cannot be at or under the state of the Agent bot`},
		{oneGo + routed + "invoke: [{src: bot, input: {prompt: p}}, {src: »gate}]", `warning: the Agent bot can pick "go", which this Gate waits for`},
		{oneGo + "on: {go: .b, agent.fault: {}}\ninitial: a\nstates: {a: {invoke: {src: bot, input: {prompt: p}}}, b: {invoke: {src: »gate}}}", `warning: the Agent bot can pick "go", which this Gate waits for`},
		{oneGo + routed + "invoke:\n- {src: bot, input: {prompt: p, continue: true}}\n- {src: »bot, input: {prompt: p, continue: true}}", `the Turn from line 5 continues the conversation of bot`},
		{oneGo + "entry: {answer: »1}", `no Agent's state encloses this answer`},
		{oneGo + routed + asked + "entry: {answer: '{{ chain[0].»outptu }}'}", `unknown field "outptu"; did you mean "output"?`},
		{oneGo + "entry: {emit: {type: e, a: '{{ »chain }}'}}", `unknown name "chain"`},
		{oneGo + "entry: {steer: {agent: »call, text: t}}", `"call" is no Agent`},
		{oneGo + "entry: {steer: {agent: bot, from: »bto, text: t}}", `unknown slot "bto"; did you mean "bot"?`},
		{withBot + asked + routed + "events: {go: {input: {properties: {»why: {}}}}}", `nothing reads the param "why" of the pick go`},
		{withBot + asked + "events: {go: {input: {properties: {why: {}}}}}\non: {go: {guard: event.»whyy == 1}, agent.fault: {}}", `unknown field "whyy"`},
		{toCall + "src: call}}" + goWithQ + ", »extra: {}}}}}", `nothing reads the param "extra" of the pick go`},
		{toCall + "src: call, input: {q: »x}}}" + goWithQ + "}}}}", `"q" is also a param of the pick go`},
		{toCall + "src: »call}}" + goWithQ + ", n: {type: string}}}}}", `the param "n" of the pick go does not fit call: expected an integer, found a string`},
		{toCall + "src: »call}}\non: {agent.fault: {}}\nevents: {go: {}}", `call needs an input; add input, with q`},
		{toCall + "src: »call}}\non: {agent.fault: {}}\nevents: {go: {input: {properties: {q: {}}}}}", `the param "q" of the pick go does not fit call: it is required there`},
		{toCall + "src: »call}, after: {1s: {target: b, reenter: true}}}" + goWithQ + "}}}}", `fromPick reads go, but after.1s enters this state`},
	} {
		wantOneProblem(t, tc[0], tc[1])
	}
}

func TestAParamMayBeReadWhereverItsPickIsSeen(t *testing.T) {
	t.Parallel()
	const head = withBot + asked + "events: {go: {input: {properties: {why: {type: string}}}}}\ninitial: a\n"
	for _, text := range []string{
		"on: {agent.fault: {}, go: {guard: said}}\nguards: {said: has(event.why)}\nstates: {a: {}}",
		"on: {agent.fault: {}, go: {actions: {emit: {type: e, all: '{{ event }}'}}}}\nstates: {a: {}}",
		"on: {agent.fault: {}, go: .b}\nstates: {a: {}, b: {always: c}, c: {invoke: {src: fail, input: {reason: '{{ event.why }}'}}}}",
		"on: {agent.fault: {}, go: .b}\nstates: {a: {}, b: {type: final}}\noutput: '{{ event.why }}'",
	} {
		if problems := check(head + text); len(problems) > 0 {
			t.Errorf("%s\n%s", text, problems)
		}
	}
}

func TestWhatAgentsAndMCPEffectsAskOfTheInstance(t *testing.T) {
	t.Parallel()
	a, problems := assembly.Build(assembly.Source{
		Providers: []string{"local"}, Servers: []string{"everything"},
		Files: map[string][]byte{"workflows/ticket.yaml": read(t, "desk/workflows/ticket.yaml")},
	})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	same := func(want, got any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	same([]assembly.AgentUse{
		{Workflow: "ticket", Slot: "writer", Models: []string{"local/small"}, MCP: []agent.Server{{Name: "everything", Tools: []string{"get-sum", "echo"}}}},
		{Workflow: "ticket", Slot: "critic", Models: []string{"local/small", "local/large"}, MCP: []agent.Server{{Name: "everything", Tools: []string{"*"}}}},
	}, a.Agents())
	same([]assembly.Placement{
		{Workflow: "ticket", Slot: "find", Server: "everything", Tool: "search"},
		{Workflow: "ticket", Slot: "tone", Server: "everything"},
		{Workflow: "ticket", Slot: "policy", Server: "everything"},
	}, a.Placements())

	m := a.Workflows["ticket"]
	s, work, _ := machine.Start(m, machine.Run{ID: "r"}, nil, time.Time{})
	request := func(event string, payload map[string]any) slot.Request {
		t.Helper()
		_, next, err := machine.Step(m, machine.Run{ID: "r"}, s, machine.Pick{From: work.Started[0].ID, Type: event, Payload: payload}, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		return *next.Started[0].Request
	}
	same(slot.Request{
		Kind: "mcp", Timeout: 5 * time.Second, Idempotent: true,
		Body: []byte(`{"server":"everything","op":"call","name":"search","arguments":{"index":"manual","limit":9007199254740993,"query":"q"},"maxBody":65536}`),
	}, request("search", map[string]any{"query": "q", "limit": int64(1<<53 + 1)}))
	same(slot.Request{
		Kind: "mcp", Body: []byte(`{"server":"everything","op":"prompt","name":"tone","arguments":{"formal":"true"},"maxBody":100}`),
	}, request("finish", nil))
}
