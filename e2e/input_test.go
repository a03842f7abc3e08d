package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var pullRequests atomic.Int64

// awaitingReview starts a run, and returns the delivery that would end it with text.
func (w *world) awaitingReview(text string) (string, system.GitHub) {
	w.t.Helper()
	pr := pullRequests.Add(1)
	return w.start(w.operator, "review", fmt.Sprintf(`{"pr": %d}`, pr)), system.GitHub{
		Hook: "github", Secret: "the-hook-secret", Event: "pull_request_review", ID: fmt.Sprint("review-", pr),
		Payload: fmt.Sprintf(`{"action": "submitted", "pull_request": {"number": %d}, "review": {"body": %q}}`, pr, text),
	}
}

func TestADeliveryMayBeJSONOrAForm(t *testing.T) {
	t.Parallel()
	w := common(t)
	const text = "très bien: 1+1 & 100% {{ input.pr }}"
	for _, form := range []bool{false, true} {
		run, delivery := w.awaitingReview(text)
		delivery.Form = form
		equal(t, "delivered", w.deliver(delivery).Delivered, []api.Taken{{Run: run, Workflow: "review", Gate: "waiting", Event: "reviewed"}})
		equal(t, "output", decode[string](t, string(w.done(run).Output)), text)
		equal(t, "the copy is seen", w.deliver(delivery).Seen, true)
	}
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := common(t)
	run := w.start(w.operator, "approval", "")
	start, answer, cancel := api.StartRun.URL("idle"), api.AnswerGate.URL(run, "review"), api.CancelRun.URL(run)
	for _, c := range []struct {
		name, path, body string
		status           int
		says             string
	}{
		{"a malformed start", start, `{"amount": `, 400, "JSON"},
		{"a start with more after its value", start, `{} {}`, 400, "JSON"},
		{"a start nested too deeply", start, strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000), 400, "deep"},
		{"a start that is too large", start, `"` + strings.Repeat("x", api.MaxBody) + `"`, 413, ""},
		{"a start that misses its schema", api.StartRun.URL("approval"), `{"amount": "twelve"}`, 400, "amount"},
		{"a start of no Workflow", api.StartRun.URL("absent"), `{}`, 404, "absent"},
		{"a malformed answer", answer, `{"type": "approve"`, 400, "JSON"},
		{"an unknown event", answer, `{"type": "aprove"}`, 400, "aprove"},
		{"an answer that misses its schema", answer, `{"type": "reject", "reason": 7}`, 400, "reason"},
		{"an answer that names its own sender", answer, `{"type": "approve", "sender": {"name": "another"}}`, 400, "sender"},
		{"an answer for another opening", answer + "?opening=earlier", `{"type": "approve"}`, 409, "opening"},
		{"a malformed cancel", cancel, `{"type": "CANCEL"`, 400, "JSON"},
	} {
		t.Run(c.name, func(t *testing.T) {
			reply := w.in(t).do(w.operator, "POST", c.path, c.body)
			equal(t, "status", reply.Status, c.status)
			contains(t, decode[api.Error](t, reply.Body).Message, c.says)
		})
	}
	equal(t, "history", w.causes(run), []string{api.CauseStart})
	equal(t, "runs of idle", len(decode[api.RunList](t, w.jr2("runs", "--workflow", "idle", "--status", "all")).Runs), 0)

	reviewed, delivery := w.awaitingReview("cut short")
	broken := delivery
	broken.Payload = strings.TrimSuffix(broken.Payload, "}")
	_, err := system.Client{URL: w.dev.URL}.Deliver(t.Context(), broken)
	equal(t, "status of a malformed delivery", refusal(err), http.StatusBadRequest)
	equal(t, "the whole delivery under the same id is seen", w.deliver(delivery).Seen, false)
	w.done(reviewed)
}
