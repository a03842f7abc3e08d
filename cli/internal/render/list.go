package render

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// cellWidth bounds a cell of free text. The JSON has all of it.
const cellWidth = 60

// Runs writes a table of runs.
func (p *Printer) Runs(runs []api.Summary) {
	head := "RUN,WORKFLOW,STATUS,STARTED,BY,DETAIL"
	labelled := slices.ContainsFunc(runs, func(run api.Summary) bool { return len(run.Labels) > 0 })
	if labelled {
		head += ",LABELS"
	}
	var rows [][]span
	for _, run := range runs {
		detail := plain(clip(run.Reason, cellWidth))
		if run.OpenGates > 0 {
			detail = yellow(count(run.OpenGates, "open Gate"))
		}
		row := []span{
			plain(run.RunID), bold(run.Workflow), status(run.Status),
			plain(ago(run.StartedAt)), plain(clip(who(run.StartedBy.Record), cellWidth)), detail,
		}
		if labelled {
			row = append(row, plain(clip(labels(run.Labels), cellWidth)))
		}
		rows = append(rows, row)
	}
	p.table(head, rows)
}

// Gates writes a table of open Gates.
func (p *Printer) Gates(gates []api.InboxGate) {
	var rows [][]span
	for _, gate := range gates {
		rows = append(rows, []span{
			plain(gate.RunID), plain(gate.Workflow), bold(gate.Gate.Gate), cyan(strings.Join(gate.AcceptsNow, ", ")),
			plain(ago(gate.OpenedAt)), plain(glance(gate.Meta, cellWidth)),
		})
	}
	p.table("RUN,WORKFLOW,GATE,ACCEPTS,OPENED,META", rows)
}

// Workflows writes a table of Workflows.
func (p *Printer) Workflows(workflows []api.WorkflowEntry) {
	var rows [][]span
	for _, workflow := range workflows {
		summary, _, _ := strings.Cut(workflow.Description, "\n")
		rows = append(rows, []span{bold(workflow.Name), plain(workflow.Origin), plain(clip(summary, lineWidth))})
		if workflow.Wrapper == nil {
			continue
		}
		for _, chart := range workflow.Wrapper.Charts {
			words := faint("Chart " + chart.Hash)
			if chart.Unrunnable != nil {
				words = red("unrunnable: " + clip(chart.Unrunnable[0], lineWidth))
			}
			rows = append(rows, []span{bold("  " + chart.Name), plain(chart.Origin), words})
		}
	}
	p.table("WORKFLOW,ORIGIN,DESCRIPTION", rows)
}

// HookLog writes a table of a Hook's deliveries.
func (p *Printer) HookLog(lines []api.HookLine) {
	var rows [][]span
	for _, line := range lines {
		kind := plain(line.Kind)
		switch {
		case line.Status >= http.StatusBadRequest || line.Kind == api.LinePayloadRefused:
			kind = red(line.Kind)
		case line.Kind == api.LineDelivered:
			kind = green(line.Kind)
		}
		if line.Replay {
			kind.text += " (replay)"
		}
		rows = append(rows, []span{
			plain(ago(line.At)), kind, plain(fmt.Sprint(line.Status)), plain(clip(line.Key, cellWidth)),
			plain(clip(line.Delivery, cellWidth)), plain(clip(line.OnBehalfOf, cellWidth)), plain(clip(result(line), 2*lineWidth)),
		})
	}
	p.table("WHEN,KIND,STATUS,EVENT,DELIVERY,FOR,RESULT", rows)
}

// result says what a delivery moved, or why it moved nothing.
func result(line api.HookLine) string {
	if line.Outcome == nil {
		return line.Detail
	}
	parts := results(*line.Outcome)
	if line.Kind == api.LineDelivered && line.Detail != "" && line.Outcome.Why == "" {
		parts = append(parts, line.Detail) // It names a Gate that took it later.
	}
	return cmp.Or(strings.Join(parts, "; "), line.Detail)
}

// Outcome writes what a delivery moved, or why it moved nothing.
func (p *Printer) Outcome(outcome api.Outcome) {
	for _, part := range results(outcome) {
		p.line(plain(part))
	}
}

func results(outcome api.Outcome) (parts []string) {
	if outcome.Why != "" {
		return []string{outcome.Why}
	}
	for _, trigger := range outcome.Sources {
		if trigger.Verdict == api.VerdictStarted {
			parts = append(parts, fmt.Sprintf("started %s as %s", trigger.Workflow, trigger.Run))
		} else if trigger.Pool != "" {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s at the Pool %s %s", trigger.Verdict, trigger.Pool, trigger.Key)))
		}
	}
	for _, taken := range outcome.Delivered {
		parts = append(parts, fmt.Sprintf("%s at Gate %s of %s", taken.Event, taken.Gate, taken.Run))
	}
	for _, refused := range outcome.Refused {
		parts = append(parts, fmt.Sprintf("refused at Gate %s of %s: %s", refused.Gate, refused.Run, refused.Reason))
	}
	if outcome.Unlisted > 0 {
		parts = append(parts, "and "+count(int64(outcome.Unlisted), "more Gate"))
	}
	if outcome.Ignored > 0 {
		parts = append(parts, "ignored by "+count(int64(outcome.Ignored), "Gate"))
	}
	if refused := outcome.PayloadRefused; refused != nil {
		parts = append(parts, refused.Issues...)
	}
	if outcome.Seen {
		parts = append(parts, "a repeat")
	}
	if outcome.Pending {
		parts = append(parts, "stored, and still on its way to the Gates")
	}
	return parts
}

// Whoami writes a Caller and what each of its scopes opens.
func (p *Printer) Whoami(me api.Whoami) {
	p.field("Caller", bold(who(me.Record)), faint(" via "+me.Via))
	if me.Issuer != "" {
		p.field("Issuer", plain(me.Issuer))
		p.field("Name", plain(me.Name))
		p.field("Person", plain(me.Person))
		p.field("Groups", plain(cmp.Or(strings.Join(me.Groups, ", "), "none")))
	}
	for _, scope := range caller.Scopes {
		p.field(string(scope), grant(me.May[scope]))
	}
	if me.Why != "" {
		p.paragraph("Why", me.Why, yellow)
	}
}

func grant(g caller.Grant) span {
	if g.All {
		return green("every Workflow")
	}
	if !g.Any() {
		return faint("nothing")
	}
	var items []string
	for _, item := range g.Items {
		if item.Gates != nil {
			item.Workflow += " (Gates: " + cmp.Or(strings.Join(item.Gates, ", "), "none") + ")"
		}
		items = append(items, item.Workflow)
	}
	return plain(strings.Join(items, ", "))
}

// Assemblies writes what the Instance at url runs.
func (p *Printer) Assemblies(url string, a api.Assemblies) {
	p.field("Instance", bold(url), faint(" jr2 "+a.KitVersion))
	if a.Current == nil {
		p.field("Assembly", yellow("none has been published"))
	} else {
		if a.Current.Environment != "" {
			p.field("Env", bold(a.Current.Environment))
		}
		p.field("Assembly", plain(shortHash(a.Current.Hash)))
		p.field("Workflows", plain(strings.Join(a.Current.Workflows, ", ")))
	}
	for _, held := range a.Held {
		p.field("Held", plain(shortHash(held.Hash)), faint(" by "+count(held.Runs, "live run")))
	}
	p.starts(a)
}

// Version writes this program's version, and the Instance's unless that is empty.
func (p *Printer) Version(instance string) {
	p.field("jr2", plain(api.Version))
	if instance != "" {
		p.field("Instance", plain(instance))
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
