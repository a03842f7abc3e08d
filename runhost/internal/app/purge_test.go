package app_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
)

const marker = "ZqMarker7731"

// tablesWith lists the tables in whose part of a real dump text stands, as it is or as a bytea's hex.
func (in *instance) tablesWith(text string) (tables []string) {
	in.t.Helper()
	dump, err := local.PgDump(in.t.Context(), in.database)
	if err != nil {
		in.t.Fatalf("pg_dump: %v", err)
	}
	for part := range strings.SplitSeq(dump, "\nCOPY public.") {
		if strings.Contains(part, text) || strings.Contains(part, hex.EncodeToString([]byte(text))) {
			table, _, _ := strings.Cut(part, " ")
			tables = append(tables, table)
		}
	}
	return tables
}

func (in *instance) wantErased(text string) {
	in.t.Helper()
	if tables := in.tablesWith(text); len(tables) > 0 {
		in.t.Errorf("the dump still has %s in %v", text, tables)
	}
}

func (c client) purge(run string) reply { return c.do("POST", api.PurgeRun.URL(run), "") }

func (c client) purgeBy(body string) reply { return c.do("POST", api.PurgeRuns.URL(), body) }

func reopened(id string, pr int, customer string) api.Delivery {
	d := opened(id, pr, customer)
	d.Key = "pull_request.reopened"
	return d
}

func note(id string, pr int, text string) api.Delivery {
	d := review(id, pr, text)
	d.Key = "pull_request_review.dismissed"
	return d
}

// ticket starts a run and opens its Gate desk.
func (c client) ticket(pr int, customer string) string {
	run := c.start("ticket", fmt.Sprintf(`{"pr":%d,"customer":%q}`, pr, customer))
	c.answer(run, "waiting", `{"type":"listen"}`).is(200)
	return run
}

func TestAfterAPurgeADumpHoldsNothingThatUsersWrote(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.deliver(reopened("d-start", 1, marker)).Sources[0].Run
	c.deliver(reopened("d-existing", 1, marker))
	c.deliver(note("d-early", 1, "early "+marker))
	c.deliver(note("d-passed-over", 1, "refuse early "+marker))
	c.answer(run, "waiting", `{"type":"listen"}`).is(200)
	c.sync(c.leaseTurn(), said(1, marker))
	c.do("POST", api.SteerAgent.URL(run), `{"agent":"helper","text":"`+marker+`"}`).is(202)
	c.answer(run, "desk", `{"type":"noted","text":"`+marker+`"}`).is(200)
	c.answer(run, "desk", `{"type":"noted","text":"","`+marker+`":1}`).is(400, marker)
	for _, verb := range []string{"take", "refuse", "ignore"} {
		c.deliver(note("d-"+verb, 1, verb+" "+marker))
	}
	c.do("POST", api.ReplayDelivery.URL("github", "d-take"), "").is(200)
	bystander := c.ticket(2, "another customer")
	c.deliver(note("d-other", 2, "another's note"))

	want := []string{"audit", "deliveries", "effects", "entries", "labels", "messages", "runs", "steps"}
	if got := in.tablesWith(marker); !slices.Equal(got, want) {
		t.Fatalf("before the purge the marker is in %v, want %v", got, want)
	}
	byLabel := `{"labels":["customer=` + marker + `"]}`
	c.purge(run).is(409, "has not ended")
	c.purgeBy(byLabel).is(200, `"purged":[]`, `"live":["`+run)
	c.answer(run, "desk", `{"type":"close"}`).is(200, `"status":"failed"`)
	c.deliver(note("d-late", 1, "late "+marker))

	c.as("reader", caller.May{caller.Read: {All: true}}).purgeBy(byLabel).is(403)
	c.purgeBy(`{"labels":["` + marker + `"]}`).is(400)
	c.purgeBy(`{"labels":[]}`).is(400)
	c.purgeBy(`{"labels":["customer=`+marker+`"],"dry_run":true}`).is(400, "dry_run")
	c.purgeBy(`{"labels":["customer=`+marker+`"],"dryRun":true}`).is(200, `"purged":["`+run)
	c.show(run).is(200, marker)

	c.purgeBy(byLabel).is(200, `"purged":["`+run, `"keptDeliveries":0`)
	in.wantErased(marker)
	c.show(run).is(404)
	c.get("/audit?run="+run).is(200, `"act":"start"`, `"event":"noted"`, `"onBehalfOf":"reviewer-1"`, `"erased":true`, `"labelNames":["customer"]`)
	c.get("/hooks/github").is(200, "d-take", "its content was purged")
	c.show(bystander).is(200, "another's note")
	c.do("POST", api.ReplayDelivery.URL("github", "d-other"), "").is(200)

	// Nothing runs a second time, and nothing comes back.
	c.do("POST", api.ReplayDelivery.URL("github", "d-start"), "").is(409, "erased")
	if o := c.deliver(reopened("d-start", 1, marker)); !o.Seen {
		t.Errorf("a purged delivery, sent again, gave %+v", o)
	}
	if got := c.deliver(reopened("d-again", 1, marker)).Sources[0]; got.Verdict != api.VerdictExisting {
		t.Errorf("a purged run's trigger key gave %+v", got)
	}
	c.purge(run).is(200)
	in.wantErased(marker)
	c.purge("00000000-0000-0000-0000-000000000000").is(404)
}

func TestAPurgedStartIsNotRunAgain(t *testing.T) {
	in := newInstance(t)
	a, b := in.published().withKey("k"), in.replica()
	run := a.start("deploy", forAPI)
	b.finish(run, "deploying")
	b.purge(run).is(200)

	// The first replica may still remember the run as it was before its end.
	a.answer(run, "deploying", `{"type":"finish"}`).is(404)
	a.tryStart("deploy", forAPI).is(200, run, `"existing":true`)
	if n := in.count("runs") + in.count("slots") + in.count("gates"); n > 0 {
		t.Errorf("%d rows have come back", n)
	}

	in.sql("UPDATE purged SET ended_at = ended_at - interval '2 hours'")
	in.replica()
	servicetest.Eventually(t, "retention takes what the purge left", func() bool { return in.count("purged")+in.count("steps") == 0 })
}

func TestAPurgeKeepsMailThatALiveRunMayStillTake(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	purged, sharer := c.ticket(1, "a"), c.ticket(1, "b")
	undecided := c.start("ticket", `{"pr":1,"customer":"c"}`)
	c.deliver(note("d-shared", 1, "shared"))
	c.answer(purged, "desk", `{"type":"close"}`).is(200)
	c.deliver(note("d-late", 1, "late"))

	c.purge(purged).is(200, `"keptDeliveries":1`)
	c.show(sharer).is(200, `"notes":"sharedlate"`)
	c.answer(undecided, "waiting", `{"type":"listen"}`).is(200)
	c.show(undecided).is(200, `"notes":"late"`)

	in.replica()
	servicetest.Eventually(t, "the kept delivery is erased", func() bool {
		return in.count("erasures")+in.count("mail")+in.count("deliveries WHERE payload <> ''") == 0
	})
}

func TestAPurgeByLabelPagesAndFindsRunsThatHaveExpired(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	const runs = 103
	for range runs {
		c.cancel(c.start("ticket", `{"pr":1,"customer":"`+marker+`"}`)).is(200)
	}
	in.sql("UPDATE runs SET ended_at = ended_at - interval '2 hours' WHERE id IN (SELECT id FROM runs LIMIT 5)")
	in.replica()
	servicetest.Eventually(t, "retention deletes some", func() bool { return in.count("runs") == runs-5 })

	purged := 0
	for page := (api.Purged{}); purged == 0 || page.Next != ""; purged += len(page.Purged) {
		page = decode[api.Purged](c.do("POST", "/runs/purge?cursor="+page.Next, `{"labels":["customer=`+marker+`"]}`).is(200))
		if len(page.Purged) == 0 {
			t.Fatal("a page purged nothing")
		}
	}
	if entries := in.count("audit WHERE act = 'purge'"); purged != runs || entries != runs {
		t.Errorf("%d runs were purged, with %d entries, want %d", purged, entries, runs)
	}
	in.wantErased(marker)
}

func TestTheAuditLogAllowsOnlyAPurgesErasure(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	c.start("deploy", forAPI)
	connection, err := pgx.Connect(t.Context(), in.database)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close(t.Context())
	const declare, erase = "SET LOCAL jr2.purging = on; ", `UPDATE audit SET payload = '{"erased":true}'`
	for statements, allowed := range map[string]bool{
		"DELETE FROM runs; " + declare + erase: true,
		"DELETE FROM runs; " + erase:           false,
		declare + erase:                        false,
		"DELETE FROM runs; " + declare + erase + ", caller = 'another'":    false,
		"DELETE FROM runs; " + declare + "UPDATE audit SET payload = '{}'": false,
		"DELETE FROM runs; " + declare + "DELETE FROM audit":               false,
	} {
		_, err := connection.Exec(t.Context(), "BEGIN; "+statements)
		if allowed != (err == nil) || err != nil && !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s gave %v", statements, err)
		}
		if _, err := connection.Exec(t.Context(), "ROLLBACK"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPurgeErasesWhatAnotherTriggerSaidOfItsDelivery(t *testing.T) {
	in := newInstance(t)
	c := in.replica()
	c.publish(strings.NewReplacer("issues.opened", "pull_request.reopened", "payload.issue.title", "{'a': 'b'}[payload.pull_request.title]"))
	run := c.deliver(reopened("d-1", 1, marker)).Sources[1].Run
	c.get("/audit?workflow=deploy").is(200, `"refused":true`, marker)
	c.cancel(run).is(200)
	c.purge(run).is(200)
	in.wantErased(marker)
}
