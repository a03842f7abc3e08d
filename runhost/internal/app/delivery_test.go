package app_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func review(id string, pr int, state string) api.Delivery {
	return api.Delivery{
		Hook: "github", Kind: "github", ID: id, Digest: "digest of " + id, Key: "pull_request_review.submitted", OnBehalfOf: "reviewer-1",
		Payload: fmt.Appendf(nil, `{"pull_request":{"number":%d},"review":{"state":%q}}`, pr, state),
	}
}

func (c client) deliver(d api.Delivery) api.Outcome { return call(c, api.Hookdoor, api.Deliver, d) }

func TestADeliveryReachesTheGatesWithItsKey(t *testing.T) {
	c := newInstance(t).published()
	old, other := c.start("review", `{"pr":1}`), c.start("review", `{"pr":2}`)
	c.publish(strings.NewReplacer(`"pr-`, `"pull-`))
	fresh := c.start("review", `{"pr":1}`)

	sameBody, outOfScope := review("d-9", 1, "approved"), review("d-5", 1, "approved")
	sameBody.Digest, outOfScope.Hook = "digest of d-1", "narrow"
	for _, step := range []struct {
		delivery api.Delivery
		want     string
	}{
		{review("d-1", 1, "approved"), "2 delivered, 0 refused, 0 ignored, seen false"},
		{review("d-1", 2, "approved"), "0 delivered, 0 refused, 0 ignored, seen true"},
		{sameBody, "0 delivered, 0 refused, 0 ignored, seen true"},
		{review("d-2", 1, "commented"), "0 delivered, 0 refused, 2 ignored, seen false"},
		{review("d-3", 2, "dismissed"), "0 delivered, 1 refused, 0 ignored, seen false"},
		{review("d-4", 3, "approved"), "0 delivered, 0 refused, 0 ignored, seen false"},
		{outOfScope, "0 delivered, 0 refused, 0 ignored, seen false"},
	} {
		o := c.deliver(step.delivery)
		if got := fmt.Sprintf("%d delivered, %d refused, %d ignored, seen %v", len(o.Delivered), len(o.Refused), o.Ignored, o.Seen); got != step.want {
			t.Errorf("%s: %s, want %s", step.delivery.ID, got, step.want)
		}
	}
	for _, run := range []string{old, fresh} {
		c.show(run).is(200, `"reviews":1`, `"answeredBy":{"via":"hook","name":"github","onBehalfOf":"reviewer-1"},"delivery":"d-1"`)
	}
	c.show(other).is(200, `"reviews":0`, `"answers":[]`)
	c.get(api.GetHistory.URL(other)).is(200, `"cause":"refusal"`)
	c.get("/hooks/github").is(200, `"declared":true`, `"kind":"seen"`, `"kind":"delivered"`, `"onBehalfOf":"reviewer-1"`).lacks("d-5")
}

func TestADeliveryThatGivesNoKeyTouchesNoRun(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("review", `{"pr":1}`)
	d := review("d-1", 1, "approved")
	d.Payload = []byte(`{"review":{"state":"approved"}}`)
	if o := c.deliver(d); len(o.Refused) > 0 || !strings.Contains(o.Why, "key failed") || !strings.Contains(o.Why, "pull_request") {
		t.Errorf("the outcome is %+v", o)
	}
	if steps := c.history(run); len(steps) != 1 {
		t.Errorf("the history is %+v", steps)
	}
}

func TestCopiesSentAtOnceAreTakenOnce(t *testing.T) {
	in := newInstance(t)
	replicas := []client{in.published(), in.replica()}
	run := replicas[0].start("review", `{"pr":1}`)
	var first atomic.Int32
	together(40, func(i int) {
		if !replicas[i%2].deliver(review("d-1", 1, "approved")).Seen {
			first.Add(1)
		}
	})
	replicas[0].until(api.GetRun.URL(run), `"reviews":1`)
	if steps := len(replicas[0].history(run)); first.Load() != 1 || steps != 2 {
		t.Errorf("%d copies were new, and the run has %d steps", first.Load(), steps)
	}
}

func TestALargeFanInIsFinishedByAnotherReplica(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	const runs = 100
	together(runs, func(int) { c.start("review", `{"pr":1}`) })
	// The first replica gets through one commit's worth of Gates, and no further.
	in.sql(`CREATE FUNCTION jam() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''jammed''; END';
		CREATE TRIGGER jam BEFORE UPDATE ON deliveries FOR EACH ROW WHEN (OLD.reached <> '') EXECUTE FUNCTION jam()`)
	if outcome := c.deliver(review("d-1", 1, "approved")); !outcome.Pending {
		t.Fatalf("the outcome is %+v", outcome)
	}
	servicetest.Eventually(t, "some Gates have it", func() bool { return in.count("deliveries WHERE reached <> ''") == 1 })
	late := c.start("review", `{"pr":1}`)
	c.Stop()
	in.sql("DROP TRIGGER jam ON deliveries")

	c = in.replica()
	log := decode[api.HookLog](c.until("/hooks/github", `"kind":"delivered"`))
	if listed, taken := len(log.Lines[0].Outcome.Delivered), in.count("steps WHERE cause = 'answer'"); listed != runs || taken != runs {
		t.Errorf("%d Gates are listed and %d took it, want %d", listed, taken, runs)
	}
	c.show(late).is(200, `"reviews":0`)
}
