// Package source reads the YAML and JSON files that users type into trees that
// remember where each part stood, and gathers the problems found in them.
//
// The accessors on [Problems] take a nil *Node as "absent": they report nothing
// and give the zero value, so a reader goes on past a problem without checks.
package source

import (
	"maps"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"jr2.local/machine/value"
)

// Kind is the shape of a [Node].
type Kind uint8

// The kinds of [Node].
const (
	Scalar Kind = iota
	List
	Mapping
)

// Node is one value in a file.
type Node struct {
	Kind    Kind
	Pos     Position
	Scalar  any     // nil, bool, int64, float64 or string
	Items   []*Node // of a List
	Entries []Entry // of a Mapping, in the file's order
	Vars    *Vars   // what the expressions in this string may read

	lines   []string // the file from this string's first line on
	blank   bool     // null because nothing was written
	numeral string   // a number as it was typed
}

// Entry is one key of a mapping and its value.
type Entry struct {
	Key   string
	Pos   Position // of the key
	Value *Node
}

// Get gives the value of a mapping's key, or nil.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, entry := range n.Entries {
			if entry.Key == key {
				return entry.Value
			}
		}
	}
	return nil
}

// Descend follows keys and indexes as far as they lead.
func (n *Node) Descend(path []string) *Node {
	for _, key := range path {
		if next := n.Get(key); next != nil {
			n = next
		} else if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
			n = n.Items[i]
		}
	}
	return n
}

// Keys lists a mapping's keys in the file's order.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	keys := make([]string, len(n.Entries))
	for i, entry := range n.Entries {
		keys[i] = entry.Key
	}
	return keys
}

// Without gives a mapping less one key.
func (n *Node) Without(key string) *Node {
	rest := *n
	rest.Entries = slices.DeleteFunc(slices.Clone(n.Entries), func(e Entry) bool { return e.Key == key })
	return &rest
}

// IsNull reports whether n is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Scalar && n.Scalar == nil }

// Text gives n's string, if it is one.
func (n *Node) Text() (string, bool) {
	if n == nil {
		return "", false
	}
	text, ok := n.Scalar.(string)
	return text, ok
}

// Each gives a list's items, or else n alone: one item needs no list around it.
func (n *Node) Each() []*Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Value gives n as a plain JSON value.
func (n *Node) Value() any {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case n.Kind == Mapping:
		fields := make(map[string]any, len(n.Entries))
		for _, entry := range n.Entries {
			fields[entry.Key] = entry.Value.Value()
		}
		return fields
	}
	return n.Scalar
}

// FromValue undoes [Node.Value], with each mapping's keys sorted. at gives the position of what some keys lead to.
func FromValue(v any, at func(keys []string) Position, keys ...string) *Node {
	n := &Node{Pos: at(keys)}
	switch v := v.(type) {
	case []any:
		n.Kind = List
		for i, item := range v {
			n.Items = append(n.Items, FromValue(item, at, append(keys, strconv.Itoa(i))...))
		}
	case map[string]any:
		n.Kind = Mapping
		for _, key := range slices.Sorted(maps.Keys(v)) {
			field := FromValue(v[key], at, append(keys, key)...)
			n.Entries = append(n.Entries, Entry{Key: key, Pos: field.Pos, Value: field})
		}
	default:
		n.Scalar = v
	}
	return n
}

// Describe words n for a message: "a list", "the number 3".
func (n *Node) Describe() string {
	switch n.Kind {
	case List:
		return "a list"
	case Mapping:
		return "a mapping"
	}
	switch v := n.Scalar.(type) {
	case nil:
		return "nothing"
	case string:
		if utf8.RuneCountInString(v) > 40 {
			v = string([]rune(v)[:40]) + "..."
		}
		return "the string " + value.JSON(v)
	case bool:
		return value.JSON(v)
	}
	return "the number " + value.JSON(n.Scalar)
}

// At gives the position of the byte at offset in n's string. Quotes, escapes
// and folded lines stand between the two, so it finds the string's visible
// characters in the file one after another.
func (n *Node) At(offset int) Position {
	text, _ := n.Text()
	var wanted []rune
	for i, r := range text {
		if !unicode.IsSpace(r) {
			if wanted = append(wanted, r); i >= offset {
				break
			}
		}
	}
	for i, line := range n.lines {
		column := 0
		for _, r := range line {
			if column++; len(wanted) == 0 || i == 0 && column < n.Pos.Column {
				continue
			}
			if i == 0 && column == n.Pos.Column && (r == '|' || r == '>') {
				break // a block's text starts on the next line
			}
			if r == wanted[0] {
				if wanted = wanted[1:]; len(wanted) == 0 {
					return Position{File: n.Pos.File, Line: n.Pos.Line + i, Column: column}
				}
			}
		}
	}
	return n.Pos
}
