package app_test

import (
	"strings"
	"testing"

	"jr2.local/kit/api"
)

// family publishes testdata/family, with these schedules and with each pair of edits made.
func (c client) family(schedules string, edits ...string) client {
	c.t.Helper()
	c.publishFolder("testdata/family", schedules, strings.NewReplacer(edits...))
	return c
}

// job waits for the run of job with this name.
func (c client) job(name string) string {
	c.t.Helper()
	return decode[api.RunList](c.until("/runs?workflow=job&label=name="+name, `"runId"`)).Runs[0].RunID
}

func TestADispatchStartsItsRunInItsOwnCommitAndOnceForEachKey(t *testing.T) {
	in := newInstance(t)
	a, b := in.replica().family(""), in.replica()
	in.sql(`CREATE FUNCTION jam() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''jammed''; END';
		CREATE TRIGGER jam BEFORE INSERT ON runs FOR EACH ROW WHEN (NEW.workflow = 'job') EXECUTE FUNCTION jam()`)
	if reply := a.tryStart("boss", `{"name":"x"}`); reply.status < 500 || in.count("runs WHERE workflow = 'boss'") != 0 {
		t.Errorf("a run began without its dispatch: %+v", reply)
	}
	in.sql("DROP TRIGGER jam ON runs")

	bosses := make([]string, 6)
	together(len(bosses), func(i int) { bosses[i] = []client{a, b}[i%2].start("boss", `{"name":"x"}`) })
	job := a.job("x")
	a.show(job).is(200, `"kind":"run"`, `"onBehalfOf":"token/instance"`, `"slot":"await","depth":1`)
	a.ended(a.start("boss", `{"name":"x","wait":false}`)).is(200, `"outcome":"started"`, `"existing":true`, job)
	a.cancel(bosses[0]).is(200)
	a.Stop()
	b.finish(job, "waiting")
	for _, boss := range append(bosses[1:], b.start("boss", `{"name":"x"}`)) {
		b.ended(boss).is(200, `"outcome":"settled"`, `"output":"x is done"`, `"dispatched":[{"slot":"await","run":"`+job)
	}
	if jobs := in.count("runs WHERE workflow = 'job'"); jobs != 1 {
		t.Errorf("one key has %d runs", jobs)
	}
}

func TestADispatchEndsAtItsTimeoutItsRefusalOrItsDepth(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("", "36000d", "1s")
	c.ended(c.start("boss", `{"name":"slow"}`)).is(200, `"outcome":"settled"`, `"status":"live"`)
	c.show(c.job("slow")).is(200, `"status":"active"`)
	c.ended(c.start("boss", `{"name":"a name that is too long for a job"}`)).is(200, `"outcome":"refused"`, `"status":400`)

	run := c.start("spiral", "")
	for range 16 {
		run = decode[api.RunStatus](c.ended(run)).Dispatched[0].Run
	}
	c.ended(run).is(200, `"outcome":"refused"`, "the limit is 16")

	c.ended(c.start("many", "")).is(200, `"status":"done"`, `"n":70`)
	if spirals, jobs := in.count("runs WHERE workflow = 'spiral'"), in.count("runs WHERE workflow = 'job'"); spirals != 17 || jobs != 71 {
		t.Errorf("there are %d runs of spiral and %d of job", spirals, jobs)
	}
}
