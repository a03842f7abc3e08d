package app_test

import (
	"crypto/rand"
	"testing"

	"jr2.local/kit/api"
)

func (c client) push(name, verdict string) {
	c.t.Helper()
	if outcome := c.deliver(issueOpened(rand.Text(), name)); len(outcome.Sources) != 1 || outcome.Sources[0].Verdict != verdict {
		c.t.Errorf("the push of %s gave %+v, want %s", name, outcome, verdict)
	}
}

// standing waits until the standing Pool's entry holds part.
func (c client) standing(part string) api.Standing {
	c.t.Helper()
	return decode[api.Assemblies](c.until("/assembly", part)).Standing[0]
}

func TestAFinitePoolGoesOnOnAnotherReplica(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("")
	run := c.start("each", `{"names":["a","b","a","c"]}`)
	c.until(api.GetRun.URL(run), `"cap":2,"active":["a","b"],"held":1`)
	c.finish(run, "a.waiting")
	c.Stop()

	c = in.replica()
	c.until(api.GetRun.URL(run), `"active":["b","c"],"held":0,"ended":1`)
	c.finish(run, "c.waiting")
	c.finish(run, "b.waiting")
	c.ended(run).is(200, `"items":{"a":"a is done","b":"b is done","c":"c is done"}`)
	if left := in.count("items"); left != 0 {
		t.Errorf("%d items are left", left)
	}
}

func TestAStandingPoolKeepsItsItemsAndSlotsThroughAPublishAndAPause(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("")
	first := c.standing(`"state":"live"`).Run
	c.tryStart("intake", "").is(409)
	c.push("a", "held")
	a := c.job("a")
	c.show(a).is(200, `"hook":{"name":"github"`, `"onBehalfOf":"hook/github"`)
	c.push("a", "existing")
	c.push("b", "held")

	c.family("", "is done", "is over")
	second := decode[api.RunStatus](c.ended(first)).HandedOverTo
	c.until(api.GetRun.URL(second), `"active":["a"],"held":1`)
	c.cancel(second).is(200)
	c.standing(`"state":"paused","why":"cancel"`)
	c.push("c", "held")
	refused := issueOpened("d-1", "d")
	for range 2 {
		if outcome := c.deliver(refused); !outcome.Full {
			t.Errorf("a full hold gave %+v", outcome)
		}
	}

	third := decode[api.Started](c.tryStart("intake", "").is(201, `"resumed":true`)).RunID
	c.until(api.GetRun.URL(third), `"active":["a"],"held":2`)
	c.finish(a, "waiting")
	b := c.job("b")
	if outcome := c.deliver(refused); outcome.Full || outcome.Sources[0].Verdict != "held" {
		t.Errorf("the delivery that came again gave %+v", outcome)
	}
	c.push("a", "existing")

	c.cancel(third).is(200)
	fourth := decode[api.Started](c.do("POST", api.StartRun.URL("intake")+"?drop-held=true", "").is(201)).RunID
	c.until(api.GetRun.URL(fourth), `"active":["b"],"held":0`)
	c.finish(b, "waiting")
	c.until(api.GetRun.URL(fourth), `"active":[]`)
	if jobs := in.count("runs WHERE workflow = 'job'"); jobs != 2 {
		t.Errorf("there are %d runs of job, want those of a and b", jobs)
	}
}

func TestALiveItemKeepsItsSlotAndItsRunWhateverIsPublished(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("")
	c.push("a", "held")
	a := c.job("a")
	for _, edit := range [][]string{{"item: { type: string }", "item: { type: string, minLength: 2 }"}, {"job, wait: true } }", "boss, wait: true } }"}} {
		before := c.standing(`"state":"live"`).Run
		c.family("", edit...)
		c.until(api.GetRun.URL(decode[api.RunStatus](c.ended(before)).HandedOverTo), `"active":["a"]`)
	}
	c.push("bb", "held")
	if runs := in.count("runs WHERE workflow <> 'intake'"); runs != 1 {
		t.Errorf("%d runs share a cap of 1", runs)
	}
	c.finish(a, "waiting")
	c.job("bb")
}

func TestAnItemThatGetsNoRunWaitsForAPublishThatMendsIt(t *testing.T) {
	c := newInstance(t).replica().family("")
	const long = "a-name-that-is-too-long-for-a-job"
	c.push(long, "held")
	c.until(api.GetRun.URL(c.standing(`"state":"live"`).Run), `"refused":1`)
	c.family("", "maxLength: 20", "maxLength: 99").job(long)
}

func TestAStandingPoolThatKeepsFailingPausesUntilAPublish(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("", "cap: 1", `cap: "{{ int('x') }}"`)
	c.push("a", "held")
	c.standing(`"state":"paused","why":"errors"`)
	var tries int
	var seconds float64
	in.sql("SELECT count(*), extract(epoch FROM max(started_at) - min(started_at)) FROM runs WHERE workflow = 'intake'", &tries, &seconds)
	if tries != 4 || seconds < 1+4+16 {
		t.Errorf("it tried %d times in %f s", tries, seconds)
	}
	c.family("").job("a")
}
