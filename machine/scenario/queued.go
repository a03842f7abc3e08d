package scenario

import (
	"fmt"

	"jr2.local/machine"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// queued reads whether a scenario's run finds no free slot at its start.
func (r reader) queued(n *source.Node) bool {
	queued := r.Bool(n)
	if queued && r.m.Concurrency == nil {
		r.names.Add(n.Pos, "a run of this Workflow is never queued", "give the Workflow concurrency, or remove queued")
	}
	return queued
}

// begin reads the step that gives a queued run its slot.
func (r reader) begin(n *source.Node) func(*player) error {
	for _, entry := range r.Entries(n) {
		r.Add(entry.Pos, fmt.Sprintf("unknown key %q", entry.Key), "write begin: {}")
	}
	return func(p *player) error {
		if p.status() != machine.Queued {
			return fmt.Errorf("expected a queued run, got the status %s; write run: {queued: true}", p.status())
		}
		return p.begin()
	}
}

func (p *player) begin() error {
	if err := p.commit(machine.Begin(p.m, p.run, p.snapshot, p.now)); err != nil {
		return err
	}
	if err := p.catchUp(); err != nil {
		return err
	}
	return p.advance(0)
}

// compareFiling compares all of a run's labels, and its concurrency key, as text.
func (d *differences) compareFiling(f source.Fields, s *machine.Snapshot) {
	if want := f["labels"]; want != nil {
		wanted, got := map[string]any{}, map[string]any{}
		for _, entry := range want.Entries {
			wanted[entry.Key] = value.Text(entry.Value.Value())
		}
		for name, text := range s.Labels() {
			got[name] = text
		}
		if !value.Equal(wanted, got) {
			d.add("labels", wanted, got)
		}
	}
	if want := f["concurrencyKey"]; want != nil && value.Text(want.Value()) != s.ConcurrencyKey() {
		d.add("concurrencyKey", want.Value(), s.ConcurrencyKey())
	}
}
