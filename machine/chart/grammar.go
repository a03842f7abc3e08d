package chart

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// A Chart's states are the Workflow language's, less some keys. So reader keeps only the keys of
// the grammar, and the language's own loader reads what is left.

const namePattern = `^[A-Za-z0-9_-]{1,128}$`

var (
	nameForm       = regexp.MustCompile(namePattern)
	stateKeys      = strings.Fields("type initial states history invoke on always after entry exit output meta tags description")
	invokeKeys     = strings.Fields("src id input onDone onError")
	agentKeys      = strings.Fields("model instructions description thinkingLevel workspace")
	agentInputKeys = strings.Fields("prompt cwd continue model thinkingLevel")
)

// reader reads one Chart.
type reader struct {
	*Body
	*source.Problems
	agents []string // lent and minted
	states int
	edited []string
}

// only gives a mapping with no key but the known ones.
func (r *reader) only(n *source.Node, known ...string) *source.Node {
	f := r.Fields(n, known...)
	kept := &source.Node{Kind: source.Mapping, Pos: n.Pos}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		kept.Entries = append(kept.Entries, source.Entry{Key: key, Pos: f[key].Pos, Value: f[key]})
	}
	return kept
}

func (r *reader) named(n *source.Node) []source.Entry {
	entries := r.Entries(n)
	for _, entry := range entries {
		if !nameForm.MatchString(entry.Key) {
			r.Add(entry.Pos, fmt.Sprintf("%.140q cannot be a name", entry.Key), "use up to 128 of A-Z, a-z, 0-9, _ and -")
		}
	}
	return entries
}

// root gives the tree for the loader, or nil if there is nothing more to say of the Chart.
func (r *reader) root(n *source.Node) *source.Node {
	if n.Kind != source.Mapping {
		r.Expected(n, "an object", "write initial and states")
		return nil
	}
	root := r.only(n, "version", "id", "context", "events", "agents", "initial", "states", "output")
	if root.Get("states").IsNull() {
		r.Add(n.Pos, "a Chart needs states", "add initial and states")
		return nil
	}
	if version := root.Get("version"); version != nil && version.Scalar != int64(1) {
		r.Add(version.Pos, "the version must be 1", "write 1, or remove it")
	}
	for _, event := range r.named(root.Get("events")) {
		r.refuseRefs(event.Value.Get("input"))
	}
	for _, lent := range r.slots {
		if lent.Slot != nil && lent.Slot.Kind() == "agent" {
			r.agents = append(r.agents, lent.Name)
		}
	}
	actors := &source.Node{Kind: source.Mapping, Pos: n.Pos}
	for _, entry := range r.named(root.Get("agents")) {
		r.agents, actors.Entries = append(r.agents, entry.Key), append(actors.Entries, r.mint(entry))
	}
	if !r.statesOf(root, 1) {
		return nil
	}
	context := r.context(root)
	root = root.Without("version").Without("agents").Without("context")
	root.Entries = append(root.Entries, source.Entry{Key: "actors", Pos: n.Pos, Value: actors}, source.Entry{Key: "context", Pos: n.Pos, Value: context})
	return root
}

// refuseRefs keeps the work of validating an event in proportion to its schema's size.
func (r *reader) refuseRefs(n *source.Node) {
	if n == nil {
		return
	}
	for _, entry := range n.Entries {
		if entry.Key == "$ref" || entry.Key == "$dynamicRef" {
			r.Add(entry.Pos, "an event's schema cannot have "+entry.Key, "write the schema out")
		}
		r.refuseRefs(entry.Value)
	}
	for _, item := range n.Items {
		r.refuseRefs(item)
	}
}

// context gives the Chart's, with null for each further key that an action edits.
func (r *reader) context(root *source.Node) *source.Node {
	context := &source.Node{Kind: source.Mapping, Pos: root.Pos, Entries: slices.Clone(r.named(root.Get("context")))}
	known := map[string]bool{}
	for _, entry := range context.Entries {
		known[entry.Key] = true
	}
	for _, key := range r.edited {
		if !known[key] {
			known[key], context.Entries = true, append(context.Entries, source.Entry{Key: key, Pos: root.Pos, Value: &source.Node{Pos: root.Pos}})
		}
	}
	return context
}

func (r *reader) mint(entry source.Entry) source.Entry {
	if slices.ContainsFunc(r.slots, func(lent def.Named) bool { return lent.Name == entry.Key }) || entry.Key == "gate" || entry.Key == "fail" {
		r.Add(entry.Pos, fmt.Sprintf("the name %q is taken", entry.Key), "give the Agent another")
	}
	fields := r.only(entry.Value, agentKeys...)
	r.checkModel(fields.Get("model"))
	if access := fields.Get("workspace"); access != nil {
		if _, ok := r.OneOf(access, "allowed access", r.allowedAccess()...); !ok {
			access.Kind, access.Scalar = source.Scalar, agent.None
		}
	} else {
		fields.Entries = append(fields.Entries, source.Entry{Key: "workspace", Pos: entry.Pos, Value: &source.Node{Pos: entry.Pos, Scalar: agent.None}})
	}
	entry.Value = &source.Node{Kind: source.Mapping, Pos: entry.Pos, Entries: []source.Entry{{Key: "agent", Pos: entry.Pos, Value: fields}}}
	return entry
}

func (b *Body) allowedAccess() []string { return append([]string{agent.None}, b.accesses...) }

// checkModel also leaves an allowed model in place of any other, so that one slip is one problem.
func (r *reader) checkModel(n *source.Node) {
	if model, _ := n.Text(); n == nil || slices.Contains(r.models, model) {
		return
	}
	hint := "invoke a lent Agent as it is"
	if r.models != nil {
		hint = "write out one of " + strings.Join(r.models, ", ")
	}
	r.Add(n.Pos, fmt.Sprintf("the model %.140s is not allowed", value.JSON(n.Value())), hint)
	if r.models != nil {
		*n = source.Node{Pos: n.Pos, Scalar: r.models[0]}
	}
}

// statesOf reads the states below one, and reports whether they are within the limits.
func (r *reader) statesOf(parent *source.Node, level int) bool {
	entries := r.named(parent.Get("states"))
	for i, entry := range entries {
		if r.states++; r.states > MaxStates || level > MaxLevels {
			r.Add(entry.Pos, fmt.Sprintf("a Chart has at most %d states, on %d levels", MaxStates, MaxLevels), "make it smaller")
			return false
		}
		entries[i].Value = r.state(entry.Value)
		if !r.statesOf(entries[i].Value, level+1) {
			return false
		}
	}
	return true
}

func (r *reader) state(n *source.Node) *source.Node {
	s := r.only(n, stateKeys...)
	r.findEdits(s.Get("entry"))
	r.findEdits(s.Get("exit"))
	transitions := []*source.Node{s.Get("always")}
	for _, entry := range r.Entries(s.Get("on")) {
		if transitions = append(transitions, entry.Value); def.IsCleanup(entry.Key) || entry.Key == def.LostEvent {
			r.Add(entry.Pos, "a Chart does not get "+entry.Key, "remove it")
		}
	}
	for _, entry := range r.Entries(s.Get("after")) {
		if transitions = append(transitions, entry.Value); r.delays[entry.Key] == nil && strings.Trim(entry.Key, "0123456789") != "" {
			r.Add(entry.Pos, fmt.Sprintf("%.140q is neither milliseconds nor a lent delay", entry.Key), source.Suggest(entry.Key, slices.Collect(maps.Keys(r.delays))))
		}
	}
	for _, invoke := range s.Get("invoke").Each() {
		if invoke.Kind == source.Mapping {
			*invoke = *r.only(invoke, invokeKeys...)
			r.checkTurn(invoke)
		}
		transitions = append(transitions, invoke.Get("onDone"), invoke.Get("onError"))
	}
	for _, list := range transitions {
		for _, t := range list.Each() {
			r.findEdits(t.Get("actions"))
		}
	}
	return s
}

// checkTurn sees to it that no value of the run can choose a model.
func (r *reader) checkTurn(invoke *source.Node) {
	input := invoke.Get("input")
	if src, _ := invoke.Get("src").Text(); input != nil && slices.Contains(r.agents, src) {
		*input = *r.only(input, agentInputKeys...)
		r.checkModel(input.Get("model"))
	}
}
