package oauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/config"
	"jr2.local/kit/oauthtest"
	"jr2.local/kit/secret"
)

type rig struct {
	*testing.T
	*oauthtest.Provider
	cache Cache
	trust *tls.Config
}

func start(t *testing.T) *rig { return &rig{T: t, Provider: oauthtest.Start(t)} }

// source is made anew for each use, as after a change of the config.
func (r *rig) source(clientSecret string) *Source {
	s, err := r.cache.Source(r.Client, "https://api.example.com", oauthtest.Files(clientSecret), r.trust)
	if err != nil {
		r.Fatal(err)
	}
	return s
}

func (r *rig) gets(n int32) secret.Value {
	r.Helper()
	got, failure := r.source(oauthtest.Secret).Token(r.Context())
	if failure != nil || got.Reveal() != oauthtest.Token(n) {
		r.Errorf("got %q and %v, want token %d", got.Reveal(), failure, n)
	}
	return got
}

func (r *rig) fails(clientSecret string, refused bool, cause string) {
	r.Helper()
	if _, failure := r.source(clientSecret).Token(r.Context()); failure == nil || failure.Refused != refused || !strings.Contains(failure.Cause+"$", cause) {
		r.Errorf("got %#v, want refused=%v and %q", failure, refused, cause)
	}
}

func (r *rig) asked(want int32) {
	r.Helper()
	if got := r.Asked.Load(); got != want {
		r.Errorf("the provider got %d requests, want %d", got, want)
	}
}

// age waits for a fetch under way, and then lets d pass for the tokens.
func (r *rig) age(d time.Duration) {
	a := r.source(oauthtest.Secret).account
	r.cache.mu.Lock()
	if f := a.flight; f != nil {
		r.cache.mu.Unlock()
		<-f.done
		r.cache.mu.Lock()
	}
	defer r.cache.mu.Unlock()
	for _, t := range a.issued {
		t.renewAt, t.staleAt, t.released = t.renewAt.Add(-d), t.staleAt.Add(-d), t.released.Add(-d)
	}
}

func TestCallsShareOneFetchAndKeepTheirOwnDeadlines(t *testing.T) {
	r := start(t)
	arrived, release := make(chan struct{}, 100), make(chan struct{})
	r.Before(func(http.ResponseWriter, *http.Request) bool {
		arrived <- struct{}{}
		<-release
		return false
	})
	hasty, giveUp := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	go func() {
		<-arrived
		giveUp()
	}()
	if _, failure := r.source(oauthtest.Secret).Token(hasty); failure == nil || failure.Refused {
		t.Errorf("the call that gave up got %v", failure)
	}
	for range 50 {
		calls.Go(func() { r.gets(1) })
	}
	close(release)
	calls.Wait()
	r.asked(1)
}

func TestATokenIsReplacedBeforeItExpires(t *testing.T) {
	r := start(t)
	r.gets(1)
	r.age(50 * time.Minute)
	r.gets(1)
	r.age(5 * time.Minute)
	r.asked(1)
	r.gets(1) // It does not wait for the fetch that it starts.
	r.age(0)
	r.gets(2)

	r.Answer(http.StatusServiceUnavailable, "")
	r.age(55 * time.Minute)
	r.gets(2)
	r.age(0)
	r.gets(2) // An outage does not matter while the token is good.
	r.age(4*time.Minute + 30*time.Second)
	r.fails(oauthtest.Secret, false, "answered 503")
}

func TestATokenWithNoLifeIsKeptForAWhile(t *testing.T) {
	r := start(t)
	r.Answer(http.StatusOK, fmt.Sprintf(`{"access_token":%q}`, oauthtest.Token(7)))
	for _, step := range [][2]int32{{0, 1}, {5, 1}, {5, 2}} {
		r.age(time.Duration(step[0]) * time.Minute)
		r.gets(7)
		r.asked(step[1])
	}
}

func TestADropOrARotationTakesEffect(t *testing.T) {
	r := start(t)
	first := r.gets(1)
	r.source(oauthtest.Secret).Drop(first)
	r.gets(2)
	r.source(oauthtest.Secret).Drop(first) // A slower call's 401 costs no further token.
	r.gets(2)
	r.fails("rotated-secret", true, "401 invalid_client$")
}

func TestATokenIsScrubbedWhileACallHoldsIt(t *testing.T) {
	r := start(t)
	s, scrubber := r.source(oauthtest.Secret), secret.NewScrubber().With(r.cache.Scrubber)
	s.Drop(r.gets(1))
	for range 3 * remembered {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, _ = s.Token(ctx) // It starts a fetch, and holds nothing.
		r.age(time.Minute)
		s.Drop(secret.New(oauthtest.Token(r.Issued.Load())))
	}
	last := r.Issued.Load()
	if got := scrubber.Scrub(oauthtest.Token(1) + oauthtest.Token(last-remembered+1) + oauthtest.Token(last)); strings.Contains(got, "access") {
		t.Errorf("a token is left in %q", got)
	}
	if kept := len(s.account.issued); kept >= int(last) {
		t.Errorf("all %d tokens are kept", kept)
	}
}

func TestTheProviderGetsWhatItNeeds(t *testing.T) {
	for _, tc := range []struct {
		clientAuth string
		inHeader   bool
		requests   int32
	}{{"", true, 2}, {"", false, 3}, {config.ClientAuthHeader, true, 2}, {config.ClientAuthBody, false, 2}} {
		r := start(t)
		r.Client.ClientAuth, r.Client.Scope, r.Client.Audience, r.Client.Resource = tc.clientAuth, "a b", "api", "https://r.example"
		r.Before(func(w http.ResponseWriter, request *http.Request) bool {
			if got := fmt.Sprint(request.PostForm["scope"], request.PostForm["audience"], request.PostForm["resource"]); got != "[a b] [api] [https://r.example]" {
				t.Errorf("the provider got %s", got)
			}
			_, _, inHeader := request.BasicAuth()
			if inHeader != tc.inHeader {
				w.WriteHeader(http.StatusBadRequest)
			}
			return inHeader != tc.inHeader
		})
		r.source(oauthtest.Secret).Drop(r.gets(1))
		r.gets(2)
		r.asked(tc.requests)
	}
}

func TestAFailureNamesItsCauseAndNoSecret(t *testing.T) {
	for _, tc := range []struct {
		status  int
		body    string
		refused bool
		cause   string
	}{
		{400, `{"error":"invalid_scope","error_description":"no such scope"}`, true, "400 invalid_scope: no such scope$"},
		{200, `{"ok":false,"error":"bad_client_secret"}`, true, "200 bad_client_secret$"},
		{429, `{"error":"slow_down"}`, false, "429 slow_down$"},
		{502, `<html>` + oauthtest.Secret, false, "answered 502$"},
		{200, `{"accessToken":"unheard-of-token"}`, false, "not an OAuth2 token response$"},
		{200, `{"access_token":"two\nlines"}`, true, "a header cannot$"},
	} {
		r := start(t)
		r.Answer(tc.status, tc.body)
		r.fails(oauthtest.Secret, tc.refused, tc.cause)
		r.asked(1)
	}
	r := start(t)
	r.Before(func(w http.ResponseWriter, request *http.Request) bool {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_grant","error_description":"%s"}`, request.Header.Get("Authorization"))
		return true
	})
	r.fails(oauthtest.Secret, true, "Basic cm9ib3QlM0ExOm[secret]$")
}

func TestTheSecretGoesOnlyToItsURL(t *testing.T) {
	r, elsewhere := start(t), oauthtest.Start(t)
	r.Before(func(w http.ResponseWriter, request *http.Request) bool {
		http.Redirect(w, request, elsewhere.Client.TokenURL, http.StatusTemporaryRedirect)
		return true
	})
	if r.fails(oauthtest.Secret, true, "answered 307"); elsewhere.Asked.Load() != 0 {
		t.Error("a redirect was followed")
	}
	for _, pair := range [][2]string{{"http://login.example", "https://api.example"}, {"https://login.example", "http://api.example"}} {
		if _, err := r.cache.Source(config.OAuth2{TokenURL: pair[0], ClientSecret: "CLIENT"}, pair[1], oauthtest.Files("some-secret"), nil); err == nil {
			t.Errorf("%v is allowed", pair)
		}
	}
}

func TestAPrivateCAMustBeTrusted(t *testing.T) {
	r := start(t)
	server := httptest.NewUnstartedServer(r.Provider)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	r.Client.TokenURL = server.URL
	r.fails(oauthtest.Secret, false, "unknown authority")
	r.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	r.trust.RootCAs.AddCert(server.Certificate())
	r.gets(1)
}
