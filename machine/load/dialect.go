package load

import (
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// Dialect is a grammar that has this language's states and transitions, and its own values, guards
// and actions. It can name no slot and no delay but those that it is given.
type Dialect struct {
	Name     string
	Slots    []def.Named
	Builtins []Kind
	Delays   map[string]*expr.Template
	Input    *expr.Type
	// Edited lists the keys of the context that its actions change, to a value of any type.
	Edited []string

	Template func(*source.Node) *expr.Template
	Guard    func(*source.Node) *expr.Expr
	Action   func(*source.Node) []*def.Action
}

// Foreign loads a tree of another dialect. Its actors may be of the loader's Kinds.
func (l *Loader) Foreign(root *source.Node, d *Dialect) *def.Machine {
	l.extents, l.open = map[*def.Machine]extent{}, map[*def.Machine][]openPart{}
	l.Triggers = func(*source.Node, *Env) {}
	c := l.newCompiler(d.Name, nil)
	c.dialect = d
	for _, kind := range d.Builtins {
		c.slots[kind.Name] = kind.Builtin
	}
	for _, named := range d.Slots {
		c.addSlot(named)
	}
	return c.compile(root)
}
