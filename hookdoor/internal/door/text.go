package door

import (
	"cmp"
	"slices"
	"strings"

	"jr2.local/kit/api"
)

// text is what the person who acted reads. Whoever can reach the chat may be that person, so the
// door's own words name no Workflow, run or reason.
func (v verdict) text() string {
	switch {
	case v.stillTrying:
		return "This is not confirmed yet. It is still being tried, so do not repeat it now."
	case v.refusal != nil:
		return "This could not be confirmed. Check whether it took effect before you try again."
	}
	return cmp.Or(replies(v.outcome), describe(v.outcome))
}

type reply struct{ workflow, run, text string }

// replies joins what the Workflows say: the triggers first, and then the Gates.
func replies(outcome api.Outcome) string {
	var triggers, skips, gates []reply
	for _, t := range outcome.Sources {
		if t.Verdict == api.VerdictSkipped {
			skips = append(skips, reply{t.Workflow, t.Run, t.Reply})
		} else {
			triggers = append(triggers, reply{t.Workflow, t.Run, t.Reply})
		}
	}
	for _, t := range outcome.Delivered {
		gates = append(gates, reply{t.Workflow, t.Run, t.Reply})
	}
	for _, r := range outcome.Refused {
		gates = append(gates, reply{r.Workflow, r.Run, r.Reply})
	}
	return cmp.Or(join(triggers, gates), join(skips))
}

func join(groups ...[]reply) string {
	var lines []string
	said := map[string]bool{"": true}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b reply) int {
			return cmp.Or(cmp.Compare(a.workflow, b.workflow), cmp.Compare(a.run, b.run))
		})
		for _, r := range group {
			if text := strings.TrimSpace(r.text); !said[text] {
				said[text], lines = true, append(lines, text)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func describe(outcome api.Outcome) string {
	triggered := func(verdict string) bool {
		return slices.ContainsFunc(outcome.Sources, func(t api.Triggered) bool { return t.Verdict == verdict })
	}
	switch {
	case outcome.Seen:
		return "This was already received."
	case outcome.PayloadRefused != nil:
		return "This could not be read, so nothing happened."
	case triggered(api.VerdictStarted):
		return "Started."
	case len(outcome.Delivered) > 0 || triggered(api.VerdictHeld) || triggered(api.VerdictReread):
		return "Accepted."
	case triggered(api.VerdictHoldFull):
		return "There is no room for this now. Try again later."
	case outcome.Pending:
		return "Received. It is still being handled."
	case triggered(api.VerdictExisting):
		return "This was already started."
	case len(outcome.Refused) > 0:
		return "This was not accepted."
	case outcome.Kept:
		return "Nothing is waiting for this now. It is kept, and may still count."
	}
	return "Nothing that you may answer is waiting for this."
}
