package system

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// IssuerClient is jr2's client id at an Issuer, and so the audience of its tokens.
const IssuerClient = "jr2"

// Account is someone who can sign in at an Issuer.
type Account struct {
	Groups []string `json:"groups"`
	// Seconds is the life of their ID tokens, or zero for an hour.
	Seconds int `json:"seconds"`
}

// Issuer is the npm package oidc-provider, running on loopback. It rotates refresh tokens, and ends
// a sign-in whose refresh token it sees twice.
type Issuer struct {
	URL string

	cmd   *exec.Cmd
	input io.Closer
}

// NewIssuer starts an Issuer with accounts, by name. It ends with this process at the latest.
func NewIssuer(accounts map[string]Account) (*Issuer, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(accounts)
	if err != nil {
		return nil, err
	}
	var complaints Transcript
	i := &Issuer{cmd: exec.Command("node", filepath.Join(root, "e2e", "issuer", "issuer.js"), string(encoded))}
	i.cmd.Stderr = &complaints
	if i.input, err = i.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := i.cmd.StdoutPipe()
	if err == nil {
		err = i.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the issuer (`make tools` installs Node): %w", err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if i.URL = lines.Text(); strings.HasPrefix(i.URL, "http://") {
			go func() { _, _ = io.Copy(io.Discard, output) }() // Its notices are of no use here.
			return i, nil
		}
	}
	return nil, fmt.Errorf("the issuer ended (`make tools` installs its packages): %w\n%s", i.Close(), &complaints)
}

// Close ends the Issuer.
func (i *Issuer) Close() error { return errors.Join(i.input.Close(), i.cmd.Wait()) }

// RotateKey replaces the key that signs tokens, and withdraws the old one.
func (i *Issuer) RotateKey(ctx context.Context) error {
	_, err := Call[any](ctx, Client{URL: i.URL}, http.MethodPost, "/test/rotate", "")
	return err
}

// Refreshes counts the refresh tokens that the Issuer has redeemed.
func (i *Issuer) Refreshes(ctx context.Context) (int, error) {
	return Call[int](ctx, Client{URL: i.URL}, http.MethodGet, "/test/refreshes", "")
}

// Mint signs an ID token with no sign-in. Its life may be negative.
func (i *Issuer) Mint(ctx context.Context, subject string, life time.Duration, groups ...string) (string, error) {
	expires := time.Now().Add(life)
	claims, err := json.Marshal(map[string]any{
		"iss": i.URL, "aud": IssuerClient, "sub": subject, "groups": groups,
		"iat": expires.Add(-time.Hour).Unix(), "exp": expires.Unix(),
	})
	if err != nil {
		return "", err
	}
	return Call[string](ctx, Client{URL: i.URL}, http.MethodPost, "/test/mint", string(claims))
}

// Browse opens address in a new browser, and submits each form as account until a page has none.
// It returns that page.
func Browse(ctx context.Context, address, account string) (string, error) {
	jar, _ := cookiejar.New(nil) // It never fails.
	browser := &http.Client{Transport: transport, Jar: jar}
	method, form := http.MethodGet, url.Values{}
	for range 10 {
		request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
		if err != nil {
			return "", err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := browser.Do(request)
		if err != nil {
			return "", err
		}
		page, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			return "", errors.Join(err, fmt.Errorf("%s answered %s: %s", response.Request.URL, response.Status, page))
		}
		var action *url.URL
		if action, form = fillForm(string(page), account); action == nil {
			return string(page), nil
		}
		method, address = http.MethodPost, response.Request.URL.ResolveReference(action).String()
	}
	return "", errors.New("the issuer's forms do not end")
}

// fillForm returns the action and the fields of a page's form, or nil.
func fillForm(page, account string) (action *url.URL, fields url.Values) {
	fields = url.Values{}
	document, _ := html.Parse(strings.NewReader(page)) // Any text is HTML.
	for node := range document.Descendants() {
		attributes := map[string]string{"value": account}
		for _, attribute := range node.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		switch node.DataAtom {
		case atom.Form:
			action, _ = url.Parse(attributes["action"]) // A form that leads nowhere is none.
		case atom.Input:
			fields.Set(attributes["name"], attributes["value"])
		}
	}
	return action, fields
}
