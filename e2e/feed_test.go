package e2e

import (
	"io"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

func (w *world) follow(path string) *system.Feed {
	w.t.Helper()
	feed, err := w.operator.Follow(patient(w.t), path)
	check(w.t, err)
	w.t.Cleanup(func() { feed.Close() })
	return feed
}

// frame skips to the next frame of that event whose data holds text, and returns the data.
func (w *world) frame(feed *system.Feed, event, text string) string {
	w.t.Helper()
	for {
		frame, err := feed.Next()
		if err != nil {
			w.t.Fatalf("the feed had no %s frame with %s: %v", event, text, err)
		}
		if frame.Event == event && strings.Contains(frame.Data, text) {
			return frame.Data
		}
	}
}

// followsARun opens each feed of a run, calls disturb, and then sees the run end in all of them.
func (w *world) followsARun(disturb func()) {
	t := w.t
	run := w.start(w.operator, "approval", "")
	detailed, observed := w.follow(api.FollowRun.URL(run)), w.follow(api.ObserveRun.URL("approval", run))
	workflow := w.follow(api.FollowWorkflow.URL("approval"))
	contains(t, w.frame(detailed, "status", `"review"`), "startedBy")
	equal(t, "an observer sees startedBy", strings.Contains(w.frame(observed, "status", `"review"`), "startedBy"), false)
	w.frame(workflow, "runs", run)

	disturb()
	w.answer(w.operator, run, "review", "approve")
	for _, feed := range []*system.Feed{detailed, observed} {
		equal(t, "last status", decode[api.Observation](t, w.frame(feed, "status", `"approved"`)).Status, api.StatusDone)
		_, err := feed.Next()
		equal(t, "what follows the last status", err, io.EOF)
	}
	w.frame(workflow, "gone", run)
}

func TestFeedsFollowARunThroughEnvoy(t *testing.T) {
	t.Parallel()
	common(t).followsARun(func() {})
}
