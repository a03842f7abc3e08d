package hookkind

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/source"
)

const (
	apiVersion     = 1
	defaultMaxBody = 2 << 20
	// anyAction ends the key of an event that takes any action.
	anyAction = ".<action>"
)

// file is a compiled kind file.
type file struct {
	maxBody             int64
	mac                 macRule
	decodings           []rule // each gives JSON text
	handshakes          []rule // each gives the answer
	key, id, onBehalfOf *expr.Expr
	credentials         [][]string
	events              map[string]func() *schema.Schema
}

// rule is one of a list in which the first whose condition holds wins. A nil condition holds.
type rule struct{ when, then *expr.Expr }

// reader compiles a file. An expression sees only what the door knows by the time it runs.
type reader struct {
	*source.Problems
	beforeBody, withBody, withPayload *expr.Scope
}

func readFile(name string, data []byte, problems *source.Problems) *file {
	r := reader{Problems: problems, beforeBody: expr.NewScope(map[string]*expr.Type{"headers": expr.MapOf(expr.String)})}
	r.withBody = r.beforeBody.With("body", expr.Bytes).With("head", expr.String).With("form", expr.MapOf(expr.String))
	r.withPayload = r.beforeBody.With("payload", expr.MapOf(expr.Any))

	root := source.Parse(name, data, problems)
	// definitions is a place for YAML anchors, and means nothing by itself.
	fields := r.Fields(root, "api", "maxBody", "verify", "decode", "handshakes", "key", "id", "onBehalfOf",
		"credentials", "definitions", "events")
	r.Require(root, fields, "api", "verify", "decode", "key", "events")
	if api, ok := r.Int(fields["api"]); ok && api != apiVersion {
		r.Add(fields["api"].Pos, fmt.Sprintf("this jr2 does not know api %d", api), fmt.Sprintf("write api: %d", apiVersion))
	}
	f := &file{
		maxBody:    defaultMaxBody,
		mac:        r.verifier(fields["verify"]),
		decodings:  r.rules(fields["decode"], "json", r.withBody),
		handshakes: r.rules(fields["handshakes"], "answer", r.withPayload),
		key:        r.expr(fields["key"], r.withPayload, expr.String),
		id:         r.expr(fields["id"], r.withPayload, expr.Any),
		onBehalfOf: r.expr(fields["onBehalfOf"], r.withPayload, expr.Any),
		events:     r.events(fields["events"]),
	}
	if limit, ok := r.Int(fields["maxBody"]); ok {
		f.maxBody = limit
	}
	for _, path := range r.Texts(fields["credentials"]) {
		f.credentials = append(f.credentials, strings.Split(path, "."))
	}
	return f
}

func (r reader) expr(n *source.Node, scope *expr.Scope, want *expr.Type) *expr.Expr {
	e := expr.Compile(n, r.Problems)
	e.Check(scope, want, r.Problems)
	return e
}

func (r reader) rules(n *source.Node, result string, scope *expr.Scope) (rules []rule) {
	for _, item := range r.List(n) {
		fields := r.Fields(item, "if", result)
		r.Require(item, fields, result)
		rules = append(rules, rule{r.expr(fields["if"], scope, expr.Bool), r.expr(fields[result], scope, expr.Any)})
	}
	return rules
}

func (r reader) verifier(n *source.Node) (m macRule) {
	verifiers := r.Fields(n, "mac")
	r.Require(n, verifiers, "mac")
	keys := []string{"algorithm", "encoding", "signatures", "signed"}
	fields := r.Fields(verifiers["mac"], keys...)
	r.Require(verifiers["mac"], fields, keys...)

	m.algorithm, _ = r.OneOf(fields["algorithm"], "algorithm", slices.Collect(maps.Keys(macSizes))...)
	encoding, _ := r.OneOf(fields["encoding"], "encoding", slices.Collect(maps.Keys(encodings))...)
	m.decode = encodings[encoding]
	m.signatures = r.expr(fields["signatures"], r.beforeBody, expr.ListOf(expr.String))
	for _, part := range r.List(fields["signed"]) {
		m.signed = append(m.signed, r.expr(part, r.withBody, expr.Any))
	}
	return m
}

// events gives each key its schema. A schema is compiled when it is first asked for, and once
// however many events share it.
func (r reader) events(n *source.Node) map[string]func() *schema.Schema {
	events := map[string]func() *schema.Schema{}
	schemas := map[*source.Node]func() *schema.Schema{}
	for _, event := range r.Entries(n) {
		fields := r.Fields(event.Value, "actions", "payload")
		payload := fields["payload"]
		if schemas[payload] == nil {
			schemas[payload] = sync.OnceValue(func() *schema.Schema {
				return sound(func(problems *source.Problems) *schema.Schema { return schema.Compile(payload, problems) })
			})
		}
		switch word, _ := fields["actions"].Text(); {
		case fields["actions"] == nil:
			events[event.Key] = schemas[payload]
		case word == "any":
			events[event.Key+anyAction] = schemas[payload]
		default:
			for _, action := range r.Texts(fields["actions"]) {
				events[event.Key+"."+action] = schemas[payload]
			}
		}
	}
	return events
}
