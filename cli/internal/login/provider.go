package login

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"jr2.local/kit/config"
)

// requestTimeout bounds each request to an issuer.
const requestTimeout = 15 * time.Second

var errNoIDToken = errors.New("the issuer gave no ID token")

// Provider is an Issuer whose endpoints are known.
type Provider struct {
	issuer Issuer
	oidc   *oidc.Provider
	config oauth2.Config
	http   *http.Client
	offers struct {
		Scopes     []string `json:"scopes_supported"`
		Revocation string   `json:"revocation_endpoint"`
		// EntraCloud is set by Microsoft Entra alone.
		EntraCloud string `json:"cloud_instance_name"`
	}
}

// Discover reads an Issuer's discovery document.
func Discover(ctx context.Context, issuer Issuer) (*Provider, error) {
	transport, err := Transport(issuer.CABundle)
	if err != nil {
		return nil, err
	}
	p := &Provider{issuer: issuer, http: &http.Client{
		Transport: confidential{transport},
		Timeout:   requestTimeout,
		// A redirect would carry a code or a refresh token to an address nobody chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if p.oidc, err = oidc.NewProvider(p.context(ctx), issuer.URL); err == nil {
		err = p.oidc.Claims(&p.offers)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the issuer %s: %.500s", issuer.URL, err.Error())
	}
	p.config = oauth2.Config{ClientID: issuer.ClientID, Endpoint: p.oidc.Endpoint()}
	p.config.Endpoint.AuthStyle = oauth2.AuthStyleInParams // Guessing would spend a code on the wrong try.
	return p, nil
}

func (p *Provider) context(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, p.http)
}

// asking returns the config of a sign-in. With no scopes given, it asks for those of the usual ones
// that the issuer offers, since some refuse any other.
func (p *Provider) asking(scopes []string) oauth2.Config {
	if len(scopes) == 0 {
		scopes = []string{"profile", "email", oidc.ScopeOfflineAccess}
		if p.offers.Scopes != nil {
			scopes = slices.DeleteFunc(append(scopes, "groups"), func(s string) bool { return !slices.Contains(p.offers.Scopes, s) })
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	asking := p.config
	asking.Scopes = scopes
	return asking
}

// accept verifies the ID token among tokens, and returns their Login and the token's nonce.
func (p *Provider) accept(ctx context.Context, tokens *oauth2.Token) (l Login, nonce string, err error) {
	raw, _ := tokens.Extra("id_token").(string)
	if raw == "" {
		return l, "", errNoIDToken
	}
	id, err := p.oidc.VerifierContext(p.context(ctx), &oidc.Config{ClientID: p.issuer.ClientID}).Verify(ctx, raw)
	if err != nil {
		return l, "", fmt.Errorf("check the ID token of %s: %w", p.issuer.URL, err)
	}
	return Login{
		Issuer: p.issuer, Subject: id.Subject, IDToken: raw, RefreshToken: tokens.RefreshToken,
		Expires: id.Expiry, RefreshAt: id.Expiry.Add(-min(refreshMargin, time.Until(id.Expiry)/2)),
	}, id.Nonce, nil
}

// explain words an issuer's refusal. It leaves out the answer's body, which may repeat a token.
func (p *Provider) explain(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return p.refusal(cmp.Or(refused.ErrorCode, refused.Response.Status), refused.ErrorDescription)
	}
	return err
}

func (p *Provider) refusal(code, description string) error {
	if description != "" {
		code += ": " + description
	}
	return fmt.Errorf("%s answered %.500s", p.issuer.URL, code)
}

// isFinal reports whether a token endpoint's status refuses the grant, as against an outage.
func isFinal(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

// Revoke ends l's refresh token at its issuer. It reports false if there is none, or no way to.
func (l Login) Revoke(ctx context.Context) (revoked bool, err error) {
	if l.RefreshToken == "" {
		return false, nil
	}
	p, err := Discover(ctx, l.Issuer)
	if err != nil || p.offers.Revocation == "" {
		return false, err
	}
	form := url.Values{"client_id": {l.ClientID}, "token": {l.RefreshToken}, "token_type_hint": {"refresh_token"}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.offers.Revocation, strings.NewReader(form.Encode()))
	if err != nil {
		return false, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := p.http.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return false, p.refusal(response.Status, "")
	}
	return true, nil
}

// Transport returns the default transport, trusting the PEM of caBundle beside the system's roots.
func Transport(caBundle string) (http.RoundTripper, error) {
	if caBundle == "" {
		return http.DefaultTransport, nil
	}
	roots, err := config.Common{CABundle: caBundle}.Roots()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// Confidential refuses an address where the network could read a token.
func Confidential(address string) error {
	if u, err := url.Parse(address); err == nil && config.Secure(u) {
		return nil
	}
	return fmt.Errorf("a sign-in needs https, or http on loopback, and %.200q is neither", address)
}

// confidential holds every endpoint that a discovery document names to [Confidential].
type confidential struct{ next http.RoundTripper }

func (c confidential) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := Confidential(request.URL.String()); err != nil {
		return nil, err
	}
	return c.next.RoundTrip(request)
}
