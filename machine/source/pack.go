package source

import "errors"

// Pack gives n, with its positions, as a JSON value for storing. What is stored
// this way means the same whatever a later YAML parser would make of the text.
//
// A node is [line, column, body]. A body is a scalar, a list of nodes, or
// {"map": [key, value, ...]}.
func (n *Node) Pack() any {
	body := n.Scalar
	parts := []any{}
	switch n.Kind {
	case List:
		for _, item := range n.Items {
			parts = append(parts, item.Pack())
		}
		body = parts
	case Mapping:
		for _, entry := range n.Entries {
			parts = append(parts, (&Node{Pos: entry.Pos, Scalar: entry.Key}).Pack(), entry.Value.Pack())
		}
		body = map[string]any{"map": parts}
	}
	return []any{int64(n.Pos.Line), int64(n.Pos.Column), body}
}

var errNotPacked = errors.New("not a packed file")

// Unpack undoes [Node.Pack].
func Unpack(file string, packed any) (*Node, error) {
	triple, _ := packed.([]any)
	if len(triple) != 3 {
		return nil, errNotPacked
	}
	line, _ := triple[0].(int64)
	column, _ := triple[1].(int64)
	n := &Node{Pos: Position{File: file, Line: int(line), Column: int(column)}}
	var err error
	switch body := triple[2].(type) {
	case []any:
		n.Kind = List
		n.Items, err = unpackAll(file, body)
	case map[string]any:
		n.Kind = Mapping
		n.Entries, err = unpackEntries(file, body["map"])
	default:
		n.Scalar = body
	}
	return n, err
}

func unpackAll(file string, packed []any) (nodes []*Node, err error) {
	nodes = make([]*Node, len(packed))
	for i, item := range packed {
		if nodes[i], err = Unpack(file, item); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func unpackEntries(file string, packed any) ([]Entry, error) {
	pairs, ok := packed.([]any)
	nodes, err := unpackAll(file, pairs)
	if !ok || err != nil || len(nodes)%2 != 0 {
		return nil, errNotPacked
	}
	entries := make([]Entry, len(nodes)/2)
	for i := range entries {
		key, _ := nodes[2*i].Text()
		entries[i] = Entry{Key: key, Pos: nodes[2*i].Pos, Value: nodes[2*i+1]}
	}
	return entries, nil
}
