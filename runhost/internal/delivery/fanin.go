package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// fanIn is one delivery, and where it may be heard.
type fanIn struct {
	Door
	event
	current *assembly.Assembly

	// keyed lists the keys that handlers compute, and unkeyed the listeners whose every Gate is asked.
	keyed   []slotKey
	unkeyed []string
	// badKey is why a handler could compute no key.
	badKey error
	// closedTo names the Workflows that hear the event and that the Hook may not answer.
	closedTo []string
}

// slotKey is a place in the index of open Gates.
type slotKey struct {
	listener, key string
	// keeps is set where the slot has `since`.
	keeps bool
}

type openGate = db.FindListeningGatesRow

// newFanIn asks the handlers of each live Assembly for their keys, since its runs opened Gates by them.
func (d Door) newFanIn(ctx context.Context, row db.Delivery) (f *fanIn, err error) {
	f = &fanIn{Door: d}
	if f.event, err = d.newEvent(row); err != nil {
		return nil, err
	}
	hashes, err := d.Store.LiveAssemblies(ctx)
	if err != nil {
		return nil, err
	}
	for _, hash := range hashes {
		live, err := d.Catalog.Get(ctx, hash)
		if err != nil {
			return nil, err
		}
		f.current = cmp.Or(f.current, live)
		for _, workflow := range slices.Sorted(maps.Keys(live.Listeners)) {
			f.listen(live, workflow)
		}
	}
	if f.current == nil {
		return nil, assembly.ErrNone
	}
	return f, nil
}

func (f *fanIn) listen(live *assembly.Assembly, workflow string) {
	for _, listener := range live.Listeners[workflow] {
		if !listener.Hears(f.row.Kind, f.row.Key) || !f.opens(workflow) {
			continue
		}
		id := step.ListenerID(workflow, listener.ID)
		keys, all, failed := listener.Keys(f.heard)
		f.badKey = cmp.Or(f.badKey, failed)
		if all {
			f.unkeyed = append(f.unkeyed, id)
		}
		for _, key := range keys {
			i := slices.IndexFunc(f.keyed, func(k slotKey) bool { return k.listener == id && k.key == key })
			if i < 0 {
				i, f.keyed = len(f.keyed), append(f.keyed, slotKey{listener: id, key: key})
			}
			f.keyed[i].keeps = f.keyed[i].keeps || listener.Keeps
		}
	}
}

// opens reports whether the Hook may answer a Workflow that hears the event, or any Chart of it.
func (f *fanIn) opens(workflow string) bool {
	may := f.hook.Answer.OpensSome(workflow)
	if !may && !slices.Contains(f.closedTo, workflow) {
		f.closedTo = append(f.closedTo, workflow)
	}
	return may
}

func (f *fanIn) heardByGates() bool { return len(f.keyed)+len(f.unkeyed) > 0 }

// find returns the open Gates that may hear the delivery and that it has not reached, in the order
// of their openings. Of those opened after openedBy, it has only the ones with `since`.
func (f *fanIn) find(ctx context.Context, openedBy time.Time, limit int64) ([]openGate, error) {
	query := db.FindListeningGatesParams{Unkeyed: f.unkeyed, OpenedBy: openedBy, After: f.row.Reached, Page: limit}
	query.Listener, query.Key = columns(f.keyed)
	query.Keeping, _ = columns(f.keeping())
	gates, err := f.Store.FindListeningGates(ctx, query)
	slices.SortFunc(gates, func(a, b openGate) int { return cmp.Compare(a.Opening, b.Opening) })
	return gates, err
}

func (f *fanIn) keeping() []slotKey {
	return slices.DeleteFunc(slices.Clone(f.keyed), func(k slotKey) bool { return !k.keeps })
}

func columns(keys []slotKey) (listeners []string, digests [][]byte) {
	for _, k := range keys {
		listeners, digests = append(listeners, k.listener), append(digests, step.KeyDigest(k.key))
	}
	return listeners, digests
}

// explain says why a finished delivery moved nothing, if it did not.
func (f *fanIn) explain(outcome *api.Outcome) {
	if len(outcome.Delivered) > 0 || slices.ContainsFunc(outcome.Sources, func(t api.Triggered) bool { return slices.Contains(moving, t.Verdict) }) {
		return
	}
	var reasons []string
	add := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	for _, t := range outcome.Sources {
		if t.Pool != "" {
			add("the Source of Workflow %q took nothing: %s", t.Workflow, cmp.Or(t.Reason, t.Verdict))
		} else {
			add("the trigger of Workflow %q started nothing: %s", t.Workflow, cmp.Or(t.Reason, "a run has that key already"))
		}
	}
	switch {
	case len(outcome.Refused) > 0:
		add("Gate %q refused it: %s", outcome.Refused[0].Gate, outcome.Refused[0].Reason)
	case outcome.Ignored > 0:
		add("`if` was false at each Gate that heard it, or that Gate had taken it before")
	case len(f.keeping()) > 0:
		outcome.Kept = true
		add("no Gate with the key %.200q is open, and it is kept for one that opens later", f.keeping()[0].key)
	case len(f.keyed) > 0:
		add("no Gate with the key %.200q is open", f.keyed[0].key)
	case len(f.unkeyed) > 0:
		add("no Gate that hears it is open")
	}
	if f.badKey != nil {
		add("a handler's key failed: %.500s", f.badKey)
	}
	if len(f.closedTo) > 0 {
		add("the Hook's may.answer leaves out %s", strings.Join(f.closedTo, ", "))
	}
	if len(reasons) == 0 {
		add("no handler hears %s's %q", f.row.Kind, f.row.Key)
	}
	outcome.Why = strings.Join(reasons, "; ")
}
