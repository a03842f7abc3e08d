package check

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"

	"jr2.local/authn/internal/identify"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/servicetest"
)

func newPolicy(t *testing.T, authenticators ...identify.Authenticator) *Policy {
	t.Helper()
	policy, err := NewPolicy(authenticators, config.Authn{}, servicetest.Keyring.CallerKey())
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestAHeaderIsReusedBrieflyAndNeverPastItsCredential(t *testing.T) {
	start, signed := time.Now(), 0
	policy := newPolicy(t, func(_ context.Context, credential string) (c identify.Identity, _ error) {
		signed++
		if credential == "brief" {
			c.Until = start.Add(time.Second)
		}
		if credential == "old keys" {
			c.Until, c.Recheck = start.Add(time.Hour), start.Add(time.Second)
		}
		return c, nil
	})
	for _, step := range []struct {
		request
		after time.Duration
		want  int
	}{
		{request{credential: "a"}, 0, 1},
		{request{credential: "a"}, reuseFor - 1, 1},
		{request{credential: "a", onBehalfOf: "reviewer-1"}, 0, 2},
		{request{credential: "a"}, reuseFor, 3},
		{request{credential: "brief"}, 0, 4},
		{request{credential: "brief"}, time.Second - 1, 4},
		{request{credential: "brief"}, time.Second, 5},
		{request{credential: "old keys"}, 0, 6},
		{request{credential: "old keys"}, time.Second - 1, 6},
		{request{credential: "old keys"}, time.Second, 7},
	} {
		if _, err := policy.admit(t.Context(), step.request, start.Add(step.after)); err != nil || signed != step.want {
			t.Fatalf("after %+v: %d signed, error %v", step, signed, err)
		}
	}

	for i := range maxKept + 10 {
		if _, err := policy.admit(t.Context(), request{credential: "a", onBehalfOf: strconv.Itoa(i)}, start); err != nil {
			t.Fatal(err)
		}
	}
	if kept := policy.kept.Len(); kept != maxKept {
		t.Errorf("%d headers are kept, want %d", kept, maxKept)
	}
}

func TestTheFirstAuthenticatorThatClaimsACredentialDecides(t *testing.T) {
	answering := func(err error) identify.Authenticator {
		return func(context.Context, string) (identify.Identity, error) {
			return identify.Identity{Caller: caller.Instance()}, err
		}
	}
	question := &authv3.CheckRequest{Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{
		Http: &authv3.AttributeContext_HttpRequest{HeaderMap: &corev3.HeaderMap{
			Headers: []*corev3.HeaderValue{{Key: "authorization", RawValue: []byte("Bearer x")}},
		}},
	}}}
	for first, want := range map[error]int{
		identify.ErrNotMine:       0,
		api.Unauthorized():        http.StatusUnauthorized,
		errors.New("issuer down"): http.StatusServiceUnavailable,
	} {
		policy := newPolicy(t, answering(first), answering(nil))
		answer, err := Server{Policy: func() *Policy { return policy }}.Check(t.Context(), question)
		if got := int(answer.GetDeniedResponse().GetStatus().GetCode()); err != nil || got != want {
			t.Errorf("when the first says %q: denied with %d, error %v; want %d", first, got, err, want)
		}
	}
}
