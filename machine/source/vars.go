package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"jr2.local/machine/value"
)

// Vars is the constants that jr2.yaml declares. It notes which of them are read, and is safe for concurrent use.
type Vars struct {
	root   *Node
	byName map[string]*Var
}

// Var is one of [Vars].
type Var struct {
	Node  *Node
	Value any // of Node

	read atomic.Bool
}

// NewVars takes the entries of a mapping, which may be nil. None has been read yet.
func NewVars(root *Node) *Vars {
	v := &Vars{root: &Node{Kind: Mapping}, byName: map[string]*Var{}}
	if root != nil {
		v.root.Entries = root.Entries
	}
	for _, entry := range v.root.Entries {
		v.byName[entry.Key] = &Var{Node: entry.Value, Value: entry.Value.Value()}
	}
	return v
}

// Names lists the vars in the file's order.
func (v *Vars) Names() []string { return v.root.Keys() }

// Read gives a var, or nil, and notes that it is in use.
func (v *Vars) Read(name string) *Var {
	found := v.byName[name]
	if found != nil {
		found.read.Store(true)
	}
	return found
}

// IsRead reports whether a var has been read.
func (v *Vars) IsRead(name string) bool { return v.byName[name] != nil && v.byName[name].read.Load() }

// InUse gives the vars that have been read as a mapping, or nil. It has no positions, so it is the
// same wherever in jr2.yaml or an overlay they stand.
func (v *Vars) InUse() *Node {
	inUse := &Node{Kind: Mapping}
	for _, entry := range v.root.Entries {
		if v.IsRead(entry.Key) {
			inUse.Entries = append(inUse.Entries, entry)
		}
	}
	if len(inUse.Entries) == 0 {
		return nil
	}
	return inUse.Moved(func(Position) Position { return Position{} })
}

// Origin says how a value that vars gave came to its place.
type Origin struct {
	// From names the vars and where they stand.
	From string
	// Failure is why there is no value. It is reported again in place of whatever follows from it.
	Failure *Problem
}

// FromVars reports whether vars gave n. Its text is then data: neither a template nor CEL.
func (n *Node) FromVars() bool { return n != nil && n.Pos.Origin != nil }

// HasPlaceholder reports whether n is a string in which a {{ }} is still to be filled.
func (n *Node) HasPlaceholder() bool {
	text, _ := n.Text()
	return strings.Contains(text, "{{") && !n.FromVars()
}

// Moved gives a copy of n in which each part stands where move says.
func (n *Node) Moved(move func(Position) Position) *Node {
	moved := &Node{Kind: n.Kind, Pos: move(n.Pos), Scalar: n.Scalar}
	for _, item := range n.Items {
		moved.Items = append(moved.Items, item.Moved(move))
	}
	for _, entry := range n.Entries {
		moved.Entries = append(moved.Entries, Entry{entry.Key, move(entry.Pos), entry.Value.Moved(move)})
	}
	return moved
}

var (
	varName         = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	varsPlaceholder = regexp.MustCompile(`\{\{\s*vars\b`)
	leadingZero     = regexp.MustCompile(`^0\d`)
	// plainName matches what is too short, or too like a variable's name, to be a secret's value.
	plainName = regexp.MustCompile(`^(.{0,15}|[A-Z_]+\d{0,4}|[A-Z0-9]*_[A-Z0-9_]*)$`)
)

// AsksForVar reports whether text has a placeholder that begins with a var.
func AsksForVar(text string) bool { return varsPlaceholder.MatchString(text) }

// CheckVars checks the mapping under `vars`.
func (p *Problems) CheckVars(n *Node) {
	for _, entry := range p.Entries(n) {
		if !varName.MatchString(entry.Key) {
			p.Add(entry.Pos, fmt.Sprintf("%.140q cannot be a var's name", entry.Key), "use up to 128 letters, digits and _, as in metricsUrl")
		}
		p.checkVar(entry.Value)
	}
}

func (p *Problems) checkVar(n *Node) {
	if len(n.Entries) == 1 && n.Get("secret") != nil || n.Get("valueFrom") != nil {
		p.Add(n.Pos, "a var cannot hold a secret", "declare it under secrets, and name it where it is used")
	}
	if text, _ := n.Text(); n.HasPlaceholder() && strings.Contains(text, "vars.") {
		p.Warn(n.Pos, "a var's text is data, so this {{ }} is never filled", "join the vars where they are used")
	}
	if leadingZero.MatchString(n.numeral) {
		p.CheckNumeral(n)
	}
	for _, item := range n.Items {
		p.checkVar(item)
	}
	for _, entry := range n.Entries {
		p.checkVar(entry.Value)
	}
}

// CheckNumeral refuses a number that would not be printed as it was typed, such as the version 1.10.
func (p *Problems) CheckNumeral(n *Node) {
	if n == nil || n.numeral == "" {
		return
	}
	if printed := value.JSON(n.Scalar); printed != n.numeral {
		p.Add(n.Pos, fmt.Sprintf("YAML reads %.40s as a number, which as text is %s", n.numeral, printed), "put it in quotes, or write "+printed)
	}
}

// PastedSecret reports text that stands for a secret's name and may be its value, and so does not quote it.
func (p *Problems) PastedSecret(at Position, text string, known []string) bool {
	if _, near := Closest(text, known); near || slices.Contains(known, text) || plainName.MatchString(text) {
		return false
	}
	p.Add(at, "this is not the name of a declared secret", "declare one under secrets in jr2.yaml, and write its name here, never its value")
	return true
}

// SecretName reads the name of a secret. No var may give it, so a file shows every secret that it can reach.
func (p *Problems) SecretName(n *Node) (string, bool) {
	if n.FromVars() {
		p.Add(n.Pos, "a var cannot name a secret", "write the name itself; an environment can give the secret another value")
		return "", false
	}
	return p.Text(n)
}
