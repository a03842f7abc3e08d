package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// A file is loaded anew for each customize, with what that binds in place of the word open. So a
// bound part meets every rule as if it were written there, and its problems name the composer's line.

const openWord = "open"

// maxOpen bounds the Open parts that one Machine is refused for.
const maxOpen = 100

// Part is a kind of Open part.
type Part struct{ section, field, sample string }

// The parts that a Machine can leave Open.
var (
	OpenModel    = Part{"agents", "model", "PROVIDER/ID"}
	OpenURL      = Part{"effects", "url", "URL"}
	OpenServer   = Part{"effects", "server", "SERVER"}
	OpenTool     = Part{"effects", "tool", "TOOL"}
	OpenTarget   = Part{"effects", "target", "{url: ORIGIN, token: SECRET}"}
	OpenArgv     = Part{"effects", "argv", "[PROGRAM, ARGUMENT]"}
	OpenRepoSlot = Part{"effects", "slot", "SLOT"}
	OpenLook     = Part{"gates", "look", "none"}
	openSecret   = Part{"effects", "secret", "SECRET"}
)

// OpenRepo is a Repo Slot of a Workspace.
func OpenRepo(slot string) Part { return Part{"repos", slot, "URL"} }

// OpenImage is a Workspace's image or user.
func OpenImage(key string) Part { return Part{"", key, "IMAGE"} }

// workspaceSections are the keys of a customize that are for the first Workspace on its way.
var workspaceSections = strings.Fields("repos image user resources")

// IsOpen reports whether n is the word open.
func IsOpen(n *source.Node) bool { return n != nil && n.Scalar == openWord && !n.FromVars() }

// Composed gives what composers say under one of a Workspace's keys, from the nearest outward.
func (e *Env) Composed(key string) (given []*source.Node) {
	for _, layer := range e.layers {
		if n := layer.Get(key); n != nil {
			given = append(given, n)
		}
	}
	return given
}

// LeaveOpen notes a part that nobody has bound.
func (e *Env) LeaveOpen(n *source.Node, part Part) {
	if !slices.ContainsFunc(e.open, func(p openPart) bool { return p.Part == part && slices.Equal(p.slots, []string{e.Slot}) }) {
		e.open = append(e.open, openPart{Part: part, slots: []string{e.Slot}, pos: n.Pos})
	}
}

// openPart is one that nobody has bound yet.
type openPart struct {
	Part
	slots []string // the keys in actors that lead to it; the last is "" for a part of a Workspace
	pos   source.Position
	via   source.Position // where the outermost Machine so far names its file
	// unmet is set in place of the word open, for a name that the Instance does not declare.
	unmet *source.Problem
}

// Open gives n, or else what a composer has bound in place of the word open. It gives nil if none has.
func (e *Env) Open(n *source.Node, part Part) (bound *source.Node) {
	if !IsOpen(n) {
		return n
	}
	for _, layer := range e.layers {
		given := layer.Get(part.section).Get(e.Slot).Get(part.field)
		if given == nil {
			continue
		}
		if e.bound[given] = true; bound != nil {
			e.Problems.Add(given.Pos, fmt.Sprintf("the %s of %s is already bound, at %s", part.field, e.Slot, bound.Pos), "remove it here")
		}
		bound = cmp.Or(bound, given)
	}
	if bound == nil {
		e.LeaveOpen(n, part)
	}
	return bound
}

// Customized gives an Agent's definition with the fields that composers have replaced.
func (e *Env) Customized(n *source.Node) *source.Node {
	e.customizable = true
	for _, layer := range e.layers {
		for _, entry := range e.Problems.Entries(layer.Get("agents").Get(e.Slot)) {
			n = n.Without(entry.Key)
			n.Entries = append(n.Entries, entry)
		}
	}
	return n
}

// leaveUnmet keeps an Agent's unknown provider or server for the Workflow that does not replace it.
func (e *Env) leaveUnmet(at source.Position, what, message, hint string) {
	part := OpenModel
	if what != "provider" {
		part = Part{"agents", "mcp", "[{server: SERVER, tools: [TOOL]}]"}
	}
	e.open = append(e.open, openPart{Part: part, slots: []string{e.Slot}, pos: at, unmet: &source.Problem{Message: message, Suggestion: hint}})
}

// layersBelow gives what the composers say of the Machine in this slot.
func (e *Env) layersBelow(own *source.Node) []*source.Node {
	below := []*source.Node{own}
	for _, layer := range e.layers {
		below = append(below, layer.Get("actors").Get(e.Slot))
		if e.worker() == e.Slot {
			below = append(below, e.notOwn(layer))
		}
	}
	return slices.DeleteFunc(below, (*source.Node).IsNull)
}

func (e *Env) worker() string {
	name, _ := e.loader.Files[e.file].Get("pool").Get("worker").Text()
	return name
}

// notOwn gives what a customize says of slots that a Pool lacks, and so of its worker's.
func (e *Env) notOwn(layer *source.Node) *source.Node {
	rest := &source.Node{Kind: source.Mapping, Pos: layer.Pos}
	for _, section := range layer.Entries {
		for _, own := range e.loader.Files[e.file].Get("actors").Keys() {
			if !slices.Contains(workspaceSections, section.Key) {
				section.Value = section.Value.Without(own)
			}
		}
		rest.Entries = append(rest.Entries, section)
	}
	return rest
}

// inherit makes a child's Open parts this Machine's too.
func (e *Env) inherit(at source.Position, parts []openPart) {
	for _, part := range parts[:min(len(parts), max(0, maxOpen-len(e.open)))] {
		part.slots, part.via = append([]string{e.Slot}, part.slots...), at
		e.open = append(e.open, part)
	}
}

var sections = map[string]struct {
	what string
	has  func(slot.Slot) bool
}{
	"agents":  {"Agent", is[slot.Agent]},
	"effects": {"Effect", is[slot.Effect]},
	"gates":   {"Gate slot", is[slot.Party]},
	"actors":  {"child Machine", is[def.Child]},
}

var customizeKeys = slices.AppendSeq(slices.Clone(workspaceSections), maps.Keys(sections))

func is[S slot.Slot](s slot.Slot) bool {
	_, ok := s.(S)
	return ok
}

// checkCustomize refuses what a composer says of no slot, or of a part that its author has fixed.
func (c *compiler) checkCustomize(layer *source.Node) {
	for key, entries := range c.Problems.Fields(layer, customizeKeys...) {
		if slices.Contains(workspaceSections, key) {
			if !c.isBody() && !is[def.Child](c.slots[c.worker()]) {
				c.Problems.Add(entries.Pos, fmt.Sprintf("%s has no workspace, so %s is for nothing", c.m.Name, key), "for that of a child of it, write this under actors")
			}
			continue
		}
		var known []string
		for _, named := range c.m.Slots {
			if named.Slot == nil || sections[key].has(named.Slot) {
				known = append(known, named.Name)
			}
		}
		for _, entry := range c.Problems.Entries(entries) {
			switch _, own := c.slots[entry.Key]; {
			case !own && is[def.Child](c.slots[c.worker()]):
			case !slices.Contains(known, entry.Key):
				c.Problems.Add(entry.Pos, fmt.Sprintf("%s has no %s %q", c.m.Name, sections[key].what, entry.Key), cmp.Or(source.Suggest(entry.Key, known), "customize adds no part"))
			case key == "effects" || key == "gates":
				for _, field := range c.Problems.Entries(entry.Value) {
					if !c.bound[field.Value] {
						c.Problems.Add(field.Pos, fmt.Sprintf("%s leaves no %s of %s Open", c.m.Name, field.Key, entry.Key), "only what its author wrote as open can be bound")
					}
				}
			}
		}
	}
}

// checkBound refuses a Workflow with an Open part, and gives the customize that would bind each slot's.
func (c *compiler) checkBound() {
	bySlot := map[source.Position][]openPart{}
	for _, part := range c.open {
		switch {
		case part.unmet != nil:
			c.Rules.Add(part.pos, part.unmet.Message, fmt.Sprintf("%s, or at %s add %s", part.unmet.Suggestion, part.via, binding([]openPart{part})))
		case len(part.slots) == 1:
			c.Rules.Add(part.pos, "a Workflow cannot leave a part Open", "write the value, or start the file's name with _ and compose it")
		case part.Part == OpenLook:
			c.Rules.Warn(part.via, "nobody binds the look of "+part.slot(), "beside file, add "+binding([]openPart{part}))
		default:
			bySlot[part.via] = append(bySlot[part.via], part)
		}
	}
	for at, parts := range bySlot {
		var names []string
		for _, part := range parts {
			names = append(names, "the "+part.what()+" of "+part.slot())
		}
		c.Rules.Add(at, "nobody binds "+strings.Join(names, ", "), "beside file, add "+binding(parts))
	}
}

func (p openPart) slot() string { return strings.TrimSuffix(strings.Join(p.slots, "/"), "/") }

func (p openPart) what() string {
	switch {
	case p.Part == OpenRepo("SLOT"):
		return "Repo Slots"
	case p.section == "repos":
		return "Repo Slot " + p.field
	}
	return p.field
}

// binding spells the customize for some parts below one slot.
func binding(parts []openPart) string {
	var paths [][]string
	for _, part := range parts {
		var path []string
		for _, slot := range part.slots[1 : len(part.slots)-1] {
			path = append(path, "actors", slot)
		}
		path = append(path, part.section, part.slots[len(part.slots)-1], part.field+": "+part.sample)
		paths = append(paths, slices.DeleteFunc(path, func(key string) bool { return key == "" }))
	}
	return "customize: " + flow(paths)
}

// flow writes paths of keys as one YAML mapping. The last item of each is a whole entry.
func flow(paths [][]string) string {
	below := map[string][][]string{}
	for _, path := range paths {
		below[path[0]] = append(below[path[0]], path[1:])
	}
	entries := slices.Sorted(maps.Keys(below))
	for i, key := range entries {
		if len(below[key][0]) > 0 {
			entries[i] += ": " + flow(below[key])
		}
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
