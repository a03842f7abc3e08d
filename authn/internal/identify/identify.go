// Package identify turns a credential into a Caller, through one ordered list of authenticators.
package identify

import (
	"context"
	"errors"
	"time"

	"jr2.local/authn/internal/keys"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// ErrNotMine is an Authenticator's answer to a credential of another form.
var ErrNotMine = errors.New("the credential is not this authenticator's")

// Identity is the holder of a credential.
type Identity struct {
	caller.Caller
	// Recheck, if set, is when the keys that vouched for the credential must be asked again.
	Recheck time.Time
}

// Authenticator returns the Caller that holds a credential, or [ErrNotMine], or
// [api.Unauthorized] for one that is its own and bad. Any other error is an outage.
type Authenticator func(ctx context.Context, credential string) (Identity, error)

// List holds an Instance's authenticators in the order in which they are asked.
type List []Authenticator

// Load returns the Instance's authenticators: the Instance token, the named tokens, their passes, then JWTs.
func Load(settings config.Authn, files config.Files, issuers *keys.Cache) (List, error) {
	names, err := readDigests(files)
	if err != nil {
		return nil, err
	}
	signIn := jwts{settings.Issuers, issuers.Rings(settings.Issuers), settings.Directory, issuers.Now}
	passes, err := LoadPasses(settings, files, issuers.Now)
	return List{instanceToken(names), tokens(namedPrefix, names, namedHolders(settings.Tokens)), passes.authenticate, signIn.authenticate}, err
}

// Identify lets the first authenticator that claims the credential decide. A bad credential never
// falls through to the next one.
func (l List) Identify(ctx context.Context, credential string) (Identity, error) {
	for _, authenticate := range l {
		if c, err := authenticate(ctx, credential); !errors.Is(err, ErrNotMine) {
			return c, err
		}
	}
	return Identity{}, refuse(errors.New("the credential is neither a token nor a JWT that a declared issuer signed with a key pair"))
}

// refuse is a 401 whose cause only the operator sees.
func refuse(cause error) error {
	refusal := api.Unauthorized()
	refusal.Cause = cause
	return refusal
}
