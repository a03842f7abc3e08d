package source

import (
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/value"
)

// Fields holds the keys that a mapping has. An absent key gives nil.
type Fields map[string]*Node

// Expected records that n is not what belongs there.
func (p *Problems) Expected(n *Node, what, suggestion string) {
	p.Add(n.Pos, fmt.Sprintf("expected %s, found %s", what, n.Describe()), suggestion)
}

// Entries reads a mapping whose keys the user chooses. Null is an empty one.
func (p *Problems) Entries(n *Node) []Entry {
	if n.IsNull() {
		return nil
	}
	if n.Kind != Mapping {
		p.Expected(n, "a mapping", "write key: value pairs")
	}
	return n.Entries
}

// Fields reads a mapping with known keys, and reports any other. A misspelt
// key is read as the key that it means, so that one slip is one problem.
func (p *Problems) Fields(n *Node, known ...string) Fields {
	fields := Fields{}
	for _, entry := range p.Entries(n) {
		if slices.Contains(known, entry.Key) {
			fields[entry.Key] = entry.Value
			continue
		}
		p.Unknown(entry.Pos, "key", entry.Key, known)
		if meant, ok := Closest(entry.Key, known); ok && fields[meant] == nil {
			fields[meant] = entry.Value
		}
	}
	return fields
}

// Require reports each of keys that fields, read from n, lacks.
func (p *Problems) Require(n *Node, fields Fields, keys ...string) {
	if n == nil || n.Kind != Mapping && !n.IsNull() {
		return
	}
	for _, key := range keys {
		if fields[key] == nil {
			p.Add(n.Pos, fmt.Sprintf("the key %q is missing", key), "add it")
		}
	}
}

// List reads a list. Null is an empty one.
func (p *Problems) List(n *Node) []*Node {
	if n.IsNull() {
		return nil
	}
	if n.Kind != List {
		p.Expected(n, "a list", "put it in [ ]")
	}
	return n.Items
}

// Text reads a string. ok is false when n is absent or is something else.
func (p *Problems) Text(n *Node) (text string, ok bool) {
	text, ok = n.Text()
	switch {
	case ok || n == nil:
	case n.IsNull():
		p.Expected(n, "a string", "give a value, in quotes if it starts with #")
	case n.Kind == List:
		p.Expected(n, "a string", "give just one, in quotes if it starts with [")
	default:
		p.Expected(n, "a string", "put it in quotes")
	}
	return text, ok
}

// Texts reads a list of strings.
func (p *Problems) Texts(n *Node) []string {
	var texts []string
	for _, item := range p.List(n) {
		if text, ok := p.Text(item); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// OneOf reads a string that must be one of choices, each of which is a what.
func (p *Problems) OneOf(n *Node, what string, choices ...string) (string, bool) {
	text, ok := p.Text(n)
	if ok && !slices.Contains(choices, text) {
		p.Unknown(n.Pos, what, text, choices)
		return "", false
	}
	return text, ok
}

// Bool reads true or false.
func (p *Problems) Bool(n *Node) bool {
	if n == nil {
		return false
	}
	b, ok := n.Scalar.(bool)
	if !ok {
		p.Expected(n, "true or false", "write one of them, without quotes")
	}
	return b
}

// Int reads an integer.
func (p *Problems) Int(n *Node) (int64, bool) {
	if n == nil {
		return 0, false
	}
	i, ok := n.Scalar.(int64)
	if !ok {
		p.Expected(n, "an integer", "write digits, without quotes")
	}
	return i, ok
}

// Duration reads a duration, as [ParseDuration] does.
func (p *Problems) Duration(n *Node) (time.Duration, bool) {
	if n == nil {
		return 0, false
	}
	d, err := ParseDuration(value.Text(n.Value()))
	if err != nil {
		p.Add(n.Pos, err.Error(), DurationHint)
	}
	return d, err == nil
}
