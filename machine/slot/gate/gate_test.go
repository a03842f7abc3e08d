package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/value"
)

const workflow = `
events: {approved: {}, dismissed: {}, outer: {}, middle: {}, inner: {}, owned: {}}
actors:
  review:
    gate:
      meta: {type: object, properties: {pr: {type: integer}}}
      key: "{{ meta.pr }}"
      delivers: [approved]
      hooks:
        github:
          pull_request_review.submitted:
            key: "{{ payload.pull_request.number }}"
            if: payload.review.state != 'commented'
            send: {type: "{{ payload.review.state }}"}
          pull_request_review.edited:
            if: payload.pull_request.number == meta.pr
            send: {type: approved}
          check_suite.completed:
            - key: "{{ payload.check_suite.pull_requests[0].number }}"
              if: size(payload.check_suite.pull_requests) > 0
              send: {type: approved}
            - key: "{{ payload.check_suite.head_branch }}"
              send: {type: approved}
on: {outer: {}}
initial: a
states:
  a:
    invoke: {src: review, input: {meta: {pr: 7}}}
    on: {approved: {}}
    after: {1d: {}}
    initial: b
    states:
      b:
        on: {middle: {}}
        initial: c
        states:
          c: {invoke: {src: gate}, on: {inner: {}}}
`

func start(t *testing.T) (*def.Machine, *machine.Snapshot) {
	t.Helper()
	a, problems := assembly.Build(assembly.Source{Files: map[string][]byte{"workflows/w.yaml": []byte(workflow)}})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	s, _, err := machine.Start(a.Workflows["w"], machine.Run{ID: "r"}, nil, time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	return a.Workflows["w"], s
}

func TestAGateAcceptsWhatNoOtherGateOwns(t *testing.T) {
	t.Parallel()
	m, s := start(t)
	var got []string
	for _, view := range gate.Open(m, machine.Run{ID: "r"}, s, time.Unix(0, 0)) {
		got = append(got, value.JSON([]any{view.Opening, view.Address, view.AcceptsNow, view.Listener, view.Key, view.Hooks, view.Meta}))
	}
	want := []string{
		`["r.1","a",["approved","middle","outer"],"w/review","7",["github"],{"pr":7}]`,
		`["r.2","a.b.c",["inner","middle","outer"],"","",null,null]`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHearing(t *testing.T) {
	t.Parallel()
	m, s := start(t)
	listener, inv := gate.Listeners(m)[0], s.Invocations(m)[0]
	for _, tc := range []struct{ key, payload, keys, sent, err string }{
		{"submitted", `{"pull_request":{"number":7},"review":{"state":"approved"}}`, "7", "approved", ""},
		{"submitted", `{"pull_request":{"number":8},"review":{"state":"approved"}}`, "8", "", ""},
		{"submitted", `{"pull_request":{"number":7},"review":{"state":"commented"}}`, "7", "", ""},
		{"submitted", `{"pull_request":{"number":7},"review":{"state":"dismissed"}}`, "7", "", `"dismissed" is not in delivers`},
		{"submitted", `{}`, "failed", "", "workflows/w.yaml:12:18: no such key: pull_request"},
		{"edited", `{"pull_request":{"number":7}}`, "all", "approved", ""},
		{"dismissed", `{}`, "", "", ""},
		{"check_suite.completed", `{"check_suite":{"pull_requests":[],"head_branch":"7"}}`, "7 failed", "approved", ""},
		{"check_suite.completed", `{"check_suite":{"pull_requests":[],"head_branch":"8"}}`, "8 failed", "", ""},
	} {
		d := gate.Delivery{Kind: "github", Key: tc.key}
		if !strings.Contains(d.Key, ".") {
			d.Key = "pull_request_review." + d.Key
		}
		d.Payload, _ = value.Decode([]byte(tc.payload))
		keys, all, failed := listener.Keys(d)
		if failed != nil {
			keys = append(keys, "failed")
		}
		if all {
			keys = append(keys, "all")
		}
		ev, heard, err := gate.Hear(inv, d)
		if strings.Join(keys, " ") != tc.keys || ev.Type != tc.sent || heard != (tc.sent != "") || (err != nil) != (tc.err != "") ||
			err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%+v: keys %v, sent %q, error %v", tc, keys, ev.Type, err)
		}
	}
}
