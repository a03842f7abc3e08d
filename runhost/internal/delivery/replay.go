package delivery

import (
	"net/http"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// replay sends a logged delivery through today's handlers. A Gate that has taken it is passed over.
func (d Door) replay(r *service.Request) (api.Outcome, error) {
	ctx, hook, delivery := r.Context(), r.Var("hook"), r.Var("delivery")
	id, err := d.Store.FindClaim(ctx, db.FindClaimParams{Hook: hook, Delivery: delivery, Digest: delivery})
	var row db.Delivery
	if err == nil {
		row, err = d.Store.GetDelivery(ctx, id)
	}
	switch {
	case store.NotFound(err):
		return api.Outcome{}, api.Errorf(http.StatusNotFound, "the log of Hook %q has no delivery %q that reached its handlers", hook, delivery)
	case err != nil:
		return api.Outcome{}, err
	case len(row.Payload) == 0:
		return api.Outcome{}, api.Errorf(http.StatusConflict, "a purge has erased the delivery's content")
	case d.Settings.Get().Hooks[hook].Kind != row.Kind:
		return api.Outcome{}, api.Errorf(http.StatusConflict, "jr2.yaml no longer has a Hook %q of the kind %s", hook, row.Kind)
	}

	row.ID, row.At, row.Claimed, row.Line, row.Reached = uuid.New(), d.Store.Now(), false, "", ""
	a := newArrival(row)
	a.with.Audit = append(a.with.Audit, audit.Row(api.AuditEntry{
		Act: api.ActReplay, At: row.At, Caller: r.Caller.Record, Hook: hook, Delivery: row.Delivery,
	}))
	return d.take(ctx, a)
}
