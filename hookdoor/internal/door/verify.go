package door

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"jr2.local/hookdoor/internal/intake"
	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/machine/hookkind"
)

// verified is a request that the Hook's service signed.
type verified struct {
	hookkind.Request
	digest string
}

// verify makes every check that a stranger can fail, the cheapest first. It returns a verdict
// only for a request that goes no further.
func (d *Door) verify(ctx context.Context, h *hook, r *http.Request, body *intake.Body) (verified, *verdict) {
	unauthorized := &verdict{result: resultUnauthorized, refusal: api.Unauthorized()}
	if r.ContentLength > h.maxBody {
		return verified{}, new(d.tooLarge(ctx, h))
	}
	request := hookkind.Request{Header: r.Header}
	claims := h.kind.Claims(request, time.Now())
	if claims == nil {
		return verified{}, unauthorized
	}
	claim := claims[0]
	var err error
	if request.Body, err = body.Read(h.maxBody); err != nil {
		return verified{}, new(d.unread(ctx, h, err))
	}
	parts, err := claim.Signed(request)
	if err != nil {
		return verified{}, unauthorized
	}

	ctx, cancel := context.WithTimeout(ctx, macTimeout)
	defer cancel()
	query := api.MacQuery{Secrets: h.secret, SecretForm: claim.SecretForm, Algorithm: claim.Algorithm, Signatures: claim.Signatures}
	mac, err := wire.Stream(ctx, d.wire, api.CheckMac, query, parts...)
	if err != nil {
		return verified{}, new(unavailable("the signature cannot be checked now: send the delivery again", err))
	}
	if !mac.Match {
		return verified{}, unauthorized
	}
	digest := sha256.New()
	for _, part := range parts {
		digest.Write(part)
	}
	return verified{request, hex.EncodeToString(digest.Sum(nil))}, nil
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
