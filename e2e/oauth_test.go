package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"jr2.local/e2e/system"
)

const (
	robotSecret = "robot/secret+1?" // as e2e/issuer has it
	oauthConfig = `
secrets: [{name: ROBOT, valueFrom: {env: ROBOT}}]
mcp:
  everything:
    url: %s/mcp
    auth: {oauth2: {tokenUrl: "%s/token", clientId: robot, clientSecret: ROBOT, scopes: [grants]}}
`
	oauthWorkflow = `
context: {seen: []}
actors:
  grant:
    http:
      method: POST
      url: %[1]s/grants
      auth: {oauth2: {tokenUrl: "%[2]s/token", clientId: robot, clientSecret: ROBOT, scopes: [grants], resource: "%[1]s/grants"}}
  echo: {mcp: {server: everything, call: echo, input: {properties: {message: {type: string}}}}}
actions: {note: {assign: {seen: "{{ context.seen + [event.output] }}"}}}
initial: granting
states:
  granting: {invoke: {src: grant, onDone: {target: echoing, actions: note}}}
  echoing: {invoke: {src: echo, input: {message: hello}, onDone: {target: done, actions: note}}}
  done: {type: final}
output: "{{ context.seen }}"
`
)

// introspect returns what the Issuer says of a token.
func introspect(issuer *system.Issuer, token string) string {
	request, _ := http.NewRequest(http.MethodPost, issuer.URL+"/token/introspection", strings.NewReader("token="+url.QueryEscape(token)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth("robot", url.QueryEscape(robotSecret))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestOAuth2WithARealProvider(t *testing.T) {
	t.Parallel()
	issuer, err := system.NewIssuer(map[string]system.Account{})
	check(t, err)
	t.Cleanup(func() { check(t, issuer.Close()) })
	everything, err := system.StartEverything(patient(t))
	check(t, err)
	t.Cleanup(everything.Stop)

	// The API takes only a live token that was issued for this very path, and echoes it.
	var tokens sync.Map
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		tokens.Store(token, r.URL.Path)
		switch {
		case lacks(introspect(issuer, token), `"active":true`, `"scope":"grants"`, `"aud":"http://`+r.Host+r.URL.Path) != nil:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/mcp":
			httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: everything.Address}).ServeHTTP(w, r)
		default:
			_, _ = fmt.Fprint(w, "granted to ", token)
		}
	}))
	t.Cleanup(api.Close)

	w := newWorld(t)
	check(t, w.Write("jr2.yaml", fmt.Sprintf(oauthConfig, api.URL, issuer.URL)))
	check(t, w.Write("workflows/access.yaml", fmt.Sprintf(oauthWorkflow, api.URL, issuer.URL)))
	check(t, w.Write(".env", "ROBOT="+robotSecret+"\n"))
	w.up()
	run := func() string { return string(w.done(w.start(w.as("instance"), "access", "{}")).Output) }
	for range 2 {
		contains(t, run(), "granted to [secret]", "Echo: hello")
	}

	contains(t, w.printsAfter("not converged", func() { check(t, w.Write(".env", "ROBOT=a-wrong-secret\n")) }), "401 invalid_client")

	database, err := w.dev.DatabaseURL()
	check(t, err)
	dump, err := system.Dump(patient(t), database)
	check(t, err)
	logs, err := w.dev.Logs()
	check(t, err)
	kept, forGrants := dump+fmt.Sprint(logs)+w.dev.Console(), 0
	equal(t, "the secret is kept", system.Mentions(kept, robotSecret), false)
	for token, path := range tokens.Range {
		equal(t, "a token is kept", system.Mentions(kept, token.(string)), false)
		if path == "/grants" {
			forGrants++
		}
	}
	equal(t, "tokens for two grants", forGrants, 1)
}
