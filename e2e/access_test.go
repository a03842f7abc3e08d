package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// credentials names the columns of statuses. Those from no-scope to right are tried both as a named
// token and as a JWT; testdata/access gives their scopes.
var credentials = [...]string{"none", "malformed", "expired", "no-scope", "other-workflow", "other-gate", "right", "instance"}

// statuses is who may do what, for a run of merger that waits at its Gate review. It is written out,
// and not taken from the route table, so that a mistake in that table shows.
var statuses = map[string][len(credentials)]int{
	"GET /healthz":        {200, 200, 200, 200, 200, 200, 200, 200},
	"GET /readyz":         {200, 200, 200, 200, 200, 200, 200, 200},
	"GET /console/config": {200, 200, 200, 200, 200, 200, 200, 200},
	"GET /openapi.json":   {401, 401, 401, 200, 200, 200, 200, 200},
	"GET /whoami":         {401, 401, 401, 200, 200, 200, 200, 200},
	"GET /assembly":       {401, 401, 401, 403, 200, 200, 200, 200},
	"PUT /assembly":       {401, 401, 401, 403, 403, 403, 403, 403},
	"GET /audit":          {401, 401, 401, 403, 200, 403, 200, 200},

	"GET /console/assets/{file}": {404, 404, 404, 404, 404, 404, 404, 404},
	"GET /console/{page:.*}":     {200, 200, 200, 200, 200, 200, 200, 200},
	"GET /console":               {200, 200, 200, 200, 200, 200, 200, 200},
	"GET /":                      {200, 200, 200, 200, 200, 200, 200, 200},
	"POST /console/links":        {401, 401, 401, 200, 200, 200, 200, 200}, // A JWT gets 403.
	"POST /console/sessions":     {401, 401, 401, 403, 403, 403, 403, 403},

	"GET /workflows":                               {401, 401, 401, 403, 200, 200, 200, 200},
	"GET /workflows/{workflow}":                    {401, 401, 401, 403, 403, 200, 200, 200},
	"GET /workflows/{workflow}/machine":            {401, 401, 401, 403, 403, 200, 200, 200},
	"GET /workflows/{workflow}/events":             {401, 401, 401, 403, 403, 200, 200, 200},
	"GET /workflows/{workflow}/runs":               {401, 401, 401, 403, 403, 200, 200, 200},
	"POST /workflows/{workflow}/runs":              {401, 401, 401, 403, 403, 403, 201, 201},
	"GET /workflows/{workflow}/runs/{run}/machine": {401, 401, 401, 403, 403, 200, 200, 200},
	"GET /workflows/{workflow}/runs/{run}/events":  {401, 401, 401, 403, 403, 200, 200, 200},

	"GET /runs":                            {401, 401, 401, 403, 200, 403, 200, 200},
	"GET /runs/resolve":                    {401, 401, 401, 200, 200, 200, 200, 200},
	"GET /runs/{run}":                      {401, 401, 401, 403, 403, 200, 200, 200},
	"GET /runs/{run}/history":              {401, 401, 401, 403, 403, 403, 200, 200},
	"GET /runs/{run}/events":               {401, 401, 401, 403, 403, 403, 200, 200},
	"POST /runs/{run}/events":              {401, 401, 401, 403, 403, 403, 200, 200},
	"POST /runs/{run}/retry":               {401, 401, 401, 403, 403, 403, 403, 409},
	"POST /workflows/{workflow}/migrate":   {401, 401, 401, 403, 403, 403, 403, 200},
	"GET /gates":                           {401, 401, 401, 403, 200, 200, 200, 200},
	"GET /gates/events":                    {401, 401, 401, 403, 200, 200, 200, 200},
	"GET /gates/{opening}":                 {401, 401, 401, 403, 404, 404, 200, 200},
	"POST /runs/{run}/gates/{gate}/events": {401, 401, 401, 403, 403, 403, 200, 200},

	// The run is live, so a Caller that is let in erases nothing.
	"POST /runs/{run}/purge": {401, 401, 401, 403, 403, 403, 403, 409},
	"POST /runs/purge":       {401, 401, 401, 403, 403, 403, 403, 200},

	// merger has no Agent, so a Caller that is let in finds none.
	"GET /runs/{run}/agents":                              {401, 401, 401, 403, 403, 403, 200, 200},
	"POST /runs/{run}/steering":                           {401, 401, 401, 403, 403, 403, 409, 409},
	"GET /runs/{run}/conversations":                       {401, 401, 401, 403, 403, 403, 200, 200},
	"GET /runs/{run}/conversations/{conversation}":        {401, 401, 401, 403, 403, 403, 404, 404},
	"GET /runs/{run}/conversations/{conversation}/events": {401, 401, 401, 403, 403, 403, 404, 404},

	// merger takes no Chart, so a Caller that is let in finds none.
	"GET /workflows/{workflow}/chart-schema":        {401, 401, 401, 403, 403, 404, 404, 404},
	"POST /workflows/{wrapper}/charts/{chart}/runs": {401, 401, 401, 403, 403, 403, 404, 404},
	"PUT /workflows/{wrapper}/charts/{chart}":       {401, 401, 401, 403, 403, 403, 403, 404},
	"DELETE /workflows/{wrapper}/charts/{chart}":    {401, 401, 401, 403, 403, 403, 403, 404},

	// merger has no Workspace, so a Caller that is let in finds none.
	"GET /workspaces":                          {401, 401, 401, 403, 200, 403, 200, 200},
	"DELETE /workspaces/{workspace}":           {401, 401, 401, 403, 403, 403, 403, 404},
	"POST /workspaces/{workspace}/pipes":       {401, 401, 401, 403, 403, 403, 403, 404},
	"POST /workspaces/{workspace}/pipes/write": {401, 401, 401, 403, 403, 403, 403, 404},
	"POST /workspaces/{workspace}/pipes/read":  {401, 401, 401, 403, 403, 403, 403, 404},
	"POST /gc": {401, 401, 401, 403, 403, 403, 403, 200},

	// These send no epoch's name, so none begins.
	"GET /epoch":         {401, 401, 401, 403, 403, 403, 403, 200},
	"POST /epoch":        {401, 401, 401, 403, 403, 403, 403, 400},
	"POST /epoch/resume": {401, 401, 401, 403, 403, 403, 403, 400},

	// No bearer stands in for a delivery's signature.
	"POST /hooks/{hook}": {401, 401, 401, 401, 401, 401, 401, 401},
	"GET /hooks":         {401, 401, 401, 403, 403, 403, 403, 200},
	"GET /hooks/{hook}":  {401, 401, 401, 403, 403, 403, 403, 200},

	"POST /hooks/{hook}/deliveries/{delivery}/replay": {401, 401, 401, 403, 403, 403, 403, 200},
}

// holders returns a Client for each form of a credential, by the form's name.
func (w *world) holders(issuer *system.Issuer, credential string) map[string]system.Client {
	w.t.Helper()
	with := func(token string) system.Client { return system.Client{URL: w.dev.URL, Token: token} }
	switch credential {
	case "none":
		return map[string]system.Client{"header": with("")}
	case "malformed":
		jwt := w.holder(issuer, "holder-1", time.Hour, "right").Token
		return map[string]system.Client{"text": with("nonsense"), "token": with(w.as("right").Token + "x"), "JWT": with(jwt[:len(jwt)-8])}
	case "expired":
		return map[string]system.Client{"JWT": w.holder(issuer, "holder-1", -time.Minute, "right")}
	case "instance":
		return map[string]system.Client{"token": w.operator}
	}
	return map[string]system.Client{"token": w.as(credential), "JWT": w.holder(issuer, credential, time.Hour, credential)}
}

// try calls a route for a run of merger, and returns the status.
func (w *world) try(c system.Client, route *api.Route, run string) int {
	w.t.Helper()
	path := strings.NewReplacer(
		"{workflow}", "merger", "{run}", run, "{gate}", "review", "{hook}", "github", "{delivery}", "delivery-1", "{conversation}", "none",
		"{file}", "none.js", "{page:.*}", "runs/"+run, "{opening}", run+".1", "{wrapper}", "merger", "{chart}", "none", "{workspace}", "none",
	).Replace(route.Path)
	if route == api.ResolveRun {
		path += "?prefix=" + run[:8]
	}
	body := map[*api.Route]string{
		api.AnswerGate: `{"type": "approve"}`, api.CancelRun: `{"type": "CANCEL"}`, api.PostDelivery: "{}",
		api.SteerAgent: `{"agent": "none", "text": "Hello."}`, api.PurgeRuns: `{"labels": ["customer=42"]}`,
	}[route]
	status, err := c.Status(w.t.Context(), route.Method, path, body)
	check(w.t, err)
	return status
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	all := copyOf(t, access)
	issuer := all.withIssuer("https://id.example.com", nil)
	all.up()

	t.Run("every route with every credential", func(t *testing.T) {
		w := all.in(t)
		public := slices.DeleteFunc(slices.Clone(api.Routes()), func(r *api.Route) bool { return r.Access == api.Internal })
		for _, route := range public {
			if _, listed := statuses[route.String()]; !listed {
				t.Fatalf("%s is missing from this test's statuses", route)
			}
		}
		equal(t, "the number of routes in statuses", len(statuses), len(public))

		w.deliver(system.GitHub{Hook: "github", Secret: "the-hook-secret", Event: "star", ID: "delivery-1", Payload: `{"action": "created"}`})
		for column, credential := range credentials {
			for form, client := range w.holders(issuer, credential) {
				run := w.start(w.operator, "merger", "")
				for _, route := range public {
					got, want := w.try(client, route, run), statuses[route.String()][column]
					if route == api.MakeSignInLink && form == "JWT" && want == http.StatusOK {
						want = http.StatusForbidden
					}
					equal(t, fmt.Sprintf("%s with %s (%s)", route, credential, form), got, want)
					if route.Method != http.MethodGet && got < http.StatusMultipleChoices {
						run = w.start(w.operator, "merger", "") // The last one may have moved.
					}
				}
				equal(t, "history after the refusals of "+credential, w.causes(run), []string{api.CauseStart})
			}
		}
	})

	for form, outsider := range all.holders(issuer, "other-workflow") {
		t.Run("a "+form+" sees nothing of another Workflow", func(t *testing.T) {
			w := all.in(t)
			feed, err := outsider.Follow(patient(t), api.FollowWorkflow.URL("lunch"))
			check(t, err)
			defer feed.Close()
			hidden := w.start(w.operator, "merger", "")
			own := w.start(outsider, "lunch", "")
			shows := func(text string) bool { return strings.Contains(text, "merger") || strings.Contains(text, hidden) }
			hides := func(what, text string) {
				t.Helper()
				if shows(text) {
					t.Errorf("%s shows the other Workflow:\n%s", what, text)
				}
			}

			for _, path := range []string{
				"/assembly", "/workflows", "/runs", "/runs?status=all", "/gates", "/audit", "/audit?format=csv", "/audit?format=jsonl",
				"/audit?caller=instance", "/audit?run=" + hidden, "/runs/resolve?prefix=" + hidden[:8],
			} {
				equal(t, path+" shows it to the operator", shows(w.do(w.operator, "GET", path, "").Body), true)
				reply := w.do(outsider, "GET", path, "")
				equal(t, "status of "+path, reply.Status, http.StatusOK)
				hides(path, reply.Body)
			}
			for _, path := range []string{"/runs", "/gates", "/audit", "/workflows/lunch/runs", "/runs/resolve?prefix=" + own[:8]} {
				contains(t, w.do(outsider, "GET", path, "").Body, own)
			}
			for _, path := range []string{"/runs", "/gates", "/audit"} {
				if reply := w.do(outsider, "GET", path+"?workflow=merger", ""); strings.Contains(reply.Body, hidden) {
					t.Errorf("%s shows the other Workflow when asked for it: %+v", path, reply)
				}
			}
			// A Workflow that it may see is no way to a run of another.
			for _, route := range []*api.Route{api.GetRunMachine, api.ObserveRun} {
				status, err := outsider.Status(t.Context(), "GET", route.URL("lunch", hidden), "")
				check(t, err)
				equal(t, "status of "+route.String(), status, http.StatusNotFound)
			}

			w.answer(w.operator, hidden, "review", "approve")
			w.answer(outsider, own, "review", "approve")
			for frame := (system.Frame{}); frame.Event != "gone" || !strings.Contains(frame.Data, own); {
				frame, err = feed.Next()
				check(t, err)
				hides("the feed", frame.Data)
			}
		})
	}
}
