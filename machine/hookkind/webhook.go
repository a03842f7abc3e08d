package hookkind

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jr2.local/machine/source"
)

// shortForm reads a file that has the key webhook, and gives the fields of the full form that it
// stands for.
func (r reader) shortForm(root *source.Node) source.Fields {
	fields := r.Fields(root, append([]string{"webhook"}, sharedKeys...)...)
	n := fields["webhook"]
	short := r.Fields(n, Mac, Token, "event", "id", "onBehalfOf")
	r.Require(n, short, "event")
	r.oneOf(n, short, Mac, Token)

	full := map[string]any{"decode": []any{map[string]any{"json": "body"}}}
	headers, renew := map[string]any{}, []any{}
	if short[Token] != nil {
		full["verify"] = map[string]any{Token: short[Token]}
	} else if short[Mac] != nil {
		full["verify"] = map[string]any{Mac: r.shortMac(short[Mac], headers)}
	}

	var parts []string
	for _, item := range short["event"].Each() {
		part := r.place(item)
		if parts = append(parts, part.cel()+".orValue(null)"); part.header != "" {
			headers[part.header] = "event"
		}
	}
	full["key"] = "[" + strings.Join(parts, ", ") + "].filter(p, p != null).map(p, string(p)).join('.')"
	if short["id"] != nil {
		id := r.place(short["id"])
		if full["id"] = id.cel(); id.header != "" {
			headers[id.header] = "id"
		} else {
			renew = append(renew, id.path)
		}
	}
	if actor := short["onBehalfOf"]; actor != nil {
		found := r.place(actor)
		if full["onBehalfOf"] = found.cel(); found.header != "" && short[Mac] != nil {
			r.Add(actor.Pos, "the signature does not cover a header, so it cannot say who acted", "give a path in the payload")
		}
	}
	full["send"] = map[string]any{"headers": headers, "renew": renew}
	for _, entry := range nodeAt(n.Pos, full).Entries {
		fields[entry.Key] = entry.Value
	}
	return fields
}

// shortMac gives the full form of a mac over the body, and adds its header to those that are sent.
func (r reader) shortMac(n *source.Node, headers map[string]any) map[string]any {
	fields := r.Fields(n, "header", "prefix", "algorithm", "encoding", "secret")
	r.Require(n, fields, "header")
	header := r.header(fields["header"])
	prefix, _ := r.Text(fields["prefix"])
	if header != "" {
		headers[header] = strconv.Quote(prefix) + " + signature"
	}
	mac := map[string]any{
		"algorithm": "sha256", "encoding": "hex", "signed": []any{"body"},
		"signatures": fmt.Sprintf("[headers[%q]].filter(s, s.startsWith(%q)).map(s, s.substring(size(%[2]q)))", header, prefix),
	}
	for _, key := range []string{"algorithm", "encoding", "secret"} {
		if fields[key] != nil {
			mac[key] = fields[key]
		}
	}
	return mac
}

// place is a header, or a path of field names in the payload.
type place struct{ header, path string }

func (r reader) place(n *source.Node) (p place) {
	if n.Kind != source.Mapping {
		r.Expected(n, "a place in the request", "write {header: X-Name} or {path: a.b}")
		return p
	}
	fields := r.Fields(n, "header", "path")
	r.oneOf(n, fields, "header", "path")
	p.header = r.header(fields["header"])
	var ok bool
	if p.path, ok = r.Text(fields["path"]); ok && (slices.Contains(strings.Split(p.path, "."), "") || strings.HasPrefix(p.path, "$.") || strings.Contains(p.path, "[")) {
		r.Add(fields["path"].Pos, "this is not a path", "join names and list indexes with dots, as in alerts.0.id")
	}
	return p
}

// cel gives an expression whose result is optional.
func (p place) cel() string {
	if p.header != "" {
		return fmt.Sprintf("dyn(headers)[?%q]", p.header)
	}
	var text strings.Builder
	text.WriteString("dyn(payload)")
	for name := range strings.SplitSeq(p.path, ".") {
		if index, err := strconv.ParseUint(name, 10, 31); err == nil {
			fmt.Fprintf(&text, "[?%d]", index)
		} else {
			fmt.Fprintf(&text, "[?%q]", name)
		}
	}
	return text.String()
}

// nodeAt makes a tree of v that stands at one position. A Node in v keeps its own.
func nodeAt(at source.Position, v any) *source.Node {
	n := &source.Node{Pos: at}
	switch v := v.(type) {
	case *source.Node:
		return v
	case []any:
		n.Kind = source.List
		for _, item := range v {
			n.Items = append(n.Items, nodeAt(at, item))
		}
	case map[string]any:
		n.Kind = source.Mapping
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Entries = append(n.Entries, source.Entry{Key: key, Pos: at, Value: nodeAt(at, v[key])})
		}
	default:
		n.Scalar = v
	}
	return n
}
