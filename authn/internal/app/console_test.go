package app_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"jr2.local/authn/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func post[T any](f *fleet, route *api.Route, credential string) (answer T) {
	f.t.Helper()
	got := f.send(route.String(), bearer(credential))
	if got.Status != http.StatusOK {
		f.t.Fatalf("%s = %d %s", route, got.Status, got.Body)
	}
	must(f.t, json.Unmarshal([]byte(got.Body), &answer))
	return answer
}

func TestASignInLinkBuysOneSessionWithItsTokensScopes(t *testing.T) {
	f := newFleet(t)
	issuer := f.trust()
	f.restart()
	link := func() string {
		return strings.TrimPrefix(post[api.SignInLink](f, api.MakeSignInLink, ciToken).Fragment, "#link=")
	}
	code, spare := link(), link()
	if c := f.caller(f.send("GET /runs", bearer(code))); len(c.May) > 0 {
		t.Errorf("a link's code arrived with the scopes %v", c.May)
	}
	session := post[api.Session](f, api.StartSession, code)
	f.refused("a second use", f.send(api.StartSession.String(), bearer(code)), http.StatusUnauthorized, "has been used")
	got, want := f.caller(f.send("GET /runs", bearer(session.Token))), f.caller(f.send("GET /runs", asCI))
	if want.Until = session.ExpiresAt; !reflect.DeepEqual(got, want) {
		t.Errorf("the session arrived as %+v, want %+v", got, want)
	}

	for what, credential := range map[string]string{"a code": spare, "a session": session.Token, "a JWT": issuer.Token(nil)} {
		f.refused("a link from "+what, f.send(api.MakeSignInLink.String(), bearer(credential)), http.StatusForbidden, "named token")
	}
	f.refused("a session from a session", f.send(api.StartSession.String(), bearer(session.Token)), http.StatusForbidden, "code")
	for what, credential := range map[string]string{
		"a code as a session": strings.Replace(spare, "jr2l_", "jr2s_", 1),
		"another name":        strings.TrimSuffix(session.Token, "ci") + "instance",
		"a later expiry":      strings.Replace(session.Token, "_", "_1", 1),
		"a stump":             "jr2s_1.2",
	} {
		f.refused(what, f.send("GET /runs", bearer(credential)), http.StatusUnauthorized, "unauthorized")
	}

	for _, replica := range f.replicas {
		replica.Reconfigure(t, authnFiles(t, f.config, ciToken+"-2"))
	}
	for _, credential := range []string{session.Token, spare} {
		f.refused("after a rotation", f.send("GET /runs", bearer(credential)), http.StatusUnauthorized, "unauthorized")
	}
}

func TestLoginOriginsAreThoseOfIssuersWithALogin(t *testing.T) {
	f := newFleet(t)
	f.trust()
	up, down := f.trust(), f.trust()
	up.TokenEndpoint = "https://tokens.example.com/oauth2/token"
	down.Down.Store(true)
	f.config.Issuers[1].Login, f.config.Issuers[2].Login = true, true
	authn := servicetest.Start(t, api.Authn, f.files(), (&app.Options{GRPC: freeAddress(t)}).Setup)
	client := servicetest.Client(api.ConsoleAPI, authn.InternalAddress())
	for range 2 {
		got, err := wire.Call(t.Context(), client, api.ReadLoginOrigins, api.None{})
		if want := []string{up.URL, "https://tokens.example.com", down.URL}; err != nil || !slices.Equal(got.Origins, want) {
			t.Errorf("origins = %v, %v, want %v", got.Origins, err, want)
		}
	}
	if n := up.Discoveries.Load(); n != 1 {
		t.Errorf("the issuer was asked %d times, want once", n)
	}
}
