package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"jr2.local/machine/value"
)

// builder turns the YAML library's tree into Nodes.
type builder struct {
	file     string
	lines    []string
	problems *Problems
	anchors  map[string]anchor
	nodes    int  // so far, counting what aliases stand for
	deepest  int  // since the innermost open anchor began
	broken   bool // the tree is not what the user meant
}

type anchor struct {
	node          *Node
	nodes, height int
}

func (b *builder) position(tk *token.Token) Position {
	if tk == nil || tk.Position == nil {
		return Start(b.file)
	}
	at := Position{File: b.file, Line: min(max(tk.Position.Line, 1), len(b.lines)), Column: max(tk.Position.Column, 1)}
	// The library counts the spaces that trail a line's last word as if they led it.
	if line := b.lines[at.Line-1]; strings.HasSuffix(line, " ") && (tk.Next == nil || tk.Next.Position.Line > at.Line) {
		if before, ok := strings.CutSuffix(strings.TrimRight(line, " "), tk.Value); ok {
			at.Column = utf8.RuneCountInString(before) + 1
		}
	}
	return at
}

func (b *builder) refuse(at Position, message, suggestion string) *Node {
	b.problems.Add(at, message, suggestion)
	b.broken = true
	return &Node{Pos: at}
}

// grow counts nodes that reach down to depth, and reports the first excess.
func (b *builder) grow(at Position, nodes, depth int) {
	b.nodes = min(b.nodes+nodes, MaxNodes+1)
	b.deepest = max(b.deepest, depth)
	switch {
	case b.broken:
	case b.nodes > MaxNodes:
		b.refuse(at, fmt.Sprintf("the file has more than %d values once its aliases are expanded", MaxNodes), "use fewer aliases")
	case depth > value.MaxDepth:
		b.refuse(at, value.ErrTooDeep.Error(), "flatten them")
	}
}

func (b *builder) node(n ast.Node, depth int) *Node {
	at := b.position(n.GetToken())
	b.grow(at, 1, depth)
	switch n := n.(type) {
	case *ast.MappingNode:
		return b.mapping(n, depth)
	case *ast.SequenceNode:
		list := &Node{Kind: List, Pos: at}
		for _, item := range n.Values {
			list.Items = append(list.Items, b.node(item, depth+1))
		}
		return list
	case *ast.AnchorNode:
		nodes, deepest := b.nodes, b.deepest
		b.deepest = depth
		node := b.node(n.Value, depth)
		b.anchors[n.Name.GetToken().Value] = anchor{node, b.nodes - nodes, b.deepest - depth}
		b.deepest = max(b.deepest, deepest)
		return node
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		found, ok := b.anchors[name]
		if !ok {
			return b.refuse(at, fmt.Sprintf("no anchor &%s stands above this alias", name), "define it first, or quote a string that starts with *")
		}
		b.grow(at, found.nodes, depth+found.height)
		return found.node
	case *ast.TagNode:
		if _, scalar := n.Value.(ast.ScalarNode); scalar && n.Start.Value == "!!str" && n.Value.Type() != ast.LiteralType {
			return b.text(at, n.Value.GetToken().Value)
		}
		return b.refuse(at, fmt.Sprintf("YAML reads %s as a tag, and tags are not supported", n.Start.Value), "quote a string that starts with !")
	case *ast.LiteralNode:
		return b.text(at, n.Value.Value)
	}
	return b.scalar(at, n.GetToken())
}

func (b *builder) text(at Position, text string) *Node {
	return &Node{Pos: at, Scalar: text, lines: b.lines[at.Line-1:]}
}

// The plain scalars of YAML 1.2's core schema. The library follows 1.1.
var (
	decimal   = regexp.MustCompile(`^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$`)
	radix     = regexp.MustCompile(`^(0o[0-7]+|0x[0-9a-fA-F]+)$`)
	nonFinite = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	words     = map[string]any{
		"": nil, "~": nil, "null": nil, "Null": nil, "NULL": nil,
		"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	}
)

func (b *builder) scalar(at Position, tk *token.Token) *Node {
	text := tk.Value
	if tk.Type == token.SingleQuoteType || tk.Type == token.DoubleQuoteType {
		return b.text(at, text)
	}
	v, isWord := words[text]
	var err error
	switch {
	case isWord:
	case decimal.MatchString(text):
		v, err = value.ParseNumber(text)
	case radix.MatchString(text):
		v, err = strconv.ParseInt(text, 0, 64)
	case nonFinite.MatchString(text):
		err = strconv.ErrRange
	default:
		return b.text(at, text)
	}
	if err != nil {
		return b.refuse(at, fmt.Sprintf("the number %.40s is out of range", text), "put it in quotes to keep it as a string")
	}
	if !isWord {
		return &Node{Pos: at, Scalar: v, numeral: text}
	}
	return &Node{Pos: at, Scalar: v, blank: tk.Type == token.ImplicitNullType}
}

func (b *builder) mapping(n *ast.MappingNode, depth int) *Node {
	node := &Node{Kind: Mapping, Pos: b.position(n.Start)}
	if !n.IsFlowStyle && len(n.Values) > 0 {
		node.Pos = b.position(n.Values[0].Key.GetToken())
	}
	index := map[string]int{}
	own := map[string]bool{}
	for _, pair := range n.Values {
		if pair.Key.IsMergeKey() {
			for _, entry := range b.merged(pair.Value, depth) {
				if _, taken := index[entry.Key]; !taken {
					index[entry.Key] = len(node.Entries)
					node.Entries = append(node.Entries, entry)
				}
			}
			continue
		}
		entry := Entry{Key: b.key(pair.Key), Pos: b.position(pair.Key.GetToken()), Value: b.node(pair.Value, depth+1)}
		switch i, taken := index[entry.Key]; {
		case own[entry.Key]:
			b.problems.Add(entry.Pos, fmt.Sprintf("the key %q is already on line %d", entry.Key, node.Entries[i].Pos.Line), "keep one of them")
		case taken:
			node.Entries[i] = entry
		default:
			index[entry.Key] = len(node.Entries)
			node.Entries = append(node.Entries, entry)
		}
		own[entry.Key] = true
	}
	return node
}

// merged gives the entries that a << key brings in.
func (b *builder) merged(n ast.Node, depth int) (entries []Entry) {
	for _, from := range b.node(n, depth).Each() {
		if b.broken {
			return nil
		}
		entries = append(entries, b.problems.Entries(from)...)
	}
	return entries
}

// key reads a key as it was typed, so 500 and true are strings.
func (b *builder) key(n ast.Node) string {
	if explicit, ok := n.(*ast.MappingKeyNode); ok {
		n = explicit.Value
	}
	switch n.Type() {
	case ast.StringType, ast.IntegerType, ast.FloatType, ast.BoolType, ast.NullType, ast.InfinityType, ast.NanType:
		return n.GetToken().Value
	}
	b.refuse(b.position(n.GetToken()), "a key must be a plain or quoted string", "put it in quotes")
	return ""
}
