package app_test

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/servicetest"
)

const subject = `{"subject":"a plan"}`

func TestARunIsStartedAnsweredAndRemembered(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("approval", `{"subject":"nul \u0000 é","ticket":9007199254740993}`)
	c.answer(run, "draft", `{"type":"submit"}`).is(200, `"ok":true`, `"status":"active"`, `"value":"signoff"`)
	c.get("/gates").is(200, run, `"gate":"signoff"`, `"acceptsNow":["approve","revise"]`, `"meta":{"subject":"nul \u0000 é"}`)
	c.answer(run, "signoff", `{"type":"approve"}`).is(200, `"status":"done"`, `"value":"approved"`)

	c.show(run).is(200, `"ticket":9007199254740993`, `"output":{"edition":"first"}`, `"gates":[]`,
		`"startedBy":{"kind":"caller","via":"token","name":"instance"}`, `{"gate":"signoff","type":"approve"`)
	c.get("/gates").is(200, `{"gates":[]}`)
	var story []string
	for _, step := range c.history(run) {
		story = append(story, fmt.Sprintf("%d %s %s %s", step.Seq, step.Cause, step.Sender.Name, step.Value))
	}
	if want := []string{`1 start instance "draft"`, `2 answer instance "signoff"`, `3 answer instance "approved"`}; !slices.Equal(story, want) {
		t.Errorf("history is %q", story)
	}
	c.get(api.GetHistory.URL(run)+"?cursor=1&limit=1").is(200, `"seq":2`, `"next":"2"`).lacks(`"seq":1`, `"seq":3`)
	c.get("/runs/resolve?prefix="+run[:10]).is(200, run)
	c.cancel(run).is(409, "already ended as done")
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	in := newInstance(t)
	c := in.replica()
	c.tryStart("approval", subject).is(503, "no Assembly")
	c.publish(strings.NewReplacer())
	run := c.start("approval", "\uFEFF"+subject) // A file saved with a byte-order mark is good input.

	c.tryStart("approval", `{"subject":`).is(400, "JSON")
	c.tryStart("approval", `{"subject":"\ud83d"}`).is(400, "half of a character")
	c.tryStart("approval", `{"subject":7}`).is(400, "subject")
	c.tryStart("approval", strings.Repeat("[", 100_000)).is(400, "nest")
	c.tryStart("approval", `{"subject":"`+strings.Repeat("x", api.MaxBody)+`"}`).is(413)
	c.tryStart("missing", subject).is(404, "missing")
	c.answer(run, "draft", `{type: submit}`).is(400, "JSON")
	c.answer(run, "draft", `[]`).is(400, "type")
	c.answer(run, "draft", `{"type":"submitt"}`).is(400, "submitt")
	c.answer(run, "draft", `{"type":"submit","sender":{"name":"boss"}}`).is(400, "sender")
	c.answer(run, "signoff", `{"type":"approve"}`).is(404, "you may answer draft")
	c.answer(run[:8], "draft", `{"type":"submit"}`).is(404, "no run")
	c.do("POST", api.CancelRun.URL(run), `{"type":"submit"}`).is(400, "CANCEL")
	for _, query := range []string{"status=finished", "limit=0", "limit=501", "since=soon", "cursor=x"} {
		c.get("/runs?" + query).is(400)
	}
	c.get("/runs/resolve?prefix=abc").is(400)
	c.get("/runs/resolve?prefix=wxyz").is(200, `"runIds":[]`)

	if runs, steps := in.count("runs"), in.count("steps"); runs != 1 || steps != 1 {
		t.Errorf("%d runs and %d steps are stored, want the first of each", runs, steps)
	}
}

func TestScopesAreCheckedAgainstTheRun(t *testing.T) {
	c := newInstance(t).published()
	run, other := c.start("approval", subject), c.start("counter", "")
	manager := c.as("manager", caller.May{caller.Answer: only("approval", "signoff")})
	reader := c.as("reader", caller.May{caller.Read: only("approval"), caller.Cancel: only("counter")})

	manager.get("/gates").is(200, `{"gates":[]}`)
	manager.answer(run, "draft", `{"type":"submit"}`).is(403, `"scope":"answer","workflow":"approval","gate":"draft"`)
	manager.answer(run, "signoff", `{"type":"approve"}`).is(404).lacks("draft")
	manager.answer(other, "open", `{"type":"add"}`).is(403, `"workflow":"counter"`)
	manager.get("/gates?workflow=counter").is(403)
	manager.get("/workflows").is(200, "approval").lacks("counter")
	manager.get("/assembly").is(200, "approval").lacks("counter")
	manager.get("/runs/resolve?prefix=" + other[:8]).is(200).lacks(other)
	manager.get(api.GetRunMachine.URL("approval", other)).is(404, "there is no run").lacks("counter")
	c.answer(run, "draft", `{"type":"submit"}`).is(200)
	manager.show(run).is(200, `"gate":"signoff"`).lacks("context", "startedBy", "answers")

	reader.show(run).is(200, `"context"`).lacks(`"gates"`)
	reader.get("/runs").is(200, run).lacks(other)
	reader.show(other).is(403)
	reader.get(api.GetHistory.URL(other)).is(403)
	reader.cancel(run).is(403, `"scope":"cancel"`)
	reader.cancel(other).is(200, `"status":"cancelled"`, `"value":"open"`)
	reader.cancel(other).is(200)
	c.show(other).is(200, `"cancelledBy":{"via":"token","name":"reader"}`)

	c.as("author", c.who.May).answer(run, "signoff", `{"type":"approve"}`).is(409, `"acceptsNow"`)
	manager.answer(run, "signoff", `{"type":"approve"}`).is(200, `"status":"done"`)
}

func TestAnAnswerForAnEarlierOpeningIsRefused(t *testing.T) {
	c := newInstance(t).published()
	run := c.start("approval", subject)
	opening := func() string {
		c.answer(run, "draft", `{"type":"submit"}`).is(200)
		return api.AnswerGate.URL(run, "signoff") + "?opening=" + decode[api.RunStatus](c.show(run)).Gates[0].Opening
	}
	first := opening()
	c.do("POST", first, `{"type":"revise"}`).is(200)
	second := opening()
	c.do("POST", first, `{"type":"approve"}`).is(409, "another opening")
	c.do("POST", second, `{"type":"approve"}`).is(200, `"status":"done"`)
}

// together runs n copies of act at once.
func together(n int, act func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { act(i) })
	}
	all.Wait()
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	in := newInstance(t)
	together(4, func(int) { in.replica().get("/readyz").is(200) })
	if twice := in.count("(SELECT FROM jr2_migrations GROUP BY version_id HAVING count(*) > 1) v"); twice != 0 {
		t.Errorf("%d migrations were applied twice", twice)
	}
}

func TestAnIdempotencyKeyActsOnce(t *testing.T) {
	in := newInstance(t)
	replicas := []client{in.published().withKey("k"), in.replica().withKey("k")}
	c := replicas[0]

	starts := make([]reply, 20)
	together(len(starts), func(i int) { starts[i] = replicas[i%2].tryStart("counter", `{"a":1,"b":2}`) })
	run := decode[api.Started](starts[0]).RunID
	starts = slices.DeleteFunc(starts, func(r reply) bool { return r.status == 200 && decode[api.Started](r).RunID == run })
	if len(starts) != 1 || starts[0].status != 201 {
		t.Errorf("beside the repeats came %v, want one 201", starts)
	}
	c.tryStart("counter", `{ "b": 2, "a": 1 }`).is(200, run, `"existing":true`)
	c.tryStart("counter", `{"a":2}`).is(422, "Idempotency-Key")
	c.as("someone-else", c.who.May).tryStart("counter", `{"a":1,"b":2}`).is(201).lacks(run)

	together(20, func(i int) { replicas[i%2].answer(run, "open", `{"type":"add"}`).is(200) })
	c.answer(run, "open", `{"type":"spin"}`).is(422)
	c.withKey("").cancel(run).is(200)
	c.answer(run, "open", `{"type":"add"}`).is(200, `"status":"active"`)
	c.show(run).is(200, `"context":{"n":1}`)
}

func TestEveryAnswerToAHotRunCountsOnce(t *testing.T) {
	in := newInstance(t)
	replicas := []client{in.published(), in.replica()}
	run := replicas[0].start("counter", "")
	together(120, func(i int) {
		// A 503 says to try again, which a key makes safe.
		c := replicas[i%2].withKey(fmt.Sprint(i))
		servicetest.Eventually(t, "the answer lands", func() bool { return c.answer(run, "open", `{"type":"add"}`).status == 200 })
	})
	if status := decode[api.RunStatus](replicas[0].show(run).is(200, `"n":120`)); len(status.Answers) != 100 {
		t.Errorf("the run shows %d answers, want the last 100", len(status.Answers))
	}
}

func TestADefectEndsOneRunOnItsLastGoodSnapshot(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("counter", "")
	c.answer(run, "open", `{"type":"spin"}`).is(200, `"status":"error"`, `"value":"open"`)
	c.show(run).is(200, `"fault"`)
	c.get("/runs?status=error").is(200, run, `"reason"`)
	c.get(api.GetHistory.URL(run)).is(200, `"event":{"type":"spin"}`)
	if open := in.count("gates"); open != 0 {
		t.Errorf("%d Gates are still open", open)
	}
}

func TestListsPageThroughEverythingOnce(t *testing.T) {
	c := newInstance(t).published()
	var started []string
	for i := range 7 {
		started = append(started, c.start([]string{"approval", "counter"}[i%2], subject))
	}
	var gates, runs []string
	for cursor := ""; len(gates) == 0 || cursor != ""; {
		inbox := decode[api.Inbox](c.get("/gates?limit=3&cursor=" + cursor).is(200))
		for _, g := range inbox.Gates {
			gates = append(gates, g.RunID)
		}
		cursor = inbox.Next
	}
	c.cancel(started[3])
	for cursor := ""; len(runs) == 0 || cursor != ""; {
		list := decode[api.RunList](c.get("/runs?status=all,active&since=1h&limit=3&cursor=" + cursor).is(200))
		for _, r := range list.Runs {
			runs = slices.Insert(runs, 0, r.RunID)
		}
		cursor = list.Next
	}
	if !slices.Equal(gates, started) || !slices.Equal(runs, started) {
		t.Errorf("started %v\ninbox %v\nruns, reversed, %v", started, gates, runs)
	}
	c.get("/runs?workflow=counter").is(200, started[1], `"openGates":1`).lacks(started[0], started[3])
	c.get("/runs?status=ended").is(200, started[3]).lacks(started[1])
	c.get("/runs?since=2999-01-01").is(200, `{"runs":[]}`)
	c.get("/workflows/counter/runs").is(200, started[1], `"value":"open"`).lacks(started[3], "context")
}

func TestAPageOfLargeGatesEndsEarly(t *testing.T) {
	const open = 18
	c := newInstance(t).published()
	for range open {
		c.answer(c.start("approval", `{"subject":"`+strings.Repeat("x", 270<<10)+`"}`), "draft", `{"type":"submit"}`).is(200)
	}
	first := decode[api.Inbox](c.get("/gates").is(200))
	rest := decode[api.Inbox](c.get("/gates?cursor=" + first.Next).is(200))
	if len(first.Gates) == open || len(first.Gates)+len(rest.Gates) != open || rest.Next != "" {
		t.Errorf("pages of %d and %d Gates, then %q; want %d in two pages", len(first.Gates), len(rest.Gates), rest.Next, open)
	}
}

func TestARunKeepsItsAssemblyAndOnlyEndedRunsAreSwept(t *testing.T) {
	in := newInstance(t)
	a, b := in.published(), in.replica()
	old, swept := b.start("approval", subject), b.start("approval", subject)
	published := a.publish(strings.NewReplacer("edition: first", "edition: second", "approved", "accepted"))
	if len(published.Held) != 1 || published.Held[0].Runs != 2 {
		t.Errorf("the publish reports %+v as held", published.Held)
	}
	// b has had no time to hear of the publish.
	fresh := b.start("approval", subject)
	b.show(fresh).is(200, `"assembly":"`+published.Hash)
	b.get(api.GetRunMachine.URL("approval", old)).is(200, "approved").lacks("accepted")
	b.cancel(swept).is(200)

	age := func(interval string) client {
		in.sql(fmt.Sprintf(`UPDATE runs SET started_at = started_at - interval '%[1]s', ended_at = ended_at - interval '%[1]s';
			UPDATE assemblies SET retired_at = retired_at - interval '%[1]s'`, interval))
		return in.replica() // A replica sweeps as it starts.
	}
	c := age("1 year")
	c.until(api.GetRun.URL(swept), "there is no run")
	for run, edition := range map[string]string{old: "first", fresh: "second"} {
		c.answer(run, "draft", `{"type":"submit"}`).is(200)
		c.answer(run, "signoff", `{"type":"approve"}`).is(200)
		c.show(run).is(200, `"edition":"`+edition)
	}

	age("61 minutes").until("/runs?status=all", `{"runs":[]}`)
	in.replica()
	servicetest.Eventually(t, "only the current Assembly is left", func() bool { return in.count("assemblies") == 1 })
	if rows := in.count("steps") + in.count("gates") + in.count("work"); rows != 0 {
		t.Errorf("%d rows outlived their runs", rows)
	}
}

func TestAnAnswerDoesNotWaitBehindAnotherCallersFlood(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("counter", "")
	// Each of the flood's requests holds its place for as long as its body is unfinished.
	flooder := c.as("flooder", c.who.May)
	for range 80 {
		connection, err := net.Dial("tcp", c.Address())
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Close()
		fmt.Fprintf(connection, "POST /workflows/counter/runs HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n%s: %s\r\n\r\n{",
			caller.Header, servicetest.Header(t, flooder.who))
	}
	servicetest.Eventually(t, "the flooder waits behind itself", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.Address()+"/workflows/counter", nil)
		request.Header.Set(caller.Header, servicetest.Header(t, flooder.who))
		response, err := (&http.Client{Timeout: 300 * time.Millisecond}).Do(request)
		if err == nil {
			response.Body.Close()
		}
		return err != nil
	})
	c.answer(run, "open", `{"type":"add"}`).is(200)
}
