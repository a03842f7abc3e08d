package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"
)

// Device signs in by the device code flow. It passes visit the page that the person must open, on
// any machine, and the code that they must enter or confirm there.
func (p *Provider) Device(ctx context.Context, scopes []string, visit func(address, code string)) (Login, error) {
	if p.config.Endpoint.DeviceAuthURL == "" {
		return Login{}, fmt.Errorf("%s offers no device sign-in; leave out --device", p.issuer.URL)
	}
	config, verifier := p.asking(scopes), oauth2.GenerateVerifier()
	device, err := config.DeviceAuth(p.context(ctx), oauth2.S256ChallengeOption(verifier))
	if err != nil {
		return Login{}, p.explain(err)
	}
	address := cmp.Or(device.VerificationURIComplete, device.VerificationURI)
	if err := Confidential(address); err != nil {
		return Login{}, err
	}
	visit(address, device.UserCode)

	tokens, err := config.DeviceAccessToken(p.context(ctx), device, oauth2.VerifierOption(verifier))
	if errors.Is(err, context.DeadlineExceeded) && time.Now().After(device.Expiry) {
		return Login{}, errors.New("the code expired before anyone confirmed it")
	} else if err != nil {
		return Login{}, p.explain(err)
	}
	l, _, err := p.accept(ctx, tokens)
	return l, err
}
