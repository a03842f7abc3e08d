package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// finds checks the runs that a query lists, one page for each.
func (c client) finds(query string, want ...string) {
	c.t.Helper()
	var got []string
	for next := ""; ; {
		list := decode[api.RunList](c.get("/runs?limit=1&" + query + "&cursor=" + next).is(200))
		for _, run := range list.Runs {
			got = append(got, run.RunID)
		}
		if next = list.Next; next == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("%s lists %v, want %v", query, got, want)
	}
}

func TestLabelsCombineWithEveryOtherFilter(t *testing.T) {
	c := newInstance(t).published()
	ended := c.start("deploy", `{"service":"api","team":"a=b\u0000é"}`)
	c.answer(ended, "deploying", `{"type":"finish"}`).is(200)
	active, queued := c.start("deploy", `{"service":"api"}`), c.start("deploy", `{"service":"api","team":"red"}`)
	web := c.start("deploy", `{"service":"web","team":"red"}`)

	c.finds("label=service=api", queued, active, ended)
	c.finds("label=service=api&status=live", queued, active)
	c.finds("label=service=api&status=done", ended)
	c.finds("label=team=red", web, queued)
	c.finds("label=team=red&label=service=api", queued)
	c.finds("label=team=red&label=team=blue")
	c.finds("label=team=a=b%00%C3%A9", ended)
	c.finds("label=service=ap")
	c.finds("label=service=api&workflow=approval")
	c.finds("label=service=api&since=2999-01-01")
	c.as("reader", caller.May{caller.Read: only("approval")}).finds("label=service=api")

	c.get("/runs").is(200, `"labels":{"service":"web","team":"red"}`, `"labels":{"service":"api"}`)
	c.show(web).is(200, `"labels":{"service":"web","team":"red"}`)
	c.as("answerer", caller.May{caller.Answer: only("deploy")}).show(web).is(200).lacks("red")
	for _, bad := range []string{"label=service", "label=", "label==api", "label=service=", "outcome=refused"} {
		c.get("/runs?" + bad).is(400)
	}
	c.tryStart("deploy", fmt.Sprintf(`{"service":%q}`, strings.Repeat("é", 257))).is(400, "the label service: it has 257 characters")
}

func TestRunsWithAnEffectInDoubtAreFound(t *testing.T) {
	boot := newBoot(t, settles("unknown"))
	c := newInstance(t, boot.InternalAddress()).published()
	unknown := c.start("once", "")
	c.ended(unknown)
	boot.change(func() { boot.answer = settles("response") })
	c.ended(c.start("once", ""))
	boot.change(func() { boot.answer, boot.starts = running, nil })
	stopped := c.start("once", "")
	boot.await(t)
	c.answer(stopped, "exit", `{"type":"leave"}`).is(200)

	c.until("/runs?outcome=unknown", stopped)
	c.finds("outcome=unknown", stopped, unknown)
	c.finds("outcome=unknown&status=live")
	c.finds("outcome=unknown&label=service=api")
	c.as("reader", caller.May{caller.Read: only("approval")}).finds("outcome=unknown")
}
