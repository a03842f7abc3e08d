package effect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/boot"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// inSandbox is the [site] of an Effect that sandboxd or the Sandbox Effector runs.
type inSandbox struct {
	*Ledger
	id      string
	program api.Service
	client  *wire.Client
	ops     api.EffectOps
	// cut goes with each start to the Sandbox Effector.
	cut *api.Cut
	// last is the latest push of the cut's branch.
	last db.LastPushesRow
}

func (l *Ledger) sandboxOf(e db.Effect) *inSandbox {
	s := &inSandbox{
		Ledger: l, id: e.Sandbox, program: api.Service(e.Placement),
		client: l.Wire.Sandbox(step.SandboxName(e.Sandbox)), ops: api.SandboxdEffects,
	}
	if s.program == api.SandboxEffector {
		s.ops = api.SandboxEffectorEffects
	}
	return s
}

// locate gives the address of the program.
func (s *inSandbox) locate(ctx context.Context) (string, error) {
	at, err := s.Keeper.Locate(ctx, s.id)
	if s.program == api.SandboxEffector {
		return at.Effector, err
	}
	return at.Sandboxd, err
}

// find waits for a Sandbox that is starting again for as long as the Effect's timeout.
func (s *inSandbox) find(ctx context.Context, e *db.Effect) (map[string]any, error) {
	patience := max(time.Duration(e.TimeoutMs)*time.Millisecond, s.LostAfter)
	for began := time.Now(); ; {
		prepared := *e
		problem, err := s.prepare(ctx, &prepared)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, sandbox.ErrLost):
			return notRun(e.Kind, "the Sandbox is lost"), nil
		case problem != "":
			return notRun(e.Kind, problem), nil
		case err == nil:
			*e = prepared
			return nil, nil
		case time.Since(began) > patience:
			slog.WarnContext(ctx, "a Sandbox did not answer", "error", err)
			return notRun(e.Kind, fmt.Sprintf("the Sandbox has not answered for %s", patience)), nil
		}
		store.Sleep(ctx, 2*pause)
	}
}

// prepare fills in all that a start needs. A problem is for good, and an error may pass.
func (s *inSandbox) prepare(ctx context.Context, e *db.Effect) (problem string, err error) {
	if e.Address, err = s.locate(ctx); err != nil {
		return "", err
	} else if e.Address == "" {
		return "this Sandbox was made without a Sandbox Effector", nil
	}
	if problem, err = s.findCut(ctx, *e); problem != "" || err != nil {
		return problem, err
	}
	if e.Kind == api.KindPush && e.Source == "" {
		if e.Source, problem, err = s.sourceOfPush(ctx, *e); problem != "" || err != nil {
			return problem, err
		}
	}
	ready, err := ask(ctx, s.client, e.Address, s.ops.Poll, api.BootQuery{})
	if err == nil && ready.Draining {
		err = errors.New("the Sandbox is stopping")
	}
	e.Boot, e.NotAfter = ready.ID, ready.Uptime+api.StartWindow.Milliseconds()
	return "", err
}

func (s *inSandbox) start(ctx context.Context, e db.Effect, _ bool) (api.EffectState, error) {
	// After a takeover. A cut that was there for the first holder still is.
	if _, err := s.findCut(ctx, e); err != nil {
		return api.EffectState{}, err
	}
	start := startOf(e)
	if start.Cut = s.cut; e.Source != "" && s.cut != nil {
		start.Cut.Commit = e.Source
	}
	return ask(ctx, s.client, e.Address, s.ops.Start, start)
}

func (s *inSandbox) stop(ctx context.Context, e db.Effect) (api.EffectState, error) {
	return ask(ctx, s.client, e.Address, s.ops.Stop, stopOf(e))
}

func (s *inSandbox) confirm(ctx context.Context, e db.Effect) {
	if e.Boot != "" {
		// One that this misses is forgotten with its Sandbox.
		_, _ = ask(ctx, s.client, e.Address, s.ops.Poll, api.BootQuery{Confirm: []string{boot.AttemptID(e.ID, e.Attempt)}})
	}
}

// patience includes the Effect's whole timeout, so that no command runs on beside the try that its
// Machine makes after unknown.
func (s *inSandbox) patience(e db.Effect) time.Duration {
	return s.LostAfter + time.Duration(e.TimeoutMs)*time.Millisecond
}

// gone asks sandbox-manager. If the whole Sandbox is lost, the run has then heard so.
func (s *inSandbox) gone(ctx context.Context, e db.Effect) bool {
	address, err := s.locate(ctx)
	return errors.Is(err, sandbox.ErrLost) || err == nil && address != e.Address
}

func (*inSandbox) whyUnknown() string {
	return "the Sandbox was lost or started again while this Effect was open, and it may have run"
}
