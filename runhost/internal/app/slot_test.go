package app_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

const forAPI = `{"service":"api"}`

func (c client) publishConcurrency(rule string) {
	c.publish(strings.NewReplacer("limit: 1, overlap: queue", rule))
}

func (c client) reaches(run, status string) reply {
	return c.until(api.GetRun.URL(run), `"workflow":"deploy","status":"`+status+`"`)
}

func (c client) finish(run, gate string) { c.answer(run, gate, `{"type":"finish"}`).is(200) }

// settled waits until every line has moved as far as it will, and checks the runs' statuses.
func (in *instance) settled(c client, want string, runs ...string) {
	in.t.Helper()
	servicetest.Eventually(in.t, "the lines rest", func() bool { return in.count("work WHERE kind = 'line'") == 0 })
	var got []string
	for _, run := range runs {
		got = append(got, decode[api.RunStatus](c.show(run).is(200)).Status)
	}
	if strings.Join(got, " ") != want {
		in.t.Errorf("the runs are %v, want %s", got, want)
	}
}

// race sends n starts at once, to two replicas in turn.
func race(a, b client, n int, key func(int) string) []reply {
	replies := make([]reply, n)
	var starts sync.WaitGroup
	for i := range replies {
		starts.Go(func() {
			c := []client{a, b}[i%2].withKey(key(i))
			for replies[i].status == 0 || replies[i].status == 503 {
				replies[i] = c.tryStart("deploy", forAPI)
			}
		})
	}
	starts.Wait()
	return replies
}

func issueOpened(id, title string) api.Delivery {
	return api.Delivery{
		Hook: "github", Kind: "github", ID: id, Digest: "digest of " + id, Key: "issues.opened",
		Payload: fmt.Appendf(nil, `{"issue":{"number":1,"title":%q}}`, title),
	}
}

func TestQueuedRunsBeginInOrderWhateverEndsTheHolder(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	first := c.start("deploy", forAPI)
	second := decode[api.Started](c.withKey("k").tryStart("deploy", forAPI).is(201, `"queued":true`)).RunID
	c.withKey("k").tryStart("deploy", forAPI).is(200, second, `"queued":true`)
	dropped, third := c.start("deploy", forAPI), c.deliver(issueOpened("d-1", "api")).Sources[0].Run
	last, web := c.start("deploy", forAPI), c.start("deploy", `{"service":"web"}`)

	in.settled(c, "active queued queued queued queued active", first, second, dropped, third, last, web)
	if timers, gates := in.count("work"), in.count("gates"); timers != 2 || gates != 2 {
		t.Errorf("there are %d timers and %d Gates, want only those of the two holders", timers, gates)
	}
	c.show(third).is(200, `"concurrency":{"key":"api","position":3,"holders":["`+first+`"]}`)
	c.finds("status=queued", last, third, dropped, second)
	c.get(api.ObserveRuns.URL("deploy")).is(200, first, last)
	c.answer(second, "deploying", `{"type":"finish"}`).is(404)
	c.cancel(dropped).is(200, `"status":"cancelled"`)

	c.finish(first, "deploying")
	in.settled(c, "active queued queued", second, third, last)
	c.answer(second, "deploying", `{"type":"crash"}`).is(200, `"status":"error"`)
	in.settled(c, "active queued", third, last)
	c.cancel(third).is(200, `"ending":"cancelled"`)
	in.settled(c, "active queued", third, last)
	c.finish(third, "undoing")
	in.settled(c, "cancelled active", third, last)
	c.finds("label=service=api&status=active", last)
	c.get(api.GetHistory.URL(last)).is(200, `"status":"queued"`, `"cause":"begin"`)
}

func TestRacingStartsNeverPassTheLimit(t *testing.T) {
	in := newInstance(t)
	a, b := in.replica(), in.replica()
	a.publishConcurrency("limit: 3, overlap: queue")
	// Postgres itself checks each commit, and notes the order in which slots are taken.
	in.sql(`CREATE TABLE taken (n serial, place bigint, holders bigint);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO taken (place, holders) SELECT NEW.place, count(*) FROM runs WHERE status = 'active'; RETURN NULL;
		END $$;
		CREATE TRIGGER note AFTER INSERT OR UPDATE ON slots FOR EACH ROW WHEN (NEW.held) EXECUTE FUNCTION note()`)

	const runs = 16
	race(a, b, 2*runs, func(i int) string { return fmt.Sprint(i / 2) })
	if all, active := in.count("runs"), in.count("runs WHERE status = 'active'"); all != runs || active != 3 {
		t.Fatalf("%d runs started and %d are active, want %d and 3", all, active, runs)
	}
	servicetest.Eventually(t, "every run has had its turn", func() bool {
		var answers sync.WaitGroup
		for i, run := range decode[api.RunList](a.get("/runs?status=active")).Runs {
			answers.Go(func() { []client{a, b}[i%2].finish(run.RunID, "deploying") })
		}
		answers.Wait()
		return in.count("runs WHERE status = 'done'") == runs
	})
	if n := in.count("taken"); n != runs {
		t.Errorf("%d slots were taken, want %d", n, runs)
	}
	if n := in.count("taken a WHERE holders > 3 OR EXISTS (SELECT FROM taken b WHERE b.n < a.n AND b.place > a.place)"); n > 0 {
		t.Errorf("%d runs began past the limit or out of turn", n)
	}
	if n := in.count("slots"); n > 0 {
		t.Errorf("%d slots have leaked", n)
	}
}

func TestSkipNamesTheHolder(t *testing.T) {
	in := newInstance(t)
	a, b := in.replica(), in.replica()
	a.publishConcurrency("limit: 1, overlap: skip")
	replies := race(a, b, 8, func(i int) string { return fmt.Sprint(i) })
	won := slices.IndexFunc(replies, func(r reply) bool { return r.status < 300 })
	holder := decode[api.Started](replies[won]).RunID
	for _, lost := range slices.Delete(replies, won, won+1) {
		lost.is(409, "held by run "+holder, `"holders":["`+holder+`"]`)
	}
	b.withKey(fmt.Sprint(won)).tryStart("deploy", forAPI).is(200, holder)
	if got := a.deliver(issueOpened("d-1", "api")).Sources[0]; got.Verdict != api.VerdictSkipped || !strings.Contains(got.Reply, holder) {
		t.Errorf("the trigger gave %+v, want a skip that names %s", got, holder)
	}
	a.finish(holder, "deploying")
	b.start("deploy", forAPI)
}

func TestCancelWaitsForTheOldestHoldersCleanup(t *testing.T) {
	in := newInstance(t)
	c := in.replica()
	c.publishConcurrency("limit: 2, overlap: cancel")
	oldest, second := c.start("deploy", forAPI), c.start("deploy", forAPI)
	third := c.start("deploy", forAPI)
	in.settled(c, "active active queued", oldest, second, third)
	c.show(oldest).is(200, `"value":"undoing"`)
	c.show(second).is(200, `"value":"deploying"`)
	c.get("/audit?act=cancel&run="+oldest).is(200, `"displacedBy":"`+third)

	fourth, fifth := c.start("deploy", forAPI), c.start("deploy", forAPI)
	in.settled(c, "active active cancelled queued queued", oldest, second, third, fourth, fifth)
	c.finish(oldest, "undoing")
	in.settled(c, "cancelled active queued", oldest, fourth, fifth)
	c.finish(second, "undoing")
	in.settled(c, "cancelled active active", second, fourth, fifth)
}

func TestCancelSparesAHolderWhileAnotherIsCleaningUp(t *testing.T) {
	in := newInstance(t)
	c := in.replica()
	c.publishConcurrency("limit: 2, overlap: cancel")
	oldest, leaving := c.start("deploy", forAPI), c.start("deploy", forAPI)
	c.cancel(leaving).is(200, `"ending":"cancelled"`)
	newest := c.start("deploy", forAPI)
	in.settled(c, "active active queued", oldest, leaving, newest)
	c.finish(leaving, "undoing")
	in.settled(c, "active cancelled active", oldest, leaving, newest)
	c.show(oldest).is(200, `"value":"deploying"`)
}

func TestAPublishChangesTheLimitForRunsThatWait(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	runs := []string{c.start("deploy", forAPI), c.start("deploy", forAPI), c.start("deploy", forAPI)}
	in.settled(c, "active queued queued", runs...)
	c.publishConcurrency("limit: 2, overlap: queue")
	in.settled(c, "active active queued", runs...)

	c.publishConcurrency("limit: 1, overlap: cancel")
	c.finish(runs[0], "deploying")
	in.settled(c, "done active queued", runs...)
	c.show(runs[1]).is(200, `"value":"deploying"`)

	c.do("POST", api.MigrateRuns.URL("deploy"), "").is(200, `"migrated":2`)
	in.settled(c, "done active queued", runs...)
	c.finish(runs[1], "deploying")
	c.reaches(runs[2], "active").is(200, `"labels":{"service":"api"}`)
}

func TestARetriedRunTakesItsSlotAgain(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	broken, next := c.start("deploy", forAPI), c.start("deploy", forAPI)
	c.answer(broken, "deploying", `{"type":"crash"}`).is(200, `"status":"error"`)
	c.reaches(next, "active")
	c.publish(strings.NewReplacer("1 / context.zero > 0", "context.zero == 0"))

	retry := func() reply { return c.do("POST", api.RetryRun.URL(broken), `{"assembly":"current"}`) }
	retry().is(409, "held by run "+next)
	c.finish(next, "deploying")
	retry().is(200, `"status":"active"`)
	c.finds("label=service=api&status=active", broken)
	in.settled(c, "active queued", broken, c.start("deploy", forAPI))
}

func TestTheNextRunBeginsAfterACrashThatFollowsTheLastStep(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	holder, next := c.start("deploy", forAPI), c.start("deploy", forAPI)
	in.settled(c, "active queued", holder, next)

	// This replica can commit the holder's end, and then nothing that begins the next run.
	in.sql("ALTER TABLE steps ADD CONSTRAINT too_late CHECK (cause <> 'begin')")
	c.finish(holder, "deploying")
	c.Stop()
	in.sql("ALTER TABLE steps DROP CONSTRAINT too_late")
	in.replica().reaches(next, "active")
}

func TestAQueueIsBounded(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	c.start("deploy", forAPI)
	in.sql(`INSERT INTO slots (run_id, line, workflow, held, own_limit, displaces)
		SELECT gen_random_uuid(), line, workflow, false, 1, false FROM slots, generate_series(1, 999)`)
	c.start("deploy", forAPI)
	c.tryStart("deploy", forAPI).is(429, "1000 runs already wait")
	c.start("deploy", `{"service":"web"}`)
}
