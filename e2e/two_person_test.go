package e2e

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// holder returns a Client with an ID token from issuer.
func (w *world) holder(issuer *system.Issuer, subject string, life time.Duration, groups ...string) system.Client {
	w.t.Helper()
	token, err := issuer.Mint(w.t.Context(), subject, life, groups...)
	check(w.t, err)
	return system.Client{URL: w.dev.URL, Token: token}
}

func TestTwoDifferentPeopleMustApprove(t *testing.T) {
	t.Parallel()
	w := copyOf(t, inRepository(t, "examples/two-person"))
	staff, partners := w.withIssuer("https://staff.example.com", nil), w.withIssuer("https://partners.example.com", nil)
	w.up()
	as := func(issuer *system.Issuer, subject string) system.Client {
		return w.holder(issuer, subject, time.Hour, "finance")
	}
	run := w.start(as(staff, "s-101"), "payment", `{"amount": 25000}`)
	opening := w.status(run).Gates[0].Opening

	refused := func(who string, c system.Client, why string) {
		t.Helper()
		reply := w.do(c, "POST", api.AnswerGate.URL(run, "review"), `{"type": "approve"}`)
		equal(t, "status for "+who, reply.Status, http.StatusConflict)
		contains(t, reply.Body, why)
		if gates := w.status(run).Gates; len(gates) != 1 || gates[0].Opening != opening {
			t.Fatalf("after %s the open Gates are %+v", who, gates)
		}
	}
	refused("whoever asked", as(staff, "s-101"), "guard")
	refused("whoever asked, under another id", as(partners, "p-7"), "guard")
	refused("whoever asked, in another's name", as(staff, "s-101").With(api.HeaderOnBehalfOf, "approver-2"), "guard")
	refused("a token in a person's name", w.operator.With(api.HeaderOnBehalfOf, "approver-1"), "no known person")

	equal(t, "status after one approval", w.answer(as(staff, "s-102"), run, "review", "approve").Status, api.StatusActive)
	refused("the same id again", as(staff, "s-102"), "guard")
	refused("the same person under another id", as(partners, "p-8"), "guard")

	// An equal sub at another issuer is someone else.
	w.answer(as(partners, "s-102"), run, "review", "approve")
	equalJSON(t, "output", w.done(run).Output, `{"approvedBy": ["approver-1", "`+partners.URL+`:s-102"]}`)

	var refusals []bool
	for _, entry := range decode[api.AuditLog](t, w.jr2("audit", "--run", run[:8], "--caller", "approver-1")).Entries {
		refusals = append(refusals, entry.Refused)
	}
	equal(t, "approver-1's entries that are refusals", refusals, []bool{true, true, false})
	rows, err := csv.NewReader(strings.NewReader(w.jr2("audit", "--workflow", "payment", "--format", "csv", "--limit", "2"))).ReadAll()
	check(t, err)
	equal(t, "rows of the export: a header, a start, two approvals and six refusals", len(rows), 10)
}
