package assembly_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/source"
)

// Pieces of the Machines below.
const (
	hearsLoss = "on: {workspace.lost: {}}\n"
	aSpace    = hearsLoss + "workspace: "
	bare      = aSpace + "{}\n"
	oneRepo   = aSpace + "{repos: {app: 'https://h.example/a'}}\n"
	twoRepos  = aSpace + "{repos: {app: 'https://h.example/a', lib: 'https://h.example/b'}}\n"
	aCommand  = bare + aSlot + "command: "
	aFile     = bare + aSlot + "http: {url: 'https://h.example', "
	lists     = "bot: {agent: {model: local/m, mcp: [{server: docs, tools: »[a]}]}}}"
	aTask     = aSlot + "machine: {file: 'jr2:task', customize: {agents: {coder: {model: local/m}}, "
	picked    = "workspace: {}\non: {workspace.lost: {}, agent.fault: {}}\n" + asked + "initial: a\n" +
		"states: {a: {on: {go: b}}, b: {invoke: {src: s, fromPick: go, onDone: a}}}\nactors: {bot: {agent: {model: local/m}}, s: {command: {argv: "
	param = "\nevents: {go: {input: {properties: {"
)

func TestEachMistakeWithAWorkspaceIsOneProblemAtItsPlace(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{aSpace + "»none", `expected a mapping`},
		{aSpace + "{»repo: {app: u}}", `unknown key "repo"; did you mean "repos"?`},
		{aSpace + "{repos: »{}}", `repos names no Repo Slot`},
		{aSpace + "{repos: »'https://h.example/a'}", `expected a mapping`},
		{aSpace + "{repos: {»../x: u}}", `"../x" cannot be a Repo Slot's name`},
		{aSpace + "{repos: {app: »{ref: main}}}", `the key "url" is missing`},
		{aSpace + "{repos: {app: {url: u, ref: »--force}}}", `"--force" cannot be a ref`},
		{aSpace + "{repos: {app: '{{ »context.url }}'}}", `unknown name "context"`},
		{aSpace + "{repos: {app: »open}}", `a Workflow cannot leave a part Open`},
		{aSpace + "{resources: {limits: {memory: »2GB}}}", `memory must be from 16Mi to 4Ti, not 2GB; write it like 512Mi or 2Gi`},
		{aSpace + "{resources: {limits: {cpu: »0}}}", `cpu must be from 10m to 1024`},
		{aSpace + "{resources: {»requests: {}}}", `unknown key "requests"`},
		{aSpace + "{image: '»{{ input.image }}'}", `an expression cannot stand here`},
		{aSpace + "{secrets: [»TOKN]}", `unknown secret "TOKN"; did you mean "TOKEN"?`},
		{aSpace + "{secrets: [TOKEN, »TOKEN]}", `the secret "TOKEN" is named twice`},
		{aSpace + "{secrets: [»npm.token]}", `Workspace code gets a Held secret as a variable, and "npm.token" cannot be a variable's name`},
		{bare + "input: »{type: string}", `the input of a Machine with a workspace must be an object`},
		{bare + "input: »{properties: {workspace: {}}}", `this input cannot have the field "workspace"`},
		{oneRepo + "context: {a: '{{ input.workspace.repos.»ap }}'}", `unknown field "ap"; did you mean "app"?`},
		{"»workspace: {}\nactors: {c: {machine: {file: _child.yaml}}}\npool: {worker: c, source: {items: [{id: 1, n: 1}]}}", `a file with a pool has no workspace`},

		{"workspace: {}\ninitial: a\nstates: {a: {always: b}, »b: {after: {1s: c}}, c: {after: {1s: d}}, d: {type: final}}", `the state "b" and 1 more have no route for workspace.lost`},
		{"workspace: {}\ntype: parallel\nstates: {»a: {}, b: {initial: c, states: {c: {on: {workspace.lost: d}}, d: {type: final}}}}", `the state "a" and 1 more have no route`},
		{"workspace: {}\non: {»workspace.lots: {}}", `unknown event "workspace.lots"; did you mean "workspace.lost"?`},
		{"on: {»workspace.lost: {}}", `only the file that has the workspace gets workspace.lost`},
		{bare + "entry: {raise: {type: »workspace.lost}}", `only jr2 sends workspace.lost`},

		{"actors: {»s: {command: {argv: [ls]}}}", `the command s needs a Workspace; add workspace: {} at the top of the file`},
		{"actors: {»s: {http: {method: PUT, url: 'https://h.example', body: {file: a}}}}", `the file body of s needs a Workspace`},
		{"actors: {»s: {openBody: {allows: {workspace: read}, ceilings: {turns: 1, wallClock: 1s, transitions: 1, fanOut: 1, size: 1}}}}", `the allows.workspace of s needs a Workspace`},
		{bare + "actors: {»s: {push: {}}}", `the push s needs a Repo Slot, and the Workspace of w has none`},
		{bare + "actors: {»s: {worktree: {}}}", `the cut s needs a Repo Slot`},
		{bare + "actors: {»s: {command: {argv: [ls], env: {A: {secret: TOKEN}}}}}", `the credentialed command s needs a Repo Slot`},

		{aCommand + "{argv: »make test}", `expected a list, found the string "make test"; write each argument as an item`},
		{aCommand + "{argv: »[make test]}", `warning: no shell splits "make test"`},
		{aCommand + "{argv: »[]}", `argv names no program`},
		{aCommand + "{argv: [a, »[b]]}", `expected a string, a number or a boolean`},
		{aCommand + "{argv: [a, »'{{ [1] }}']}", `expected a string, a number or a boolean`},
		{aCommand + "{argv: [a, »1.10]}", `YAML reads 1.10 as a number`},
		{aCommand + "{argv: [a, »{secret: TOKEN}]}", `a secret cannot be an argument`},
		{aCommand + "{argv: [a, '{{ input.»fil }}'], input: {properties: {file: {}}}}", `unknown field "fil"; did you mean "file"?`},
		{aCommand + "{argv: [a], timeout: »25h}", `the timeout must be from 1ms to 24h`},
		{aCommand + "{argv: [a], tail: »0}", `tail must be from 1 to`},
		{aCommand + "{argv: [a], pin: »true}", `only a command that names a secret has pin`},
		{aCommand + "{argv: [a], env: {»JR2_X: a}}", `jr2 sets the variable JR2_X itself`},
		{aCommand + "{argv: [a], env: {»A=B: a}}", `"A=B" cannot be a variable's name`},
		{oneRepo + aSlot + "command: {argv: [a], env: {»PATH: /x, A: {secret: TOKEN}}}", `jr2 sets the variable PATH itself`},
		{oneRepo + aSlot + "command: {argv: [a], env: {A: {secretFile: »TOKN}}}", `unknown secret "TOKN"`},
		{oneRepo + aSlot + "command: {argv: [a]}\ninvoke: {src: »s, onDone: {}}", `the input of s needs worktree, since the Workspace of w has Repo Slots`},
		{aCommand + "{argv: [a]}\ninvoke: {src: s, onDone: [{guard: \"event.output.outcome == 'exited' && event.output.»dirty\"}, {}]}", `unknown field "dirty"`},
		{picked + "[a]}}}" + param + "»only: {}}}}}", `nothing reads the param "only" of the pick go`},
		{picked + "[a, »'{{ input.only }}']}}}" + param + "only: {type: string}}}}}", `warning: the param "only" of the pick go can start with -`},

		{oneRepo + aSlot + "worktree: {}\ninvoke: {src: »s, input: {path: /work/app/x}, onDone: {}}", `a cut has either branch or detach`},
		{oneRepo + aSlot + "worktree: {}\ninvoke: {src: s, input: {path: »/work/ap/x, branch: b}, onDone: {}}", `a Worktree's path is /work/<slot>/<name>, with one of the Repo Slots app`},
		{oneRepo + aSlot + "worktree: {}\ninvoke: {src: s, input: {path: »/work/app/default, branch: b}, onDone: {}}", `default is the clone itself`},
		{oneRepo + aSlot + "push: {}\ninvoke: {src: s, input: {worktree: »/work/app/default}, onDone: {}}", `the push s needs a Worktree, and /work/app/default is the clone itself; cut one with a worktree slot`},
		{oneRepo + aSlot + "command: {argv: [a], env: {A: {secret: TOKEN}}}\ninvoke: {src: s, input: {worktree: »/work/app/default/}, onDone: {}}", `the credentialed command s needs a Worktree`},
		{oneRepo + aSlot + "http: {method: PUT, url: 'https://h.example', body: {file: a}}\ninvoke: {src: s, input: {worktree: »/work/app/default}, onDone: {}}", `the file body of s needs a Worktree`},
		{oneRepo + aSlot + "command: {argv: [a], env: {A: {secret: TOKEN}}}\ninvoke: {src: »s, onDone: {}}", `the input of s needs worktree, since the Workspace of w has Repo Slots; cut one with a worktree slot`},
		{twoRepos + aSlot + "push: »{sign: true}", `a push must name its slot where there are several Repo Slots`},
		{twoRepos + aSlot + "push: {slot: »ap}", `unknown Repo Slot "ap"; did you mean "app"?`},
		{oneRepo + aSlot + "push: {squash: true}\ninvoke: {src: s, input: »{worktree: /w}, onDone: {}}", `the key "message" is missing`},
		{oneRepo + aSlot + "push: {}\ninvoke: {src: s, input: {worktree: /w, »branch: main}, onDone: {}}", `unknown key "branch"`},

		{aFile + "method: GET, body: »{file: a}}", `a GET request sends no file`},
		{aFile + "method: PUT, body: {file: »../a}}", `the file must lie within the Worktree`},
		{aFile + "method: PUT, body: {file: a}, request: »{json: 1}}", `a slot whose body is a file has no request`},
		{aFile + "method: PUT, headers: {content-type: a/b}, body: {file: a, contentType: »c/d}}", `the header content-type is already set`},
		{aFile + "method: PUT, idempotent: true, body: {file: a}}\n  g: {gate: {look: {read: »s, until: {if: 'true', send: {type: go}}}}}\nevents: {go: {}}", `a look cannot send a Worktree's file`},

		{bot + "mcp: [{server: »files}]}", `files is a stdio server, and a Menu-only Agent has no Sandbox`},
		{bare + aSlot + "agent: {model: local/m, mcp: [{server: files, tools: »'*'}]}", `a stdio server takes no tools`},
		{aSlot + "mcp: {server: »files, call: c}", `files is a stdio server, which only an Agent can use`},
		{aSpace + "{secrets: [TOKEN]}\nactors: {" + lists, `this list cannot keep bot from the other tools of docs: code in the Workspace of w can spend its secret TOKEN, through the workspace's secrets`},
		{oneRepo + "actors: {s: {command: {argv: [a], env: {A: {secretFile: TOKEN}}}}, " + lists, `this list cannot keep bot from the other tools of docs`},
		{bare + "actors: {s: {http: {method: PUT, url: 'https://h.example', auth: {bearer: TOKEN}, body: {file: a}}}, " + lists, `this list cannot keep bot`},

		{aSlot + "machine: {file: »'jr2:tsak'}", `jr2 ships no Machine "jr2:tsak"; did you mean "jr2:task"?`},
		{aSlot + "machine: {file: »'jr2:task'}", `nobody binds the Repo Slots of s, the model of s/coder; beside file, add customize: {agents: {coder: {model: PROVIDER/ID}}, repos: {SLOT: URL}}`},
		{aTask + "repos: »{}}}", `repos names no Repo Slot`},
		{aTask + "repos: {app: u}, resources: {limits: {disk: »1}}}}", `disk must be from 1Mi`},
		{aSlot + "machine: {file: _child.yaml, customize: {image: »x}}", `_child has no workspace, so image is for nothing`},
	} {
		wantOneProblem(t, tc[0], tc[1])
	}
}

func TestWhatAWorkspaceAllows(t *testing.T) {
	t.Parallel()
	const held = aSpace + "{secrets: [TOKEN]}\n" + aSlot
	for _, text := range []string{
		"workspace:\ninitial: a\nstates: {a: {always: [{guard: 'true', target: b}, c]}, b: {type: final}, c: {invoke: {src: fail, input: {reason: r}}}}",
		"workspace: {}\ntype: parallel\nstates: {a: {}, b: {on: {workspace.lost: {}}}}",
		held + "agent: {model: local/m, mcp: [{server: docs, tools: '*'}, {server: files}]}",
		held + "agent: {model: local/m, workspace: none, mcp: [{server: docs, tools: [a]}]}",
		aFile + "method: PUT, auth: {bearer: TOKEN}}\n  " + strings.NewReplacer("»", "", "}}}", "}}").Replace(lists),
		aCommand + "{argv: [a], env: {PATH: /x}}",
		oneRepo + aSlot + "command: {argv: [a]}\ninvoke: {src: s, input: {worktree: /work/app/default}, onDone: {}}",
		picked + "[a, --, '{{ input.only }}']}}}" + param + "only: {type: string}}}}}",
		picked + "[a, '{{ input.only }}']}}}" + param + "only: {type: string, pattern: '^[a-z]'}}}}}",
	} {
		if problems := check(text); len(problems) > 0 {
			t.Errorf("%s\ngave %s", text, problems)
		}
	}
}

func buildFiles(texts map[string]string) (*assembly.Assembly, source.Problems) {
	src := assembly.Source{Files: map[string][]byte{}, Secrets: []string{"TOKEN"}, Providers: []string{"local"}, Servers: []string{"files"}, StdioServers: []string{"files"}}
	for name, text := range texts {
		src.Files["workflows/"+name+".yaml"] = []byte(text)
	}
	return assembly.Build(src)
}

func TestABodyWithAnUnreadableChildIsStillChecked(t *testing.T) {
	t.Parallel()
	_, problems := buildFiles(map[string]string{"_c": "a: [", "w": "workspace: {}\nactors: {c: {machine: {file: _c.yaml}}}\ninvoke: {src: c}"})
	if len(problems) != 2 || !strings.Contains(problems[1].Message, "the top level has no route for workspace.lost") {
		t.Errorf("got\n%s", problems)
	}
}

func TestComposersOfComposersHaveTheLastWord(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"_mid": aTask + "repos: {app: open, lib: first}, image: first}}",
		"w":    "actors: {mid: {machine: {file: _mid.yaml, customize: {actors: {s: {repos: {app: a, lib: b}, image: last}}}}}}",
	}
	a, problems := buildFiles(files)
	if use := a.Workspaces()[0]; len(problems) > 0 || use.Image != "last" || !cmp.Equal(use.Repos, []workspace.Repo{{Slot: "app", URL: "a"}, {Slot: "lib", URL: "b"}}) {
		t.Errorf("got %+v\n%s", use, problems)
	}
	files["w"] = strings.Replace(files["w"], "app: a", "ap: a", 1)
	_, problems = buildFiles(files)
	for _, want := range []string{`jr2:task has no Repo Slot "ap"; did you mean "app"?`, "customize: {actors: {s: {repos: {app: URL}}}}"} {
		if !strings.Contains(problems.String(), want) {
			t.Errorf("got\n%s\nwant %s", problems, want)
		}
	}
}

func TestAWrapperInAWorkspaceAdmitsItsChartFiles(t *testing.T) {
	t.Parallel()
	_, problems := assembly.Build(assembly.Source{Files: map[string][]byte{
		"workflows/w.yaml": []byte(bare + "input: {properties: {chart: {}}}\n" + aSlot +
			"openBody: {ceilings: {turns: 1, wallClock: 1s, transitions: 1, fanOut: 1, size: 999}}"),
		"workflows/w/c.chart.json": []byte(`{"initial": "a", "states": {"a": {"on": {"workspace.lost": "a"}}}}`),
	}})
	if len(problems) != 1 || !strings.HasPrefix(problems[0].Message, "a Chart does not get workspace.lost") {
		t.Errorf("got\n%s", problems)
	}
}

func TestAChildMachineIsJudgedInEachWorkflowThatUsesIt(t *testing.T) {
	t.Parallel()
	const uses = "actors: {c: {machine: {file: _ls.yaml}}}"
	_, problems := buildFiles(map[string]string{
		"_ls": "actors: {ls: {command: {argv: [ls]}}}\ninvoke: {src: ls, onDone: {}}", "fine": bare + uses, "outside": uses, "under": oneRepo + uses,
	})
	if len(problems) != 2 || !strings.Contains(problems[0].Message, "the Workflow outside has none around it") || !strings.Contains(problems[1].Message, "the Workspace of under has Repo Slots") {
		t.Errorf("got\n%s", problems)
	}
}

var composed = map[string]string{
	"_ship": aSpace + `{repos: {app: open, lib: {url: "{{ input.lib }}", ref: v1}}, image: old, resources: {limits: {memory: 1Gi, cpu: 2}}, secrets: [TOKEN]}
actors:
  bot: {agent: {model: local/m, mcp: [{server: files}]}}
  ls: {command: {argv: [ls]}}
  deploy: {command: {argv: open, env: {A: {secret: open}}}}
  upload: {http: {method: PUT, url: "https://files.example", body: {file: a}}}
  notify: {http: {method: POST, url: "https://chat.example"}}
  publish: {push: {slot: app, sign: true}}`,
	"w": `
actors:
  ship:
    machine:
      file: _ship.yaml
      customize: {repos: {app: "https://h.example/a"}, image: new, user: me, resources: {limits: {cpu: 250m}}, effects: {deploy: {argv: [go], secret: TOKEN}}}
invoke: {src: ship}`,
}

func TestWorkspacesAreListedAsComposersLeaveThem(t *testing.T) {
	t.Parallel()
	built, problems := buildFiles(composed)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	opened, err := assembly.Open(built.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	want := []assembly.WorkspaceUse{{
		Workflow: "w", Path: "ship", Key: built.Workspaces()[0].Key, Memory: 1 << 30, MilliCPU: 250, Image: "new", User: "me", Held: []string{"TOKEN"},
		Repos:    []workspace.Repo{{Slot: "app", URL: "https://h.example/a"}, {Slot: "lib", Ref: "v1"}},
		Agents:   []assembly.AgentUse{{Workflow: "w", Slot: "_ship/bot", Models: []string{"local/m"}, MCP: []agent.Server{{Name: "files"}}}},
		Calls:    []assembly.Placement{{Workflow: "w", Slot: "_ship/upload", Origin: "https://files.example:443"}},
		Commands: []assembly.CommandUse{{Slot: "_ship/deploy", Secrets: []string{"TOKEN"}}},
		Pushes:   []assembly.PushUse{{Slot: "_ship/publish", Repo: "app", Sign: true}},
	}}
	if diff := cmp.Diff(want, opened.Workspaces(), cmpopts.IgnoreTypes(source.Position{}, []source.Position{})); diff != "" {
		t.Error(diff)
	}
	if got := opened.Placements(); len(got) != 1 || got[0].Slot != "_ship/notify" {
		t.Errorf("Placements() = %+v, want only notify", got)
	}
	doc, _ := json.Marshal(def.Describe("w", opened.Workflows["w"]))
	const described = `"workspace":{"repos":[{"name":"app"},{"name":"lib","perRun":true}],"size":{"memoryBytes":1073741824,"milliCpu":250},"image":"new","user":"me"}`
	if !bytes.Contains(doc, []byte(described)) || bytes.Contains(doc, []byte("h.example")) || bytes.Contains(doc, []byte("TOKEN")) {
		t.Errorf("the description is %s", doc)
	}
}

func TestAKeyChangesWithWhatASandboxIsMadeFrom(t *testing.T) {
	t.Parallel()
	first, _ := buildFiles(composed)
	for change, same := range map[[2]string]bool{
		{"actors:", "\n\nactors:"}: true, {"[ls]", "[ls, -l]"}: true, {"local/m", "local/big"}: true, {"publish:", "send:"}: true,
		{"ref: v1", "ref: v2"}: false, {"memory: 1Gi", "memory: 2Gi"}: false, {"[TOKEN]", "[]"}: false, {"sign: true", "sign: false"}: false,
		{"slot: app", "slot: lib"}: false, {"files.example", "other.example"}: false, {"{server: files}", ""}: false,
	} {
		second, problems := buildFiles(map[string]string{"w": composed["w"], "_ship": strings.Replace(composed["_ship"], change[0], change[1], 1)})
		if len(problems) > 0 || (first.Workspaces()[0].Key == second.Workspaces()[0].Key) != same {
			t.Errorf("%q: the key stays, want %t; %s", change, same, problems)
		}
		if !same && first.Uncovered("w", second) == "" {
			t.Errorf("%q: the old Workspace counts as covered", change)
		}
	}
}

func TestARunKeepsTheShippedMachineThatItBeganWith(t *testing.T) {
	t.Parallel()
	built, problems := buildFiles(map[string]string{"w": aTask + "repos: {app: u}}}"})
	if len(problems) > 0 || !bytes.HasPrefix(built.Bytes(), []byte(`{"format":2,`)) {
		t.Fatalf("%s %.20s", problems, built.Bytes())
	}
	old, err := assembly.Open(bytes.Replace(built.Bytes(), []byte("It never pushes."), []byte("It is old."), 1))
	if err != nil || len(old.Workflows) != 1 || !strings.HasSuffix(old.Machines["jr2:task"].Description, "It is old.") {
		t.Errorf("Open gave %+v, %v", old, err)
	}
	if plain, _ := buildFiles(map[string]string{"w": "initial: a\nstates: {a: {}}"}); bytes.Contains(plain.Bytes(), []byte("jr2:task")) || !bytes.HasPrefix(plain.Bytes(), []byte(`{"format":1,`)) {
		t.Errorf("an Assembly without it is %s", plain.Bytes())
	}
}
