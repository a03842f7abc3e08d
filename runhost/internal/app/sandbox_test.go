package app_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// scriptedSandbox speaks for sandbox-manager and one Sandbox's programs, with answers that the real
// ones give only by bad luck. The end-to-end tests run those.
type scriptedSandbox struct {
	manager *httptest.Server

	mu              sync.Mutex
	name, boot, tip string
	state           api.SandboxState
	// creates counts the holds that asked for a Sandbox after it was ready.
	ready, released bool
	creates         int
	starts          []api.EffectStart
	stops           []string
	syncs           []api.BranchSync
	// outputs answer the starts in turn. For "" the boot is replaced, and for "running" the Effect goes on.
	outputs []string
	sync    string
	// served has the conversations with a stdio server.
	served []string
	// Until it reaches zero, each start that comes lowers silent and gets no answer.
	silent atomic.Int64
}

func commit(digit string) string { return strings.Repeat(digit, 40) }

func pushed(source, published string) string {
	return fmt.Sprintf(`{"outcome":"pushed","source":%q,"published":%q,"newCommits":1,"bundle":"YnVuZGxl"}`, commit(source), commit(published))
}

func (s *scriptedSandbox) with(act func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	act()
}

func serveOp[Q, A any](s *scriptedSandbox, mux *http.ServeMux, op api.Op[Q, A], handle func(Q) A) {
	keys := servicetest.Keyring.Files(api.SandboxManager)
	server := wire.NewServer(func(peer api.Service) (key []byte) {
		if key = keys.WireKey(peer); op.Owner != api.SandboxManager {
			s.with(func() { key = keys.SandboxKeys(op.Owner, s.name)[peer] })
		}
		return key
	}, nil)
	serve := wire.Handler(server, op, func(_ context.Context, q Q) (a A, _ error) {
		s.with(func() { a = handle(q) })
		if state, ok := any(a).(api.EffectState); ok && state.State == api.EffectRunning {
			slowly(nil)
		}
		return a, nil
	})
	mux.HandleFunc(op.Path, func(w http.ResponseWriter, r *http.Request) {
		if op.Route == api.SandboxdEffects.Start.Route && s.silent.Load() > 0 {
			s.silent.Add(-1)
			panic(http.ErrAbortHandler)
		}
		_ = serve(w, r)
	})
}

func (in *instance) sandbox() *scriptedSandbox {
	s := &scriptedSandbox{boot: rand.Text(), tip: commit("1"), sync: api.SyncDone, outputs: []string{`{"outcome":"ready","head":"` + commit("0") + `"}`}}
	serve := func(mount func(*http.ServeMux)) *httptest.Server {
		mux := http.NewServeMux()
		mount(mux)
		server := httptest.NewServer(mux)
		in.t.Cleanup(server.Close)
		return server
	}
	program := func(ops api.EffectOps, more func(*http.ServeMux)) string {
		return serve(func(mux *http.ServeMux) {
			serveOp(s, mux, ops.Poll, func(api.BootQuery) api.Boot { return api.Boot{ID: s.boot} })
			serveOp(s, mux, ops.Start, s.start)
			serveOp(s, mux, ops.Stop, func(stop api.EffectStop) api.EffectState {
				s.stops = append(s.stops, stop.ID)
				return api.EffectState{State: api.EffectSettled}
			})
			more(mux)
		}).Listener.Addr().String()
	}
	s.state = api.SandboxState{Phase: api.SandboxReady, LeaseMs: 1200}
	s.state.Sandboxd = program(api.SandboxdEffects, func(mux *http.ServeMux) {
		serveOp(s, mux, api.SyncBranch, func(q api.BranchSync) api.BranchSynced {
			s.syncs = append(s.syncs, q)
			return api.BranchSynced{Sync: s.sync}
		})
		serveOp(s, mux, api.ListServed, func(api.None) api.Conversations { return api.Conversations{Names: slices.Clone(s.served)} })
		serveOp(s, mux, api.EndServed, func(over api.Conversations) api.None {
			s.served = slices.DeleteFunc(s.served, func(name string) bool { return slices.Contains(over.Names, name) })
			return api.None{}
		})
	})
	s.state.Effector = program(api.SandboxEffectorEffects, func(mux *http.ServeMux) {
		serveOp(s, mux, api.ReadTip, func(api.Cut) api.Tip { return api.Tip{Commit: s.tip} })
	})
	s.manager = serve(func(mux *http.ServeMux) {
		serveOp(s, mux, api.HoldSandbox, func(hold api.SandboxHold) api.SandboxState {
			if s.name = hold.Name; hold.Create != nil && s.ready {
				s.creates++
			}
			return s.state
		})
		serveOp(s, mux, api.ReleaseSandbox, func(api.SandboxName) api.None { s.released = true; return api.None{} })
	})
	in.settings.Peers[api.SandboxManager] = []string{s.manager.Listener.Addr().String()}
	return s
}

func (s *scriptedSandbox) start(start api.EffectStart) api.EffectState {
	if start.Boot != s.boot {
		return api.EffectState{State: api.EffectOtherBoot}
	}
	s.ready, s.starts = true, append(s.starts, start)
	output := s.outputs[0]
	if output == api.EffectRunning {
		return api.EffectState{State: api.EffectRunning}
	}
	if s.outputs = s.outputs[1:]; output == "" {
		s.boot, s.tip = rand.Text(), commit("9")
		return api.EffectState{State: api.EffectRunning}
	}
	return api.EffectState{State: api.EffectSettled, Output: json.RawMessage(output)}
}

// startCoding takes pairs of texts to replace in the Workflow.
func (c client) startCoding(edits ...string) string {
	c.publishFolder("testdata/sandbox", "", strings.NewReplacer(edits...))
	run := c.start("coding", "")
	c.until(api.GetRun.URL(run), `"gates":[{`)
	return run
}

// tell has a run do one Effect, to which the Sandbox gives these outputs.
func (s *scriptedSandbox) tell(c client, run, event string, outputs ...string) reply {
	c.t.Helper()
	s.with(func() { s.outputs, s.starts = outputs, nil })
	c.answer(run, "body.waiting", fmt.Sprintf(`{"type":%q}`, event)).is(200)
	return c.until(api.GetRun.URL(run), `"gates":[{`)
}

func (s *scriptedSandbox) awaitRelease(t *testing.T) {
	servicetest.Eventually(t, "the Sandbox is released", func() (released bool) {
		s.with(func() { released = s.released })
		return released
	})
}

func TestOnlyAPushOfTheSameCommitIsSentToAnotherBoot(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	run := c.startCoding()

	s.tell(c, run, "test", "").is(200, `"outcome":"unknown"`)
	s.with(func() { s.tip, s.sync = commit("1"), api.SyncBusy })
	s.tell(c, run, "push", "", pushed("1", "a")).is(200, `"sync":"busy"`, `"published":"`+commit("a")).lacks("bundle")
	s.with(func() {
		if len(s.starts) != 2 || s.starts[1].Cut.Commit != commit("1") || s.starts[1].Cut.Branch != "task" {
			t.Errorf("the branch moved, and the starts were %s", jsonText(s.starts))
		}
	})

	// The first try may have pushed, so the second cannot vouch that nothing was.
	s.tell(c, run, "push", "", `{"outcome":"rejected","stage":"push","reason":"no"}`).is(200, `"outcome":"unknown"`)
	s.with(func() {
		if !slices.Equal(s.starts[0].Cut.Pairs, []api.Pair{{Source: commit("1"), Published: commit("a")}}) || len(s.syncs) != 2 || string(s.syncs[1].Bundle) != "bundle" {
			t.Errorf("the next push had %s, after the syncs %s", jsonText(s.starts[0].Cut), jsonText(s.syncs))
		}
	})

	s.manager.Close()
	s.tell(c, run, "test", `{"outcome":"exited","code":7,"tail":""}`).is(200, `"code":7`)
}

func jsonText(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

func TestAParkedRunHearsOfItsLossAndGetsNoSecondSandbox(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	run := c.startCoding()
	c.as("other", caller.May{caller.Read: only("approval")}).get("/workspaces").is(200).lacks(run)
	c.as("other", caller.May{caller.Read: only("approval")}).get("/workspaces?run=" + run).is(403)
	c.get("/workspaces").is(200, run, `"branch":"task"`)

	s.with(func() { s.state = api.SandboxState{Phase: api.SandboxLost, Reason: api.LostEvicted, Message: "a\x00b"} })
	c.ended(run).is(200, `"reason":"evicted"`)
	s.awaitRelease(t)
	c.until("/workspaces", `"workspaces":[]`)
	s.with(func() {
		if s.creates > 0 {
			t.Errorf("%d holds would have made another", s.creates)
		}
	})
	servicetest.Eventually(t, "no row is left to work on", func() bool { return in.count("work")+in.count("cuts") == 0 })
}

func TestASandboxThatIsRefusedFailsItsWorkspace(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	s.with(func() { s.state = api.SandboxState{Phase: api.SandboxPlacing, Message: "no node has room"} })
	c.publishFolder("testdata/sandbox", "", strings.NewReplacer())
	run := c.start("coding", "")
	c.until(api.GetRun.URL(run), "no node has room")
	s.with(func() { s.state = api.SandboxState{Phase: api.SandboxFailed, Message: "the kernel cannot confine"} })
	c.ended(run).is(200, `"status":"failed"`, `"reason":"the kernel cannot confine"`)
	s.awaitRelease(t)
}

func TestASandboxThatIsMadeAsItIsGivenUpIsReleasedToo(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(c client, run string){
		"a cancel": func(c client, run string) { c.cancel(run).is(200) },
		"a removal": func(c client, _ string) {
			c.do("DELETE", api.RemoveWorkspace.URL(decode[api.Workspaces](c.get("/workspaces")).Workspaces[0].Name), "").is(204)
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstance(t)
			s, c := in.sandbox(), in.replica()
			s.with(func() { s.state = api.SandboxState{Phase: api.SandboxPlacing} })
			c.publishFolder("testdata/sandbox", "", strings.NewReplacer())
			giveUp(c, c.start("coding", ""))
			s.awaitRelease(t)
			c.until("/workspaces", `"workspaces":[]`)
			servicetest.Eventually(t, "it is due again", func() bool { return in.count("work WHERE lease = 0 AND due_at > now()") == 1 })
			s.with(func() { s.released = false })
			s.awaitRelease(t)
		})
	}
}

func TestASilentSandboxHasItsCommandsWholeTimeout(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	run := c.startCoding()
	s.silent.Store(30) // With a pause after each, that is longer than an effector may be silent.
	s.tell(c, run, "test", `{"outcome":"exited","code":7,"tail":""}`).is(200, `"code":7`)
}

func TestASandboxThatWasKeptForARetryEndsWithItsRun(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	s.with(func() { s.state.LeaseMs = 3_600_000 })
	run := c.startCoding("test: testing", `test: { actions: { assign: { last: "{{ context.last.missing }}" } } }`)
	c.answer(run, "body.waiting", `{"type":"test"}`)
	c.ended(run).is(200, `"status":"error"`)
	servicetest.Eventually(t, "the Sandbox is kept", func() bool { return in.count("sandboxes WHERE kept_until IS NOT NULL") == 1 })

	c.publishFolder("testdata/sandbox", "", strings.NewReplacer())
	s.with(func() { s.outputs = []string{`{"outcome":"exited","code":7,"tail":""}`} })
	c.retry(run, `{"assembly":"current"}`).is(200)
	c.until(api.GetRun.URL(run), `"code":7`)
	s.with(func() {
		if s.released || s.creates > 0 {
			t.Errorf("the retry did not go on in its Sandbox: released is %v, after %d holds that would make one", s.released, s.creates)
		}
	})
	c.answer(run, "body.waiting", `{"type":"finish"}`).is(200)
	s.awaitRelease(t)
}

// sandboxd would take a restored conversation's next call for one that it has already made.
func TestAConversationHasANewNameInItsSandboxAfterARestore(t *testing.T) {
	in := newInstance(t)
	in.sandbox()
	c := in.replica()
	run := c.startCoding(
		"test: { command: { argv: [make, test] } }", "test: { agent: { model: local/m, instructions: Test. } }",
		"input: { worktree: /work/app/task }, onDone: *back }", "input: { prompt: Go., cwd: /work/app/task } }\n    on: { finish: finished, agent.fault: lost }",
	)
	c.answer(run, "body.waiting", `{"type":"test"}`).is(200)
	before := c.leaseTurn()
	c.do("POST", "/epoch", `{"name":"restore-1"}`).is(200)
	c.do("POST", "/epoch/resume", `{"name":"restore-1"}`).is(200)
	if after := c.leaseTurn(); after.Conversation != before.Conversation || after.Sandbox.Epoch == before.Sandbox.Epoch {
		t.Errorf("the Turn was %s, and is %s", jsonText(before), jsonText(after))
	}
}

// fill leaves a run that has pushed once, and has a command under way.
func (s *scriptedSandbox) fill(c client) {
	run := c.startCoding()
	s.tell(c, run, "push", pushed("1", "a"))
	s.with(func() { s.outputs, s.starts = []string{api.EffectRunning}, nil })
	c.answer(run, "body.waiting", `{"type":"test"}`).is(200)
	servicetest.Eventually(c.t, "the command is sent", func() (sent bool) {
		s.with(func() { sent = len(s.starts) > 0 })
		return sent
	})
}

// finish goes on with that run, in a Sandbox that has started again.
func (s *scriptedSandbox) finish(in *instance, c client) {
	var run string
	in.sql("SELECT id::text FROM runs WHERE workflow = 'coding'", &run)
	c.until(api.GetRun.URL(run), `"gates":[{`).is(200, `"outcome":"unknown"`, `"published":"`+commit("a"))
	s.tell(c, run, "push", pushed("1", "b")).is(200, `"published":"`+commit("b"))
	c.answer(run, "body.waiting", `{"type":"finish"}`).is(200)
	s.awaitRelease(c.t)
}
