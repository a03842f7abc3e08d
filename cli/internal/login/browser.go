package login

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	callbackPath = "/callback"
	// personTimeout is how long a person has for the issuer's pages.
	personTimeout = 10 * time.Minute
)

// Browser signs in by the authorization code flow. It passes visit the page that the person must
// open, and takes the issuer's redirect on port of 127.0.0.1, or on any free port for zero.
func (p *Provider) Browser(ctx context.Context, scopes []string, port int, visit func(address string)) (Login, error) {
	if err := Confidential(p.config.Endpoint.AuthURL); err != nil {
		return Login{}, err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return Login{}, fmt.Errorf("cannot wait for the browser: %w", err)
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	redirects, stop := serveCallback(listener, state)
	defer stop()

	config := p.asking(scopes)
	config.RedirectURL = "http://" + listener.Addr().String() + callbackPath
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oidc.Nonce(nonce)}
	// The standard ties offline_access to this. Entra does not, and would send the person to an administrator.
	if slices.Contains(config.Scopes, oidc.ScopeOfflineAccess) && p.offers.EntraCloud == "" {
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	visit(config.AuthCodeURL(state, options...))

	code, err := p.awaitCode(ctx, redirects)
	if err != nil {
		return Login{}, err
	}
	tokens, err := config.Exchange(p.context(ctx), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return Login{}, p.explain(err)
	}
	l, echoed, err := p.accept(ctx, tokens)
	if err == nil && echoed != nonce {
		return Login{}, errors.New("the ID token belongs to another sign-in: its nonce differs")
	}
	return l, err
}

func (p *Provider) awaitCode(ctx context.Context, redirects <-chan url.Values) (string, error) {
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-time.After(personTimeout):
		return "", fmt.Errorf("no browser came back in %s; if it runs on another machine, use --device", personTimeout)
	case query := <-redirects:
		switch {
		case query.Has("iss") && query.Get("iss") != p.issuer.URL:
			return "", fmt.Errorf("the browser came back from %.200q, and not from %s", query.Get("iss"), p.issuer.URL)
		case query.Has("error"):
			return "", p.refusal(query.Get("error"), query.Get("error_description"))
		}
		return query.Get("code"), nil
	}
}

// serveCallback yields the query of the first redirect that has state. Any page can call a loopback
// port, so other requests are refused and end nothing.
func serveCallback(listener net.Listener, state string) (_ <-chan url.Values, stop func()) {
	redirects := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callbackPath || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that jr2 waits for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page and return to jr2 in the terminal.")
		select {
		case redirects <- r.URL.Query():
		default: // The page was loaded again.
		}
	})}
	go func() { _ = server.Serve(listener) }() // It ends with stop.
	return redirects, func() {
		// Time for the page to arrive, and no more: a browser holds spare connections open.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
	}
}

// OpenBrowser shows address in the first program of $BROWSER that starts, or else in the system's
// browser. An entry may have arguments, and %s for the address.
func OpenBrowser(address string) (err error) {
	programs := filepath.SplitList(os.Getenv("BROWSER"))
	if len(programs) == 0 {
		programs = []string{"xdg-open"}
		if runtime.GOOS == "darwin" {
			programs = []string{"open"}
		}
	}
	for _, program := range programs {
		if !strings.Contains(program, "%s") {
			program += " %s"
		}
		words := strings.Fields(program)
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, "%s", address)
		}
		cmd := exec.Command(words[0], words[1:]...)
		if err = cmd.Start(); err == nil {
			return cmd.Process.Release() // A browser may run for days.
		}
	}
	return err
}
