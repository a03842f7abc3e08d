package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"jr2.local/kit/api"
)

// tailLines is how much of what a failed command printed a timeline shows.
const tailLines = 10

// Workspaces writes a table of Workspaces.
func (p *Printer) Workspaces(workspaces []api.Workspace) {
	var rows [][]span
	for _, w := range workspaces {
		var slots []string
		for _, repo := range w.Repos {
			slots = append(slots, repo.Slot)
		}
		var cuts []string
		for _, cut := range w.Worktrees {
			cuts = append(cuts, cmp.Or(cut.Branch, cut.Path))
		}
		rows = append(rows, []span{
			bold(w.Name), plain(w.RunID), plain(strings.TrimSuffix(w.Workflow+"/"+w.Path, "/")), phase(w.Phase), plain(ago(w.CreatedAt)),
			plain(clip(strings.Join(slots, ", "), cellWidth)), plain(clip(cmp.Or(remark(w), strings.Join(cuts, ", ")), cellWidth)),
		})
	}
	p.table("WORKSPACE,RUN,WORKFLOW,PHASE,CREATED,REPOS,DETAIL", rows)
}

func phase(name string) span {
	switch name {
	case api.SandboxReady:
		return green(name)
	case api.SandboxFailed, api.SandboxLost:
		return red(name)
	}
	return yellow(name)
}

// remark says what a Workspace waits for, why it is gone, or how long it stays.
func remark(w api.Workspace) string {
	if w.KeptUntil.IsZero() {
		return w.Message
	}
	return "kept for another " + duration(time.Until(w.KeptUntil))
}

// workspaces writes a run's Sandboxes, each with its Repo Slots and Worktrees.
func (p *Printer) workspaces(run *api.Detail) {
	for _, w := range run.Workspaces {
		spans := []span{bold(w.Name + " "), phase(w.Phase)}
		if w.Path != "" {
			spans = append(spans, faint(" in "+w.Path))
		}
		if text := remark(w); text != "" {
			spans = append(spans, plain(": "+clip(text, 2*lineWidth)))
		}
		p.field("Workspace", spans...)
		for _, repo := range w.Repos {
			p.detail(strings.TrimSuffix(repo.Slot+": "+repo.URL+" at "+repo.Ref, " at "))
		}
		for _, cut := range w.Worktrees {
			text := cut.Path + " on " + cmp.Or(cut.Branch, "no branch")
			if cut.Published != "" {
				text += ", pushed as " + shortHash(cut.Published)
			}
			p.detail(text)
		}
	}
}

// Swept writes what `jr2 gc` removed, or would.
func (p *Printer) Swept(swept api.Swept, dryRun bool) {
	did := "Removed "
	if dryRun {
		did = "Would remove "
	}
	for _, name := range swept.Sandboxes {
		p.line(plain(did+"the Sandbox "), bold(name), faint(", past its lease"))
	}
	for _, repo := range swept.Repos {
		p.line(plain(did+"the cache of "), bold(repo.Identity), faint(fmt.Sprintf(", %.1f MiB, last used %s", float64(repo.Bytes)/(1<<20), ago(repo.UsedAt))))
	}
	if len(swept.Sandboxes)+len(swept.Repos) == 0 {
		p.Note("There is nothing to remove.")
	}
}

// describeSandbox words a step that a Sandbox caused.
func describeSandbox(event json.RawMessage) []span {
	var report struct{ Type, Reason, Message string }
	_ = json.Unmarshal(event, &report) // An event that was erased has no fields.
	words := []span{plain("Workspace "), phase(strings.TrimPrefix(report.Type, "workspace."))}
	if report.Reason != "" {
		words = append(words, plain(" ("+clip(report.Reason, cellWidth)+")"))
	}
	if report.Message != "" {
		words = append(words, faint(": "+clip(report.Message, 2*lineWidth)))
	}
	return words
}

// sandboxOutput is that of a command, a cut or a push. Each has outcomes that no other Effect has.
type sandboxOutput struct {
	Outcome, Reason, Detail, Stage, Tail string
	Code, NewCommits                     int
	Signal                               any
	Path, Branch, Head, Commit           string
	Published, Source, Sync, SyncReason  string
	Stale, Dirty, Unchanged              bool
}

// describeOutput words the end of an Effect in a Sandbox, with lines to go beneath. For any other it has no words.
func describeOutput(raw json.RawMessage) (words []span, details []string) {
	var out sandboxOutput
	_ = json.Unmarshal(raw, &out) // A field of another type is left empty.
	switch out.Outcome {
	case "exited":
		if out.Dirty && out.Commit != "" { // With no commit it never ran.
			details = append(details, "it ran without the Worktree's uncommitted edits")
		}
		if out.Code == 0 {
			return []span{green("exited with 0")}, details
		}
		return []span{red(fmt.Sprint("exited with ", out.Code))}, append(details, lastLines(out.Tail)...)
	case "timeout":
		return []span{red("timed out")}, lastLines(out.Tail)
	case "killed":
		return []span{red(fmt.Sprint("was killed by ", cmp.Or[any](out.Signal, "a signal")))}, append(lastLines(out.Tail), clip(out.Reason, 2*lineWidth))
	case "ready":
		if out.Stale {
			details = append(details, "the fetch failed, so it may be behind the remote")
		}
		return []span{plain(fmt.Sprintf("has %s on %s at %s", out.Path, cmp.Or(out.Branch, "no branch"), shortHash(out.Head)))}, details
	case "pushed":
		if out.Sync == api.SyncBusy || out.Sync == api.SyncFailed {
			details = append(details, "the Worktree's branch was not moved there: "+clip(cmp.Or(out.SyncReason, out.Sync), 2*lineWidth))
		}
		return []span{green("pushed " + shortHash(out.Published)), plain(", " + count(int64(out.NewCommits), "new commit"))}, details
	case "rejected":
		return []span{red("was rejected"), plain(" at " + out.Stage)}, append(lastLines(out.Reason), lastLines(out.Detail)...)
	case "diverged":
		return []span{red("diverged"), plain(" from " + shortHash(out.Published))}, lastLines(out.Reason)
	}
	return nil, nil
}

func lastLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		lines = append(lines, clip(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "), 2*lineWidth))
	}
	return lines[max(0, len(lines)-tailLines):]
}
