package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// Run writes where a run stands, who started it, and how it ended.
func (p *Printer) Run(run api.RunStatus) {
	p.field("Run", plain(run.RunID))
	p.field("Workflow", bold(run.Workflow))
	p.field("Status", standing(run.Status, run.Ending))
	p.field("State", cyan(states(run.Value, run.Children)))
	if run.Detail == nil {
		return
	}
	p.filing(run.Detail)
	p.field("Started", plain(moment(run.StartedAt)+" by "+starter(run.StartedBy)))
	if !run.EndedAt.IsZero() {
		ended := moment(run.EndedAt)
		if run.CancelledBy != nil {
			ended += " by " + who(*run.CancelledBy)
		}
		p.field("Ended", plain(ended), faint(" after "+duration(run.EndedAt.Sub(run.StartedAt))))
	}
	if run.Reason != "" && run.Fault == "" { // A defect's reason is the start of its fault.
		p.paragraph("Reason", run.Reason, plain)
	}
	if run.Fault != "" {
		p.paragraph("Fault", run.Fault, red)
	}
	p.family(run)
	p.workspaces(run.Detail)
	p.agentWork(run.Detail)
	var output bytes.Buffer
	onlyReason := compact(run.Output) == glance(map[string]string{"reason": run.Reason}, api.MaxBody)
	if !onlyReason && json.Indent(&output, run.Output, "", "  ") == nil && output.String() != "null" {
		p.paragraph("Output", output.String(), plain)
	}
}

// Started writes the id of a run that has started.
func (p *Printer) Started(run string) { p.line(plain("Started run "), bold(run)) }

// Moved writes where a run stands after an answer or a cancel.
func (p *Printer) Moved(run string, moved api.Moved) {
	p.line(plain("Run "+run+" is "), standing(moved.Status, moved.Ending), plain(" in "), cyan(states(moved.Value, nil)))
}

// Heading starts a new part of a report.
func (p *Printer) Heading(title string) {
	p.Gap()
	p.line(bold(title))
}

// Gap writes an empty line.
func (p *Printer) Gap() { p.line() }

func status(name string) span {
	switch name {
	case api.StatusActive:
		return cyan(name)
	case api.StatusDone:
		return green(name)
	case api.StatusQueued, api.StatusCancelled:
		return yellow(name)
	}
	return red(name)
}

// who words a Caller, and in brackets what tells it from another of that name: its person, if
// callers.people names one, or else its issuer.
func who(r caller.Record) string {
	name := cmp.Or(r.Shown, r.Name)
	behalf := ""
	if r.OnBehalfOf != "" {
		behalf = " for " + r.OnBehalfOf
	}
	// A Hook's person is the one that it acts for. Any other Caller only claims to act for someone.
	if r.Via == caller.ViaHook {
		name, behalf = "Hook "+name+behalf, ""
	}
	if what := map[string]string{"agent": "Agent ", api.ByRun: "a run of ", api.WhySchedule: "the schedule ", api.ByJr2: "jr2, at a "}[r.Via]; what != "" {
		name = what + name
	}
	if which := cmp.Or(namedPerson(r), strings.Trim(strings.TrimPrefix(r.Issuer, "https:"), "/")); which != "" {
		name += " (" + which + ")"
	}
	return name + behalf
}

// namedPerson leaves out the person of a JWT that no entry names, which only repeats its id.
func namedPerson(r caller.Record) string {
	if r.Issuer != "" && strings.HasPrefix(r.Person, r.Issuer+":") {
		return ""
	}
	return r.Person
}

// states words a state value as its leaves' paths, followed by those of the child Machines.
func states(value json.RawMessage, children []api.Child) string {
	var tree any
	_ = json.Unmarshal(value, &tree) // A run with no value has no states to show.
	parts := []string{strings.Join(leaves("", tree), ", ")}
	for _, child := range children {
		parts = append(parts, "("+child.ID+": "+states(child.Value, child.Children)+")")
	}
	return cmp.Or(strings.Join(parts, " "), "no state")
}

func leaves(prefix string, tree any) (paths []string) {
	switch tree := tree.(type) {
	case string:
		return []string{prefix + tree}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			below := leaves(prefix+key+".", tree[key])
			if below == nil {
				below = []string{prefix + key}
			}
			paths = append(paths, below...)
		}
	}
	return paths
}
