package effect

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/boot"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// stop bars an Effect whose state the run has left, and records whether its call may have gone out.
func (l *Ledger) stop(ctx context.Context, lease work.Lease, e db.Effect) error {
	ctx, span := startSpan(ctx, "stop", e)
	defer span.End()
	if e.Boot != "" && !l.bar(ctx, e) {
		e.MayHaveRun = true
	}
	recorded, err := l.Store.AbortEffect(ctx, db.AbortEffectParams{ID: e.ID, Lease: lease.Number, MayHaveRun: e.MayHaveRun})
	// A boot forgets what is confirmed, and would tell another holder of the row that it never ran.
	if recorded > 0 {
		l.confirm(context.WithoutCancel(ctx), e)
	}
	return err
}

// bar reports whether the boot promises that it never ran the Effect and never will.
func (l *Ledger) bar(ctx context.Context, e db.Effect) bool {
	request := api.EffectStop{ID: boot.AttemptID(e.ID, e.Attempt), Boot: e.Boot, NotAfter: e.NotAfter}
	for began := time.Now(); ; {
		answer, err := ask(ctx, l, e, opsOf(e).Stop, request)
		if err == nil || time.Since(began) > l.LostAfter || l.wentAway(ctx, e) || !store.Sleep(ctx, pause) {
			return answer.State == api.EffectNever
		}
	}
}
