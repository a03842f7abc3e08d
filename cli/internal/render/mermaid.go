package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"jr2.local/machine/def"
)

// Mermaid returns a Machine, with its child Machines, as a Mermaid state diagram.
func Mermaid(m def.MachineDoc) string {
	var d diagram
	m = unwrapped(m)
	// Only a box can have regions, or arrows of its own.
	boxed := m.Root.Type != def.Compound || len(m.Root.Invoke) > 0 || slices.ContainsFunc(m.Transitions, func(t def.TransitionDoc) bool {
		return t.Source == m.Root.ID || slices.Contains(t.Targets, m.Root.ID)
	})
	d.machine(m, m.ID, 1, boxed)
	return "stateDiagram-v2\n" + d.states.String() + d.arrows.String()
}

// unwrapped gives the body of a Workspace, marked as one. The states around it are jr2's, and the same for all.
func unwrapped(m def.MachineDoc) def.MachineDoc {
	for _, s := range m.Root.States {
		if m.Workspace != nil && len(s.Children) > 0 {
			body := s.Children[0].Machine
			body.Root.Invoke = slices.Concat(m.Root.Invoke, body.Root.Invoke)
			return body
		}
	}
	return m
}

// diagram keeps arrows apart, since naming a state inside a box would move it there.
type diagram struct {
	states, arrows strings.Builder
	nodes          int
}

// nodeNames gives each state of one Machine a name that no user wrote, by its id.
type nodeNames map[string]string

func (d *diagram) line(depth int, format string, args ...any) {
	fmt.Fprintf(&d.states, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (d *diagram) machine(m def.MachineDoc, title string, depth int, boxed bool) {
	names := nodeNames{}
	if m.Root.Key = title; boxed {
		d.state(m.Root, names, depth)
	} else {
		d.inside(m.Root, names, depth)
	}
	for _, t := range m.Transitions {
		target, label := t.Source, mermaidText(t.Label)
		if len(t.Targets) > 0 {
			target = t.Targets[0]
		}
		if t.Guard != "" {
			label += " [" + mermaidText(t.Guard) + "]"
		}
		fmt.Fprintf(&d.arrows, "  %s --> %s: %s\n", names[t.Source], names[target], label)
	}
}

func (d *diagram) state(s def.StateDoc, names nodeNames, depth int) {
	d.nodes++
	names[s.ID] = fmt.Sprint("s", d.nodes)
	var notes []string
	for _, invoke := range s.Invoke {
		notes = append(notes, invoke.Kind)
	}
	if s.Type == def.History {
		notes = append(notes, "history")
	}
	label := mermaidText(s.Key)
	if len(notes) > 0 {
		label += " (" + strings.Join(notes, ", ") + ")"
	}
	d.line(depth, `state "%s" as %s`, label, names[s.ID])
	if len(s.States)+len(s.Children) > 0 {
		d.line(depth, "state %s {", names[s.ID])
		d.inside(s, names, depth+1)
		d.line(depth, "}")
	}
}

func (d *diagram) inside(s def.StateDoc, names nodeNames, depth int) {
	for i, child := range s.States {
		if i > 0 && s.Type == def.Parallel {
			d.line(depth, "--")
		}
		d.state(child, names, depth)
		if child.Key == s.Initial {
			d.line(depth, "[*] --> %s", names[child.ID])
		}
		if child.Type == def.Final {
			d.line(depth, "%s --> [*]", names[child.ID])
		}
	}
	for _, child := range s.Children {
		d.machine(unwrapped(child.Machine), child.Machine.ID, depth, true)
	}
}

// mermaidSyntax matches whatever Mermaid, or the Markdown and HTML in its labels, might not read as
// text. "direction LR" is a statement wherever it stands in a line, and "www." begins a link.
var mermaidSyntax = regexp.MustCompile(`(?i)[^\pL\pM\pN _.,()!=?+/'-]|\b_+|_+\b|direction |www\.`)

// mermaidText puts text on one short line, with entity codes for all that is not plain.
func mermaidText(text string) string {
	return mermaidSyntax.ReplaceAllStringFunc(clip(strings.Join(strings.Fields(text), " "), cellWidth), func(match string) (codes string) {
		for _, r := range match {
			codes += fmt.Sprintf("#%d;", r)
		}
		return codes
	})
}
