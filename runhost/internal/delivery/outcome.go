package delivery

import (
	"context"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// readOutcome serves [api.ReadOutcome].
func (d Door) readOutcome(ctx context.Context, in api.Delivery) (api.Outcome, error) {
	claim, err := d.Store.FindClaim(ctx, db.FindClaimParams{Hook: in.Hook, Delivery: in.ID, Digest: in.Digest})
	if store.NotFound(err) {
		return api.Outcome{}, api.Errorf(http.StatusNotFound, "the Hook has taken no such delivery")
	} else if err != nil {
		return api.Outcome{}, err
	}
	return d.outcome(ctx, claim)
}
