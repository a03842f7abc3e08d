package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/step"
)

func (h *Host) pick(ctx context.Context, p api.Pick) (receipt api.Receipt, err error) {
	t, err := h.hold(ctx, p.Lease)
	if err != nil {
		return receipt, err
	}
	err = h.take(ctx, t, p)
	_, bad := errors.AsType[*machine.InputError](err)
	if _, refused := errors.AsType[*machine.RefusedError](err); bad || refused {
		receipt.Refused, err = err.Error(), nil
	}
	if err != nil {
		return receipt, over(err)
	}

	if t.live, err = h.find(ctx, p.Lease.Turn); errors.Is(err, errOver) {
		return api.Receipt{TurnOver: true}, nil
	} else if err != nil {
		return receipt, err
	}
	receipt.Surface, err = h.surface(ctx, t)
	return receipt, err
}

// take commits a pick under the name of its entry, so that a second copy is found and not taken.
func (h *Host) take(ctx context.Context, t held, p api.Pick) error {
	decoded, err := value.Decode(p.Payload)
	payload, ok := decoded.(map[string]any)
	if !ok {
		return &machine.InputError{Message: fmt.Sprint("the arguments must be a JSON object: ", cmp.Or(err, errors.New("these are not")))}
	}
	seq := strconv.FormatInt(p.Seq, 10)
	_, err = h.Apply(ctx, step.Act{Run: t.run.ID, Key: step.KeyOf("pick", t.Conversation, seq).Repeated(), Decide: func(d *step.Draft) error {
		return d.Step(step.Move{
			Cause: api.CausePick, Fields: payload, Record: step.Record{Type: p.Event, Agent: t.Agent},
			Event: machine.Pick{From: t.inv.ID, ID: seq, Type: p.Event, Payload: payload},
		})
	}})
	return err
}

func (h *Host) fault(ctx context.Context, f api.TurnFault) (api.None, error) {
	t, err := h.hold(ctx, f.Lease)
	if err != nil {
		return api.None{}, err
	}
	_, err = h.Apply(ctx, step.Act{Run: t.run.ID, Key: step.KeyOf("fault", t.inv.ID), Decide: func(d *step.Draft) error {
		return d.Step(step.Move{
			Cause: api.CauseFault, Event: machine.PartyFault{From: t.inv.ID, Reason: f.Reason},
			Record: step.Record{Type: "agent.fault", Agent: t.Agent}, Fields: map[string]any{"reason": f.Reason},
		})
	}})
	return api.None{}, over(err)
}

// over tells a harness that something else ended its Turn first.
func over(err error) error {
	if errors.Is(err, machine.ErrNotRunning) || errors.Is(err, machine.ErrEnded) {
		return errOver
	}
	return err
}
