package app_test

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/servicetest"
)

func (c client) audit(query string) (entries []api.AuditEntry) {
	c.t.Helper()
	for cursor := ""; ; {
		log := decode[api.AuditLog](c.get("/audit?" + query + "&cursor=" + cursor).is(200))
		if entries, cursor = append(entries, log.Entries...), log.Next; cursor == "" {
			slices.Reverse(entries)
			return entries
		}
	}
}

func (c client) wantAudit(query string, want ...string) {
	c.t.Helper()
	var got []string
	for _, e := range c.audit(query) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(e.Caller.Name, " ", e.Act, " ", e.Workflow, " ", e.Event, " ", e.Status)), " "))
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("GET /audit?%s gave\n%q, want\n%q", query, got, want)
	}
}

func TestEachActAndAttemptIsOnRecord(t *testing.T) {
	c := newInstance(t).published()
	ci := c.as("ci", caller.May{caller.Start: only("approval"), caller.Read: only("approval")})
	manager := c.as("u-1", caller.May{caller.Answer: only("approval", "signoff")})
	manager.who.Record = caller.Record{Via: caller.ViaJWT, Name: "u-1", Issuer: "https://id.example", Person: "manager-1", OnBehalfOf: "=1+1"}

	run := ci.withKey("k").start("approval", subject)
	ci.withKey("k").tryStart("approval", subject).is(200)
	ci.tryStart("counter", "").is(403)
	ci.answer(run, "draft", `{"type":"submit"}`).is(403)
	c.answer(run, "draft", `{"type":"submit"}`).is(200)
	middle := url.QueryEscape(c.audit("")[4].At.Add(time.Microsecond).Format(time.RFC3339Nano))
	manager.answer(run, "signoff", `{"type":"approve","note":"fine"}`).is(200)
	c.cancel(run).is(409)
	c.cancel(c.start("counter", "")).is(200)
	c.do("PUT", "/assembly", "{}").is(403)
	c.publish(strings.NewReplacer())

	first := []string{"converge publish 0", "ci start approval 0", "ci start counter 403", "ci answer approval submit 403", "instance answer approval submit 0"}
	rest := []string{"u-1 answer approval approve 0", "instance cancel approval 409", "instance start counter 0", "instance cancel counter 0", "instance publish 403"}
	c.wantAudit("limit=3", slices.Concat(first, rest)...)
	c.wantAudit("limit=2&until="+middle, first...)
	c.wantAudit("since="+middle, rest...)
	c.wantAudit("caller=token/ci&limit=1", first[1:4]...)
	c.wantAudit("caller=manager-1", rest[0])
	c.wantAudit("caller=nobody&run=" + run)
	c.wantAudit("caller=instance&act=cancel&run="+run, rest[1])
	c.wantAudit("workflow=counter", first[2], rest[2], rest[3])
	ci.wantAudit("", first[1], first[3], first[4], rest[0], rest[1])
	ci.get("/audit?workflow=counter").is(403)
	manager.get("/audit").is(403)

	c.get("/audit?caller=u-1&format=jsonl").is(200, `"opening":"`+run, `"meta":{"subject":"a plan"}`, `"payload":{"note":"fine"}`)
	rows, err := csv.NewReader(strings.NewReader(c.get("/audit?caller=u-1&format=csv").is(200).body)).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "onBehalfOf")] != "'=1+1" {
		t.Errorf("the CSV is %q, %v", rows, err)
	}
}

func TestAnActDoesNotCommitWithoutItsEntry(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("counter", "")
	in.sql("ALTER TABLE audit ADD CHECK (act <> 'answer')")
	c.answer(run, "open", `{"type":"add"}`).is(503)
	c.show(run).is(200, `"n":0`)
}

func TestAFloodOfRefusalsIsBoundedForEachCaller(t *testing.T) {
	in := newInstance(t)
	replicas := []client{in.published(), in.replica()}
	together(300, func(i int) {
		// One issuer's strangers, each with a name of their own.
		stranger := replicas[i%2].as(fmt.Sprint(i), nil)
		stranger.who.Via, stranger.who.Issuer = caller.ViaJWT, "https://id.example"
		stranger.tryStart("counter", "").is(403)
	})
	replicas[0].as("ci", nil).tryStart("counter", "").is(403)
	entries := replicas[0].audit("act=start")
	muting := slices.DeleteFunc(slices.Clone(entries), func(e api.AuditEntry) bool { return e.MutedUntil.IsZero() })
	hasCI := slices.ContainsFunc(entries, func(e api.AuditEntry) bool { return e.Caller.Name == "ci" })
	if len(entries) != 101 || len(muting) != 1 || !hasCI {
		t.Errorf("%d entries, of which %d say that the rest are left out; ci has one: %t", len(entries), len(muting), hasCI)
	}
}

func TestAMadeUpWorkflowIsNamedOnlyInTheReason(t *testing.T) {
	c := newInstance(t).published()
	c.tryStart("made-up", "").is(404)
	c.as("ci", nil).tryStart("invented", "").is(403)
	c.wantAudit("act=start", "instance start 404", "ci start 403")
	c.get("/audit").is(200, "made-up", "invented")
}

func TestOthersBehindAHookCannotMuteAKnownPerson(t *testing.T) {
	c := newInstance(t).published()
	c.start("review", `{"pr":1}`)
	for i := range 101 {
		c.deliver(review(fmt.Sprint("d-", i), 1, "dismissed"))
	}
	known := review("known", 1, "dismissed")
	known.OnBehalfOf = "reviewer-2"
	c.deliver(known)
	if all, own := c.audit("caller=hook/github"), c.audit("caller=reviewer"); len(all) != 101 || len(own) != 1 {
		t.Errorf("the Hook has %d entries, of which the person has %d", len(all), len(own))
	}
}

func TestATriggersRefusedStartIsOnRecord(t *testing.T) {
	c := newInstance(t).published()
	opened := review("d-1", 0, "")
	opened.Key, opened.Payload = "pull_request.opened", []byte(`{"pull_request":{"number":0,"title":"below the minimum"}}`)
	c.deliver(opened)
	if entries := c.audit("act=start"); len(entries) != 1 || entries[0].Status != 400 || entries[0].Delivery != "d-1" {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestEntriesOutliveTheirRunAndGoOnlyByRetention(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("counter", "")
	c.cancel(run)
	for _, tamper := range []string{"UPDATE audit SET record = ''", "DELETE FROM audit", "TRUNCATE audit"} {
		in.sql(`DO $$ BEGIN ` + tamper + `; EXCEPTION WHEN raise_exception THEN END $$`)
	}
	in.sql(`UPDATE runs SET ended_at = ended_at - interval '1 day';
		INSERT INTO audit SELECT workflow, at - age, gen_random_uuid(), run_id, act, caller, record, payload
		FROM audit, unnest('{364 days, 366 days}'::interval[]) age WHERE act = 'start'`)

	c = in.replica()
	c.until(api.GetRun.URL(run), "there is no run")
	servicetest.Eventually(t, "the oldest entry goes", func() bool { return len(c.audit("run="+run)) < 4 })
	c.wantAudit("run="+run, "instance start counter 0", "instance start counter 0", "instance cancel counter 0")
}
