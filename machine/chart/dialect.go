package chart

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/source"
)

const editPathPattern = `^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+){0,15}$`

var (
	// edits has the actions that every Chart has, each with its params beside path.
	edits    = map[string][]string{"set": {"from"}, "append": {"from"}, "increment": {"by"}, "clear": nil}
	editPath = regexp.MustCompile(editPathPattern)
	// likePath tells a from that is meant as a path from one that is text.
	likePath = regexp.MustCompile(`^(context|event|input|[a-z]+(\.[\w-]+)+)$`)

	// generic has the guards that every Chart has, each over the event and its params.
	generic = map[string]func(event, params any) bool{
		"jr2.sentBy": func(event, params any) bool {
			return at(params, "id") != nil && at(event, "sender", "id") == idOf(params)
		},
		"jr2.failure": func(event, _ any) bool { return at(event, "error", "isFailure") == true },
		"jr2.ready":   func(event, _ any) bool { return at(event, "output", "outcome") == "ready" },
	}
)

func at(v any, keys ...string) any {
	for _, key := range keys {
		fields, _ := v.(map[string]any)
		v = fields[key]
	}
	return v
}

func idOf(params any) string {
	id, _ := at(params, "id").(string)
	return id
}

func (r *reader) dialect() *load.Dialect {
	return &load.Dialect{
		Name: "chart", Slots: r.slots, Builtins: r.builtins, Delays: r.delays, Input: r.input, Edited: r.edited,
		Template: r.template, Guard: r.guard, Action: r.action,
	}
}

func (r *reader) template(n *source.Node) *expr.Template { return expr.CompilePaths(n, r.Problems) }

// use reads the use of a guard or an action: its name, or {type, params}. An edit may also have its
// params beside type, or under its name.
func use(n *source.Node, problems *source.Problems) (name string, params *source.Node) {
	name, isName := n.Text()
	typed, _ := n.Get("type").Text()
	switch {
	case isName:
		return name, nil
	case isEdit(typed) && n.Get("params") == nil:
		return typed, n.Without("type")
	case len(n.Entries) == 1 && isEdit(n.Entries[0].Key):
		return n.Entries[0].Key, n.Entries[0].Value
	case n.Get("type") == nil:
		problems.Expected(n, "a name, or {type, params}", "a Chart has no expressions")
		return "", nil
	}
	f := problems.Fields(n, "type", "params")
	name, _ = problems.Text(f["type"])
	problems.Entries(f["params"])
	return name, f["params"]
}

func isEdit(name string) bool {
	_, ok := edits[name]
	return ok
}

// editedKeys reads an edit's path, which may begin with context.
func editedKeys(params *source.Node) []string {
	if path, _ := params.Get("path").Text(); editPath.MatchString(path) {
		return strings.Split(strings.TrimPrefix(path, "context."), ".")
	}
	return nil
}

func (r *reader) findEdits(actions *source.Node) {
	for _, n := range actions.Each() {
		if name, params := use(n, new(source.Problems)); isEdit(name) && editedKeys(params) != nil {
			r.edited = append(r.edited, editedKeys(params)[0])
		}
	}
}

func (r *reader) action(n *source.Node) []*def.Action {
	known := len(*r.Problems)
	name, params := use(n, r.Problems)
	lent, isLent := r.actions[name]
	switch {
	case len(*r.Problems) > known:
	case isLent:
		return []*def.Action{{Verb: def.Borrow, Lent: lent, Value: r.template(params)}}
	case isEdit(name):
		return r.edit(def.Verb(name), n, params)
	default:
		r.notLent(n, "action", name, slices.Concat(slices.Collect(maps.Keys(r.actions)), slices.Collect(maps.Keys(edits))))
	}
	return nil
}

func (r *reader) notLent(n *source.Node, what, name string, known []string) {
	r.Add(n.Pos, fmt.Sprintf("the %s %.140q is not lent", what, name), source.Suggest(name, known))
}

func (r *reader) edit(verb def.Verb, n, params *source.Node) []*def.Action {
	f := r.Fields(params, append([]string{"path"}, edits[string(verb)]...)...)
	action := &def.Action{Verb: verb, Path: editedKeys(params)}
	if action.Path == nil {
		r.Add(n.Pos, string(verb)+" needs a path in the context", `write it like "notes" or "result.text"`)
	}
	switch from, _ := f["from"].Text(); {
	case verb == def.Clear:
	case verb == def.Increment && f["by"] == nil:
		action.Value = r.template(&source.Node{Pos: n.Pos, Scalar: int64(1)})
	case verb == def.Increment:
		action.Value = r.template(f["by"])
	case f["from"] == nil:
		r.Add(n.Pos, string(verb)+" needs from", `write it like "event.summary"`)
	case likePath.MatchString(from):
		action.Value = expr.CompilePath(f["from"], r.Problems)
	default:
		action.Value = r.template(f["from"])
	}
	return []*def.Action{action}
}

type condition func(expr.Vars) (bool, error)

func (r *reader) guard(n *source.Node) *expr.Expr {
	if n == nil {
		return nil
	}
	var uses []*expr.Template
	holds, text := r.condition(n, &uses)
	return expr.Condition(n, text, uses, holds)
}

// condition gives a guard, and its words for a picture of the Chart.
func (r *reader) condition(n *source.Node, uses *[]*expr.Template) (condition, string) {
	if len(n.Entries) == 1 {
		switch operand := n.Entries[0].Value; n.Entries[0].Key {
		case "not":
			inner, text := r.condition(operand, uses)
			return func(vars expr.Vars) (bool, error) {
				holds, err := inner(vars)
				return !holds && err == nil, err
			}, "!" + text
		case "and":
			return r.joined(operand, uses, " && ", false)
		case "or":
			return r.joined(operand, uses, " || ", true)
		}
	}
	known := len(*r.Problems)
	name, given := use(n, r.Problems)
	lent, isLent := r.guards[name]
	if !isLent && generic[name] == nil && len(*r.Problems) == known {
		r.notLent(n, "guard", name, slices.Concat(slices.Collect(maps.Keys(r.guards)), slices.Collect(maps.Keys(generic))))
	} else if name == "jr2.sentBy" && given.Get("id") == nil {
		r.Add(n.Pos, "jr2.sentBy needs params.id", "give an Agent's name, or a Gate's")
	}
	template := r.template(given)
	*uses = append(*uses, template)
	return func(vars expr.Vars) (bool, error) {
		params, err := template.Eval(vars)
		if event, _ := vars.Lookup("event"); err != nil || !isLent {
			return err == nil && generic[name](event, params), err
		}
		return vars.(def.Borrower).Borrow(lent, params)
	}, name
}

// joined gives guards that are asked in turn, until one says decisive.
func (r *reader) joined(n *source.Node, uses *[]*expr.Template, joint string, decisive bool) (condition, string) {
	var parts []condition
	var texts []string
	for _, item := range r.List(n) {
		part, text := r.condition(item, uses)
		parts, texts = append(parts, part), append(texts, text)
	}
	return func(vars expr.Vars) (bool, error) {
		for _, part := range parts {
			if holds, err := part(vars); holds == decisive || err != nil {
				return holds, err
			}
		}
		return !decisive, nil
	}, "(" + strings.Join(texts, joint) + ")"
}
