package def

import (
	"fmt"
	"strings"
	"unicode"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/value"
)

// Limits of a Pool.
const (
	MaxCap    = 500
	MaxHold   = 100_000
	MaxItemID = 200 // bytes
)

// Pool gives each item of its Source to a worker, a few at a time.
type Pool struct {
	Worker    *Invoke // whose Input is itemInput
	Item      *schema.Schema
	ItemID    *expr.Template // nil for the item itself, or its id
	Cap       *expr.Template
	OnDrained *expr.Template
	Reports   bool // a worker's Failure does not fail the Pool
	Standing  bool

	// A Source has Items or Next, over the output of Read if it has one, or else it is pushed.
	Read              *Invoke
	Items, Next, Open *expr.Template
	Poll              *Delay // with a Fixed of 0, it only follows a failed read
	Hold              int64
	Hooks             map[string]map[string][]*Feeder // by Hook kind, then event key

	// Keeps lists the fields of input that are read after the start, unless KeepsAll is set. A
	// list that is left out costs later steps nothing.
	Keeps        []string
	KeepsAll     bool
	KeepsSettled bool

	End []*Transition
}

// Feeder is one handler under a Source's hooks.
type Feeder struct {
	Payload            *expr.Type
	If                 *expr.Expr
	Carry, Skip, Reply *expr.Template // with neither Carry nor Skip, it asks for a read
}

// Item is one piece of a Pool's work.
type Item struct {
	ID    string
	Value any
}

// Pushed reports whether Hooks bring the items.
func (p *Pool) Pushed() bool { return p.Items == nil && p.Next == nil }

// Asks reports whether the Source can have something new to say.
func (p *Pool) Asks() bool { return p.Read != nil || p.Next != nil }

// Identify holds v to the schema of an item, and gives it its id. vars gives input.
func (p *Pool) Identify(v any, vars expr.Vars) (item Item, err error) {
	if item.Value, err = p.Item.Parse(v); err != nil {
		return item, fmt.Errorf("an item misses its schema: %w", err)
	}
	id := item.Value
	if p.ItemID != nil {
		if id, err = p.ItemID.Eval(expr.With(vars, expr.Map{"item": item.Value})); err != nil {
			return item, err
		}
	} else if fields, ok := id.(map[string]any); ok {
		id = fields["id"]
	}
	switch id.(type) {
	case string, int64:
		item.ID = value.Text(id)
	}
	if item.ID == "" || len(item.ID) > MaxItemID || strings.ContainsFunc(item.ID, unicode.IsControl) {
		return item, fmt.Errorf("an item's id must be an integer, or one line of 1 to %d bytes, and itemId gave %.100s", MaxItemID, value.JSON(id))
	}
	return item, nil
}
