package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// A snapshot holds a Pool's workers, and the host holds its items, so a step costs the same however
// many there are. Each step says what became of items, in [Work.Items], and the host answers what
// the snapshot then [Snapshot.Wants].

// ItemVerb is what has become of some items.
type ItemVerb int

// The verbs of an [ItemChange].
const (
	// Found items are to be held, but for those whose id the Pool knows.
	Found ItemVerb = iota
	// Listed items are Found in place of all that are held.
	Listed
	// Begun items have a worker, and as Value the Run of their [Take].
	Begun
	// Ended items have their result as Value: {output}, or {reason, detail}.
	Ended
	// Refused items got no run from a standing Pool, and have the reason as Value.
	Refused
	// Drained says that the Pool has ended, and names no item.
	Drained
)

// ItemChange is one entry of [Work.Items].
type ItemChange struct {
	Pool  string // unique in all runs
	Verb  ItemVerb
	Items []def.Item
}

// Want is what a Pool needs of its host.
type Want struct {
	Pool string
	// Room asks for a [Take] of each held item, up to so many, and then for [Dry] if there are too few.
	Room int
	// Results asks for a [Drain].
	Results bool
}

// The events of a Pool.
type (
	// Take gives a worker an item. Again marks one that an earlier run of a standing Pool had taken,
	// and Run is the run that it was given then, if any.
	Take struct {
		Pool  string
		Item  def.Item
		Again bool
		Run   string
	}
	// Dry says that no item is held.
	Dry struct{ Pool string }
	// Drain ends a finite Pool, with each item that has [Ended].
	Drain struct {
		Pool    string
		Results []def.Item
	}
	// Reread has the run's own Pool ask its Source.
	Reread struct{}
	// Retire ends the run of a standing Pool as [Done]. The runs that it has dispatched go on.
	Retire struct{}
)

type poolEvent interface {
	Event
	pool() string // "" for the run's own
}

func (Take) isEvent()         {}
func (Dry) isEvent()          {}
func (Drain) isEvent()        {}
func (Reread) isEvent()       {}
func (Retire) isEvent()       {}
func (ev Take) pool() string  { return ev.Pool }
func (ev Dry) pool() string   { return ev.Pool }
func (ev Drain) pool() string { return ev.Pool }
func (Reread) pool() string   { return "" }
func (Retire) pool() string   { return "" }

// poolState is a Pool as it is stored.
type poolState struct {
	Cap     int64 `json:"cap,omitempty"`
	Stocked bool  `json:"stocked,omitempty"` // whether the host may hold items
	Stale   bool  `json:"stale,omitempty"`   // whether anything has happened since the Source was asked
	ReadAt  int64 `json:"readAt,omitempty"`
	Open    int64 `json:"open,omitempty"`

	Misses  int    `json:"misses,omitempty"` // failed reads in a row
	Trouble string `json:"trouble,omitempty"`

	Fresh   int64        `json:"fresh,omitempty"` // items taken for the first time
	Ended   int64        `json:"ended,omitempty"`
	Failed  int64        `json:"failed,omitempty"`
	Size    int          `json:"size,omitempty"` // of the results
	Settled value.Stored `json:"settled,omitzero"`
}

// PoolView is a Pool as its readers see it.
type PoolView struct {
	ID, Address          string
	Cap                  int64
	Active               []string
	Fresh, Ended, Failed int64
	Trouble              string // why its last read failed
}

// Pools lists the run's Pools. After its end, they show where they stood.
func (s *Snapshot) Pools(m *def.Machine) (views []PoolView) {
	s.eachPool(m, func(a *actor) {
		p := a.pool
		view := PoolView{ID: a.poolID(), Cap: p.Cap, Active: a.activeItems(), Fresh: p.Fresh, Ended: p.Ended, Failed: p.Failed, Trouble: p.Trouble}
		if a.caller != nil {
			view.Address = a.caller.address()
		}
		views = append(views, view)
	})
	return views
}

// Wants lists what the run's Pools need to go on.
func (s *Snapshot) Wants(m *def.Machine) (wants []Want) {
	s.eachPool(m, func(a *actor) {
		if want := a.want(); s.Status == Active && (want.Room > 0 || want.Results) {
			wants = append(wants, want)
		}
	})
	return wants
}

func (s *Snapshot) eachPool(m *def.Machine, visit func(*actor)) {
	if !m.HasPools {
		return
	}
	if st, err := restore(m, Run{}, s, time.Time{}); err == nil {
		st.root.walk(func(a *actor) {
			if a.pool.Cap > 0 {
				visit(a)
			}
		})
	}
}

func (a *actor) poolID() string {
	if a.caller == nil {
		return a.before.saved.Run + ".0"
	}
	return a.caller.id()
}

func (a *actor) pooling() bool { return a.pool.Cap > 0 && !a.done && !a.frozen[a.m.Root] }

func (a *actor) activeItems() []string {
	ids := []string{}
	for _, c := range a.calls {
		if c.item != "" {
			ids = append(ids, c.item)
		}
	}
	return ids
}

func (a *actor) room() int { return int(a.pool.Cap) - len(a.activeItems()) }

func (a *actor) want() Want {
	want, p := Want{Pool: a.poolID()}, a.pool
	switch {
	case !a.pooling() || a.reading():
	case p.Stocked:
		want.Room = a.room()
	default:
		want.Results = !a.m.Pool.Standing && a.room() == int(p.Cap) && p.Misses == 0
	}
	return want
}

func (a *actor) note(verb ItemVerb, items ...def.Item) {
	a.items = append(a.items, ItemChange{a.poolID(), verb, items})
}

func (a *actor) beginPool() error {
	p := a.m.Pool
	limit, err := a.eval("the cap", p.Cap)
	if err != nil {
		return err
	}
	n, _ := expr.Int.Conform(cmp.Or(limit, any(int64(1)))).(int64)
	if n < 1 || n > def.MaxCap {
		return fmt.Errorf("%s: the cap must be from 1 to %d, and is %.100s", p.Cap.Node().Pos, def.MaxCap, value.JSON(limit))
	}
	a.pool = poolState{Cap: n, Stocked: p.Standing, Stale: p.Asks()}
	if p.Items != nil && p.Read == nil {
		if err := a.list(a); err != nil {
			return err
		}
	}
	if input, _ := a.input.(map[string]any); !p.KeepsAll {
		kept := map[string]any{}
		for _, field := range p.Keeps {
			if v, given := input[field]; given {
				kept[field] = v
			}
		}
		a.input = kept
	}
	return nil
}

func (st *step) feed(ev poolEvent) (func() error, error) {
	var a *actor
	st.root.walk(func(other *actor) {
		if other.pooling() && other.poolID() == cmp.Or(ev.pool(), st.root.poolID()) {
			a = other
		}
	})
	if a == nil {
		return nil, ErrNotRunning
	}
	apply := func() error { return nil }
	switch ev := ev.(type) {
	case Take:
		if a.want().Room < 1 || slices.Contains(a.activeItems(), ev.Item.ID) {
			return nil, ErrNotRunning
		}
		apply = func() error { return a.takeItem(ev) }
	case Dry:
		a.pool.Stocked = false
	case Drain:
		if !a.want().Results {
			return nil, ErrNotRunning
		}
		apply = func() error { return a.drain(ev.Results) }
	case Reread:
		a.pool.wake()
	case Retire:
		apply = func() error { return a.macrostep(a.m.Pool.End) }
	}
	return func() error { return a.proceed(apply()) }, nil
}

func (a *actor) takeItem(ev Take) error {
	p := a.m.Pool
	if !ev.Again {
		a.pool.Fresh++
	}
	a.pool.Stale = a.pool.Stale || p.Next != nil && a.pool.Misses == 0
	a.note(Begun, def.Item{ID: ev.Item.ID, Value: ev.Run})
	c := &call{owner: a, invoke: p.Worker, item: ev.Item.ID}
	if ev.Run != "" { // It keeps its slot, whatever a publish has changed.
		c.input, a.calls = slot.Awaited(ev.Run), append(a.calls, c)
		return nil
	}
	// A standing Pool's item may be older than its schema.
	item, err := p.Item.Parse(ev.Item.Value)
	if c.input = item; err != nil {
		err = fmt.Errorf("the item misses its schema: %w", err)
	} else if p.Worker.Input != nil {
		c.input, err = evalIn(expr.With(a, expr.Map{"item": item}), "the item's input", p.Worker.Input)
	}
	if err != nil {
		return a.endInPool(c, nil, err)
	}
	a.calls = append(a.calls, c)
	return nil
}

// endInPool is finish for a worker or a read.
func (a *actor) endInPool(c *call, output any, cause error) error {
	failure, isFailure := errors.AsType[*slot.Failure](cause)
	standing, p := a.m.Pool.Standing, &a.pool
	if cause != nil && !isFailure && (!standing || c.item == "") {
		return cause
	}
	if a.drop(c); !a.pooling() {
		return nil
	}
	if c.item == "" {
		a.endRead(output)
		return nil
	}
	a.forget(c.key() + "/")
	p.Stale = p.Stale || a.m.Pool.Asks() && p.Misses == 0
	if a.m.Pool.KeepsSettled {
		settled, _ := p.Settled.V.([]any)
		p.Settled.V = slices.Concat(settled, []any{c.item})
	}
	fields, _ := output.(map[string]any)
	result := map[string]any{"output": output}
	switch p.Ended++; {
	case standing && cause != nil:
		a.note(Refused, def.Item{ID: c.item, Value: cause.Error()})
	case standing && fields["run"] == nil:
		a.note(Refused, def.Item{ID: c.item, Value: fields["reason"]})
	case standing:
		a.note(Ended, def.Item{ID: c.item})
	default:
		if isFailure {
			p.Failed, result = p.Failed+1, failureFields(failure)
		}
		a.note(Ended, def.Item{ID: c.item, Value: result})
		if p.Size += len(c.item) + value.Size(result); p.Size > MaxValueSize {
			return fmt.Errorf("%s: the results of the Pool's workers are larger than the limit of %d MiB", c.invoke.Pos, MaxValueSize>>20)
		}
	}
	return nil
}

// forget drops what the run remembers of a worker, whose id never comes again.
func (st *step) forget(prefix string) {
	st.shared, st.charts = maps.Clone(st.shared), maps.Clone(st.charts)
	maps.DeleteFunc(st.shared, func(path string, _ sharedConversation) bool { return strings.HasPrefix(path, prefix) })
	maps.DeleteFunc(st.charts, func(path, _ string) bool { return strings.HasPrefix(path, prefix) })
}

func (a *actor) drain(results []def.Item) (err error) {
	p := a.m.Pool
	outputs, failures := map[string]any{}, map[string]any{}
	for _, item := range results {
		if result, _ := item.Value.(map[string]any); result["reason"] != nil {
			failures[item.ID] = result
		} else {
			outputs[item.ID] = result["output"]
		}
	}
	summary := map[string]any{"status": "drained", "items": outputs, "failures": failures}
	if a.pool.Open > 0 {
		summary["status"] = "deadlocked"
	}
	a.note(Drained)
	if len(failures) > 0 && !p.Reports {
		return &slot.Failure{Reason: fmt.Sprintf("%d of %d items failed", len(failures), len(results)), Detail: summary}
	}
	var output any = summary
	if p.OnDrained != nil {
		if output, err = evalIn(expr.With(a, summary), "the output", p.OnDrained); err != nil {
			return err
		}
	}
	err = a.macrostep(p.End)
	a.output = output
	return err
}
