package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"jr2.local/kit/api"
)

func comment(pr int, text string) api.Delivery {
	id := fmt.Sprint(pr, "-", text)
	return api.Delivery{
		Hook: "github", Kind: "github", ID: id, Digest: "digest of " + id, Key: "issue_comment.created",
		Payload: fmt.Appendf(nil, `{"issue":{"number":%d},"comment":{"body":%q}}`, pr, text),
	}
}

func opened(id string, pr int, title string) api.Delivery {
	return api.Delivery{
		Hook: "github", Kind: "github", ID: id, Digest: "digest of " + id, Key: "pull_request.opened", OnBehalfOf: "lead-1",
		Payload: fmt.Appendf(nil, `{"pull_request":{"number":%d,"title":%q}}`, pr, title),
	}
}

func TestAGateTakesWhatCameBeforeItOpenedInOrderAndOnce(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	c.deliver(comment(1, "from before the run"))
	in.sql("UPDATE mail SET at = at - interval '1 minute'")
	run := c.start("merge", `{"pr":1}`)
	if o := c.deliver(comment(1, "a")); !o.Kept || !strings.Contains(o.Why, `"1" is open, and it is kept`) {
		t.Errorf("the outcome is %+v", o)
	}
	c.publish(strings.NewReplacer("edition: first", "edition: second"))
	for _, d := range []api.Delivery{comment(1, "noise"), comment(2, "x"), comment(1, "b")} {
		c.deliver(d)
	}

	c.answer(run, "building", `{"type":"listen"}`).is(200)
	c.show(run).is(200, `"heard":"ab"`)
	if line := decode[api.HookLog](c.get("/hooks/github")).Lines[0]; !strings.Contains(line.Detail, run+" took it") || line.Outcome.Why != "" {
		t.Errorf("the log says %q, and the outcome %q", line.Detail, line.Outcome.Why)
	}
	c.deliver(comment(1, "c"))
	c.do("POST", api.ReplayDelivery.URL("github", "1-a"), "").is(200, `"delivered":[]`)
	c.show(run).is(200, `"heard":"abc"`)
}

func TestAnOpeningAndADeliveryNeverMissEachOther(t *testing.T) {
	in := newInstance(t)
	a, b := in.published(), in.replica()
	together(8, func(worker int) {
		for i := range 15 {
			pr := 1 + worker*100 + i
			run := a.start("merge", fmt.Sprintf(`{"pr":%d}`, pr))
			delivery := comment(pr, "a")
			delivery.Within = int64(i%2) * 60_000
			together(2, func(side int) {
				if side == 0 {
					a.answer(run, "building", `{"type":"listen"}`).is(200)
				} else {
					[]client{a, b}[i%3%2].deliver(delivery)
				}
			})
			a.until(api.GetRun.URL(run), `"heard":"a`).is(200, `"heard":"a"`)
		}
	})
}

func TestATriggerStartsOneRunForEachKey(t *testing.T) {
	in := newInstance(t)
	replicas := []client{in.published(), in.replica()}
	c := replicas[0]
	results := make([]api.Triggered, 12)
	together(len(results), func(i int) { results[i] = replicas[i%2].deliver(opened(fmt.Sprint("d-", i), 7, "ready")).Sources[0] })
	verdicts := map[string]int{}
	for _, result := range results {
		verdicts[result.Verdict+" "+result.Reply+" "+result.Run]++
	}
	run := results[0].Run
	if verdicts["started started "+run] != 1 || verdicts["existing existing "+run] != len(results)-1 {
		t.Errorf("the verdicts are %v", verdicts)
	}
	c.show(run).is(200, `"startedBy":{"kind":"caller","via":"hook","name":"github","onBehalfOf":"lead-1","person":"lead","groups":["leads"]}`)
	c.wantAudit("run="+run, "github start merge 0")

	outOfScope, unheard := opened("d-c", 9, "ready"), opened("d-d", 9, "ready")
	outOfScope.Hook, unheard.Key = "narrow", "star.created"
	for want, d := range map[string]api.Delivery{
		"`if` was false": opened("d-a", 8, "draft"), "misses its schema": opened("d-b", 0, "ready"),
		"may.answer leaves out merge": outOfScope, `no handler hears github's "star.created"`: unheard,
	} {
		if why := c.deliver(d).Why; !strings.Contains(why, want) {
			t.Errorf("the outcome says %q, want %q", why, want)
		}
	}
	if runs := in.count("runs"); runs != 1 {
		t.Errorf("%d runs, want 1", runs)
	}
}

func TestAReplayReachesOnlyTheGatesThatMissedIt(t *testing.T) {
	c := newInstance(t).published()
	early := c.start("review", `{"pr":1}`)
	c.deliver(review("d/1", 1, "approved"))
	late := c.start("review", `{"pr":1}`)
	for range 2 {
		c.do("POST", api.ReplayDelivery.URL("github", "d/1"), "").is(200)
	}
	c.do("POST", api.ReplayDelivery.URL("github", "d-2"), "").is(404)
	c.as("ci", c.who.May).do("POST", api.ReplayDelivery.URL("github", "d/1"), "").is(403)

	c.show(early).is(200, `"reviews":1`)
	c.show(late).is(200, `"reviews":1`)
	c.get("/hooks/github").is(200, `"replay":true`, "taken it before")
	c.wantAudit("act=replay", "instance replay 0", "instance replay 0", "instance replay 404", "ci replay 403")
}

func TestAHookThatActsAsAPersonHasOnlyThatPersonsScope(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("review", `{"pr":1}`)
	for i, want := range []struct{ sender, reply, reason string }{
		{"stranger-1", "refused for 1", "nobody with the id github:stranger-1"},
		{"reviewer-2", "refused for 1", "may not answer"},
		{"lead-1", "delivered for 1", ""},
	} {
		d := review(fmt.Sprint("d-", i), 1, "approved")
		d.Hook, d.OnBehalfOf = "personal", want.sender
		o := c.deliver(d)
		if said := fmt.Sprint(o.Delivered, o.Refused); !strings.Contains(said, want.reply) || !strings.Contains(o.Why, want.reason) {
			t.Errorf("%s: %s, because %q", want.sender, said, o.Why)
		}
	}
	c.show(run).is(200, `"reviews":1`, `"person":"lead"`)
	c.wantAudit("act=answer", "personal answer review reviewed 403", "personal answer review reviewed 403", "personal answer review reviewed 0")
}

func TestASenderWithADeadlineIsAnsweredWhileTheRunIsLocked(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("review", `{"pr":1}`)
	blocker, err := pgx.Connect(t.Context(), in.database)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := blocker.Exec(t.Context(), "BEGIN; SELECT FROM runs FOR UPDATE"); err != nil {
		t.Fatal(err)
	}
	d := review("d-1", 1, "approved")
	d.Within = 100
	if outcome := c.deliver(d); !outcome.Pending {
		t.Errorf("the outcome is %+v", outcome)
	}
	blocker.Close(t.Context())
	c.until(api.GetRun.URL(run), `"reviews":1`)
}

func TestALookReadsUntilItHasAnEventAndLeavesNoOtherTrace(t *testing.T) {
	boot := newBoot(t, func(starts []string) api.EffectState {
		return settles([]string{"unreachable", "response"}[min(len(starts)-1, 1)])(starts)
	})
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	run := c.start("poll", "")
	c.ended(run).is(200, `"status":"done"`, `"answers":[]`)
	steps := c.history(run)
	if len(steps) != 2 || steps[1].Cause != api.CauseLook || boot.attempts() != 2 || in.count("work")+in.count("effects") != 0 {
		t.Errorf("after %d reads the history is %+v", boot.attempts(), steps)
	}
}
