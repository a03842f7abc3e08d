package app_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// leaseTurn stands in for a harness that takes the next Turn.
func (c client) leaseTurn() (turn api.Turn) {
	c.t.Helper()
	servicetest.Eventually(c.t, "a Turn is leased", func() bool {
		turns := call(c, api.Harness, api.LeaseTurns, api.TurnQuery{Room: 1}).Turns
		if len(turns) > 0 {
			turn = turns[0]
		}
		return len(turns) > 0
	})
	return turn
}

func (c client) sync(turn api.Turn, entries ...api.Entry) api.Surface {
	c.t.Helper()
	return call(c, api.Harness, api.SyncTurn, api.TurnSync{Lease: turn.Lease, Entries: entries, Load: true})
}

func (c client) pick(turn api.Turn, seq int64, event, payload string) api.Receipt {
	c.t.Helper()
	return call(c, api.Harness, api.SendPick, api.Pick{Lease: turn.Lease, Seq: seq, Event: event, Payload: json.RawMessage(payload)})
}

func (c client) wantLeaseGone(turn api.Turn, next int64) {
	c.t.Helper()
	sync := api.TurnSync{Lease: turn.Lease, Entries: []api.Entry{said(next, "late")}}
	_, err := wire.Call(c.t.Context(), servicetest.Client(api.Harness, c.InternalAddress()), api.SyncTurn, sync)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != 409 {
		c.t.Errorf("a sync under a lease that has passed gave %v", err)
	}
}

func said(seq int64, text string) api.Entry {
	return api.Entry{Seq: seq, Kind: "text", Text: text, State: json.RawMessage(fmt.Sprint(seq)), Used: api.Tokens{Input: 10, Output: 1}}
}

func TestATurnWaitsAsRowsAndHearsItsPicksAnswer(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("assist", "")
	turn := c.leaseTurn()
	c.sync(turn, said(1, "first"))
	c.sync(turn, said(1, "first"), said(2, "nul \x00"))

	if receipt := c.pick(turn, 2, "propose", `{}`); !strings.Contains(receipt.Refused, "text") {
		t.Errorf("a pick that misses its schema got %+v", receipt)
	}
	c.pick(turn, 2, "propose", `{"text":"a plan"}`)
	receipt := c.pick(turn, 2, "propose", `{"text":"a plan"}`)
	if !receipt.Outstanding || receipt.Refused != "" || len(receipt.Allowed) > 0 || len(c.history(run)) != 2 {
		t.Fatalf("the pick, sent twice, got %+v", receipt)
	}
	if call(c, api.Harness, api.ParkTurn, api.TurnPark{Lease: turn.Lease, Version: receipt.Version - 1}).Parked {
		t.Error("the Turn parked on a stale surface")
	}
	if !call(c, api.Harness, api.ParkTurn, api.TurnPark{Lease: turn.Lease, Version: receipt.Version}).Parked || in.count("work") != 0 {
		t.Error("the Turn did not park")
	}
	c.show(run).is(200, `"held":[{"agent":"helper","pick":"propose"`, `"spend":{"input":20,"output":2`)

	c.answer(run, "approval", `{"type":"approve"}`).is(200)
	next := c.leaseTurn()
	surface := c.sync(next)
	if len(surface.Messages) != 1 || surface.Messages[0].Seq != 2 || len(surface.Loaded) != 2 || !slices.Contains(surface.Allowed, "again") {
		t.Fatalf("the woken Turn has %+v", surface)
	}
	c.wantLeaseGone(turn, 3)
	heard := api.TurnSync{Lease: next.Lease, Entries: []api.Entry{said(3, "summary")}, Heard: []string{surface.Messages[0].ID}, KeepFrom: 3, Load: true}
	if surface = call(c, api.Harness, api.SyncTurn, heard); len(surface.Messages) != 0 || len(surface.Loaded) != 1 {
		t.Errorf("after hearing and compacting, the Turn has %+v", surface)
	}

	if !c.pick(next, 3, "again", `{}`).TurnOver {
		t.Error("the Turn outlived its state")
	}
	last := c.leaseTurn()
	if surface = c.sync(last); last.Conversation != turn.Conversation || len(surface.Messages) != 1 || !surface.Messages[0].TurnOver {
		t.Errorf("the next Turn, of %s, has %+v", last.Conversation, surface)
	}
	call(c, api.Harness, api.FaultTurn, api.TurnFault{Lease: last.Lease, Reason: "the provider is away"})
	c.show(run).is(200, `"status":"failed"`, "the provider is away")
	c.get(api.GetConversation.URL(run, turn.Conversation)+"?after=1").is(200, `"text":"nul \u0000"`, "summary").lacks("first")
	feed := call(c, api.ConsoleAPI, api.ReadConversationFeed, api.ConversationFeedQuery{Run: run, Conversation: turn.Conversation, Cursor: 2})
	if got := events(feed.Frames); got != "entry end" || !feed.Ended {
		t.Errorf("the feed gave %q", got)
	}
}

func TestAGrantIsForOneStoredCallUnderOneLease(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("assist", "")
	turn := c.leaseTurn()
	calls := func(tool, arguments string) api.Entry {
		return api.Entry{Seq: 1, Call: &api.ToolCall{Server: "tracker", Tool: tool, Arguments: json.RawMessage(arguments), Boot: "b"}}
	}
	key := servicetest.Keyring.Files(api.Mcpbroker)[config.GrantKeyFile]
	for range 2 {
		g, err := grant.Open(key, c.sync(turn, calls("search", `{"q":1}`)).Grants[1], time.Now())
		if err != nil || g.Run != run || g.Call.Tool != "search" || g.Call.Boot != "b" {
			t.Fatalf("the grant is %+v, %v", g, err)
		}
	}
	outside := calls("delete", `{}`)
	outside.Seq = 2
	grants := len(c.sync(turn, calls("search", `{"q":2}`), outside).Grants)
	call(c, api.Harness, api.ReturnTurns, api.TurnLeases{Leases: []api.TurnLease{turn.Lease}})
	if grants += len(c.sync(c.leaseTurn(), calls("search", `{"q":1}`)).Grants); grants != 0 {
		t.Errorf("%d grants were given for other arguments, another tool or another lease", grants)
	}
	c.wantAudit("act=tool", "assist/helper tool assist 0", "assist/helper tool assist 403")
}

func TestSteering(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("assist", "")
	oncall := c.as("oncall", caller.May{caller.Steer: only("assist")})
	steer := func(who client, agent, text string) reply {
		body, _ := json.Marshal(api.Steer{Agent: agent, Text: text})
		return who.do("POST", api.SteerAgent.URL(run), string(body))
	}
	oncall.get(api.ListAgents.URL(run)).is(200, `[{"agent":"helper","open":true,"steerable":true}]`)
	id := decode[api.Steered](steer(oncall.withKey("k"), "helper", "be brief").is(202, `"open":true`)).ID
	steer(oncall.withKey("k"), "helper", "be brief").is(202, id)
	steer(oncall, "helper", " ").is(400)
	steer(oncall, "helper", strings.Repeat("x", api.MaxSteering+1)).is(413)
	steer(oncall, "other", "hello").is(409, `"agents":["helper"]`)
	steer(c.as("ci", caller.May{caller.Steer: only("counter")}), "helper", "hello").is(403)

	turn := c.leaseTurn()
	if messages := c.sync(turn).Messages; len(messages) != 1 || messages[0].Author.Name != "oncall" {
		t.Fatalf("the Turn is to hear %+v", messages)
	}
	call(c, api.Harness, api.SyncTurn, api.TurnSync{Lease: turn.Lease, Heard: []string{id}})
	steer(oncall, "helper", "too late").is(202)
	c.show(run).is(200, `"text":"be brief","state":"heard"`, `"text":"too late","state":"held"`)
	c.cancel(run)
	c.show(run).is(200, `"state":"not-delivered"`)
	c.wantLeaseGone(turn, 1)
	c.wantAudit("act=steer&caller=oncall", "oncall steer assist 0", "oncall steer assist 400", "oncall steer assist 413", "oncall steer assist 409", "oncall steer assist 0")
}

func TestConversationsStayWithinTheirBounds(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	ended := c.start("assist", "")
	c.sync(c.leaseTurn(), said(1, strings.Repeat("x", 1<<20)))
	c.cancel(ended)
	live := c.start("assist", "")
	turn := c.leaseTurn()
	if surface := c.sync(turn, said(1, strings.Repeat("x", 8<<20)), said(2, "past the cap"), said(3, "also")); len(surface.Loaded) != 3 {
		t.Errorf("the Turn can go on from %d entries, want 3", len(surface.Loaded))
	}
	c.get(api.GetConversation.URL(live, turn.Conversation)+"?after=1").is(200, `"kind":"cut"`).lacks("past the cap", `"seq":3`)

	in.settings.VolumeBytes = 4 << 20
	c = in.replica()
	c.until(api.ListConversations.URL(ended), `"swept":true`)
	c.get(api.ListConversations.URL(live)).is(200, `"open":true`, `"cut":true`).lacks("swept")
	if kept := in.count("entries"); kept != 3 {
		t.Errorf("%d entries are kept, want the live run's 3", kept)
	}
}

func TestAHarnessGetsNoMoreTurnsOfAWorkflowThanItHasRoomFor(t *testing.T) {
	c := newInstance(t).published()
	for range 3 {
		c.start("assist", "")
	}
	for _, room := range []int{0, 2} {
		if turns := call(c, api.Harness, api.LeaseTurns, api.TurnQuery{Room: 8, Less: map[string]int{"assist": room}}).Turns; len(turns) != room {
			t.Errorf("with room for %d it got %d", room, len(turns))
		}
	}
}
