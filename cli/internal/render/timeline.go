package render

import (
	"encoding/json"
	"strings"
	"time"

	"jr2.local/kit/api"
)

// lineWidth bounds a value that is shown in passing. The history route has all of it.
const lineWidth = 100

// Timeline writes a run's steps as they come.
type Timeline struct {
	p *Printer
	// day and states are those of the step before, so that only changes are written.
	day, states, ending string
}

// Timeline starts a timeline.
func (p *Printer) Timeline() *Timeline { return &Timeline{p: p} }

// Step writes what happened, who did it and where the run went, with the details beneath.
func (t *Timeline) Step(step api.Step) {
	at := step.At.Local()
	if day := at.Format("Monday 2 January 2006"); day != t.day {
		t.day = day
		t.p.line(faint(day))
	}
	spans, payload := describe(step)
	if step.Gate != "" {
		spans = append(spans, plain(" at Gate "+step.Gate))
	}
	if step.Sender != nil {
		spans = append(spans, plain(" by "+who(*step.Sender)))
	}
	if now := states(step.Value, step.Children); now != t.states {
		t.states = now
		spans = append(spans, faint(" → "), cyan(now))
	}
	t.p.field(at.Format(time.TimeOnly), append([]span{plain("● ")}, spans...)...)

	if lines, worded := payload.([]string); worded {
		for _, line := range lines {
			t.p.detail(line)
		}
	} else {
		t.p.detail(glance(payload, lineWidth))
	}
	for _, emitted := range step.Emitted {
		t.p.detail("emitted " + glance(emitted, lineWidth))
	}
	for _, mark := range step.Effects {
		t.p.effect(mark)
	}
	for _, mark := range step.Items {
		if mark.Mark == api.MarkRefused {
			t.p.field("", yellow("  the item "+mark.Key+" got no run: "+clip(mark.Reason, lineWidth)))
		}
	}
	if step.Ending != t.ending && step.Ending != "" {
		t.p.field("", plain("  "), standing(step.Status, step.Ending))
	}
	if t.ending = step.Ending; api.Ended(step.Status) {
		end := status(step.Status)
		t.p.field("", span{"■ " + end.text, end.style})
	}
}

// describe words a step's event, and returns the part of the event that the words leave out,
// as JSON or as lines.
func describe(step api.Step) (words []span, payload any) {
	var fields map[string]json.RawMessage
	var name string
	// An event that was erased has neither fields nor a name.
	_ = json.Unmarshal(step.Event, &fields)
	_ = json.Unmarshal(fields["type"], &name)
	delete(fields, "type")
	switch step.Cause {
	case api.CauseBegin:
		return []span{bold("got its slot")}, nil
	case api.CauseStart:
		if step.Status == api.StatusQueued {
			return []span{bold("queued")}, fields["input"]
		}
		return []span{bold("started")}, fields["input"]
	case api.CauseTimer:
		return []span{plain("timer "), bold(strings.TrimPrefix(name, "after.")), plain(" fired")}, nil
	case api.CauseEffect:
		words = []span{plain("Effect "), bold(strings.TrimPrefix(name, "done.")), plain(" ")}
		if outcome, lines := describeOutput(fields["output"]); outcome != nil {
			return append(words, outcome...), lines
		}
		return append(words, plain("ended")), fields["output"]
	case api.CauseSandbox:
		return describeSandbox(step.Event), nil
	case api.CauseCancel:
		return []span{bold("cancelled")}, fields
	case api.CausePool:
		return []span{plain("Pool: "), bold(strings.TrimPrefix(name, "pool."))}, fields["key"]
	case api.CauseRetry:
		return []span{bold("retried")}, fields
	case api.CauseMigrate:
		return []span{bold("migrated")}, fields
	case api.CausePick:
		return []span{plain("Agent " + step.Agent + " picked "), bold(name)}, fields
	case api.CauseFault:
		return []span{plain("Agent " + step.Agent + " "), red("faulted")}, fields["reason"]
	case api.CauseSteer:
		return []span{plain("Agent " + step.Agent + " "), bold("steered")}, fields["text"]
	case api.CauseLook:
		return []span{plain("a look found "), bold(name)}, fields
	case api.CauseRefusal:
		return []span{red("refused "), bold(name)}, fields["reason"]
	}
	return []span{bold(name)}, fields
}

// effect writes what a step did to an Effect. An outcome that leaves doubt stands out.
func (p *Printer) effect(mark api.EffectMark) {
	name := "  Effect " + mark.Slot + " "
	switch {
	case mark.Stage == api.StageSettled && mark.Outcome == "unknown":
		p.field("", yellow(name+"may or may not have gone out"))
	case mark.Stage == api.StageSettled:
		// The step's own line has said so.
	case mark.Stage == api.StageAborted && mark.MayHaveRun != nil && !*mark.MayHaveRun:
		p.field("", faint(name+"stopped before it went out"))
	case mark.Stage == api.StageAborted:
		p.field("", yellow(name+"stopped, and may have gone out"))
	default:
		p.field("", faint(name+mark.Stage))
	}
}

// detail writes a line beneath a step or a Gate, unless it is empty.
func (p *Printer) detail(text string) {
	if text != "" {
		p.field("", faint("  "+text))
	}
}
