package app_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"pgregory.net/rapid"

	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

var bash = modeltest.Work("bash", `{"command":"make test"}`)

// working starts a Turn, and waits until its bash runs.
func (w *world) working() (*sandboxd, *turn) {
	d := w.inSandbox()
	d.held = true
	turn := w.start().begin(w.offer, nil, nil)
	w.until("bash runs", func() bool { return d.polls > 0 })
	return d, turn
}

func TestAnAgentWorksInItsSandbox(t *testing.T) {
	both(t, func(t *testing.T, dialect string) {
		w := newWorld(t, dialect, modeltest.Steps(calls(bash, modeltest.Use("lint", "check", `{}`), sum), propose, finish))
		d := w.inSandbox()
		turn := w.run("parked")
		w.do(func() {
			w.equal("ends while it waits", len(d.ends), 0)
			turn.answer(`"posted"`, false)
		})
		w.await(turn, "over")
		w.until("its servers are ended", func() bool { return len(d.ends) == 1 && d.ends[0].Over && d.ends[0].Conversation == "c-1" })

		first := w.model.Requests()[0]
		w.equal("tools", first.Tools[:5], []string{"read", "write", "bash", "mcp__lint__check", "mcp__lint__fix"})
		w.has(first.System, "Working tools (read, write, bash)", "0.5 CPU, 1536 MiB of memory and 10 GiB of disk")
		w.lacks(first.System, "no Working tools", "/work")
		w.has(w.news(0), "Triage this.\n\n<jr2-turn>\nWorking directory: /work/app/task\n")
		w.equal("calls", d.ran, []string{`/bash{"command":"make test"} in /work/app/task`, "lint/check{} in /work/app/task"})
		w.equal("results", w.news(1), "3 tests passed\n3 tests passed\nthe sum is 42")
		w.has(turn.lines(), `[bash] {"command":"make test"}`, "[lint/check] {}")
		w.lacks(turn.lines(), "tests passed")
		if !slices.ContainsFunc(spans.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() == "execute_tool bash" }) {
			t.Error("bash has no span")
		}
	})
}

func TestAStdioServerThatCannotStartIsAFault(t *testing.T) {
	w := scripted(t, finish)
	d := w.inSandbox()
	w.offer.Sandbox.Servers, w.offer.Continues = []string{"lint", "missing"}, true
	w.equal("reason", w.run("fault").reason, "missing did not answer: its program was not found")
	w.until("the other server is ended", func() bool { return len(d.ends) == 1 && d.ends[0].Over })
}

func TestADrainLeavesALongCallToItsSuccessor(t *testing.T) {
	w := scripted(t, bash, finish)
	d, turn := w.working()
	w.replica.Stop()
	w.do(func() {
		w.equal("returns and ends", []int{turn.returns, len(d.ends)}, []int{1, 0})
		d.held = false
	})
	w.restart(t)
	w.start().await(turn, "over")
	w.equal("calls and result", []any{len(d.ran), w.news(1)}, []any{1, "3 tests passed"})
}

func TestAHarnessThatLosesItsLeaseLeavesTheCallRunning(t *testing.T) {
	w := scripted(t, bash, finish)
	w.offer.Agent = rand.Text() // It tells this Turn's spans from others.
	d, turn := w.working()
	w.do(turn.expire)
	w.until("the first lease is given up", func() bool {
		return slices.ContainsFunc(spans.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() == "invoke_agent "+w.offer.Agent })
	})
	w.do(func() {
		w.equal("ends", len(d.ends), 0)
		d.held = false
	})
	w.await(turn, "over")
	w.equal("calls and result", []any{len(d.ran), w.news(1)}, []any{1, "3 tests passed"})
}

func TestTheEndOfATurnStopsItsCall(t *testing.T) {
	w := scripted(t, bash, finish)
	w.offer.Continues = true
	d, turn := w.working()
	w.do(func() { turn.state = "over" })
	w.until("the call is stopped", func() bool { return len(d.ends) == 1 })
	w.do(func() {
		w.equal("a call, and not the servers", []bool{d.begun[fmt.Sprint("c-1#", d.ends[0].Seq)], d.ends[0].Over}, []bool{true, false})
	})

	w.offer.Sandbox = &api.TurnSandbox{Name: "box-1", Access: api.AccessWrite, Cwd: "/work/app/other"}
	w.await(w.begin(w.offer, turn, nil), "over")
	w.has(w.news(1), "jr2 stopped it", "Working directory: /work/app/other")
	w.do(func() { w.equal("the next Turn's stop", d.ends[1], d.ends[0]) })
}

func TestARestartedSandboxRunsNoCallTwice(t *testing.T) {
	w := scripted(t, bash, modeltest.Work("read", `{}`), finish)
	before, turn := w.working()
	after, away := w.inSandbox(), 3
	w.do(func() {
		w.find = func() (api.SandboxAddresses, error) {
			if away--; away >= 0 {
				return api.SandboxAddresses{}, api.Unavailable("it restarts", nil)
			}
			return after.here()
		}
	})
	before.server.Close()
	w.await(turn, "over")
	w.has(w.news(1), "outcome of this call is unknown")
	w.equal("calls", after.ran, []string{"/read{} in /work/app/task"})
}

func TestALostSandboxIsNoFault(t *testing.T) {
	w := scripted(t, bash, finish)
	d, turn := w.working()
	w.do(func() {
		w.find = func() (api.SandboxAddresses, error) {
			return api.SandboxAddresses{}, api.Errorf(http.StatusGone, "lost")
		}
	})
	d.server.Close()
	w.await(turn, "over")
	w.has(w.news(1), "the Sandbox is lost")

	w.await(w.begin(w.offer, nil, nil), "over")
	w.has(w.news(2), "the Sandbox is lost", "no Working tools")
	w.lacks(strings.Join(w.model.Requests()[2].Tools, " "), "bash", "lint")
}

func TestNoCrashRepeatsACallInTheSandbox(t *testing.T) {
	use := func(n int) modeltest.Answer { return modeltest.Work("bash", fmt.Sprintf(`{"n":%d}`, n)) }
	w := scripted(t, calls(use(1), use(2)), use(3), finish)
	d := w.inSandbox()
	w.start()
	rapid.Check(t, func(t *rapid.T) {
		mishaps := rapid.MapOfN(rapid.IntRange(0, 14), rapid.SampledFrom([]mishap{dieBefore, dieAfter, failBefore, failAfter}), 1, 3).Draw(t, "mishaps")
		op, deaths := 0, 0
		turn := w.begin(w.offer, nil, func(begun *turn) {
			begun.Conversation, d.ran = fmt.Sprint("c-", len(w.turns)), nil
			w.mishap = func() mishap {
				if op++; mishaps[op] == dieAfter || mishaps[op] == dieBefore {
					deaths++
				}
				return mishaps[op]
			}
		})
		state := w.rest(turn)
		w.do(func() {
			if state != "over" || !slices.IsSorted(d.ran) || len(slices.Compact(slices.Clone(d.ran))) != len(d.ran) || len(d.ran) < 3-deaths {
				t.Fatalf("the Turn is %s (%s), and the calls were %q", state, turn.reason, d.ran)
			}
		})
	})
}
