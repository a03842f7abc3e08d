package render

import (
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func TestAnAgentsWorkIsShownAsText(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	spent := api.Tokens{Input: 30, Output: 15, Cached: 10}
	p.Run(api.RunStatus{Detail: &api.Detail{
		Spend:    &api.Spend{Tokens: spent, Turns: []api.TurnSpend{{Agent: "clerk", Model: "local/small", Tokens: spent}}},
		Held:     []api.HeldPick{{Agent: "clerk", Pick: "draft"}},
		Steering: []api.Steering{{Agent: "clerk", State: "held", Text: "one\ntwo"}},
	}})
	for cause, event := range map[string]string{
		api.CausePick: `{"type":"draft","letter":"\u001b[2J"}`, api.CauseFault: `{"reason":"overloaded"}`, api.CauseSteer: `{"text":"be brief"}`,
	} {
		p.Timeline().Step(api.Step{Cause: cause, Agent: "clerk", Event: []byte(event)})
	}
	p.Audit([]api.AuditEntry{{Act: api.ActTool, Caller: caller.Record{Via: "agent", Name: "invoice/clerk"}, Server: "office", Tool: "get-sum"}})
	p.Entry("c1", api.Line{Agent: "clerk", Kind: "text", Text: "one\r\n\x1b[2Jtwo"})
	p.Tools([]api.Tool{{Name: "echo", Description: "Echoes\x07", Input: []byte(`{"type":"object"}`)}})
	for _, want := range []string{
		"Tokens    30 in (10 cached), 15 out", "clerk on local/small: 30 in", "Waiting   clerk picked draft", `to clerk (held): one\ntwo`,
		"Agent clerk picked draft", "Agent clerk faulted", `"overloaded"`, "Agent clerk steered", `"be brief"`,
		"Agent invoice/clerk", "get-sum of office", "[clerk] [c1] [text] one\n[clerk] [c1] [text] \\u001b[2Jtwo\n", `Echoes\u0007`, `"type": "object"`,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("%q is missing from, or an escape is in:\n%s", want, &out)
		}
	}
}
