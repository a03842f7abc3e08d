package source

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"

	"jr2.local/machine/value"
)

// level is one open list or mapping.
type level struct {
	column     int // 0 inside [ ] or { }
	keys       int
	above, key int // bytes of the keys that lead here, and of its latest own
}

// nesting follows the shape of a file through its tokens.
type nesting struct{ levels []level }

func (n *nesting) top() *level { return &n.levels[len(n.levels)-1] }

func (n *nesting) inFlow() bool { return n.top().column == 0 }

func (n *nesting) open(column int) {
	n.levels = append(n.levels, level{column: column, above: n.top().above + n.top().key})
}

// indent finds the level of an entry that starts at column.
func (n *nesting) indent(column int) {
	for n.top().column > column {
		n.levels = n.levels[:len(n.levels)-1]
	}
	if !n.inFlow() && n.top().column < column {
		n.open(column)
	}
}

// screen refuses, in one pass, what would make the parser slow or its message
// obscure: deep nesting, huge mappings, long keys, an unquoted {{ }} and pasted spaces.
func (b *builder) screen(tokens token.Tokens) bool {
	n := nesting{levels: []level{{column: -1}}}
	ok := true
	for _, tk := range tokens {
		switch tk.Type {
		case token.StringType:
			ok = b.screenSpaces(tk) && ok
		case token.MappingStartType, token.SequenceStartType:
			if n.open(0); tk.Type == token.MappingStartType && tk.PreviousType() == tk.Type {
				b.problems.Add(b.position(tk.Prev), "YAML reads an unquoted {{ as a mapping", `quote the whole string: "{{ ... }}"`)
				ok = false
			}
		case token.MappingEndType, token.SequenceEndType:
			if n.inFlow() {
				n.levels = n.levels[:len(n.levels)-1]
			}
		case token.SequenceEntryType:
			n.indent(max(tk.Position.Column, 1))
		case token.MappingKeyType, token.MappingValueType:
			if tk.Type == token.MappingValueType && tk.Prev != nil {
				tk = tk.Prev
			}
			n.indent(max(tk.Position.Column, 1))
			n.top().keys++
			n.top().key = len(tk.Value)
		}
		if message, hint := n.excess(); message != "" {
			b.problems.Add(b.position(tk), message, hint)
			return false
		}
	}
	return ok
}

func (n *nesting) excess() (message, hint string) {
	switch top := n.top(); {
	case len(n.levels)-1 > value.MaxDepth:
		return value.ErrTooDeep.Error(), "flatten them"
	case top.keys > MaxKeys:
		return fmt.Sprintf("a mapping has more than %d keys", MaxKeys), "split it"
	case top.above+top.key > MaxKeyPath:
		return fmt.Sprintf("the keys that lead here are longer than %d bytes together", MaxKeyPath), "shorten them"
	}
	return "", ""
}

// pastedSpace matches a space that only looks like YAML's: in the indentation, or after a dash or a key's colon.
var pastedSpace = regexp.MustCompile(`^(?:-|[^\s:]+:)?([^\PZ ])`)

// screenSpaces judges the start of a plain string. Within a value, such a space is text.
func (b *builder) screenSpaces(tk *token.Token) bool {
	match := pastedSpace.FindStringSubmatchIndex(tk.Value)
	followsKey := tk.PreviousType() == token.MappingValueType && tk.Prev.Position.Line == tk.Position.Line
	if match == nil || inBlock(tk) || followsKey && match[2] > 0 {
		return true
	}
	at := b.position(tk)
	at.Column += utf8.RuneCountInString(tk.Value[:match[2]])
	space, _ := utf8.DecodeRuneInString(tk.Value[match[2]:])
	b.problems.Add(at, fmt.Sprintf("this is a no-break or other special space (%U), which YAML reads as text", space),
		"type a plain space in its place, or quote the string")
	return false
}

// inBlock reports whether a string is the text of a | or > block.
func inBlock(tk *token.Token) bool {
	if tk.PreviousType() == token.CommentType {
		tk = tk.Prev
	}
	return tk.PreviousType() == token.LiteralType || tk.PreviousType() == token.FoldedType
}
