package e2e

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// release is an Instance that deploys after a review and a sign-off, and one run of it.
type release struct {
	*world
	input, review, reviewer string
	// hookVariable names the Hook's secret. request and output are what a good run gives.
	hookVariable, request, output string

	run      string
	delivery system.GitHub
}

func exampleRelease(t *testing.T) *release {
	w := copyOf(t, inRepository(t, "examples/release"))
	const commit = `"commit": "9fceb02d0ae598e95dc970b74767f19372d61af8"`
	return &release{
		world: w, input: read(t, w.Path("input.json")), review: read(t, w.Path("review.json")), reviewer: "reviewer-1",
		hookVariable: "GITHUB_WEBHOOK_SECRET",
		request:      `{"repo": "example/storefront", ` + commit + `}`,
		output:       `{"approvedBy": "reviewer-1", "shippedBy": "release-manager", ` + commit + `}`,
	}
}

// exampleAddress is held by the test whose Target listens there.
var exampleAddress sync.Mutex

// sampleRelease runs unchanged, so its Target must be at the address that it names.
func sampleRelease(t *testing.T) *release {
	source, review := inShared(t, "instances/release"), inShared(t, "payloads/github/pull_request_review.submitted.json")
	exampleAddress.Lock()
	t.Cleanup(exampleAddress.Unlock)
	w := newWorld(t)
	check(t, w.Copy(source))
	var err error
	if w.target, err = system.NewTargetAt(system.ExampleAddress); err != nil {
		t.Fatalf("this Instance deploys to %s, which must be free: %v", system.ExampleAddress, err)
	}
	t.Cleanup(w.target.Close)
	const pullRequest = `{"repo": "Codertocat/Hello-World", "pr": 2}`
	return &release{
		world: w, input: pullRequest, review: read(t, review), reviewer: "Codertocat", hookVariable: "GH_HOOK",
		request: pullRequest, output: `{"reviewer": "Codertocat", "tries": 1}`,
	}
}

func eachRelease(t *testing.T, test func(*testing.T, *release)) {
	for name, prepare := range map[string]func(*testing.T) *release{"example": exampleRelease, "sample": sampleRelease} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := prepare(t)
			r.Env["DEPLOY_TOKEN"], r.Env[r.hookVariable] = "deploy-"+rand.Text(), "hook-"+rand.Text()
			r.delivery = system.GitHub{Hook: "github", Secret: r.Env[r.hookVariable], Event: "pull_request_review", ID: "d-1", Payload: r.review}
			r.traced("http/protobuf").up("--replicas", "2")
			equal(t, "runhosts", len(r.processes("runhost")), 2)
			test(t, r)
		})
	}
}

func TestAReleaseIsReviewedSignedOffAndDeployed(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(_ *testing.T, r *release) {
		r.run = r.start(r.as("ci"), "release", r.input)
		r.takesTheReview()
		r.ignoresItsCopy()
		r.signOff()
		r.wasDeployedOnce()
	})
}

func TestAReleaseOutlivesItsRunhostsAndAPublish(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r *release) {
		began := r.assembly()
		r.run = r.start(r.as("ci"), "release", r.input)
		r.kill("runhost")
		r.takesTheReview()
		r.kill("runhost")
		r.ignoresItsCopy()

		// Under the new Assembly the run's answer would be unknown, and its output would differ.
		r.edit("workflows/release.yaml", "\noutput:\n", "\noutput:\n  revised: true\n")
		r.edit("workflows/release.yaml", " ship:", " launch:")
		revised := r.assembly()
		if revised == began {
			t.Fatal("the changed Workflow was not published")
		}

		answer := r.target.Hold()
		defer answer()
		r.signOff()
		check(t, r.target.AwaitRequest(t.Context(), "/"))
		r.kill("runhost")
		equal(t, "status with the deploy in flight", r.status(r.run).Status, api.StatusActive)
		answer()

		equal(t, "the run's Assembly", r.done(r.run).Assembly, began)
		equal(t, "a new run's Assembly", r.status(r.start(r.as("ci"), "release", r.input)).Assembly, revised)
		r.wasDeployedOnce()
	})
}

func (r *release) takesTheReview() {
	forged := r.delivery
	forged.Secret = "not the Hook's secret"
	_, err := system.Client{URL: r.dev.URL}.Deliver(r.t.Context(), forged)
	equal(r.t, "status of a wrongly signed delivery", refusal(err), http.StatusUnauthorized)

	outcome := r.deliver(r.delivery)
	if outcome.Seen || len(outcome.Delivered) != 1 || outcome.Delivered[0].Run != r.run {
		r.t.Fatalf("the review's outcome = %+v, want it delivered to the run", outcome)
	}
	equalJSON(r.t, "state after the review", r.status(r.run).Value, `"signoff"`)
}

func (r *release) ignoresItsCopy() {
	if outcome := r.deliver(r.delivery); !outcome.Seen || len(outcome.Delivered) > 0 {
		r.t.Errorf("the copy's outcome = %+v, want it seen", outcome)
	}
}

func (r *release) signOff() {
	_, err := r.as("ci").Answer(r.t.Context(), r.run, "signoff", "ship")
	equal(r.t, "status of ci's sign-off", refusal(err), http.StatusForbidden)
	equal(r.t, "requests before the sign-off", len(r.target.Requests("/")), 0)
	equalJSON(r.t, "state after the sign-off", r.answer(r.as("release-manager"), r.run, "signoff", "ship").Value, `"deploying"`)
}

// wasDeployedOnce stops the System, so that no later request, log line or span escapes the count.
func (r *release) wasDeployedOnce() {
	t := r.t
	status := r.done(r.run)
	equalJSON(t, "output", status.Output, r.output)
	equal(t, "startedBy", status.StartedBy.Name, "ci")
	var answerers []string
	for _, a := range status.Answers {
		answerers = append(answerers, strings.TrimSpace(a.AnsweredBy.ID()+" "+a.AnsweredBy.OnBehalfOf))
	}
	equal(t, "answers", answerers, []string{"hook/github " + r.reviewer, "token/release-manager"})
	equal(t, "history", r.causes(r.run), []string{api.CauseStart, api.CauseAnswer, api.CauseAnswer, api.CauseEffect})

	secrets := map[string]string{"the deploy token": r.Env["DEPLOY_TOKEN"], "the Hook's secret": r.delivery.Secret, "the Instance token": r.operator.Token}
	for _, name := range []string{"ci", "release-manager"} {
		secrets["the token of "+name] = r.as(name).Token
	}
	r.awaitSpans(traceOf(r.onlyRequest("/")), "envoy", "effector")
	rows := r.dump()
	check(t, r.dev.Stop())

	request := r.onlyRequest("/")
	equal(t, "the deploy's Authorization", request.Header.Get("Authorization"), "Bearer "+r.Env["DEPLOY_TOKEN"])
	equalJSON(t, "the deploy's body", []byte(request.Body), r.request)

	// The scrubbed echo shows that the search reaches where a leak would be.
	if !system.Mentions(rows, "Bearer [secret]") {
		t.Error("no row holds the target's scrubbed echo")
	}
	places, err := r.dev.Logs()
	check(t, err)
	contains(t, places["effector-2"], "serving")
	places["the database"], places["the spans"] = rows, r.collector.Dump()
	for place, text := range places {
		for name, value := range secrets {
			if system.Mentions(text, value) {
				t.Errorf("%s is in %s", name, place)
			}
		}
	}
}

func (w *world) dump() string {
	w.t.Helper()
	url, err := w.dev.DatabaseURL()
	check(w.t, err)
	rows, err := system.Dump(w.t.Context(), url)
	check(w.t, err)
	return rows
}
