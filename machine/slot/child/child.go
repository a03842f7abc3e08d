// Package child is the slot that runs another file's Machine.
package child

import (
	"fmt"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

const kindName = "machine"

// Kind loads `machine: {file, customize}`.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

type childSlot struct{ m *def.Machine }

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	if file, ok := n.Text(); ok {
		env.Problems.Expected(n, "a mapping", "write {file: "+file+"}")
		return nil
	}
	f := env.Problems.Fields(n, "file", "customize")
	env.Problems.Require(n, f, "file")
	if m := env.Child(f["file"], f["customize"]); m != nil {
		return childSlot{m}
	}
	return nil
}

func (childSlot) Kind() string            { return kindName }
func (s childSlot) Machine() *def.Machine { return s.m }
func (s childSlot) Input() *expr.Type     { return s.m.Input.Type() }
func (s childSlot) Output() *expr.Type    { return s.m.OutputType }

func (s childSlot) Start(call slot.Call) (slot.Started, error) {
	input, err := s.m.Input.Parse(call.Input)
	if err != nil {
		return slot.Started{}, fmt.Errorf("the input misses its schema: %w", err)
	}
	return slot.Started{Data: input}, nil
}
