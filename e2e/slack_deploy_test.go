package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// The member ids that examples/slack-deploy lists, and one that it does not.
const slackDeveloper, slackApprover, slackOtherApprover, slackGuest = "U0DEVELOPER1", "U0APPROVER1", "U0APPROVER2", "U0GUEST1"

// No delivery here has a response_url, so jr2 posts no follow-up. The replies are read from the Hook's log.
func TestADeployIsApprovedFromASlackButton(t *testing.T) {
	t.Parallel()
	w := copyOf(t, inRepository(t, "examples/slack-deploy")).up()

	t.Run("only a listed person asks, and in the right form", func(t *testing.T) {
		w := w.in(t)
		equal(t, "a guest's verdict", w.slash("/deploy", slackGuest, "storefront for fun").Verdict, api.VerdictSkipped)
		equal(t, "the reply", w.slash("/deploy", slackDeveloper, "").Reply, "Write /deploy, the name of the service, and why.")
		equal(t, "requests", len(w.target.Requests("/")), 0)
	})

	t.Run("only another approver's click counts", func(t *testing.T) {
		w := w.in(t)
		const why = `<!channel> *now* & "{{ input }}"`
		run := w.askToDeploy(slackApprover, "storefront "+why)
		message := decode[struct {
			Channel, Text string
			Blocks        []struct {
				Text     struct{ Type, Text string }
				Elements []struct{ Value string }
			}
		}](t, w.onlyRequest("/api/chat.postMessage").Body)
		equal(t, "the message", []string{message.Channel, message.Text, message.Blocks[0].Text.Type, message.Blocks[0].Text.Text},
			[]string{"C0DEPLOYS", "A deploy needs approval.", "plain_text", "approver-1 asks to deploy storefront: " + why})
		button := message.Blocks[1].Elements[0].Value

		for _, user := range []string{slackGuest, slackDeveloper, slackApprover} {
			outcome := w.slackOutcome(w.click(user, button))
			if len(outcome.Refused) != 1 || !strings.HasPrefix(outcome.Refused[0].Reply, "Only an approver") {
				t.Fatalf("the click of %s had the outcome %+v, want it refused with a reply", user, outcome)
			}
		}
		equal(t, "deploys before the approval", len(w.target.Requests("/rollouts")), 0)
		equal(t, "the approval", w.slackOutcome(w.click(slackOtherApprover, button)).Delivered,
			[]api.Taken{{Run: run, Workflow: "deploy", Gate: "approval", Event: "approve", Reply: "Deploying storefront."}})
		equalJSON(t, "output", w.done(run).Output, `{"service": "storefront", "askedBy": "approver-1", "approvedBy": "approver-2"}`)
		equalJSON(t, "the deploy", []byte(w.onlyRequest("/rollouts").Body), `{"service": "storefront"}`)
	})

	t.Run("Slack is answered while the run is locked, and the click lands", func(t *testing.T) {
		w := w.in(t)
		run := w.askToDeploy(slackDeveloper, "search a new index")
		lock := w.lockRun(run)
		w.click(slackApprover, run)
		w.await(lock.blocks)
		equalJSON(t, "state once Slack has its answer", w.status(run).Value, `"approval"`)
		lock.release()
		contains(t, string(w.done(run).Output), "approver-1")
	})
}

// postAsSlack returns the body of the answer, which must be a 200.
func (w *world) postAsSlack(form url.Values) string {
	w.t.Helper()
	reply, err := system.Client{URL: w.dev.URL}.DeliverSlack(w.t.Context(), "slack", "example-signing-secret", form)
	check(w.t, err)
	if reply.Status != http.StatusOK {
		w.t.Fatalf("Slack's delivery was answered with %+v", reply)
	}
	return reply.Body
}

// slash types a command, and returns what the trigger made of it.
func (w *world) slash(command, user, text string) api.Triggered {
	w.t.Helper()
	id := rand.Text()
	answer := w.postAsSlack(url.Values{"command": {command}, "text": {text}, "user_id": {user}, "channel_id": {"C0DEPLOYS"}, "trigger_id": {id}})
	contains(w.t, answer, `"ephemeral"`)
	return w.slackOutcome(id).Sources[0]
}

// askToDeploy returns a run whose Gate is open.
func (w *world) askToDeploy(user, text string) string {
	w.t.Helper()
	asked := w.slash("/deploy", user, text)
	contains(w.t, asked.Reply, "Asking for approval: http", asked.Run)
	w.await(func() error { return lacks(string(w.status(asked.Run).Value), "approval") })
	return asked.Run
}

// click presses Approve, and returns the delivery's id.
func (w *world) click(user, value string) string {
	w.t.Helper()
	id := rand.Text()
	w.postAsSlack(url.Values{"payload": {fmt.Sprintf(
		`{"type": "block_actions", "trigger_id": %q, "user": {"id": %q}, "actions": [{"action_id": "approve", "value": %q}]}`, id, user, value)}})
	return id
}

func (w *world) slackOutcome(id string) (outcome api.Outcome) {
	w.t.Helper()
	w.await(func() error {
		for _, line := range w.hookLog("slack") {
			if line.Delivery == id && line.Kind == api.LineDelivered {
				outcome = *line.Outcome
				return nil
			}
		}
		return errors.New("the Hook's log does not show the delivery as delivered")
	})
	return outcome
}
