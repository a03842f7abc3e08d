package app_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func TestASlowTargetLeavesRoomForOthers(t *testing.T) {
	boot, slow := newBoot(t, settles("response")), make(chan struct{})
	release := sync.OnceFunc(func() { close(slow) })
	defer release()
	in := newInstance(t, boot.InternalAddress())
	c := in.replica()
	c.publish(strings.NewReplacer(`calls", idempotent: true`, `slow", idempotent: true`))
	boot.change(func() {
		boot.before = func(ctx context.Context, start api.EffectStart) (state api.EffectState, _ error) {
			if bytes.Contains(start.Request, []byte("slow")) {
				select {
				case <-slow:
				case <-ctx.Done():
					state.State = api.EffectRunning
				case <-time.After(api.EffectWait):
					state.State = api.EffectRunning
				}
			}
			return state, nil
		}
	})
	together(21, func(int) {
		for range 50 {
			c.start("again", "")
		}
	})
	if waiting := in.count("effects WHERE boot = '' AND state = 'intent'"); waiting == 0 {
		t.Error("one slot has more Effects under way than its lane holds")
	}

	c.ended(c.start("once", "")).is(200, `"outcome":"response"`)
	release()
	servicetest.Eventually(t, "the slow slot's runs end", func() bool { return in.count("runs WHERE status = 'active'") == 0 })
}

func TestAnEffectThatFindsNoRoomNamesNoBoot(t *testing.T) {
	boot := newBoot(t, settles("response"))
	boot.change(func() {
		boot.before = func(context.Context, api.EffectStart) (api.EffectState, error) {
			return api.EffectState{}, api.Unavailable("no room", nil)
		}
	})
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	run := c.start("once", "")
	var first int64
	in.sql("SELECT attempt FROM effects", &first)
	servicetest.Eventually(t, "it stands back", func() bool { return in.count(fmt.Sprint("effects WHERE boot = '' AND attempt > ", first+2)) == 1 })
	boot.change(func() { boot.before = nil })
	c.ended(run).is(200, `"outcome":"response"`)
}

func TestOneWorkflowsStuckTimersDelayNoOthers(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	// Each of these fails, and so keeps coming back, long overdue.
	in.sql(`INSERT INTO work SELECT 'timer', gen_random_uuid(), 'busy', now() - interval '1 day', 0 FROM generate_series(1, 2000);
		CREATE FUNCTION overdue() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.due_at = OLD.due_at; PERFORM pg_sleep(0.0001); RETURN NEW; END';
		CREATE TRIGGER overdue BEFORE UPDATE ON work FOR EACH ROW WHEN (OLD.lane = 'busy') EXECUTE FUNCTION overdue()`)
	c.ended(c.start("approval", `{"subject":"s","wait":1}`)).is(200, "too late")
}

func TestARunThatIsLockedHoldsUpNoOther(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	locked := c.start("approval", `{"subject":"s"}`)
	holder, err := pgx.Connect(t.Context(), in.database)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := holder.Exec(t.Context(), "BEGIN; SELECT FROM runs FOR UPDATE"); err != nil {
		t.Fatal(err)
	}
	var waiting sync.WaitGroup
	waiting.Go(func() {
		servicetest.Eventually(t, "the answer lands", func() bool { return c.answer(locked, "draft", `{"type":"submit"}`).status == 200 })
	})
	together(20, func(int) { c.cancel(c.start("approval", `{"subject":"s"}`)).is(200) })
	_ = holder.Close(context.Background())
	waiting.Wait()
}

func TestAReplicaThatRemembersARunNeverActsOnItsPast(t *testing.T) {
	in := newInstance(t)
	a, b := in.published(), in.replica()
	for range 5 {
		run := a.start("approval", `{"subject":"s"}`)
		b.answer(run, "draft", `{"type":"submit"}`).is(200)
		a.answer(run, "draft", `{"type":"submit"}`).is(404) // It was open when a last saw it.
		b.answer(run, "signoff", `{"type":"revise"}`).is(200)
		a.answer(run, "draft", `{"type":"submit"}`).is(200)
		b.answer(run, "signoff", `{"type":"approve"}`).is(200, `"status":"done"`) // It was closed when b last saw it.
		if steps := a.history(run); len(steps) != 5 {
			t.Errorf("the run has %d steps, want 5", len(steps))
		}
	}
}

func TestARequestWaitsForARunsEndOnAnyReplica(t *testing.T) {
	in := newInstance(t)
	a, b := in.published(), in.replica()
	run := a.start("approval", `{"subject":"s"}`)
	a.get(api.GetRun.URL(run)+"?wait=26").is(400, "from 1 to 25")
	a.get(api.GetRun.URL(run)+"?wait=1").is(200, `"status":"active"`)

	// More wait than a Caller has places, and the cancel still gets one.
	var waiters sync.WaitGroup
	for i := range 80 {
		waiters.Go(func() { []client{a, b}[i%2].get(api.GetRun.URL(run)+"?wait=25").is(200, `"status":"cancelled"`) })
	}
	b.get(api.GetRun.URL(run)+"?wait=1").is(200, `"status":"active"`)
	a.cancel(run).is(200)
	waiters.Wait()
}
