package door

import (
	"testing"

	"jr2.local/kit/api"
)

func TestWhatAPersonReads(t *testing.T) {
	skip := api.Triggered{Workflow: "a", Verdict: api.VerdictSkipped, Reply: "skipped"}
	for want, outcome := range map[string]api.Outcome{
		"trigger\nrefusal\nfirst\nsecond": {
			Sources: []api.Triggered{skip, {Workflow: "z", Verdict: api.VerdictStarted, Reply: "trigger"}},
			Delivered: []api.Taken{
				{Workflow: "b", Run: "2", Reply: "second"}, {Workflow: "b", Run: "1", Reply: "first"},
				{Workflow: "c", Reply: "first\n"}, {Workflow: "c", Reply: " "},
			},
			Refused: []api.Refusal{{Workflow: "a", Run: "9", Reply: "refusal"}},
		},
		"skipped":                              {Sources: []api.Triggered{skip}, Delivered: []api.Taken{{Run: "1"}}},
		"Accepted.":                            {Delivered: []api.Taken{{Run: "private"}}, Refused: []api.Refusal{{}}},
		"This was not accepted.":               {Refused: []api.Refusal{{Reason: "private"}}},
		"Received. It is still being handled.": {Pending: true},
		"Nothing that you may answer is waiting for this.": {Why: "private", Ignored: 1},

		"Nothing is waiting for this now. It is kept, and may still count.": {Why: "private", Kept: true},
	} {
		if got := (verdict{outcome: outcome}).text(); got != want {
			t.Errorf("the text is %q, want %q", got, want)
		}
	}
}
