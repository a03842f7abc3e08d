package effect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// A push's own ways to say that nothing was pushed.
const (
	outcomeRejected = "rejected"
	outcomeDiverged = "diverged"
)

// cannotStart is the exit code of a command that never began.
const cannotStart = 127

// notRun is a kind's own output for an Effect that was sent nowhere.
func notRun(kind, reason string) map[string]any {
	switch kind {
	case api.KindCommand:
		return map[string]any{"outcome": "exited", "code": int64(cannotStart), "tail": reason}
	case api.KindPush:
		return map[string]any{"outcome": outcomeRejected, "stage": "start", "reason": reason}
	default:
		return failure(outcomeRefused, reason)
	}
}

// locate gives the address of the program that runs an Effect in its Sandbox.
func (l *Ledger) locate(ctx context.Context, e db.Effect) (string, error) {
	at, err := sandbox.Keeper{Writer: l.Writer, Wire: l.Wire}.Locate(ctx, e.Sandbox)
	if api.Service(e.Placement) == api.SandboxEffector {
		return at.Effector, err
	}
	return at.Sandboxd, err
}

// wentAway reports whether the silent boot of a Sandbox's Effect is known to be gone. If the whole
// Sandbox is, the run has then heard so.
func (l *Ledger) wentAway(ctx context.Context, e db.Effect) bool {
	if e.Sandbox == "" {
		return false
	}
	address, err := l.locate(ctx, e)
	return errors.Is(err, sandbox.ErrLost) || err == nil && address != e.Address
}

// placeInSandbox names the boot of an Effect's program in the row, or gives the output of one that
// cannot be sent. It waits for a Sandbox that is starting again for as long as the Effect's timeout.
func (s *sender) placeInSandbox(ctx context.Context) (map[string]any, error) {
	patience := max(time.Duration(s.effect.TimeoutMs)*time.Millisecond, s.LostAfter)
	for began := time.Now(); ; {
		e := s.effect
		problem, err := s.prepare(ctx, &e)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, sandbox.ErrLost):
			return notRun(e.Kind, "the Sandbox is lost"), nil
		case problem != "":
			return notRun(e.Kind, problem), nil
		case err == nil:
			return nil, s.place(ctx, e)
		case time.Since(began) > patience:
			slog.WarnContext(ctx, "a Sandbox did not answer", "error", err)
			return notRun(e.Kind, fmt.Sprintf("the Sandbox has not answered for %s", patience)), nil
		}
		store.Sleep(ctx, 2*pause)
	}
}

// prepare fills in all that a start needs. A problem is for good, and an error may pass.
func (s *sender) prepare(ctx context.Context, e *db.Effect) (problem string, err error) {
	if e.Address, err = s.locate(ctx, *e); err != nil {
		return "", err
	} else if e.Address == "" {
		return "this Sandbox was made without a Sandbox Effector", nil
	}
	if problem, err = s.findCut(ctx); problem != "" || err != nil {
		return problem, err
	}
	if e.Kind == api.KindPush && e.Source == "" {
		if e.Source, problem, err = s.sourceOfPush(ctx, *e); problem != "" || err != nil {
			return problem, err
		}
	}
	boot, err := ask(ctx, s.Ledger, *e, opsOf(*e).Poll, api.BootQuery{})
	if err == nil && boot.Draining {
		err = errors.New("the Sandbox is stopping")
	}
	e.Boot, e.NotAfter = boot.ID, boot.Uptime+api.StartWindow.Milliseconds()
	return "", err
}

func (s *sender) startInSandbox(ctx context.Context, e db.Effect) (api.EffectState, error) {
	// After a takeover. A cut that was there for the first holder still is.
	if _, err := s.findCut(ctx); err != nil {
		return api.EffectState{}, err
	}
	start := startOf(e)
	if start.Cut = s.cut; e.Source != "" && s.cut != nil {
		start.Cut.Commit = e.Source
	}
	return ask(ctx, s.Ledger, e, opsOf(e).Start, start)
}
