package machine_test

import (
	"fmt"
	"strings"
	"testing"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

const commit = "abcdefabcdefabcdefabcdefabcdefabcdefabcd"

// invokeIn starts one slot under a Repo Slot, with an input that the checker cannot see.
func invokeIn(t *testing.T, entry, input string) *host {
	t.Helper()
	given, err := value.Decode([]byte(input))
	if err != nil {
		t.Fatal(err)
	}
	ending := "onDone: {}"
	if strings.HasPrefix(entry, "agent") {
		ending = "id: turn"
	}
	h := &host{T: t, m: build(t, fmt.Sprintf(`
workspace: {repos: {app: "https://h.example/a"}}
events: {go: {}}
on: {workspace.lost: {}, agent.fault: {}, go: {}}
actors: {s: {%s}}
invoke: {src: s, input: "{{ input.given }}", %s}`, entry, ending))}
	h.s, _, _ = machine.Start(h.m, run, object{"given": given}, epoch)
	h.report("r.1", def.Ready)
	return h
}

func TestTheRequestsOfEffectsInASandbox(t *testing.T) {
	t.Parallel()
	for _, tc := range [][3]string{
		{
			`command: {argv: [echo, "{{ input.a }}", "{{ input.n }}", true, ""], env: {ID: "{{ effect.id }}"}, tail: 9, timeout: 24h}`,
			`{"worktree": "/work/app/x", "a": "two words; $HOME", "n": 3}`,
			`command sandboxd 24h0m0s false {"argv":["echo","two words; $HOME","3","true",""],"worktree":"/work/app/x","env":{"ID":{"text":"r.3"}},"tail":9}`,
		},
		{
			`command: {argv: [go], env: {A: {secret: TOKEN}, B: {secretFile: TOKEN}}, pin: true}`,
			`{"worktree": "/work/app/x", "sha": "` + commit + `"}`,
			`command sandbox-effector 10m0s false {"argv":["go"],"worktree":"/work/app/x","env":{"A":{"secret":"TOKEN"},"B":{"secretFile":"TOKEN"}},"tail":4096,"sha":"` + commit + `"}`,
		},
		{
			`worktree: {expect: new}`, `{"path": "/work/app/x", "branch": "b", "from": "main"}`,
			`worktree sandboxd 10m0s true {"branch":"b","expect":"new","from":"main","path":"/work/app/x"}`,
		},
		{
			`push: {squash: true, force: true}`, `{"worktree": "/work/app/x", "message": "m", "sha": "` + commit + `"}`,
			`push sandbox-effector 5m0s true {"worktree":"/work/app/x","slot":"app","message":"m","squash":true,"force":true}`,
		},
		{
			`http: {method: PUT, url: "https://h.example", body: {file: "{{ input.f }}"}}`, `{"worktree": "/work/app/x", "f": "a.pdf"}`,
			`http sandbox-effector 30s false {"method":"PUT","origin":"https://h.example:443","headers":{"content-type":[{"text":"application/octet-stream"}]},"worktree":"/work/app/x","file":"a.pdf","maxBody":65536}`,
		},
	} {
		h := invokeIn(t, tc[0], tc[1])
		if len(h.work.Started) != 1 {
			t.Fatalf("%s: %s", tc[0], h.s.Fault)
		}
		r := h.work.Started[0].Request
		if got := fmt.Sprintln(r.Kind, r.Placement, r.Timeout, r.Idempotent, string(r.Body)); got != tc[2]+"\n" {
			t.Errorf("%s\n got %swant %s", tc[0], got, tc[2])
		}
	}
}

func TestAnInputThatCannotBeSentIsADefect(t *testing.T) {
	t.Parallel()
	const echo = `command: {argv: [echo, "{{ input.?a }}"]}`
	for _, tc := range [][3]string{
		{echo, `{"a": "x"}`, "the input needs worktree, since the Workspace has Repo Slots"},
		{echo, `{"worktree": 1}`, "worktree must be a path"},
		{echo, `{"worktree": "/w"}`, "expected a string, a number or a boolean, found null"},
		{echo, `{"worktree": "/w", "a": ["x", "y"]}`, `found ["x","y"]`},
		{`command: {argv: [x], env: {A: {secret: TOKEN}}, pin: true}`, `{"worktree": "/w", "sha": "main"}`, "the whole id of a commit"},
		{`push: {pin: true}`, `{"worktree": "/w", "sha": ""}`, "the whole id of a commit"},
		{`push: {squash: true}`, `{"worktree": "/w"}`, "needs a message"},
		{`worktree: {}`, `{"path": "/w", "branch": "a", "detach": "b"}`, "either branch or detach"},
		{`worktree: {}`, `{"branch": "a"}`, "path must be a string"},
		{`agent: {model: p/m}`, `{"prompt": "p"}`, "the input needs cwd"},
		{`agent: {model: p/m}`, `{"prompt": "p", "cwd": "app"}`, "cwd must be an absolute path"},
	} {
		if h := invokeIn(t, tc[0], tc[1]); h.s.Status != machine.Errored || !strings.Contains(h.s.Fault, tc[2]) {
			t.Errorf("%s with %s: the run is %s %s, want %s", tc[0], tc[1], h.s.Status, h.s.Fault, tc[2])
		}
	}
}

func TestAnOutputHasTheFieldsOfItsOutcomeAndNoOthers(t *testing.T) {
	t.Parallel()
	const input = `{"worktree": "/w", "path": "/w", "detach": "main"}`
	for _, tc := range [][3]string{
		{`command: {argv: [x]}`, `{"outcome": "exited", "log": "long"}`, `{"code":0,"outcome":"exited","tail":""}`},
		{`command: {argv: [x]}`, `{"outcome": "unreachable", "reason": "r"}`, `{"outcome":"unknown","reason":"r"}`},
		{`command: {argv: [x]}`, `{"outcome": "refused", "reason": "r"}`, `{"code":127,"outcome":"exited","tail":"r"}`},
		{`command: {argv: [x], env: {A: {secret: TOKEN}}}`, `{"outcome": "timeout", "commit": "c"}`, `{"commit":"c","dirty":false,"outcome":"timeout","tail":""}`},
		{`worktree: {}`, `{"outcome": "ready", "found": "commit"}`, `{"branch":null,"found":"commit","head":"","outcome":"ready","path":"","slot":"","stale":false}`},
		{`push: {}`, `{"outcome": "pushed", "bundle": "AAAA", "sync": "busy"}`, `{"newCommits":0,"outcome":"pushed","published":"","source":"","sync":"busy","unchanged":false}`},
		{`push: {}`, `{"outcome": "unreachable", "reason": "r"}`, `{"outcome":"rejected","reason":"r","stage":"start"}`},
	} {
		h := invokeIn(t, tc[0], input)
		output, _ := value.Decode([]byte(tc[1]))
		h.want(tc[0], h.work.Started[0].Slot.(slot.Effect).Settle(output), tc[2])
	}
}
