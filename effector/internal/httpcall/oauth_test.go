package httpcall_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/oauthtest"
	"jr2.local/kit/servicetest"
)

// withClient gives the target a fence with the provider's client, and returns a request's field for it.
func (tg *target) withClient(provider *oauthtest.Provider) string {
	settings := config.Effector{Fence: []config.Target{{Origin: tg.origin, Clients: []config.OAuth2{provider.Client}}, {Origin: "https://other.example:443"}}}
	var err error
	if tg.fence, err = fence.Load(servicetest.Files(tg.T, api.Effector, settings, oauthtest.Files(oauthtest.Secret)), &oauth.Cache{}); err != nil {
		tg.Fatal(err)
	}
	client, _ := json.Marshal(provider.Client)
	return `"oauth2":` + string(client)
}

func TestOnlyAnIdempotentCallGoesAgainAfterA401(t *testing.T) {
	provider := oauthtest.Start(t)
	tg := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+oauthtest.Token(3) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, string(body), " ", r.Header.Get("Authorization"), " ", oauthtest.Token(1))
	})
	client := tg.withClient(provider) + `,"method":"POST","body":"sent"`
	for _, step := range [][2]string{{"", "401 1 1"}, {`,"renew":true`, "200 3 3"}, {`,"renew":true`, "200 4 3"}} {
		got := tg.send(client + step[0]).Fields
		if counts := fmt.Sprint(got["status"], tg.calls.Load(), provider.Issued.Load()); counts != step[1] || got["body"] != "sent Bearer [secret] [secret]" {
			t.Errorf("status, calls and tokens are %s, want %s; the body is %q", counts, step[1], got["body"])
		}
	}
}

func TestWithNoTokenNothingIsSent(t *testing.T) {
	provider := oauthtest.Start(t)
	tg := newTarget(t, func(w http.ResponseWriter, _ *http.Request) {
		provider.Answer(http.StatusServiceUnavailable, `{"error":"temporarily_unavailable"}`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	client := tg.withClient(provider)
	if got := tg.send(client + `,"renew":true`); got.Fields["status"] != http.StatusUnauthorized {
		t.Errorf("a call that went out once ended as %+v", got)
	}
	if got := tg.send(client); got.Outcome != kind.Unreachable || !strings.HasSuffix(got.Reason, "503 temporarily_unavailable") {
		t.Errorf("in an outage: %+v", got)
	}
	provider.Answer(http.StatusBadRequest, `{"error":"invalid_scope"}`)
	if got := tg.send(client); got.Outcome != kind.Refused || !strings.HasSuffix(got.Reason, "400 invalid_scope") || tg.calls.Load() != 1 {
		t.Errorf("after %d calls and a refusal: %+v", tg.calls.Load(), got)
	}
}

func TestTheFenceHoldsAClientToItsDeclaration(t *testing.T) {
	tg := newTarget(t, nil)
	client := tg.withClient(oauthtest.Start(t))
	for _, fields := range []string{
		client + `,"origin":"https://other.example:443"`,
		strings.Replace(client, "/token", "/other", 1),
		strings.Replace(client, "{", `{"scope":"admin",`, 1),
		`"headers":{"x-key":[{"secret":"CLIENT"}]}`,
	} {
		if _, err := tg.prepare(fields); err == nil || !strings.Contains(err.Error(), "the fence allows no call") {
			t.Errorf("%s gave %v", fields, err)
		}
	}
}
