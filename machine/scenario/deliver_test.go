package scenario_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/scenario"
)

// comment matches the short form of a deliver step below: the issue, the text, and any further keys.
var comment = regexp.MustCompile(`(?m)^#(\d+) (\w+)(.*)$`)

func TestDeliveriesLooksAndTriggers(t *testing.T) {
	t.Parallel()
	const file = "workflows/ticket.yaml"
	text, err := os.ReadFile("testdata/desk/" + file)
	if err != nil {
		t.Fatal(err)
	}
	a, problems := assembly.Build(assembly.Source{Files: map[string][]byte{file: text}})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	const (
		input  = "input: {issue: 7}"
		open   = "\nanswer: {gate: triage, event: {type: open}}\n"
		closed = "look: {gate: voting, output: {outcome: response, json: {state: closed}}"
		run    = "00000000-0000-0000-0000-00000000000"
	)
	for _, tc := range []struct{ name, head, steps, failure string }{
		{"early ones are taken oldest first, by the next Gate too", input,
			"#7 a\n#8 other\n#7 b\n#7 c\n#7 d" + open + "expect: {status: done, context: {votes: [a, b, c]}}", ""},
		{"what is ignored or refused is passed over, and stays on offer", input,
			"#7 chat\n#7 spam\n#7 a\n#7 b" + open + "expect: {context: {votes: [a, b, chat]}}", ""},
		{"a duration reaches back from the opening", input,
			"#7 chat\nadvance: 61m" + open + "#7 a\n#7 b\nexpect: {value: closing}", ""},
		{"a Gate that a timer opens catches up", input, "#7 a\nadvance: 2d\nexpect: {context: {votes: [a]}}", ""},
		{"a repeat moves nothing", input, "#7 a, id: x\n#7 b, id: x" + open + "expect: {context: {votes: [a]}}", ""},
		{"a reply sees the outcome", input,
			open + "#7 a, as: {name: gh}, reply: 'delivered vote of gh on 7: active'\n#7 spam, reply: 'refused vote of tester on 7: active'\n#7 chat, reply: ''", ""},
		{"a reply sees the status after Gates have caught up", input,
			open + "#7 chat\n#7 a\n#7 b, reply: 'delivered vote of tester on 7: done'", ""},
		{"a reply that ignores the outcome is for success", input, open + "#7 a\n#7 b\n#7 spam, reply: ''\n#7 c, reply: Thanks", ""},
		{"a wrong reply", input, open + "#7 a, reply: Thanks", `step 2 (deliver): reply: expected "Thanks", got "delivered vote`},

		{"a trigger starts the run, which has taken that delivery", "",
			"#7 ticket, as: {name: gh}, reply: started " + run + "0" + open + "expect: {context: {votes: []}}\n#7 a\n#7 b\n#7 c\nexpect: {output: hook/gh}", ""},
		{"one run for each key", "",
			"#7 ticket\n#7 ticket, reply: existing " + run + "0\n#8 ticket, reply: started " + run + "2", ""},
		{"the default key is the delivery's id", "",
			"#7 another, reply: delivery-1 of tester started ticket\n#7 another, id: x, reply: x of tester started ticket", ""},
		{"a trigger's reply comes first", "",
			"#7 ticket" + open + `#7 ticket, reply: "existing ` + run + `0\ndelivered vote of tester on 7: active"`, ""},
		{"since run reaches back only a moment", "",
			"#7 old\nexpect: {status: none}\nadvance: 1s\n#7 a\nadvance: 1s\n#7 ticket" + open + "expect: {context: {votes: [a]}}", ""},
		{"no run to expect of", "", "#7 a\nexpect: {value: triage}", "step 2 (expect): no trigger has started the run"},
		{"no run to answer", "", "#7 a" + open, "step 2 (answer): no trigger has started the run"},
		{"no run to cancel", "", "#7 a\ncancel: {}", "step 2 (cancel): no trigger has started the run"},
		{"a run where none is expected", "", "#7 ticket\nexpect: {status: none}", `status: expected "none", got "active"`},
		{"a trigger that fails", "", "deliver: {kind: github, key: issue_comment.created, payload: {comment: {body: ticket}}}",
			"the trigger could not take the delivery: workflows/ticket.yaml:13:14: no such key: issue"},
		{"an input that misses its schema is skipped", "", "#100 ticket, reply: 'skipped '\nexpect: {status: active}",
			`step 2 (expect): status: expected "active", got "none"; the trigger was skipped: workflows/ticket.yaml:12:9: the input misses its schema`},
		{"startedBy beside a trigger", "run: {startedBy: a}", "#7 ticket", "a delivery starts this run, so its sender is startedBy"},

		{"a look sends its event", input,
			open + closed + ", request: {path: /issues/7}}\nexpect: {context: {votes: [closed 7], via: look/voting}}", ""},
		{"a look that finds nothing, or is refused", input,
			open + "look: {gate: voting, output: {outcome: unreachable}}\n" + strings.Replace(closed, "closed", "spam", 1) + "}\nexpect: {context: {votes: []}}", ""},
		{"a look's wrong request", input, open + closed + ", request: {path: /7}}", `request.path: expected "/7", got "/issues/7"`},
		{"a Gate with no look", input, "look: {gate: triage, output: {outcome: unknown}}", "the Gate has no look"},
	} {
		steps := comment.ReplaceAllString(strings.TrimSpace(tc.steps),
			"deliver: {kind: github, key: issue_comment.created, payload: {issue: {number: $1}, comment: {body: $2}}$3}")
		data := fmt.Appendf(nil, "tests:\n- name: t\n  %s\n  steps:\n  - %s", tc.head, strings.ReplaceAll(steps, "\n", "\n  - "))
		results, problems := scenario.Run(a, "workflows/ticket.test.yaml", data)
		if len(results) == 1 && results[0].Failure != nil {
			problems = append(problems, *results[0].Failure)
		}
		if got := problems.String(); !strings.Contains(got, tc.failure) || (got == "") != (tc.failure == "") {
			t.Errorf("%s:\n got %s\nwant %s", tc.name, got, tc.failure)
		}
	}
}
