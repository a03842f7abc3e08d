// Package login signs a person in at an OpenID provider, and keeps their ID token fresh.
//
// jr2 is a public client: it has no secret, and proves each sign-in with PKCE. A [Login] belongs to
// one Instance URL, and a [File] keeps it between commands.
package login

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"
)

// ErrEnded reports a Login that only a new sign-in can replace.
var ErrEnded = errors.New("the sign-in has ended")

// refreshMargin is how long before its expiry a token is replaced, unless that is most of its life.
const refreshMargin = time.Minute

// Issuer is an OpenID provider, and jr2's client there.
type Issuer struct {
	URL      string `json:"issuer"`
	ClientID string `json:"clientId"`
	// CABundle is PEM that is trusted beside the system's roots.
	CABundle string `json:"caBundle,omitempty"`
}

// Login is one person's sign-in.
type Login struct {
	Issuer
	// Folder is set for a sign-in to the `jr2 dev` with that state folder, whose port another may take later.
	Folder string `json:"folder,omitempty"`

	Subject      string    `json:"subject"`
	IDToken      string    `json:"idToken"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RefreshAt    time.Time `json:"refreshAt"`
	Expires      time.Time `json:"expires"`
}

// refresh replaces l's tokens. It calls keep as soon as it has a new refresh token, since an issuer
// that rotates them has by then ended the old one.
func (l *Login) refresh(ctx context.Context, keep func() error) error {
	if l.RefreshToken == "" {
		return fmt.Errorf("%w: its token expired, and %s gave no refresh token", ErrEnded, l.URL)
	}
	p, err := Discover(ctx, l.Issuer)
	if err != nil {
		return err
	}
	tokens, err := p.config.TokenSource(p.context(ctx), &oauth2.Token{RefreshToken: l.RefreshToken}).Token()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && isFinal(refused.Response.StatusCode) {
		return fmt.Errorf("%w: %w", ErrEnded, p.explain(err))
	} else if err != nil {
		return fmt.Errorf("refresh the sign-in: %w", p.explain(err))
	}
	l.RefreshToken = tokens.RefreshToken
	if err := keep(); err != nil {
		return err
	}
	fresh, _, err := p.accept(ctx, tokens)
	switch {
	case errors.Is(err, errNoIDToken):
		return fmt.Errorf("%w: %w", ErrEnded, err)
	case err != nil:
		return err
	case fresh.Subject != l.Subject:
		return fmt.Errorf("%w: %s answered with another person's token", ErrEnded, l.URL)
	}
	l.IDToken, l.RefreshAt, l.Expires = fresh.IDToken, fresh.RefreshAt, fresh.Expires
	return keep()
}
