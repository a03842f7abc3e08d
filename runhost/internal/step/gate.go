package step

import (
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/store/db"
)

// AnswerMove returns the Move of a Caller's answer to an open Gate.
func AnswerMove(open machine.Invocation, by caller.Record, event string, payload map[string]any) Move {
	entry := api.AuditEntry{Act: api.ActAnswer, Event: event, Payload: JSON(payload)}
	if opening, _ := gate.Of(open); opening.Meta != nil {
		entry.Meta = JSON(opening.Meta)
	}
	return Move{
		Cause: api.CauseAnswer, Fields: payload, Audit: entry,
		Event:  machine.Send{From: open.ID, Type: event, Payload: payload, Sender: Sender(by)},
		Record: Record{Type: event, Sender: &by, Gate: open.Address, GateName: open.Name, Opening: open.ID},
	}
}

func (d *Draft) open(started machine.Invocation, opening gate.Opening) {
	row := db.Gate{Opening: started.ID, RunID: d.ID, Workflow: d.Workflow, Name: opening.Name, OpenedAt: d.Now}
	if opening.Listener != "" {
		row.Listener, row.Key = ListenerID(d.Workflow, opening.Listener), KeyDigest(opening.Key)
		d.opened = append(d.opened, started)
	}
	if opening.Looks {
		d.change.Scheduled = append(d.change.Scheduled, d.writer.Looks.Due(d.Workflow, started.ID, d.Now))
	}
	d.change.Opened = append(d.change.Opened, row)
	d.OpenGates++
}

func (d *Draft) close(stopped machine.Invocation, opening gate.Opening) {
	if opening.Looks {
		d.change.Dropped = append(d.change.Dropped, d.writer.Looks.Row(stopped.ID))
	}
	d.change.Closed = append(d.change.Closed, stopped.ID)
	d.OpenGates--
}

// NextOpened gives, once each, the Gates that hear Hooks and that the draft has opened.
func (d *Draft) NextOpened() (open machine.Invocation, ok bool) {
	if len(d.opened) == 0 {
		return open, false
	}
	open, d.opened = d.opened[0], d.opened[1:]
	return open, true
}

// Take notes that the run has taken a delivery.
func (d *Draft) Take(origin uuid.UUID) {
	d.change.Takes = append(d.change.Takes, db.Take{RunID: d.ID, Origin: origin})
}

// Took reports whether this draft has taken a delivery.
func (d *Draft) Took(origin uuid.UUID) bool {
	return slices.Contains(d.change.Takes, db.Take{RunID: d.ID, Origin: origin})
}

// ListenerID names a Gate slot in the index of open Gates. A named Chart's are its wrapper's.
func ListenerID(workflow, slot string) string { return def.Wrapper(workflow) + "/" + slot }

// KeyDigest is how that index holds a Gate's key, which may be any text of any length.
func KeyDigest(key string) []byte {
	digest := sha256.Sum256([]byte(key))
	return digest[:]
}
