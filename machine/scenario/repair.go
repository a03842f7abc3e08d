package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/source"
)

// under reads the Machine that a scenario's run starts under.
func (r reader) under(n *source.Node) *def.Machine {
	if name, ok := r.OneOf(n, "Machine", slices.Sorted(maps.Keys(r.assembly.Machines))...); ok {
		return r.assembly.Machines[name]
	}
	return r.m
}

// moves reports whether a step takes the run to the Machine of the scenario's own file.
func moves(verb string, body *source.Node) bool {
	return body.Get("refused") == nil && (verb == "migrate" || verb == "retry" && body.Get("assembly") != nil)
}

func (r reader) defect(n *source.Node) func(*player) error {
	reason, _ := r.Text(n)
	return func(p *player) error { return p.step(machine.Fault{Reason: reason}) }
}

func (r reader) retry(n *source.Node) func(*player) error {
	f := r.Fields(n, "assembly", "refused")
	_, moving := r.OneOf(f["assembly"], "Assembly", "current")
	return r.repair(f["refused"], func(p *player) (err error) {
		m, s := p.m, p.snapshot
		if moving {
			m = r.current
			if s, err = machine.Migrate(p.m, m, p.run, s, p.started, p.now); err != nil {
				return err
			}
		}
		next, work, err := machine.Retry(m, p.run, s, nil, p.now)
		if err != nil {
			return err
		}
		p.m, p.faultSeen = m, false
		return p.commit(next, work, nil)
	})
}

func (r reader) migrate(n *source.Node) func(*player) error {
	return r.repair(r.Fields(n, "refused")["refused"], func(p *player) error {
		if status := p.status(); status != machine.Active && status != machine.Queued {
			return machine.ErrEnded
		}
		next, err := machine.Migrate(p.m, r.current, p.run, p.snapshot, p.started, p.now)
		if err != nil {
			return err
		}
		p.m = r.current
		return p.commit(next, machine.Work{}, nil)
	})
}

// repair plays a retry or a migration. refused is true, or a part of the reason that is expected.
func (r reader) repair(refused *source.Node, try func(*player) error) func(*player) error {
	part, isText := refused.Value().(string)
	wantRefusal := isText || r.Bool(refused)
	return func(p *player) error {
		if p.snapshot == nil {
			return errNoRun
		}
		switch err := try(p); {
		case err == nil && wantRefusal:
			return errors.New("expected a refusal, but it went through")
		case err == nil:
			return p.catchUp()
		case !wantRefusal:
			return err
		case !strings.Contains(err.Error(), part):
			return fmt.Errorf("expected a refusal with %q, got: %w", part, err)
		}
		return nil
	}
}
