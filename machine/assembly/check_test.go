package assembly_test

import (
	"fmt"
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/source"
)

const childMachine = `
input: {type: object, required: [n], properties: {n: {type: integer}}}
initial: end
states: {end: {type: final}}
output: {twice: "{{ input.n * 2 }}"}
`

func check(text string) source.Problems {
	_, problems := assembly.Build(assembly.Source{
		Secrets: []string{"TOKEN", "npm.token"}, Providers: []string{"local"},
		Servers: []string{"docs", "files"}, StdioServers: []string{"files"}, ServerSecrets: map[string]string{"docs": "TOKEN"},
		Files: map[string][]byte{"workflows/w.yaml": []byte(text), "workflows/_child.yaml": []byte(childMachine)},
	})
	return problems
}

// Pieces of the Machines below.
const (
	events = "events: {go: {input: {properties: {by: {type: string}}}}, stop: {}}\n"
	inA    = events + "context: {n: 0}\ninitial: a\nstates:\n  a:\n    "
	callIt = "actors: {call: {http: {method: GET, url: 'https://h.example', response: {json: {properties: {id: {type: integer}}}}}}}\n"
	aSlot  = "actors:\n  s:\n    "
	get    = aSlot + "http: {method: GET, "
	post   = aSlot + "http: {method: POST, url: 'https://h.example', "
	hears  = events + aSlot + "gate: {key: k, delivers: [go], hooks: {github: {pull_request_review.submitted: "
	looks  = events + "actors:\n  g: {gate: {meta: {properties: {n: {type: integer}}}, look: "
	reads  = "}}\n  get: {http: {method: GET, url: 'https://h.example', input: {properties: {n: {type: integer}}}}}\n  put: {http: {method: PUT, url: 'https://h.example'}}"
	until  = "until: {if: 'true', send: {type: go}}}"
	keyed  = events + aSlot + "gate: {key: k, hooks: {github: {push: {key: k, send: {type: go}}}}, "
	starts = "input: {required: [n], properties: {n: {type: integer}}}\ntriggers: {github: {issues.opened: "
	child  = "actors: {c: {machine: {file: _child.yaml}}}\n"
)

// In each Machine, » marks the position of its one problem.
func TestEachMistakeIsOneProblemAtItsPlace(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{"»", `the file holds no Machine; add initial and states`},
		{"»iniital: a\nstates: {a: {}}", `unknown key "iniital"; did you mean "initial"?`},
		{"labels: {»a=b: x}", `"a=b" cannot be a label's name`},
		{"labels: {a: »[x]}", `expected a string, a number or a boolean`},
		{"labels: {a: »''}", `this has no value`},
		{"labels: {a: '{{ »context.n }}'}", `unknown name "context"`},
		{"concurrency: »1", `expected a mapping, found the number 1; write concurrency: {limit: 1}`},
		{"concurrency: {limit: »0}", `limit must be from 1 to 1000`},
		{"concurrency: {overlap: »qeue}", `unknown overlap "qeue"; did you mean "queue"?`},
		{"initial: »aa\nstates: {a: {}}", `unknown initial state "aa"; did you mean "a"?`},
		{"initial: a\nstates: {»a: {states: {b: {}}}}", `initial is missing; add initial: b`},
		{"type: »parallle\nstates: {a: {}}", `unknown state type "parallle"; did you mean "parallel"?`},
		{"initial: a\nstates: {a: {}, »b: {initial: c, states: {c: {}}}}", `warning: nothing leads to the state "b"`},
		{"type: parallel\nstates: {»a.b: {}}", `"a.b" cannot be a state's key`},
		{"type: parallel\nstates: {a: {id: x}, b: {id: »x}}", `the id "x" is already on line 2`},
		{"events: {e: {input: »{properties: {sender: {}}}}}", `an event cannot have the field "sender"`},
		{"context: {a: '{{ »context.b }}'}", `unknown name "context"`},
		{inA + "on: {go: »don}\n  done: {}", `unknown state "don"; did you mean "done"?`},
		{inA + "{initial: b, states: {b: {on: {go: »done}}}}\n  done: {}", `unknown state "done"; did you mean "#w.done"?`},
		{inA + "on: {go: »'#done'}\n  done: {}", `unknown state "#done"; add id: done to the state done`},
		{inA + "on:\n      go: »#done", `the target is empty`},
		{inA + "on: {»og: a}", `unknown event "og"; did you mean "go"?`},
		{inA + "on: {go: {guard: event.»bye == ''}}", `unknown field "bye"; did you mean "by"?`},
		{inA + "on: {go: {guard: »context.n}}", `expected a bool, found an integer`},
		{inA + "on: {go: {guard: »'{{ true }}'}}", `this expression is bare CEL; remove the {{ }}`},
		{inA + "on: {go: {guard: context.n »= 1}}", `not valid CEL`},
		{inA + "on: {go: {guard: inState(»'#b')}}", `unknown state "#b"`},
		{inA + "on: {go: [a, »a]}", `warning: this transition is never taken`},
		{inA + "on: {go: [{target: a, »cond: x}, a]}", `unknown key "cond"`},
		{inA + "on: {go: {guard: »redy}}\nguards: {ready: 'true'}", `unknown name "redy"; did you mean "ready"?`},
		{inA + "on: {stop: {guard: named}}\nguards: {named: event.»by == ''}", `unknown field "by"`},
		{"guards: {»odd: '!odd'}", `the guard "odd" depends on itself`},
		{inA + "entry: {assign: {n: »x}}", `expected an integer, found a string`},
		{inA + "entry: {assign: {»m: 1}}", `unknown key "m"; did you mean "n"?`},
		{inA + "entry: {»assgn: {n: 1}}", `unknown key "assgn"; did you mean "assign"?`},
		{inA + "entry: »count", `unknown action "count"; declare it under actions`},
		{inA + "entry: {raise: {type: go, by: »1}}", `expected a string, found an integer`},
		{inA + "entry: {emit: »{a: 1}}", `emit needs an event with a type`},
		{inA + "after: {»5x: a}", `"5x" is not a duration`},
		{inA + "after: {»backof: a}\ndelays: {backoff: 1s}", `unknown delay "backof"; did you mean "backoff"?`},
		{inA + "{type: final, »on: {go: a}}", `a state of type final has no on`},
		{inA + "on: {stop: b}\n  b: {always: c}\n  c: {entry: {emit: {type: x, by: '{{ event.»by }}'}}}", `unknown field "by"`},
		{inA + "on: {stop: b, go: b}\n  b: {entry: {emit: {type: x, by: '{{ event.»by }}'}}}", `warning: stop also leads here and has no by`},
		{inA + "invoke: {src: »gaet}", `unknown slot "gaet"; did you mean "gate"?`},
		{inA + "invoke: {src: »gate}", `this Gate accepts no event`},
		{inA + "invoke: {src: »fail}", `fail needs an input; add input, with reason`},
		{inA + "{on: {go: a}, invoke: [{src: gate, id: g}, {src: »gate, id: g}]}", `the invoke id "g" is also live from line 6`},
		{callIt + inA + "invoke: {src: »call}", `the Effect call has no onDone`},
		{callIt + inA + "{invoke: {src: call}, »onDone: a}", `a state of type atomic has no onDone; put it on the invoke`},
		{callIt + inA + "invoke: {src: call, onDone: [»{guard: 'true'}]}", `the last arm of an Effect's onDone has a guard`},
		{callIt + inA + "invoke: {src: call, onDone: [{guard: event.output.»staus == 1}, a]}", `unknown field "staus"; did you mean "status"?`},
		{callIt + inA + "invoke: {src: call, onDone: [{guard: event.output.»status == 1}, a]}", `warning: not every outcome has status`},
		{callIt + inA + "invoke: {src: call, onDone: [{guard: has(event.output.json) && has(event.output.json.»di)}, a]}", `unknown field "di"; did you mean "id"?`},
		{callIt + inA + "invoke: {src: call, onDone: [{guard: event.output.outcome == »'respnse'}, a]}", `outcome is never "respnse"; did you mean "response"?`},
		{aSlot + "»htp: {method: GET, url: 'https://h.example'}", `unknown key "htp"; did you mean "http"?`},
		{get + "url: »h.example}", `the url must start with https://`},
		{get + "url: 'https://»{{ input.host }}/a'}", `an expression cannot stand here`},
		{get + "url: »['https://', {secret: TOKEN}, '/a']}", `a secret can stand only in the url's path`},
		{get + "url: »['https://h.example/?k=', {secret: TOKEN}]}", `a secret can stand only in the url's path`},
		{get + "url: »'http://h.example', auth: {bearer: TOKEN}}", `a secret would cross the network in clear text`},
		{get + "url: 'https://h.example', request: {»json: 1}}", `a GET request has no body`},
		{post + "auth: {bearer: »TOKN}}", `unknown secret "TOKN"; did you mean "TOKEN"?`},
		{post + "auth: {bearer: TOKEN}, request: {headers: {»Authorization: x}}}", `the header authorization is already set`},
		{post + "request: {query: {k: »{secret: TOKEN}}}}", `no secret is filled in under request`},
		{post + "request: {text: '{{ »context.n }}'}}", `unknown name "context"`},
		{post + "timeout: »11m}", `the timeout must be from 1ms to 10m`},
		{events + aSlot + "gate: {hooks: {»githb: {}}}", `unknown Hook kind "githb"; did you mean "github"?`},
		{events + aSlot + "gate: {hooks: {github: {»pull_request_review.submited: {send: {type: go}}}}}", `unknown event key "pull_request_review.submited"; did you mean`},
		{hears + "{if: payload.review.»stat == '', send: {type: go}}}}}", `unknown field "stat"; did you mean "state"?`},
		{hears + "{key: '{{ »meta.a }}', send: {type: go}}}}}", `unknown name "meta"`},
		{hears + "{send: {type: »stop}}}}}", `the event "stop" is not in delivers`},
		{hears + "{send: {type: go}}}}}\ninvoke: {src: »s}\non: {stop: {}}\nafter: {1d: {}}", `s delivers "go", which this state does not accept`},
		{keyed + "}\ninvoke: {src: »s}\non: {go: {}}", `warning: this Gate waits forever if its delivery comes early or is lost`},
		{keyed + "since: »start}", `expected run or a duration above zero`},
		{keyed + "since: »0}", `expected run or a duration above zero`},
		{keyed + "reply: '{{ outcome.»evnt }}'}", `unknown field "evnt"; did you mean "event"?`},
		{keyed + `reply: "{{ outcome.state == »'taken' ? 'a' : 'b' }}"}`, `state is never "taken"`},
		{keyed + "reply: »{text: a}}", `expected a string, found an object`},
		{aSlot + "gate: {reply: »thanks}", `warning: a reply answers a delivery, and this slot hears none`},
		{aSlot + "gate: {key: k, since: »run}", `since offers earlier deliveries, and this slot hears none`},
		{events + aSlot + "gate: {since: »1h, hooks: {github: {push: {send: {type: go}}}}}", `since finds earlier deliveries by key, and the slot has none`},
		{hears + "»{send: {type: go}}}}, since: run}", `since finds earlier deliveries by key, and this handler has none`},
		{looks + "»often" + reads, `expected a look`},
		{looks + "{read: »gte, " + until + reads, `unknown slot "gte"; did you mean "get"?`},
		{looks + "{read: »g, " + until + reads, `a look cannot read a gate slot`},
		{looks + "{read: »put, " + until + reads, `a look repeats its call, and this one may change something`},
		{looks + "{read: get, every: »500ms, " + until + reads, `a look cannot read more often than every 1s`},
		{looks + "{read: get, input: {n: '{{ meta.»m }}'}, " + until + reads, `unknown field "m"; did you mean "n"?`},
		{looks + "{read: get, input: {n: »x}, " + until + reads, `expected an integer, found a string`},
		{looks + "{read: get, until: »[]}" + reads, `until is empty`},
		{looks + "{read: get, until: »{send: {type: go}}}" + reads, `the key "if" is missing`},
		{looks + "{read: get, until: {if: output.»staus == 200, send: {type: go}}}" + reads, `unknown field "staus"; did you mean "status"?`},
		{looks + "{read: get, " + until + reads + "\ninvoke: {src: »g}\non: {stop: {}}", `g delivers "go", which this state does not accept`},
		{"triggers: {»githb: {}}", `unknown Hook kind "githb"; did you mean "github"?`},
		{"triggers: {github: {»issues.opend: {}}}", `unknown event key "issues.opend"; did you mean "issues.opened"?`},
		{starts + "»{}}}", `w needs an input; add input, with n`},
		{starts + "{input: {n: '{{ »payload.issue.title }}'}}}}", `expected an integer, found a string`},
		{starts + "{input: {n: 1}, if: payload.issue.»titel == ''}}}", `unknown field "titel"; did you mean "title"?`},
		{starts + "{input: {n: 1}, key: »''}}}", `a key cannot be empty`},
		{starts + "{input: {n: 1}, key: '{{ »run.id }}'}}}", `unknown name "run"`},
		{starts + "{input: {n: 1}, reply: '{{ run.»ulr }}'}}}", `unknown field "ulr"; did you mean "url"?`},
		{aSlot + "machine: {file: »_chld.yaml}", `there is no Machine "workflows/_chld.yaml"; did you mean "_child.yaml"?`},
		{aSlot + "machine: {file: »./w.yaml}", `a Machine cannot hold itself: workflows/w.yaml > workflows/w.yaml`},
		{child + inA + "invoke: {src: c, input: {n: »x}}", `expected an integer, found a string`},
		{child + inA + "invoke: {src: c, input: {n: 1}, onDone: {guard: event.output.»twise > 1}}", `unknown field "twise"; did you mean "twice"?`},
	} {
		wantOneProblem(t, tc[0], tc[1])
	}
}

func wantOneProblem(t *testing.T, marked, message string) {
	t.Helper()
	before, after, _ := strings.Cut(marked, "»")
	want := fmt.Sprintf("workflows/w.yaml:%d:%d: %s", strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n"), message)
	if problems := check(before + after); len(problems) != 1 || !strings.HasPrefix(problems.String(), want) || problems[0].Suggestion == "" {
		t.Errorf("%s\n got %s\nwant %s", marked, problems, want)
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	a, problems := assembly.Build(assembly.Source{Files: map[string][]byte{
		"workflows/Bad_Name.yaml": []byte("description: ok"),
		"workflows/broken.yaml":   []byte("a: ["),
		"workflows/w.json":        []byte(`{"description": "ok"}`),
		"workflows/w.yaml":        []byte(inA + "{entyr: {assign: {n: x}}, on: {go: b}}"),
	}})
	want := `workflows/Bad_Name.yaml:1:1: "Bad_Name" cannot be a Workflow's name; name the file with up to 63 of a-z, 0-9 and -, such as bad-name.yaml
workflows/broken.yaml:1:4: not valid YAML: sequence end token ']' not found; check the indentation, and quote any string that holds ": ", " #" or {{ }}
workflows/w.yaml:1:1: workflows/w.json also defines "w"; keep one of the two files
workflows/w.yaml:6:6: unknown key "entyr"; did you mean "entry"?
workflows/w.yaml:6:26: expected an integer, found a string; give an integer, or convert with int(...)
workflows/w.yaml:6:40: unknown state "b"; did you mean "a"?`
	if problems.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", problems, want)
	}
	if a.Workflows["broken"] == nil || a.Bytes() != nil {
		t.Error("an Assembly with errors must have its names and no data")
	}
}

func TestOnlyAWorkflowHasTriggers(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"workflows/_part.yaml", "workflows/parts/one.yaml"} {
		_, problems := assembly.Build(assembly.Source{Files: map[string][]byte{file: []byte("triggers: {github: {push: {}}}")}})
		if want := file + ":1:1: only a Workflow has triggers"; len(problems) != 1 || !strings.HasPrefix(problems.String(), want) {
			t.Errorf("got %s, want %s", problems, want)
		}
	}
}

func TestAHookedGateNeedsOnlyOneWayOut(t *testing.T) {
	t.Parallel()
	const below = "\ninitial: a\nstates: {a: {invoke: {src: s}, on: {go: {}}}}"
	for _, text := range []string{
		keyed + "since: 1h}" + below,
		keyed + "look: none}\nafter: {1d: {}}" + below,
		keyed + "look: {read: put, " + until + "}\n  put: {http: {method: PUT, url: 'https://h.example', idempotent: true}}" + below,
	} {
		if problems := check(text); len(problems) > 0 {
			t.Errorf("%s\ngot %s", text, problems)
		}
	}
}

func TestANoBreakSpaceInAnExpressionIsNamed(t *testing.T) {
	t.Parallel()
	if problems := check("initial: a\nstates: {a: {always: {guard: 1\u00a0== 1}}}"); !strings.Contains(problems.String(), "no-break") {
		t.Errorf("got %s", problems)
	}
}

func TestAGateCannotHaveTheAddressOfOneInAChildMachine(t *testing.T) {
	t.Parallel()
	const gates = "events: {e: {}}\non: {e: {}}\n"
	for id, clashes := range map[string]bool{"review": true, "other": false} {
		_, problems := assembly.Build(assembly.Source{Files: map[string][]byte{
			"workflows/w.yaml":      []byte(gates + child + "initial: body\nstates: {body: {invoke: {src: c}, initial: " + id + ", states: {" + id + ": {invoke: {src: gate}}}}}"),
			"workflows/_child.yaml": []byte(gates + "invoke: {src: gate, id: review}"),
		}})
		if strings.Contains(fmt.Sprint(problems), `the child Machine "body" has the address`) != clashes {
			t.Errorf("%s: %s", id, problems)
		}
	}
}
