// Package identify turns a credential into a Caller, through one ordered list of authenticators.
package identify

import (
	"context"
	"errors"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// ErrNotMine is an Authenticator's answer to a credential of another form.
var ErrNotMine = errors.New("the credential is not this authenticator's")

// Authenticator returns the Caller that holds a credential, or [ErrNotMine], or
// [api.Unauthorized] for one that is its own and bad. Any other error is an outage.
type Authenticator func(ctx context.Context, credential string) (caller.Caller, error)

// List holds an Instance's authenticators in the order in which they are asked.
type List []Authenticator

// Load returns the Instance's authenticators: the Instance token, then the named tokens.
func Load(settings config.Authn, files config.Files) (List, error) {
	names, err := readDigests(files)
	if err != nil {
		return nil, err
	}
	return List{instanceToken(names), namedTokens(names, settings.Tokens)}, nil
}

// Identify lets the first authenticator that claims the credential decide. A bad credential never
// falls through to the next one.
func (l List) Identify(ctx context.Context, credential string) (caller.Caller, error) {
	for _, authenticate := range l {
		if c, err := authenticate(ctx, credential); !errors.Is(err, ErrNotMine) {
			return c, err
		}
	}
	return caller.Caller{}, api.Unauthorized()
}
