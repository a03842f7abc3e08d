package scenario

import (
	"fmt"
	"slices"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/pool"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

// maxFed bounds the items that Pools take in one step of a scenario.
const maxFed = 200_000

// shelf is a Pool's items, as the server keeps them in rows.
type shelf struct {
	held, refused, results []def.Item
	known                  map[string]bool
}

func (p *player) shelf(id string) *shelf {
	if p.shelves[id] == nil {
		p.shelves[id] = &shelf{known: map[string]bool{}}
	}
	return p.shelves[id]
}

func (s *shelf) hold(items ...def.Item) {
	for _, item := range items {
		if !s.known[item.ID] {
			s.known[item.ID], s.held = true, append(s.held, item)
		}
	}
}

func (p *player) shelve(changes []machine.ItemChange) {
	for _, change := range changes {
		switch s := p.shelf(change.Pool); change.Verb {
		case machine.Listed:
			for _, item := range s.held {
				delete(s.known, item.ID)
			}
			s.held = nil
			s.hold(change.Items...)
		case machine.Found:
			s.hold(change.Items...)
		case machine.Begun:
			s.held = s.held[1:]
		case machine.Ended:
			s.results = append(s.results, change.Items...)
		case machine.Refused:
			s.refused = append(s.refused, change.Items...)
		case machine.Drained:
		}
	}
}

// feed gives the run's Pools what they want, until they want nothing that there is.
func (p *player) feed() error {
	for range maxFed {
		ev := p.nextFeed()
		if ev == nil {
			return nil
		}
		if err := p.commit(machine.Step(p.m, p.run, p.snapshot, ev, p.now)); err != nil {
			return err
		}
	}
	return fmt.Errorf("the Pools took more than %d steps", maxFed)
}

func (p *player) nextFeed() machine.Event {
	if p.snapshot == nil {
		return nil
	}
	for _, want := range p.snapshot.Wants(p.m) {
		switch s := p.shelf(want.Pool); {
		case want.Results:
			return machine.Drain{Pool: want.Pool, Results: s.results}
		case len(s.held) > 0:
			return machine.Take{Pool: want.Pool, Item: s.held[0]}
		case p.m.Pool == nil || !p.m.Pool.Pushed():
			return machine.Dry{Pool: want.Pool}
		}
	}
	return nil
}

// push gives a delivery to the Source of a standing Pool, which a run that has ended leaves paused.
func (p *player) push(d gate.Delivery) (string, error) {
	heard, s := pool.Hear(p.m, d), p.shelf(p.run.ID+".0")
	var err error
	switch {
	case heard.Verdict == pool.Skipped:
		p.skipped = "; the Source skipped it: " + heard.Reason
	case heard.Verdict == pool.Reread && p.status() != machine.Active:
		heard.Verdict = pool.Paused
	case heard.Verdict == pool.Reread:
		err = p.step(machine.Reread{})
	case s.known[heard.Item.ID]:
		heard.Verdict = pool.Existing
	case int64(len(s.held)+len(s.refused)) >= p.m.Pool.Hold:
		heard.Verdict, p.deliveries = pool.HoldFull, p.deliveries[:len(p.deliveries)-1] // It may come again.
	default:
		s.hold(heard.Item)
		err = p.catchUp()
	}
	if p.verdict = heard.Verdict; err != nil {
		return "", err
	}
	return heard.Reply()
}

// expectPool reads an expect's pool.
func (r reader) expectPool(n *source.Node) source.Fields {
	r.nonEmpty(n, "pool")
	if n != nil && !r.m.HasPools {
		r.names.Add(n.Pos, r.m.Name+" has no Pool", "remove this")
	}
	f := r.Fields(n, "at", "active", "held", "refused")
	r.Text(f["at"])
	return f
}

func (d *differences) comparePool(p *player, f source.Fields) {
	if len(f) == 0 {
		return
	}
	views := p.snapshot.Pools(p.m)
	if at, named := f["at"].Text(); named {
		views = slices.DeleteFunc(views, func(view machine.PoolView) bool { return view.Address != at })
	}
	if len(views) != 1 {
		*d = append(*d, fmt.Sprintf("pool: expected one that has begun, got %d; at names one by its address", len(views)))
		return
	}
	s := p.shelf(views[0].ID)
	compare := func(key string, got []string) {
		if want := f[key]; want != nil && !slices.Equal(texts(want), got) {
			d.add("pool."+key, want.Value(), append([]string{}, got...))
		}
	}
	compare("active", views[0].Active)
	compare("held", ids(s.held))
	compare("refused", ids(s.refused))
}

func ids(items []def.Item) (found []string) {
	for _, item := range items {
		found = append(found, item.ID)
	}
	return found
}

// texts reads ids, which may be written as numbers.
func texts(n *source.Node) (found []string) {
	for _, item := range n.Each() {
		found = append(found, fmt.Sprint(item.Value()))
	}
	return found
}
