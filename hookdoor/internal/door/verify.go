package door

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"

	"jr2.local/hookdoor/internal/intake"
	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/machine/hookkind"
)

func unauthorized() *verdict {
	return &verdict{result: resultUnauthorized, refusal: api.Unauthorized()}
}

// admit makes the checks that need no body, and then reads it. It returns a verdict only for a
// request that goes no further.
func (d *Door) admit(ctx context.Context, a *arrival, r *http.Request, body *intake.Body) *verdict {
	h := a.hook
	if r.ContentLength > h.maxBody {
		return new(d.tooLarge(ctx, h))
	}
	a.Header = r.Header
	a.claims = slices.DeleteFunc(h.kind.Claims(a.Request, a.at), h.rulesOut)
	var err error
	if len(a.claims) > 0 {
		if a.Body, err = body.Read(h.maxBody); err != nil {
			return new(d.unread(ctx, h, err))
		}
		return nil
	}
	if h.kind.HasProbe() && r.ContentLength <= hookkind.MaxProbe {
		if a.Body, err = body.Read(hookkind.MaxProbe); err == nil && h.kind.IsProbe(a.Request) {
			return &verdict{result: resultProbe, fixed: &hookkind.Answer{Status: http.StatusOK}}
		}
	}
	return unauthorized()
}

// rulesOut reports whether a claim fails whatever the body is.
func (h *hook) rulesOut(claim hookkind.Claim) bool {
	switch claim.Verifier {
	case hookkind.Mac:
		return len(h.secrets) == 0
	case hookkind.Ed25519:
		return len(h.publicKeys) == 0
	}
	given := sha256.Sum256([]byte(claim.Token))
	return !slices.ContainsFunc(h.tokenDigests, func(digest []byte) bool { return subtle.ConstantTimeCompare(digest, given[:]) == 1 })
}

// verify returns the digest of the bytes that the first sound claim covers.
func (d *Door) verify(ctx context.Context, a *arrival) (string, *verdict) {
	for _, claim := range a.claims {
		parts, err := claim.Signed(a.Request)
		if err != nil {
			continue
		}
		sound, err := d.check(ctx, a, claim, parts)
		if err != nil {
			return "", new(unavailable("the signature cannot be checked now: send the delivery again", err))
		}
		if sound {
			digest := sha256.New()
			for _, part := range parts {
				digest.Write(part)
			}
			return hex.EncodeToString(digest.Sum(nil)), nil
		}
	}
	return "", unauthorized()
}

func (d *Door) check(ctx context.Context, a *arrival, claim hookkind.Claim, parts [][]byte) (bool, error) {
	switch claim.Verifier {
	case hookkind.Token:
		return true, nil // admit has compared it.
	case hookkind.Ed25519:
		signed := bytes.Join(parts, nil)
		return slices.ContainsFunc(a.hook.publicKeys, func(key ed25519.PublicKey) bool {
			return slices.ContainsFunc(claim.Signatures, func(signature []byte) bool { return ed25519.Verify(key, signed, signature) })
		}), nil
	}
	query := api.MacQuery{Secrets: a.hook.secrets, SecretForm: claim.SecretForm, Algorithm: claim.Algorithm, Signatures: claim.Signatures}
	var mac api.MacVerdict
	err := d.try(ctx, a, macTimeout, func(ctx context.Context) (err error) {
		mac, err = wire.Stream(ctx, d.wire, api.CheckMac, query, parts...)
		return err
	})
	return mac.Match, err
}

func (d *Door) unread(ctx context.Context, h *hook, err error) verdict {
	switch {
	case errors.Is(err, intake.ErrTooLarge):
		return d.tooLarge(ctx, h)
	case errors.Is(err, intake.ErrBusy):
		return unavailable(err.Error()+": send this one again", nil)
	case errors.Is(err, intake.ErrTooSlow):
		return verdict{result: resultIncomplete, refusal: api.Errorf(http.StatusRequestTimeout, "%v", err)}
	}
	return verdict{result: resultIncomplete, refusal: api.Errorf(http.StatusBadRequest, "the body broke off before its end")}
}

func (d *Door) tooLarge(ctx context.Context, h *hook) verdict {
	refusal := api.Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes, the limit of the %s kind", h.maxBody, h.kind.ID)
	if h.tooLargeLines.Allow() {
		// Nothing in the request is verified, so the line quotes none of it.
		d.log(ctx, api.HookLine{Hook: h.name, Kind: api.LineTooLarge, Status: refusal.Status, Detail: refusal.Message})
	}
	return verdict{result: api.LineTooLarge, refusal: refusal}
}
