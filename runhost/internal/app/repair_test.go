package app_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func (c client) retry(run, body string) reply { return c.do("POST", api.RetryRun.URL(run), body) }

// migrate goes through every page, and adds them up.
func (c client) migrate(workflow, body string) (total api.Migration) {
	c.t.Helper()
	for cursor := ""; ; {
		page := decode[api.Migration](c.do("POST", api.MigrateRuns.URL(workflow)+"?limit=300&cursor="+cursor, body).is(200))
		total.Migrated, total.Current, total.Left = total.Migrated+page.Migrated, total.Current+page.Current, append(total.Left, page.Left...)
		if cursor = page.Next; cursor == "" {
			return total
		}
	}
}

func TestARevokeWaitsForTheGrantThatItUndoes(t *testing.T) {
	var asked atomic.Int64
	boot := newBoot(t, running)
	c := newInstance(t, boot.InternalAddress()).published()
	run := c.start("grant", "")
	boot.await(t)
	boot.change(func() { boot.stops = func() { asked.Add(1) } })
	c.cancel(run).is(200, `"status":"active","ending":"cancelled","value":"revoking"`)
	c.cancel(run).is(200, `"ending":"cancelled"`)
	c.show(run).is(200, `"ending":"cancelled"`, `"cancelledBy"`)
	c.get("/runs").is(200, "cleaning up after a cancel")

	servicetest.Eventually(t, "the cleanup has asked after the grant a few times", func() bool { return asked.Load() > 3 })
	if boot.attempts() != 1 {
		t.Error("the revoke overtook the grant")
	}
	boot.change(func() { boot.answer = settles("response") })
	c.ended(run).is(200, `"status":"cancelled","value":"revoked"`, `"cancelledBy"`)
	if steps := c.history(run); len(steps) != 3 || boot.attempts() != 2 {
		t.Errorf("%d calls, and the history %+v", boot.attempts(), steps)
	}
}

func TestForceSkipsOrEndsACleanup(t *testing.T) {
	c := newInstance(t).published()
	fresh, cleaning := c.start("grant", ""), c.start("grant", "")
	c.cancel(cleaning).is(200, `"ending"`)
	c.do("POST", api.CancelRun.URL(fresh), `{"type":"CANCEL","force":"yes"}`).is(400, "true or false")
	for run, state := range map[string]string{fresh: "granting", cleaning: "revoking"} {
		c.do("POST", api.CancelRun.URL(run), `{"type":"CANCEL","force":true}`).is(200, `"status":"cancelled","value":"`+state)
		c.get("/audit?act=cancel&run="+run).is(200, `"force":true`)
	}
}

func TestRetry(t *testing.T) {
	boot := newBoot(t, running)
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	run := c.start("grant", "")
	boot.await(t)
	c.retry(run, "").is(409, "the run is active")
	c.answer(run, "desk", `{"type":"divide"}`).is(200, `"status":"error"`)
	c.retry(run, "").is(200, `"status":"error"`)
	c.retry(run, `{"assembly":"next"}`).is(400, "own or current")
	c.as("ci", c.who.May).retry(run, "").is(403)

	c.publish(strings.NewReplacer("granting", "asking", "access.example", "moved.example"))
	c.retry(run, "").is(409, `no longer allows what the slot \"access\"`)
	c.retry(run, `{"assembly":"current"}`).is(409, `the state \"granting\" is gone`)
	fixed := c.publish(strings.NewReplacer("1 / context.share", "7")).Hash
	for range 2 {
		c.withKey("once").retry(run, `{"assembly":"current"}`).is(200, `"status":"active","value":"held"`)
	}
	c.show(run).is(200, `"outcome":"unknown","share":7`, fixed).lacks("fault", "endedAt")
	c.get("/gates").is(200, run)
	c.get("/audit?act=retry").is(200, `"refused":false`, `"refused":true`, fixed)
	if timers := in.count("work WHERE kind = 'timer'"); timers != 1 || boot.attempts() != 1 {
		t.Errorf("%d timers and %d calls, want one of each", timers, boot.attempts())
	}
}

func TestARetryMarksTheEffectThatItLeavesInDoubt(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("grant", "")
	// The stop stays under way, so that only the retry can put the Effect in doubt.
	in.sql("ALTER TABLE effects ADD CONSTRAINT slow_stop CHECK (state <> 'aborted')")
	c.answer(run, "desk", `{"type":"divide"}`).is(200, `"status":"error"`)
	c.retry(run, "").is(200, `"status":"error"`)
	c.finds("outcome=unknown")

	c.publish(strings.NewReplacer("1 / context.share", "7"))
	c.retry(run, `{"assembly":"current"}`).is(200, `"value":"held"`)
	c.finds("outcome=unknown", run)
	want := []api.EffectMark{{Effect: run + ".1", Slot: "access", Stage: api.StageSettled, Outcome: "unknown"}}
	if steps := c.history(run); len(steps) != 4 || len(steps[2].Effects) > 0 || !slices.Equal(steps[3].Effects, want) {
		t.Errorf("history is %+v, want only the last retry to have %+v", steps, want)
	}
	if in.count("work WHERE kind = 'effect'") != 1 {
		t.Error("the retry has dropped the Effect's stop")
	}
}

func TestARetryThatFindsAnOverdueDefectCommitsItFirst(t *testing.T) {
	in := newInstance(t)
	c := in.replica()
	c.publish(strings.NewReplacer("{ 24h: finished }", "{ 1ms: { guard: 1 / context.zero > 0 } }"))
	c.do("POST", "/epoch", `{"name":"held"}`).is(200)
	run := c.start("deploy", forAPI)
	c.publish(strings.NewReplacer("{ 24h: finished }", "{ 1ms: { guard: context.zero == 0 } }"))
	c.retry(run, `{"assembly":"current"}`).is(409, "retry again")
	c.retry(run, `{"assembly":"current"}`).is(200, `"status":"active"`)
	c.finish(run, "deploying")
}

func TestMigrateRekeysGatesAndTellsHistory(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("review", `{"pr":1}`)
	before := decode[api.RunStatus](c.show(run))

	c.publish(strings.NewReplacer("waiting", "pending"))
	if left := c.migrate("review", "").Left; !slices.Equal(left, []api.LeftRun{{RunID: run, Assembly: before.Assembly, Reason: `the state "waiting" is gone`}}) {
		t.Errorf("left %+v", left)
	}
	current := c.publish(strings.NewReplacer(`"pr-`, `"pull-`, "pullRequest", "request", "reviews: 0", "reviews: 0, added: 3")).Hash
	c.do("POST", api.MigrateRuns.URL("review"), `{"dry_run":true}`).is(400, "dry_run")
	c.do("POST", api.MigrateRuns.URL("none"), "").is(404)
	got := fmt.Sprint(c.migrate("review", `{"dryRun":true}`).Migrated, len(c.history(run)), c.migrate("review", "").Migrated, c.migrate("review", "").Current)
	if got != "1 1 1 1" {
		t.Errorf("would move, steps after that, moved, and there already: %s", got)
	}
	c.show(run).is(200, `"added":3`, `"opening":"`+before.Gates[0].Opening)
	if outcome := c.deliver(review("d-1", 1, "approved")); len(outcome.Delivered) != 1 {
		t.Errorf("the Gate did not hear its new key: %+v", outcome)
	}

	var under []string
	for _, step := range c.history(run) {
		under = append(under, step.Cause+" "+step.Assembly)
	}
	if want := []string{"start " + before.Assembly, "migrate " + current, "answer " + current}; !slices.Equal(under, want) {
		t.Errorf("history is %v, want %v", under, want)
	}
	c.get("/audit?act=migrate&run="+run).is(200, current)

	// A replica sweeps as it starts.
	in.sql("UPDATE assemblies SET retired_at = now() - interval '2 hours' WHERE retired_at IS NOT NULL")
	c = in.replica()
	servicetest.Eventually(t, "the Assembly that no step names is gone", func() bool { return in.count("assemblies") == 2 })
	drawn := api.GetRunMachine.URL("review", run) + "?assembly="
	c.get(drawn+before.Assembly).is(200, "pullRequest")
	c.get(drawn + "000000000000").is(404)
}

func TestAMigratedEffectGoesOnAndHoldsItsFence(t *testing.T) {
	boot := newBoot(t, running)
	c := newInstance(t, boot.InternalAddress()).published()
	run := c.start("once", "")
	boot.await(t)
	old := decode[api.RunStatus](c.show(run)).Assembly
	c.publish(strings.NewReplacer("target.example", "moved.example"))
	if moved := c.migrate("once", "").Migrated; moved != 1 {
		t.Errorf("%d runs moved", moved)
	}
	c.get("/assembly").is(200, old)
	boot.change(func() { boot.answer = settles("response") })
	c.ended(run).is(200, `"outcome":"response"`)
	if c.get("/assembly").lacks(old); boot.attempts() != 1 {
		t.Errorf("%d calls", boot.attempts())
	}
}

func TestAThousandRunsMigrateWhileAnswersArrive(t *testing.T) {
	in := newInstance(t)
	c, other := in.published(), in.replica()
	runs := make([]string, 1000)
	each := func(do func(i int)) {
		var group errgroup.Group
		group.SetLimit(16)
		for i := range runs {
			group.Go(func() error { do(i); return nil })
		}
		_ = group.Wait()
	}
	each(func(i int) { runs[i] = c.start("counter", "") })
	current := c.publish(strings.NewReplacer("context.n + 1", "context.n + 100")).Hash

	// The answers go through the runs in the migration's own order, on both replicas.
	var answering sync.WaitGroup
	answering.Go(func() {
		each(func(i int) {
			[]client{c, other}[i%2].do("POST", api.AnswerGate.URL(runs[i], "open")+"?opening="+runs[i]+".1", `{"type":"add"}`).is(200)
		})
	})
	total := c.migrate("counter", "")
	answering.Wait()

	if total.Migrated != int64(len(runs)) || len(total.Left) > 0 {
		t.Errorf("the migration gave %+v", total)
	}
	// Each answer counts once: as 1 if it came before its run moved, and as 100 if after.
	whole := in.count(`runs r JOIN gates g ON g.opening = r.id || '.1' JOIN steps s ON s.run_id = r.id AND s.cause = 'answer'
		WHERE r.assembly = '` + current + `' AND r.version = 3
		AND convert_from(r.snapshot, 'UTF8') LIKE CASE s.seq WHEN 2 THEN '%{"n":1}%' ELSE '%{"n":100}%' END`)
	if whole != len(runs) {
		t.Errorf("%d of %d runs have moved with their Gate and their answer", whole, len(runs))
	}
	t.Logf("%d answers came before their run moved", in.count("steps WHERE cause = 'answer' AND seq = 2"))
}
