package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"jr2.local/kit/api"
)

func events(frames []api.Frame) string {
	var names []string
	for _, frame := range frames {
		names = append(names, frame.Event)
	}
	return strings.Join(names, " ")
}

func TestARunsFeedGoesOnFromItsCursor(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	options, _ := redis.ParseURL(in.redis)
	wakes := redis.NewClient(options).Subscribe(t.Context(), api.WakeChannel)
	defer wakes.Close()
	if _, err := wakes.Receive(t.Context()); err != nil {
		t.Fatal(err)
	}

	run := c.start("approval", subject)
	if wake, err := wakes.ReceiveMessage(t.Context()); err != nil || wake.Payload != fmt.Sprintf(`{"approval":[%q]}`, run) {
		t.Errorf("the wake-up is %v, %v", wake, err)
	}
	first := call(c, api.ConsoleAPI, api.ReadRunFeed, api.RunFeedQuery{Run: run})
	idle := call(c, api.ConsoleAPI, api.ReadRunFeed, api.RunFeedQuery{Run: run, Cursor: first.Cursor})
	c.answer(run, "draft", `{"type":"submit"}`)
	c.answer(run, "signoff", `{"type":"approve"}`)
	last := call(c, api.ConsoleAPI, api.ReadRunFeed, api.RunFeedQuery{Run: run, Cursor: idle.Cursor})

	if events(first.Frames) != "status" || len(idle.Frames) != 0 || events(last.Frames) != "emit status" || !last.Ended {
		t.Fatalf("the feed gave %q, %q, then %q", events(first.Frames), events(idle.Frames), events(last.Frames))
	}
	for _, frame := range last.Frames {
		if !strings.Contains(string(frame.Data), "a plan") || strings.Contains(string(frame.Observed), "a plan") {
			t.Errorf("a reader sees %s, and an observer %s", frame.Data, frame.Observed)
		}
	}
}

func TestAWorkflowsFeedMissesNoStepThatCommitsLate(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("counter", "")
	var feed api.WorkflowFeed
	expect := func(want string) {
		t.Helper()
		feed = call(c, api.ConsoleAPI, api.ReadWorkflowFeed, api.WorkflowFeedQuery{Workflow: "counter", Cursor: feed.Cursor})
		if got := events(feed.Frames); got != want {
			t.Errorf("the feed gave %q, want %q", got, want)
		}
	}
	expect("runs")

	// A step of some other run is written first and committed last.
	slow, err := pgx.Connect(t.Context(), in.database)
	if err != nil {
		t.Fatal(err)
	}
	defer slow.Close(t.Context())
	if _, err := slow.Exec(t.Context(), `BEGIN; INSERT INTO steps (run_id, seq, event_id, at, workflow, cause, digest, record, payload)
		SELECT gen_random_uuid(), seq, event_id, at, workflow, cause, digest, record, payload FROM steps`); err != nil {
		t.Fatal(err)
	}
	c.start("approval", subject)
	c.cancel(run)
	expect("status gone")
	if _, err := slow.Exec(t.Context(), "COMMIT"); err != nil {
		t.Fatal(err)
	}
	expect("status")
	expect("")
}
