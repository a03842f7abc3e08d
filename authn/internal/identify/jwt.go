package identify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"jr2.local/authn/internal/keys"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// skew is how far an issuer's clock may differ from ours.
const skew = 30 * time.Second

// algorithms are all asymmetric, since a published key must not be able to sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// jwts is the authenticator of the declared issuers' JWTs.
type jwts struct {
	entries []config.Issuer
	// rings has the keys of each entry.
	rings     []*keys.Ring
	directory caller.Directory
	now       func() time.Time
}

func (j jwts) authenticate(ctx context.Context, credential string) (Identity, error) {
	signed, err := jose.ParseSignedCompact(credential, algorithms)
	if err != nil {
		return Identity{}, ErrNotMine
	}
	// These only choose the entry, or refuse, until the signature over them has been checked.
	stated := readClaims(signed.UnsafePayloadWithoutVerification())
	i, err := j.choose(stated)
	if err != nil {
		return Identity{}, err
	}
	expiry, err := stated.checkTimes(j.now())
	if err != nil {
		return Identity{}, refuse(err)
	}
	recheck, err := verify(ctx, j.entries[i], j.rings[i], credential, signed)
	if err != nil {
		return Identity{}, err
	}
	c, err := j.recognize(j.entries[i], stated)
	c.Until = expiry
	return Identity{c, recheck}, err
}

// choose returns the first entry that has the JWT's issuer and one of its audiences.
func (j jwts) choose(stated claims) (int, error) {
	err := ErrNotMine
	for i, entry := range j.entries {
		if stated["iss"] != entry.Issuer {
			continue
		}
		if slices.Contains(texts(stated["aud"]), entry.Audience) {
			return i, nil
		}
		err = refuse(errors.New("no entry of the JWT's issuer has its audience"))
	}
	return 0, err
}

// keySet lets a function be go-oidc's keys.
type keySet func() ([]byte, error)

func (k keySet) VerifySignature(context.Context, string) ([]byte, error) { return k() }

// verify checks the signature, the issuer and the audience, and returns until when that holds.
func verify(ctx context.Context, entry config.Issuer, ring *keys.Ring, credential string, signed *jose.JSONWebSignature) (time.Time, error) {
	payload, until, err := ring.Verify(ctx, signed)
	if errors.Is(err, keys.ErrUnavailable) {
		return until, api.Unavailable("the credential cannot be checked now", err)
	}
	if err == nil {
		_, err = oidc.NewVerifier(entry.Issuer, keySet(func() ([]byte, error) { return payload, nil }), &oidc.Config{
			ClientID: entry.Audience, SupportedSigningAlgs: []string{signed.Signatures[0].Header.Algorithm},
			SkipExpiryCheck: true, // It allows no skew for exp, and five minutes for nbf.
		}).Verify(ctx, credential)
	}
	if err != nil {
		return until, refuse(err)
	}
	return until, nil
}

// recognize makes the Caller of verified claims.
func (j jwts) recognize(entry config.Issuer, verified claims) (caller.Caller, error) {
	nameClaim, groupsClaim := cmp.Or(entry.Claims.Name, "sub"), cmp.Or(entry.Claims.Groups, "groups")
	sub, name := text(verified["sub"]), text(verified.find(nameClaim))
	if sub == "" || name == "" {
		return caller.Caller{}, refuse(fmt.Errorf("the JWT's sub or %s is missing, too long or not printable", nameClaim))
	}
	id := entry.Issuer + ":" + sub
	// With the issuers https://a and https://a:8443, the sub "8443:x" of the first would be x of the second.
	if slices.ContainsFunc(j.entries, func(other config.Issuer) bool {
		return len(other.Issuer) > len(entry.Issuer) && strings.HasPrefix(id, other.Issuer+":")
	}) {
		return caller.Caller{}, refuse(errors.New("the JWT's sub makes an id of another issuer"))
	}
	groups := texts(verified.find(groupsClaim))
	c := caller.Caller{Record: caller.Record{
		Via: caller.ViaJWT, Name: name, Issuer: entry.Issuer, Shown: text(verified.find(cmp.Or(entry.Claims.Shown, "email"))),
		Person: id, Groups: groups,
	}}
	c.May = j.directory.Recognize(&c.Record, id)
	for _, group := range groups {
		c.May.Add(entry.Groups[group])
	}
	if !slices.ContainsFunc(caller.Scopes, func(scope caller.Scope) bool { return c.May[scope].Any() }) {
		c.Why = verified.whyNoScope(groupsClaim)
	}
	return c, nil
}
