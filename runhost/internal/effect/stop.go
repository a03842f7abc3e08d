package effect

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// stop bars an Effect whose state the run has left, and records whether its call may have gone out.
func (l *Ledger) stop(ctx context.Context, lease work.Lease, e db.Effect) error {
	ctx, span := startSpan(ctx, "stop", e)
	defer span.End()
	at := l.siteOf(e)
	if e.Boot != "" && !l.bar(ctx, at, e) {
		e.MayHaveRun = true
	}
	recorded, err := l.Store.AbortEffect(ctx, db.AbortEffectParams{ID: e.ID, Lease: lease.Number, MayHaveRun: e.MayHaveRun})
	// A boot forgets what is confirmed, and would tell another holder of the row that it never ran.
	if recorded > 0 {
		at.confirm(context.WithoutCancel(ctx), e)
	}
	return err
}

// bar reports whether the boot promises that it never ran the Effect and never will.
func (l *Ledger) bar(ctx context.Context, at site, e db.Effect) bool {
	for began := time.Now(); ; {
		answer, err := at.stop(ctx, e)
		if err == nil || time.Since(began) > l.LostAfter || at.gone(ctx, e) || !store.Sleep(ctx, pause) {
			return answer.State == api.EffectNever
		}
	}
}
