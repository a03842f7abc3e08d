package app_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func TestAnOpeningTellsWhatBecameOfIt(t *testing.T) {
	operator := newInstance(t).published()
	author := operator.as("author", caller.May{caller.Start: only("approval"), caller.Answer: only("approval", "draft")})
	author.who.Groups = []string{"writers"}
	signer := operator.as("signer", caller.May{caller.Answer: only("approval", "signoff")})
	reader := operator.as("reader", caller.May{caller.Read: only("approval")})
	stranger := operator.as("stranger", caller.May{caller.Answer: only("review"), caller.Read: only("review")})

	run := author.start("approval", `{"subject":"plan"}`)
	draft, signoff := api.GetOpening.URL(run+".1"), api.GetOpening.URL(run+".2")
	card := decode[api.Opening](author.get(draft).is(200, `"state":"open"`, `"mayAnswer":true`)).Card
	if card.URL != "https://jr2.example/console/gates/"+run+".1" || card.ExpiresAt.Sub(card.OpenedAt) != time.Hour {
		t.Errorf("the card is %+v", card)
	}
	reader.get(draft).is(200, `"mayAnswer":false`, `"card"`)
	unknown := signer.get(signoff).is(404).body
	for _, c := range []client{signer, stranger} {
		c.get(draft).is(404, strings.Replace(unknown, run+".2", run+".1", 1))
	}
	signer.get(api.GetOpening.URL("nonsense")).is(404)

	author.answer(run, "draft", `{"type":"submit"}`).is(200)
	signer.get(api.ListGates.Path).is(200, `"startedBy":{"kind":"caller","via":"token","name":"author"}`).lacks("writers")
	author.get(draft).is(200, `"state":"answered"`, `"event":"submit"`, `"by":{"via":"token","name":"author"}`).lacks("card", "successor")
	signer.get(draft).is(404)
	signer.answer(run, "signoff", `{"type":"revise"}`).is(200)
	author.get(draft).is(200, `"state":"answered"`, `"successor":"`+run+`.3"`)
	signer.get(signoff).is(200, `"event":"revise"`).lacks("successor")
	operator.cancel(run).is(200)
	author.get(api.GetOpening.URL(run+".3")).is(200, `"state":"cancelled"`, `"name":"instance"`)
	reader.get(api.GetHistory.URL(run)+"?cursor=1&limit=1").is(200, `"total":4`, `"taken":["draft#0"]`, `"name":"signoff","stage":"opened"`)

	late := author.start("approval", `{"subject":"plan","wait":1}`)
	author.until(api.GetOpening.URL(late+".1"), `"state":"expired"`)
}

func TestAnotherChildsGateIsNoSuccessor(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("pair", `{}`)
	gates := decode[api.Inbox](c.get(api.ListGates.Path).is(200, "legal.asking", "finance.asking")).Gates
	c.answer(run, gates[0].Gate.Gate, `{"type":"pass"}`).is(200)
	c.get(api.GetOpening.URL(gates[0].Opening)).is(200, `"state":"answered"`).lacks("successor")
}

func TestTheInboxFeedNamesTheGatesThatChanged(t *testing.T) {
	c := newInstance(t).published()
	var query api.InboxFeedQuery
	expect := func(want ...string) {
		t.Helper()
		feed := call(c, api.ConsoleAPI, api.ReadInboxFeed, query)
		var got []string
		for _, change := range feed.Changed {
			got = append(got, change.Workflow+"/"+change.Name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("changed = %q, want %q", got, want)
		}
		query.Cursor = feed.Cursor
	}
	run := c.start("approval", `{"subject":"plan"}`)
	expect()
	c.answer(run, "draft", `{"type":"submit"}`).is(200)
	expect("approval/draft", "approval/signoff")
	expect()
	c.start("approval", `{"subject":"one"}`)
	c.start("approval", `{"subject":"two"}`)
	expect("approval/draft")
	pair := c.start("pair", `{}`)
	expect("pair/asking")
	c.answer(pair, "legal.asking", `{"type":"note"}`).is(200)
	expect("pair/asking")
	c.get(api.ListHooks.Path).is(200, `[{"name":"github","kind":"github","url":"https://jr2.example/hooks/github"},{"name":"narrow"`)
}
