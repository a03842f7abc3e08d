package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jr2.local/machine"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// expectation is an expect step. What it does not name is nil in fields.
type expectation struct {
	fields        source.Fields
	agents        []agentExpectation
	pool, sandbox source.Fields
}

func (r reader) expect(n *source.Node) func(*player) error {
	f := r.Fields(n, "status", "ending", "value", "context", "output", "fault", "gates", "requests", "agents", "pool", "sandbox", "labels", "concurrencyKey")
	if n.IsNull() || n.Kind == source.Mapping && len(n.Entries) == 0 {
		r.Add(n.Pos, "this expect names nothing", "name status, ending, value, context, output, fault, gates, requests, agents, pool, sandbox, labels or concurrencyKey")
	}
	r.OneOf(f["status"], "status", append(machine.Statuses(), noRun)...)
	r.OneOf(f["ending"], "ending", string(machine.Cancelled), string(machine.Errored), noRun)
	r.Text(f["fault"])
	r.nonEmpty(f["context"], "context")
	for _, entry := range r.Entries(f["context"]) {
		if r.m.Own().Shape.Fields[entry.Key] == nil {
			r.names.Unknown(entry.Pos, "context key", entry.Key, r.m.Own().Shape.FieldNames())
		}
	}
	for _, entry := range r.Entries(f["requests"]) {
		r.Entries(entry.Value)
	}
	r.Texts(f["gates"])
	r.Entries(f["labels"])
	return expectation{fields: f, agents: r.expectAgents(f["agents"]), pool: r.expectPool(f["pool"]), sandbox: r.expectSandbox(f["sandbox"])}.check
}

func (r reader) nonEmpty(n *source.Node, key string) {
	if n != nil && (n.IsNull() || n.Kind == source.Mapping && len(n.Entries) == 0) {
		r.Add(n.Pos, "this "+key+" names nothing", "name a key, or remove it")
	}
}

// differences gathers all that one expect finds.
type differences []string

func (d *differences) add(what string, want, got any) {
	*d = append(*d, fmt.Sprintf("%s: expected %s, got %s", what, value.JSON(want), value.JSON(got)))
}

func (d *differences) compare(what string, want *source.Node, got any) {
	if want != nil && !value.Equal(want.Value(), got) {
		d.add(what, want.Value(), got)
	}
}

// compareSet compares names in any order.
func (d *differences) compareSet(what string, want *source.Node, got []string) {
	wanted := new(source.Problems).Texts(want)
	slices.Sort(wanted)
	if slices.Sort(got); want != nil && !slices.Equal(got, wanted) {
		d.add(what, want.Value(), got)
	}
}

func (e expectation) check(p *player) error {
	var d differences
	f := e.fields
	d.compare("status", f["status"], string(p.status()))
	if p.snapshot == nil {
		if len(f) > 1 || f["status"] == nil {
			return errNoRun
		}
		return d.err()
	}
	d.compare("ending", f["ending"], cmp.Or(string(p.snapshot.Ending()), noRun))
	view := p.snapshot.View(p.m)
	d.compare("value", f["value"], p.value())
	for _, key := range f["context"].Keys() {
		d.compare("context."+key, f["context"].Get(key), view.Context[key])
	}
	d.compare("output", f["output"], p.snapshot.Output)
	if part, ok := f["fault"].Text(); ok && (p.snapshot.Fault == "" || !strings.Contains(p.snapshot.Fault, part)) {
		d.add("fault", part, p.snapshot.Fault)
	}
	d.compareFiling(f, p.snapshot)
	d.comparePool(p, e.pool)
	d.compareSandbox(p, e.sandbox)
	d.compareSet("gates", f["gates"], addresses(live[slot.Party](p)))
	for _, want := range e.agents {
		d.compareAgent(p, want)
	}
	if f["requests"] != nil {
		d.compareRequests(p, f["requests"])
	}
	if f["status"].Value() == string(machine.Errored) || f["ending"].Value() == string(machine.Errored) || f["fault"] != nil {
		p.faultSeen = true
	}
	return d.err()
}

func (d *differences) err() error {
	if len(*d) == 0 {
		return nil
	}
	return errors.New(strings.Join(*d, "; "))
}

func (d *differences) compareRequests(p *player, want *source.Node) {
	running := live[slot.Effect](p)
	if len(want.Entries) == 0 && len(running) > 0 {
		d.add("requests", []any{}, addresses(running))
	}
	for _, entry := range want.Entries {
		inv, err := p.one("running Effect", entry.Key, running)
		if err != nil {
			*d = append(*d, "requests: "+err.Error())
			continue
		}
		d.compareRequest("requests."+entry.Key, inv.Slot.(slot.Effect), p.requests[inv.ID], entry.Value)
	}
}

func (d *differences) compareRequest(name string, effect slot.Effect, sent *slot.Request, want *source.Node) {
	for _, field := range want.Keys() {
		what, wanted := name+"."+field, want.Get(field).Value()
		if !slices.Contains(effect.RequestFields(), field) {
			*d = append(*d, what+" is no part of a request; "+source.Suggest(field, effect.RequestFields()))
		} else if got, same := effect.Compare(sent, field, wanted); !same {
			d.add(what, wanted, got)
		}
	}
}
