package manager

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/sandbox/internal/provider"
)

func (m *manager) hold(ctx context.Context, hold api.SandboxHold) (api.SandboxState, error) {
	if err := checkName(hold.Name); err != nil {
		return api.SandboxState{}, err
	}
	lease := m.settings.Get().lease()
	state, err := m.renew(ctx, hold, time.Now().Add(lease))
	if err == nil && state.Phase == hold.Phase {
		state, err = m.awaitChange(ctx, hold.Name, state, min(api.HoldWait, lease/3))
	}
	if refusal, refused := errors.AsType[provider.Refusal](err); refused {
		slog.WarnContext(ctx, "refused a Sandbox", "sandbox", hold.Name, "reason", refusal.Error())
		outcomes.WithLabelValues("refused").Inc()
		state, err = api.SandboxState{Phase: api.SandboxFailed, Message: refusal.Error()}, nil
	}
	if err != nil {
		return state, unavailable(err)
	}
	state.LeaseMs = lease.Milliseconds()
	return state, nil
}

// renew extends the lease of a Sandbox that is not over, or creates one that is missing and asked for.
func (m *manager) renew(ctx context.Context, hold api.SandboxHold, until time.Time) (api.SandboxState, error) {
	sandbox, err := m.provider.Get(ctx, hold.Name)
	switch {
	case errors.Is(err, provider.ErrNotFound) && hold.Create != nil:
		err = m.create(service.WithRun(ctx, hold.Create.Run), hold.Name, *hold.Create, until)
	// One that still waits for capacity has had no life yet, and so has none to lose.
	case err == nil && (sandbox.Phase == api.SandboxPlacing || !isOver(sandbox)):
		if hold.Between && sandbox.LeaseEnd.After(until) {
			until = sandbox.LeaseEnd
		}
		err = m.provider.Renew(ctx, hold.Name, until)
	}
	if err != nil && !errors.Is(err, provider.ErrNotFound) {
		return api.SandboxState{}, err
	}
	return m.look(ctx, hold.Name)
}

func (m *manager) awaitChange(ctx context.Context, name string, state api.SandboxState, most time.Duration) (api.SandboxState, error) {
	wait, cancel := m.untilClosing(ctx, most)
	defer cancel()
	began := time.Now()
	if state.Phase == api.SandboxReady || state.Phase == api.SandboxPlacing {
		began = time.Time{} // No change is due soon.
	}
	for pause(wait, backOff(began)) {
		if now, err := m.look(ctx, name); err != nil || now.Phase != state.Phase || now.SandboxAddresses != state.SandboxAddresses {
			return now, err
		}
	}
	return m.look(ctx, name)
}

// look says how a Sandbox stands, and sees to it that a placed one is being attached.
func (m *manager) look(ctx context.Context, name string) (api.SandboxState, error) {
	sandbox, err := m.provider.Get(ctx, name)
	if errors.Is(err, provider.ErrNotFound) {
		return api.SandboxState{Phase: api.SandboxLost, Reason: api.LostGone, Message: "the Sandbox no longer exists"}, nil
	} else if err != nil {
		return api.SandboxState{}, err
	}
	state := api.SandboxState{Phase: sandbox.Phase, Reason: sandbox.Reason, Message: sandbox.Message}
	switch {
	case sandbox.Phase == api.SandboxFailed || sandbox.Phase == api.SandboxLost || sandbox.Phase == api.SandboxPlacing:
	case isExpired(sandbox):
		state = api.SandboxState{Phase: api.SandboxLost, Reason: api.LostExpired, Message: "nothing renewed the Sandbox's lease in time"}
	case !sandbox.Attached:
		if fetching := m.attach(ctx, sandbox).fetching.Load(); fetching != nil {
			state.Phase, state.Message = api.SandboxProvisioning, "fetching "+*fetching
		} else if sandbox.Phase == api.SandboxReady {
			state.Phase, state.Message = api.SandboxAttaching, "cloning the Repo Slots"
		}
	case sandbox.Phase == api.SandboxReady:
		state.SandboxAddresses = sandbox.Addresses
	}
	return state, nil
}

func isExpired(sandbox provider.Sandbox) bool { return time.Now().After(sandbox.LeaseEnd) }

func isOver(sandbox provider.Sandbox) bool {
	return sandbox.Phase == api.SandboxFailed || sandbox.Phase == api.SandboxLost || isExpired(sandbox)
}

func (m *manager) release(ctx context.Context, sandbox api.SandboxName) (api.None, error) {
	if err := checkName(sandbox.Name); err != nil {
		return api.None{}, err
	}
	if err := m.provider.Delete(ctx, sandbox.Name); err != nil {
		return api.None{}, unavailable(err)
	}
	slog.InfoContext(ctx, "released a Sandbox", "sandbox", sandbox.Name)
	return api.None{}, nil
}

func unavailable(err error) error {
	return api.Unavailable("sandbox-manager cannot reach its Sandboxes: see its log", err)
}

func checkName(name string) error {
	if !dnsLabel.MatchString(name) {
		return api.Errorf(http.StatusBadRequest, "the name of a Sandbox must be a DNS label, and %.80q is not", name)
	}
	return nil
}
