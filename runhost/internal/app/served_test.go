package app_test

import (
	"slices"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func TestAStdioServerEndsWithItsConversation(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	run := c.startCoding(
		"test: { command: { argv: [make, test] } }", "test: { agent: { model: local/m, instructions: Test. } }",
		"input: { worktree: /work/app/task }, onDone: *back }", "input: { prompt: Go., cwd: /work/app/task } }\n    on: { finish: waiting, agent.fault: lost }",
	)
	// begin starts a Turn, and gives its conversation a server.
	begin := func() (turn api.Turn, name string) {
		c.answer(run, "body.waiting", `{"type":"test"}`).is(200)
		turn = c.leaseTurn()
		name = turn.Conversation + turn.Sandbox.Epoch
		s.with(func() { s.served = append(s.served, name, turn.Conversation+"@an-earlier-epoch") })
		return turn, name
	}
	awaitOnly := func(names ...string) {
		t.Helper()
		servicetest.Eventually(t, "the servers of all other conversations have ended", func() (done bool) {
			s.with(func() { done = slices.Equal(s.served, names) })
			return done
		})
	}

	turn, name := begin()
	awaitOnly(name)
	c.sync(turn, said(1, "done"))
	c.pick(turn, 1, "finish", `{}`)
	awaitOnly()

	_, name = begin()
	awaitOnly(name)
	c.do("POST", api.CancelRun.URL(run), `{"type":"CANCEL","keep":true}`).is(200)
	awaitOnly()
}
