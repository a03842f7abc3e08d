package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// MaxInserted is how many bytes vars may put into one file.
const MaxInserted = 4 << 20

var mentionsVars = regexp.MustCompile(`\{\{(?s:.*)\bvars\b`)

// Resolve gives a copy of a file's tree with its vars filled in. A string whose placeholders need
// nothing but vars becomes their value, so it can stand in any field. Any other expression reads
// vars when it runs.
func Resolve(root *source.Node, vars *source.Vars, problems *source.Problems) *source.Node {
	return (&resolver{vars: vars, problems: problems}).root(root)
}

// ResolveAll is [Resolve] for a file in which nothing runs: it fills every placeholder.
func ResolveAll(root *source.Node, vars *source.Vars, problems *source.Problems) *source.Node {
	return (&resolver{vars: vars, problems: problems, all: true}).root(root)
}

type resolver struct {
	vars     *source.Vars
	problems *source.Problems
	all      bool
	inserted int
	tooMuch  *source.Problem
}

func (r *resolver) root(n *source.Node) *source.Node {
	if n == nil || n.Kind != source.Mapping {
		return n
	}
	return r.node(n, "")
}

// node gives nil for an empty optional, which leaves its key or item out. n stands under key.
func (r *resolver) node(n *source.Node, key string) *source.Node {
	out := *n
	out.Items, out.Entries = nil, nil
	for _, item := range n.Items {
		if item = r.node(item, ""); item != nil {
			out.Items = append(out.Items, item)
		}
	}
	for _, entry := range n.Entries {
		if source.AsksForVar(entry.Key) && key != "after" { // The loader has better words for an after.
			r.problems.Add(entry.Pos, "a key takes no vars", "write the key itself, or make the whole mapping a var")
		}
		if entry.Value = r.node(entry.Value, entry.Key); entry.Value != nil {
			out.Entries = append(out.Entries, entry)
		}
	}
	text, isText := n.Text()
	if isText {
		out.Vars = r.vars
	}
	if r.all && n.HasPlaceholder() || strings.Contains(text, varsName) && mentionsVars.MatchString(text) {
		return r.fill(&out)
	}
	return &out
}

func (r *resolver) fill(n *source.Node) *source.Node {
	if r.tooMuch != nil {
		return failed(n, r.tooMuch)
	}
	var found source.Problems
	t := CompileTemplate(n, &found)
	if len(found) == 0 && len(t.parts) > 1 {
		for _, e := range t.Exprs() {
			r.problems.CheckNumeral(e.named(e.parsed.NativeRep().Expr()))
		}
	}
	varies := slices.ContainsFunc(t.Exprs(), func(e *Expr) bool { return !e.constant() })
	switch text, _ := n.Text(); {
	case r.all:
	case len(found) > 0 && !strings.Contains(text, varsName+".") && !strings.Contains(text, varsName+"["):
		return n // It may be prose. If it is a template, that is reported where it is compiled.
	case len(found) == 0 && varies:
		return n
	}
	if len(found) == 0 {
		if filled := r.evaluate(t, &found); len(found) == 0 {
			return filled
		}
	}
	*r.problems = append(*r.problems, found...)
	return failed(n, &found[0])
}

// failed gives what stands in for n, which has no value.
func failed(n *source.Node, why *source.Problem) *source.Node {
	at := n.Pos
	at.Origin = &source.Origin{Failure: why}
	return &source.Node{Pos: at}
}

func (r *resolver) evaluate(t *Template, found *source.Problems) *source.Node {
	at := t.node.Pos
	v, present, err := t.eval(Map{})
	if failure, ok := errors.AsType[*Error](err); ok {
		// The checker words a slip better. It is not asked first, since a stored Assembly must not depend on it.
		if t.Check(NewScope(nil), Any, found); len(*found) == 0 {
			found.Add(at, failure.Err.Error(), "")
		}
		return nil
	}
	if r.inserted += value.Size(v); r.inserted > MaxInserted {
		found.Add(at, fmt.Sprintf("vars put more than %d MiB into this file", MaxInserted>>20), "use the large ones less often")
		r.tooMuch = &(*found)[0]
	}
	if !present || r.tooMuch != nil {
		return nil
	}
	from := func(text string) source.Position {
		at.Origin = &source.Origin{From: text}
		return at
	}
	if e := t.parts[0].expr; len(t.parts) == 1 {
		if n := e.named(e.parsed.NativeRep().Expr()); n != nil && n != e.declared {
			return n.Moved(func(pos source.Position) source.Position {
				return from(strings.TrimSpace(e.Text) + " at " + pos.String())
			})
		}
	}
	sources := t.sources()
	return nodeOf(v).Moved(func(source.Position) source.Position { return from(sources) })
}

// sources words which vars t reads, and where they stand.
func (t *Template) sources() string {
	var all []string
	for _, e := range t.Exprs() {
		inner := map[int64]bool{}
		e.walk(func(part ast.Expr) {
			n := e.named(part)
			if n == nil || part.Kind() != ast.SelectKind {
				return
			}
			if text := pathOf(part) + " at " + n.Pos.String(); !inner[part.ID()] && !slices.Contains(all, text) {
				all = append(all, text)
			}
			inner[part.AsSelect().Operand().ID()] = true
		})
	}
	return strings.Join(all, " and ")
}

func nodeOf(v any) *source.Node {
	n := new(source.Node)
	switch v := v.(type) {
	case []any:
		n.Kind = source.List
		for _, item := range v {
			n.Items = append(n.Items, nodeOf(item))
		}
	case map[string]any:
		n.Kind = source.Mapping
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Entries = append(n.Entries, source.Entry{Key: key, Value: nodeOf(v[key])})
		}
	default:
		n.Scalar = v
	}
	return n
}

// FirstVarying gives the position of the first placeholder of the string n that needs more than vars.
func FirstVarying(n *source.Node) source.Position {
	for _, e := range CompileTemplate(n, new(source.Problems)).Exprs() {
		if e.declared == nil || !e.constant() {
			return n.At(e.offset - len("{{"))
		}
	}
	text, _ := n.Text()
	return n.At(strings.Index(text, "{{"))
}
