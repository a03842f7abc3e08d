package effect

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// AwaitStopped returns once no call that the run has stopped is going on, or can still begin. Each
// ends within its timeout, and a boot that stays silent counts as gone.
func (l *Ledger) AwaitStopped(ctx context.Context, waiting db.Effect) error {
	ctx, span := startSpan(ctx, "wait", waiting)
	defer span.End()
	stopped, err := l.Store.StoppedEffects(ctx, waiting.RunID)
	if err != nil {
		return err
	}
	gone := map[string]bool{}
	for _, e := range stopped {
		gone[e.Boot] = gone[e.Boot] || !l.outlast(ctx, e)
	}
	return ctx.Err()
}

// outlast waits for one stopped call to end, and reports whether its boot is still there.
func (l *Ledger) outlast(ctx context.Context, e db.Effect) bool {
	at := l.siteOf(e)
	for heard := time.Now(); time.Since(heard) <= l.LostAfter; {
		switch answer, err := at.stop(ctx, e); {
		case err == nil && answer.State != api.EffectRunning:
			return answer.State != api.EffectOtherBoot
		case err == nil:
			heard = time.Now()
		case at.gone(ctx, e):
			return false
		}
		if !store.Sleep(ctx, pause) {
			break
		}
	}
	return false
}
