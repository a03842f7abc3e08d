package hookkind

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/source"
)

const (
	apiVersion     = 1
	defaultMaxBody = 2 << 20
	maxMaxBody     = 25 << 20
	minDeadline    = 500 * time.Millisecond
	maxDeadline    = 30 * time.Second
	// anyAction ends the key of an event that takes any action.
	anyAction = "<action>"
)

// file is a compiled kind file.
type file struct {
	maxBody             int64
	deadline            time.Duration
	verifiers           []*verifier
	probe               *expr.Expr
	decodings           []decoding
	handshakes          []*envelope
	key, id, onBehalfOf *expr.Expr
	credentials         [][]string
	envelopes           []*envelope
	text                textRule
	followUpOrigins     []string
	send                sendRule

	events map[string]func() *schema.Schema
	names  []string // of the events, without their actions
	starts []string // of the keys that end in any action, the longest first
}

// condition is the `if` of an item in a list, of which the first that holds wins. Nil holds.
type condition struct{ when *expr.Expr }

// decoding gives the payload, as JSON text or as an object.
type decoding struct {
	condition
	json, object *expr.Expr
}

// origin is where a file comes from, which decides how much of it is checked and when.
type origin int

const (
	checking origin = iota // an author's file
	stored                 // checked by the release that stored it
	embedded               // checked by the tests, so its many schemas can wait until they are used
)

// reader compiles a file. An expression sees only what the door knows by the time it runs.
type reader struct {
	*source.Problems
	origin                            origin
	beforeBody, withBody, withPayload *expr.Scope
}

// sharedKeys are those of both the full and the short form. definitions is a place for YAML
// anchors, and means nothing by itself.
var sharedKeys = []string{"api", "maxBody", "deadline", "credentials", "definitions", "events"}

func readFile(root *source.Node, from origin, problems *source.Problems) *file {
	r := reader{Problems: problems, origin: from, beforeBody: expr.NewScope(map[string]*expr.Type{"headers": expr.MapOf(expr.String)})}
	r.withBody = r.beforeBody.With("body", expr.Bytes).With("head", expr.String).With("form", expr.MapOf(expr.String))
	r.withPayload = r.beforeBody.With("payload", expr.MapOf(expr.Any)).With("digest", expr.String)

	var fields source.Fields
	if root.Get("webhook") != nil {
		fields = r.shortForm(root)
	} else {
		fields = r.Fields(root, append([]string{"webhook", "verify", "probe", "decode", "handshakes", "key", "id", "onBehalfOf",
			"envelopes", "text", "followUpHosts", "send"}, sharedKeys...)...)
		r.Require(root, fields, "verify", "decode", "key")
	}
	r.Require(root, fields, "api", "events")
	if api, ok := r.Int(fields["api"]); ok && api != apiVersion {
		r.Add(fields["api"].Pos, fmt.Sprintf("this jr2 does not know api %d", api), fmt.Sprintf("write api: %d", apiVersion))
	}
	f := &file{
		verifiers:  r.verifiers(fields["verify"]),
		probe:      r.expr(fields["probe"], r.withBody, expr.Bool),
		decodings:  r.decodings(fields["decode"]),
		handshakes: r.handshakes(fields["handshakes"]),
		key:        r.label(fields["key"]),
		id:         r.label(fields["id"]),
		onBehalfOf: r.label(fields["onBehalfOf"]),
		send:       r.send(fields["send"]),
	}
	r.limits(f, fields)
	r.answers(f, fields)
	r.events(f, fields["events"])
	for _, path := range r.Texts(fields["credentials"]) {
		f.credentials = append(f.credentials, strings.Split(path, "."))
	}
	return f
}

func (r reader) limits(f *file, fields source.Fields) {
	f.maxBody = defaultMaxBody
	if limit, ok := r.Int(fields["maxBody"]); ok {
		if f.maxBody = limit; limit < 1 || limit > maxMaxBody {
			r.Add(fields["maxBody"].Pos, "maxBody is out of range", fmt.Sprintf("give 1 to %d bytes", maxMaxBody))
		}
	}
	if deadline, ok := r.Duration(fields["deadline"]); ok {
		if f.deadline = deadline; deadline < minDeadline || deadline > maxDeadline {
			r.Add(fields["deadline"].Pos, "the deadline is out of range", fmt.Sprintf("give %v to %v, or leave it out", minDeadline, maxDeadline))
		}
	}
}

func (r reader) expr(n *source.Node, scope *expr.Scope, want *expr.Type) *expr.Expr {
	e := expr.Compile(n, r.Problems)
	if r.origin == checking {
		e.Check(scope, want, r.Problems)
	}
	return e
}

// label reads an expression that gives a short text, a number or nothing.
func (r reader) label(n *source.Node) *expr.Expr {
	e := expr.Compile(n, r.Problems)
	if r.origin == checking {
		t := e.Check(r.withPayload, expr.Any, r.Problems)
		if !slices.Contains([]expr.Kind{expr.AnyKind, expr.StringKind, expr.IntKind}, t.Kind) {
			r.Add(n.Pos, "expected a string, found "+t.String(), "convert it with string(...)")
		}
	}
	return e
}

// oneOf requires exactly one of two keys.
func (r reader) oneOf(n *source.Node, fields source.Fields, a, b string) {
	if (fields[a] == nil) == (fields[b] == nil) {
		r.Add(n.Pos, fmt.Sprintf("this needs exactly one of %s and %s", a, b), "")
	}
}

// some reads a list that must not be empty.
func (r reader) some(n *source.Node) []*source.Node {
	items := r.List(n)
	if n != nil && len(items) == 0 && (n.Kind == source.List || n.IsNull()) {
		r.Add(n.Pos, "the list is empty", "give at least one item")
	}
	return items
}

func (r reader) decodings(n *source.Node) (decodings []decoding) {
	for _, item := range r.some(n) {
		fields := r.Fields(item, "if", "json", "object")
		r.oneOf(item, fields, "json", "object")
		decodings = append(decodings, decoding{
			condition: condition{r.expr(fields["if"], r.withBody, expr.Bool)},
			json:      r.expr(fields["json"], r.withBody, expr.Any), object: r.expr(fields["object"], r.withBody, expr.MapOf(expr.Any)),
		})
	}
	return decodings
}

// events gives each key its schema, which is compiled once however many events share it.
func (r reader) events(f *file, n *source.Node) {
	f.events = map[string]func() *schema.Schema{}
	if n == nil {
		// That has been reported, and the handlers should not be blamed for it too.
		n = nodeAt(source.Position{}, map[string]any{"*": nil})
	}
	schemas := map[source.Position]func() *schema.Schema{{}: func() *schema.Schema { return nil }}
	for _, event := range r.Entries(n) {
		fields := r.Fields(event.Value, "actions", "payload")
		var at source.Position
		if payload := fields["payload"]; payload != nil {
			if at = payload.Pos; schemas[at] == nil {
				schemas[at] = r.schema(payload)
			}
		}
		for _, key := range r.keys(event.Key, fields["actions"]) {
			f.events[key] = schemas[at]
			if start, open := strings.CutSuffix(key, anyAction); open {
				f.starts = append(f.starts, start)
			}
		}
		f.names = append(f.names, event.Key)
	}
	slices.SortStableFunc(f.starts, func(a, b string) int { return len(b) - len(a) })
}

func (r reader) keys(name string, actions *source.Node) (keys []string) {
	switch word, _ := actions.Text(); {
	case name == "*":
		return []string{anyAction}
	case actions == nil:
		return []string{name}
	case word == "any":
		return []string{name + "." + anyAction}
	case actions.Kind == source.Mapping:
		start, _ := r.Text(r.Fields(actions, "startsWith")["startsWith"])
		return []string{name + "." + start + anyAction}
	}
	for _, action := range r.Texts(actions) {
		keys = append(keys, name+"."+action)
	}
	return keys
}

func (r reader) schema(n *source.Node) func() *schema.Schema {
	if r.origin == embedded {
		return sync.OnceValue(func() *schema.Schema {
			return sound(func(problems *source.Problems) *schema.Schema { return schema.Open(n, problems) })
		})
	}
	read := schema.Compile
	if r.origin == stored {
		read = schema.Open
	}
	compiled := read(n, r.Problems)
	return func() *schema.Schema { return compiled }
}
