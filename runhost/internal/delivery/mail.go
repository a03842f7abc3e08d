package delivery

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// Mail is how a Gate with `since` hears a delivery that came before it opened.
//
// The opening reads the mail under its key, and the delivery reads the Gates under it, both outside
// any transaction. Each then commits under a lock on that key, and only if what it read is still
// all there is. So whichever commits second has seen the first.

// maxOffered bounds the earlier deliveries that one opening is offered.
const maxOffered = 1000

func (k slotKey) lock() int64 {
	digest := sha256.Sum256([]byte(k.listener + "\x00" + k.key))
	return int64(binary.BigEndian.Uint64(digest[:]))
}

// mail files the delivery under the keys of the slots that have `since`.
func (f *fanIn) mail(at time.Time) (change store.Change) {
	keys := f.keeping()
	if len(keys) == 0 {
		return change
	}
	listeners, digests := columns(keys)
	change = store.Statement((*db.Queries).InsertMail, db.InsertMailParams{Listener: listeners, Key: digests, At: at, Delivery: f.row.ID})
	for _, k := range keys {
		change.Locks = append(change.Locks, k.lock())
	}
	return change
}

// expectOnly fails a commit if a Gate with `since` has opened under the delivery's keys, beside these.
func (f *fanIn) expectOnly(gates []openGate) store.Change {
	known := db.ExpectGatesParams{Known: []string{}}
	if known.Listener, known.Key = columns(f.keeping()); len(known.Key) == 0 {
		return store.Change{}
	}
	for _, g := range gates {
		known.Known = append(known.Known, g.Opening)
	}
	return store.Premise((*db.Queries).ExpectGates, known)
}

// CatchUp offers their mail to the Gates that a draft has opened, and to those that open in turn.
func (d Door) CatchUp(ctx context.Context, draft *step.Draft) error {
	for open, ok := draft.NextOpened(); ok; open, ok = draft.NextOpened() {
		opening, _ := gate.Of(open)
		if from, keeps := opening.Since.From(draft.StartedAt, draft.Now); keeps {
			key := slotKey{listener: step.ListenerID(draft.Workflow, opening.Listener), key: opening.Key}
			if err := d.offerMail(ctx, draft, open, key, from); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d Door) offerMail(ctx context.Context, draft *step.Draft, open machine.Invocation, key slotKey, from time.Time) error {
	digest := step.KeyDigest(key.key)
	mail, err := d.Store.ListMail(ctx, db.ListMailParams{RunID: draft.ID, Listener: key.listener, Key: digest, Since: from})
	if err != nil {
		return err
	}
	premise := store.Premise((*db.Queries).ExpectMail, db.ExpectMailParams{Listener: key.listener, Key: digest, Since: from, Count: int64(len(mail))})
	premise.Locks = []int64{key.lock()}
	draft.Add(premise)
	draft.Add(store.Statement((*db.Queries).InsertMailbox, db.InsertMailboxParams{RunID: draft.ID, Listener: key.listener, Key: digest, Since: from}))

	offered := 0
	for _, m := range mail {
		if _, still := draft.Live(open.ID); !still || offered == maxOffered {
			break
		}
		if m.Taken || draft.Took(m.Origin) {
			continue
		}
		offered++
		row, err := d.Store.GetDelivery(ctx, m.Delivery)
		if store.NotFound(err) || err == nil && len(row.Payload) == 0 {
			return store.ErrConflict // Its retention has just ended, or a purge has erased it.
		} else if err != nil {
			return err
		}
		e, err := d.newEvent(row)
		if err != nil {
			return err
		}
		// One that the Gate ignores or refuses is passed over.
		if _, err := e.give(draft, open); err == nil {
			draft.Add(store.Statement((*db.Queries).NoteLateTake, db.NoteLateTakeParams{ID: row.ID, Gate: open.Address, RunID: draft.ID}))
		}
	}
	return nil
}
