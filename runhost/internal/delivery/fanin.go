package delivery

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// maxListed bounds each list of an outcome. Further Gates are only counted.
const maxListed = 1000

// fanIn is one delivery on its way to the Gates.
type fanIn struct {
	door
	row    db.Delivery
	sender caller.Record
	heard  gate.Delivery
}

type openGate = db.FindListeningGatesRow

func (d door) newFanIn(row db.Delivery) (*fanIn, error) {
	payload, err := value.Decode(row.Payload)
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "the payload is not usable JSON: %v", err)
	}
	sender := caller.Record{Via: caller.ViaHook, Name: row.Hook, OnBehalfOf: row.OnBehalfOf}
	d.Settings.Get().Recognize(&sender, row.Kind+":"+row.OnBehalfOf)
	return &fanIn{d, row, sender, gate.Delivery{Kind: row.Kind, Key: row.Key, Payload: payload, Caller: step.Sender(sender)}}, nil
}

// find returns the open Gates that may hear the delivery and that it has not reached, in the order
// of their openings. Each live Assembly's own handlers compute the keys for its runs.
func (f *fanIn) find(ctx context.Context, openedBy time.Time, limit int64) ([]openGate, error) {
	hashes, err := f.Store.LiveAssemblies(ctx)
	if err != nil {
		return nil, err
	}
	if len(hashes) == 0 {
		return nil, assembly.ErrNone
	}
	query := db.FindListeningGatesParams{OpenedBy: openedBy, After: f.row.Reached, Page: limit}
	for _, hash := range hashes {
		live, err := f.Catalog.Get(ctx, hash)
		if err != nil {
			return nil, err
		}
		f.addKeys(&query, live)
	}
	if len(query.Key)+len(query.Unkeyed) == 0 {
		return nil, nil
	}
	gates, err := f.Store.FindListeningGates(ctx, query)
	slices.SortFunc(gates, func(a, b openGate) int { return cmp.Compare(a.Opening, b.Opening) })
	return slices.Compact(gates), err
}

func (f *fanIn) addKeys(query *db.FindListeningGatesParams, live *assembly.Assembly) {
	may := f.Settings.Get().Hooks[f.row.Hook].Answer
	for workflow, listeners := range live.Listeners {
		if !may.Opens(workflow) {
			continue
		}
		for _, listener := range listeners {
			id := step.ListenerID(live.Hash, workflow, listener.ID)
			keys, all := listener.Keys(f.heard)
			if all {
				query.Unkeyed = append(query.Unkeyed, id)
				continue
			}
			for _, key := range keys {
				query.Listener, query.Key = append(query.Listener, id), append(query.Key, step.KeyDigest(key))
			}
		}
	}
}

// commit gives the delivery to some Gates. Their steps commit with what record makes of the
// outcome, which builds on the one so far.
func (f *fanIn) commit(ctx context.Context, gates []openGate, outcome api.Outcome, record func(api.Outcome) store.Change) (api.Outcome, error) {
	ids := make([]uuid.UUID, len(gates))
	for i, g := range gates {
		ids[i] = g.RunID
	}
	unlock, err := f.Lock(ctx, slices.Clone(ids)...)
	if err != nil {
		return outcome, err
	}
	defer unlock()
	runs, err := f.LoadAll(ctx, ids)
	if err != nil {
		return outcome, err
	}

	var drafts []*step.Draft
	for _, g := range gates {
		if runs[g.RunID] == nil {
			continue
		}
		// An opening starts with its run's id, so one run's Gates are next to each other.
		if len(drafts) == 0 || drafts[len(drafts)-1].ID != g.RunID {
			draft, err := f.Draft(ctx, runs[g.RunID])
			if err != nil {
				return outcome, err
			}
			drafts = append(drafts, draft)
		}
		if err := f.offer(ctx, drafts[len(drafts)-1], g.Opening, &outcome); err != nil {
			return outcome, err
		}
	}
	return outcome, f.Commit(ctx, record(outcome), drafts...)
}

// offer lets one Gate hear the delivery, if it is still open.
func (f *fanIn) offer(ctx context.Context, d *step.Draft, opening string, outcome *api.Outcome) error {
	live := d.State.Invocations(d.Machine)
	i := slices.IndexFunc(live, func(inv machine.Invocation) bool { return inv.ID == opening })
	if i < 0 {
		return nil
	}
	open := live[i]
	// A take is unique to its delivery, run and Gate, however often that Gate opens.
	d.Key = step.KeyOf(f.row.ID.String(), open.Address)
	if f.row.Reached != "" {
		if _, taken, err := f.Find(ctx, d.ID, d.Key); taken || err != nil {
			return err
		}
	}

	event, heard, err := gate.Hear(open, f.heard)
	if !heard && err == nil {
		outcome.Ignored++
		return nil
	}
	move := step.AnswerMove(open, f.sender, event.Type, event.Payload)
	move.Record.Delivery = f.row.Delivery
	if err == nil {
		err = d.Step(move)
	}
	if err == nil {
		outcome.Delivered = list(outcome, outcome.Delivered, api.Taken{Run: d.Info.ID, Workflow: d.Workflow, Gate: open.Address, Event: event.Type})
		return nil
	}
	reason := fmt.Sprintf("%.500s", err)
	outcome.Refused = list(outcome, outcome.Refused, api.Refusal{Run: d.Info.ID, Gate: open.Address, Event: event.Type, Reason: reason})
	return d.Note(step.Move{Cause: api.CauseRefusal, Record: move.Record, Fields: map[string]any{"reason": reason}})
}

func list[T any](outcome *api.Outcome, items []T, item T) []T {
	if len(items) >= maxListed {
		outcome.Unlisted++
		return items
	}
	return append(items, item)
}
