// Package oauthtest is an OAuth2 provider for tests, with one client.
package oauthtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"jr2.local/kit/config"
)

// The client's credentials. Both need escapes.
const (
	ClientID = "robot:1"
	Secret   = "client/secret+é?"
)

// Provider issues [Token] 1, 2 and so on, each for an hour.
type Provider struct {
	// Client names its secret CLIENT.
	Client config.OAuth2
	// Asked counts all requests, and Issued the tokens.
	Asked, Issued atomic.Int32

	before atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// Token returns the nth token of any Provider.
func Token(n int32) string { return fmt.Sprintf("access.%06d.token", n) }

// Files holds a value of the client's secret.
func Files(secret string) config.Files {
	return config.Files{config.SecretFile("CLIENT"): []byte(secret)}
}

// Start runs a Provider until the test ends.
func Start(t *testing.T) *Provider {
	p := &Provider{}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.Client = config.OAuth2{TokenURL: server.URL + "/token", ClientID: ClientID, ClientSecret: "CLIENT"}
	return p
}

// Before lets step see each request first. It reports whether it has answered.
func (p *Provider) Before(step func(http.ResponseWriter, *http.Request) bool) { p.before.Store(&step) }

// Answer makes the Provider answer each request so.
func (p *Provider) Answer(status int, body string) {
	p.Before(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
		return true
	})
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Asked.Add(1)
	w.Header().Set("Content-Type", "application/json")
	given := r.PostFormValue("client_id") == ClientID && r.PostFormValue("client_secret") == Secret
	if id, secret, ok := r.BasicAuth(); ok {
		given = id == url.QueryEscape(ClientID) && secret == url.QueryEscape(Secret)
	}
	switch step := p.before.Load(); {
	case step != nil && (*step)(w, r):
	case !given || r.PostFormValue("grant_type") != "client_credentials":
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprint(w, `{"error":"invalid_client"}`)
	default:
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":3600}`, Token(p.Issued.Add(1)))
	}
}
