package app_test

import (
	"slices"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func everySecond(name, overlap string) string {
	return name + `: {workflow: job, cron: "* * * * * *", overlap: ` + overlap + ", input: {name: " + name + "}}\n"
}

// ticks waits for at least so many runs of a schedule, and lists them all, oldest first.
func (c client) ticks(name string, least int) (runs []api.Summary) {
	c.t.Helper()
	servicetest.Eventually(c.t, name+" has ticked", func() bool {
		runs = decode[api.RunList](c.get("/runs?limit=500&label=name=" + name)).Runs
		return len(runs) >= least
	})
	slices.Reverse(runs)
	return runs
}

func TestEachTickStartsOneRunByItsOverlap(t *testing.T) {
	in := newInstance(t)
	in.replica()
	in.replica()
	c := in.replica().family(everySecond("all", "allow") + everySecond("skips", "skip") + everySecond("queues", "queue") + everySecond("cancels", "cancel"))
	all := c.ticks("all", 4)
	for i, run := range all[1:] {
		if by := run.StartedBy; !by.Tick.After(all[i].StartedBy.Tick) || by.Why != "schedule" || run.StartedAt.Before(by.Tick) {
			t.Errorf("%+v follows %+v", run, all[i])
		}
	}
	c.until("/assembly", `"last":"skipped"`)
	if runs := c.ticks("cancels", 2); runs[0].Status != api.StatusCancelled {
		t.Errorf("the older run is %s", runs[0].Status)
	}
	for _, name := range []string{"skips", "queues"} {
		runs := c.ticks(name, 1)
		if len(runs) != 1 {
			t.Errorf("%s has %d runs at once", name, len(runs))
		}
		c.finish(runs[0].RunID, "waiting")
		c.ticks(name, 2)
	}
}

func TestOfTheTicksOfAnOutageTheLatestRuns(t *testing.T) {
	in := newInstance(t)
	const yearly = `yearly: {workflow: job, cron: "@yearly", overlap: allow, input: {name: yearly}}`
	in.replica().family(yearly).Stop()
	in.sql("UPDATE schedules SET through = through - interval '3 years'; UPDATE work SET due_at = now(), lease = 0 WHERE kind = 'schedule'")

	c := in.replica()
	c.until("/assembly", `"missed":2`)
	if runs := c.ticks("yearly", 1); len(runs) != 1 || time.Since(runs[0].StartedBy.Tick) > 366*24*time.Hour {
		t.Errorf("the runs are %+v", runs)
	}
}
