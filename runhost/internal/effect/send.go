package effect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

var errLeaseLost = errors.New("the row has another holder")

// sender is one holder's work on one intent.
type sender struct {
	*Ledger
	site   site
	lease  work.Lease
	effect db.Effect
	// reached is true unless it is certain that no start has reached the row's boot.
	reached bool
	// heard is when that boot last answered.
	heard   time.Time
	backOff time.Duration
}

func (s *sender) run(ctx context.Context) error {
	ctx, span := startSpan(ctx, "effect", s.effect)
	defer span.End()
	if len(s.effect.Request) == 0 { // A new epoch took it away.
		if s.effect.Boot != "" {
			s.outlast(ctx, s.effect) // So that no command runs on beside the Machine's next try.
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return s.settle(ctx, failure(outcomeUnknown, "the database was restored while this Effect was open, and the call may have gone out"))
	}
	if len(s.effect.Request) > api.MaxEffectRequest {
		return s.settle(ctx, notRun(s.effect.Kind, fmt.Sprintf("the request is larger than %d bytes", api.MaxEffectRequest)))
	}
	if s.effect.Waits && s.effect.Boot == "" {
		if err := s.AwaitStopped(ctx, s.effect); err != nil {
			return err
		}
	}
	s.heard = time.Now()
	for {
		output, err := s.try(ctx)
		switch {
		case errors.Is(err, errLeaseLost):
			return nil
		case err != nil:
			return err
		case output != nil:
			return s.settle(ctx, output)
		}
	}
}

// try sends the start once. With neither an output nor an error, it is to be called again.
func (s *sender) try(ctx context.Context) (output map[string]any, err error) {
	e := s.effect
	if e.Boot == "" {
		if output, err := s.site.find(ctx, &e); output != nil || err != nil {
			return output, err
		}
		return nil, s.place(ctx, e)
	}
	answer, err := s.site.start(ctx, e, !s.reached)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	switch {
	case answer.State == api.EffectSettled:
		return readOutput(answer.Output), nil
	case answer.State == api.EffectRunning:
		s.reached, s.heard = true, time.Now()
		return nil, nil
	case answer.State == api.EffectNever:
		store.Sleep(ctx, pause) // The boot may be draining, which the next poll shows.
		return nil, s.move(ctx)
	case !s.reached && (full(err) || answer.State == api.EffectNoRoom):
		return nil, s.standBack(ctx)
	case !s.reached && (answer.State == api.EffectOtherBoot || notTaken(err)):
		s.Boots.Avoid(e)
		slog.WarnContext(ctx, "an effector did not take an Effect, so another is asked", "state", answer.State, "error", err)
		store.Sleep(ctx, pause)
		return nil, s.move(ctx)
	case answer.State == api.EffectOtherBoot || time.Since(s.heard) > s.site.patience(e) || s.site.gone(ctx, e):
		return s.lost(ctx)
	default:
		s.reached = true
		store.Sleep(ctx, pause)
		return nil, nil
	}
}

// notTaken reports whether a start certainly began nothing: it got no connection, or the boot refused it.
func notTaken(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return errors.Is(err, wire.ErrNotSent) || refused && refusal.Status == http.StatusBadRequest
}

func full(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return refused && refusal.Status == http.StatusServiceUnavailable
}

// lost decides for a row whose boot may have run it and is gone.
func (s *sender) lost(ctx context.Context) (map[string]any, error) {
	s.Boots.Avoid(s.effect)
	if !s.effect.Idempotent {
		return failure(outcomeUnknown, s.site.whyUnknown()), nil
	}
	s.effect.MayHaveRun = true
	return nil, s.move(ctx)
}

// standBack waits, longer each time, while the boot has no room for the Effect's target.
func (s *sender) standBack(ctx context.Context) error {
	if err := s.move(ctx); err != nil {
		return err
	}
	s.backOff = min(max(2*s.backOff, pause), maxBackOff)
	store.Sleep(ctx, s.backOff/2+rand.N(s.backOff/2))
	return nil
}

// move takes the Effect from its boot, and the next try finds another. Meanwhile the row names none,
// so that no crash can leave it in doubt.
func (s *sender) move(ctx context.Context) error {
	e := s.effect
	e.Boot, e.Address, e.NotAfter = "", "", 0
	return s.place(ctx, e)
}

// place writes where the Effect goes next. Only the current lease can, so a holder that was paused
// and overtaken cannot send the Effect to a second boot.
func (s *sender) place(ctx context.Context, e db.Effect) error {
	e.Attempt++
	moved, err := s.Store.MoveEffect(ctx, db.MoveEffectParams{
		ID: e.ID, Lease: s.lease.Number, Attempt: e.Attempt, Boot: e.Boot, Address: e.Address, NotAfter: e.NotAfter, MayHaveRun: e.MayHaveRun,
		Source: e.Source,
	})
	if err != nil {
		return err
	}
	if moved == 0 {
		return errLeaseLost
	}
	s.effect, s.reached, s.heard = e, false, time.Now()
	return nil
}
