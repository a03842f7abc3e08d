// Package sandbox is runhost's side of Workspaces: it has sandbox-manager make, lease and delete
// each run's Sandboxes, and tells the run how they stand.
package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

const (
	// maxRenewPeriod bounds how late a parked run hears that its Sandbox is lost.
	maxRenewPeriod = 30 * time.Second
	// answerTimeout is how long sandbox-manager has to answer, beyond any wait that was asked of it.
	answerTimeout = 5 * time.Second
	// lastHold is how long a hold may still be under way, and make a Sandbox that has just been deleted.
	lastHold = api.HoldWait + answerTimeout
	// releaseTimeout allows for deleting a large work folder.
	releaseTimeout = 20 * time.Second
	// pause is the wait before a sandbox-manager that did not answer is asked again.
	pause = time.Second
	// maxMessage bounds the words about a Sandbox that a run keeps.
	maxMessage = 2000
)

// order ranks the phases. A run hears only of one that is later than the last it heard.
var order = map[string]int{
	api.SandboxPlacing: 1, api.SandboxProvisioning: 2, api.SandboxAttaching: 3, api.SandboxReady: 4, api.SandboxFailed: 5, api.SandboxLost: 5,
}

var (
	tracer      = otel.Tracer("jr2.local/runhost/sandbox")
	phasesTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_workspace_phases_total", Help: "Phases of Sandboxes that runs have heard of, such as ready and lost.",
	}, []string{"phase"})
)

// Keeper works on the rows of the Sandboxes' queue.
type Keeper struct {
	*step.Writer
	Wire *wire.Client
}

func over(phase string) bool { return phase == api.SandboxFailed || phase == api.SandboxLost }

// Tend is the queue's handler.
func (k Keeper) Tend(ctx context.Context, lease work.Lease) error {
	row, err := k.Store.GetSandbox(ctx, lease.ID)
	if store.NotFound(err) {
		return k.release(ctx, lease, db.Sandbox{ID: lease.ID, Name: step.SandboxName(lease.ID)}) // Its run is erased.
	} else if err != nil {
		return err
	}
	ctx = service.WithRun(ctx, row.RunID.String())
	switch {
	case over(row.Phase):
		return k.release(ctx, lease, row)
	case row.State == step.SandboxHeld:
		return k.renew(ctx, lease, row)
	case row.State == step.SandboxLeft && row.Keep && row.KeptUntil == nil:
		return k.keep(ctx, lease, row)
	case row.State == step.SandboxLeft && row.Keep && row.KeptUntil.After(k.Store.Now()):
		return k.Sandboxes.Postpone(ctx, lease, *row.KeptUntil) // The replica that kept it died before it could.
	default:
		return k.release(ctx, lease, row)
	}
}

// renew holds a Sandbox once, and tells the run if it has moved on.
func (k Keeper) renew(ctx context.Context, lease work.Lease, row db.Sandbox) error {
	hold := api.SandboxHold{Name: row.Name}
	if !row.Placed {
		if err := json.Unmarshal(row.Spec, &hold.Create); err != nil {
			return fmt.Errorf("read the spec of %s: %w", row.Name, err)
		}
	}
	if row.Phase != api.SandboxReady {
		var span trace.Span
		ctx, span = startSpan(ctx, row.Phase, row)
		defer span.End()
		hold.Phase = row.Phase
	}
	state, err := k.hold(ctx, hold)
	if err != nil {
		slog.WarnContext(ctx, "a Sandbox's lease could not be renewed", "sandbox", row.Name, "error", err)
		return k.Sandboxes.Postpone(ctx, lease, k.Store.Now().Add(pause))
	}
	if order[state.Phase] > order[row.Phase] {
		// The commit takes this row from its holder, which must not cut it short.
		return k.report(context.WithoutCancel(ctx), row, state)
	}
	if err := k.note(ctx, row, state); err != nil {
		return err
	}
	wait := pause / 10 // The hold itself has waited.
	if row.Phase == api.SandboxReady {
		period := min(time.Duration(state.LeaseMs)*time.Millisecond/6, maxRenewPeriod)
		wait = max(wait, period-rand.N(period/5+1))
	}
	defer k.endServers(ctx, row, state)
	return k.Sandboxes.Postpone(ctx, lease, k.Store.Now().Add(wait))
}

func (k Keeper) hold(ctx context.Context, hold api.SandboxHold) (api.SandboxState, error) {
	patience := answerTimeout
	if hold.Phase != "" {
		patience += api.HoldWait
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	state, err := wire.Call(ctx, k.Wire, api.HoldSandbox, hold)
	state.Message = fmt.Sprintf("%.*s", maxMessage, state.Message)
	return state, err
}

// report gives the run a later phase of its Sandbox, unless it has heard of it or has left.
func (k Keeper) report(ctx context.Context, row db.Sandbox, state api.SandboxState) error {
	heard := false
	_, err := k.Apply(ctx, step.Act{Run: row.RunID, Key: step.NewKey(), Decide: func(d *step.Draft) error {
		// These two columns change only with a step, so the run's version covers this read.
		now, err := k.Store.GetSandbox(ctx, row.ID)
		if heard = err == nil && now.State == step.SandboxHeld && order[state.Phase] > order[now.Phase]; !heard {
			return err
		}
		move := step.Move{
			Cause: api.CauseSandbox, Record: step.Record{Type: "workspace." + state.Phase},
			Event:  machine.Report{ID: row.ID, Phase: state.Phase, Reason: state.Reason, Message: state.Message},
			Fields: map[string]any{"workspace": row.Name},
		}
		if over(state.Phase) {
			move.Fields["reason"], move.Fields["message"] = cmp.Or(state.Reason, state.Phase), state.Message
		}
		if err := d.Step(move); err != nil {
			return err
		}
		d.Add(store.Statement((*db.Queries).SetSandboxPhase, db.SetSandboxPhaseParams{
			ID: row.ID, Phase: state.Phase, Message: []byte(state.Message), Addresses: encode(state.SandboxAddresses),
		}))
		if state.Phase == api.SandboxReady {
			d.TendSandbox(step.RenewalLane, row.ID)
		} else {
			d.TendSandbox(row.Workflow, row.ID)
		}
		return nil
	}})
	if errors.Is(err, machine.ErrNotRunning) || errors.Is(err, machine.ErrEnded) {
		return nil // A timer that was due has left the Workspace.
	}
	if err == nil && heard {
		phasesTotal.WithLabelValues(state.Phase).Inc()
	}
	return err
}

// note stores what has changed within a phase, such as why it waits, or the addresses after a restart.
func (k Keeper) note(ctx context.Context, row db.Sandbox, state api.SandboxState) error {
	addresses := encode(state.SandboxAddresses)
	if state.Message == string(row.Message) && string(addresses) == string(row.Addresses) {
		return nil
	}
	return k.Store.NoteSandbox(ctx, db.NoteSandboxParams{ID: row.ID, Phase: row.Phase, Message: []byte(state.Message), Addresses: addresses})
}

// keep gives a Sandbox that its run has left one last lease.
func (k Keeper) keep(ctx context.Context, lease work.Lease, row db.Sandbox) error {
	state, err := k.hold(ctx, api.SandboxHold{Name: row.Name})
	if err != nil && !k.retired(err) {
		return err
	}
	if err != nil || over(state.Phase) || !row.Placed {
		return k.release(ctx, lease, row)
	}
	until := k.Store.Now().Add(time.Duration(state.LeaseMs) * time.Millisecond)
	if err := k.Store.KeepSandboxUntil(ctx, &until, row.ID); err != nil {
		return err
	}
	defer k.endServers(ctx, row, state)
	return k.Sandboxes.Postpone(ctx, lease, until)
}

func (k Keeper) release(ctx context.Context, lease work.Lease, row db.Sandbox) error {
	ctx, span := startSpan(ctx, "teardown", row)
	defer span.End()
	if err := k.delete(ctx, row); err != nil {
		return err
	}
	if !row.Placed && row.State == step.SandboxLeft {
		return k.Sandboxes.Postpone(ctx, lease, k.Store.Now().Add(lastHold))
	}
	return k.Sandboxes.Finish(ctx, lease)
}

func (k Keeper) delete(ctx context.Context, row db.Sandbox) error {
	call, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	if _, err := wire.Call(call, k.Wire, api.ReleaseSandbox, api.SandboxName{Name: row.Name}); err != nil && !k.retired(err) {
		return api.Unavailable("sandbox-manager did not delete the Sandbox: try again", err)
	}
	return k.Store.ForgetSandbox(ctx, row.ID)
}

// retired reports whether sandbox-manager is away because no Workflow needs it any more. What it
// has left behind ends with its lease.
func (k Keeper) retired(err error) bool {
	current := k.Catalog.Latest()
	return errors.Is(err, wire.ErrNotSent) && current != nil &&
		!slices.ContainsFunc(slices.Collect(maps.Values(current.Workflows)), func(m *def.Machine) bool { return m.HasWorkspaces })
}

func startSpan(ctx context.Context, stage string, row db.Sandbox) (context.Context, trace.Span) {
	return tracer.Start(step.Resume(ctx, row.Trace), "workspace "+stage, trace.WithAttributes(
		service.RunAttribute.String(row.RunID.String()), attribute.String("jr2.sandbox", row.Name)))
}

func encode(addresses api.SandboxAddresses) []byte {
	data, _ := json.Marshal(addresses) // It holds only text.
	return data
}
