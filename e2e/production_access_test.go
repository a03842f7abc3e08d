package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// accessOverlay is all that the test changes. The reminder is due at once, and no other timer is while a step runs.
const accessOverlay = `
vars:
  remindAfter: 1ms
  expireAfter: 24h
  slackUrl: %[1]s
  issuer: %[2]s
  tokenUrl: %[2]s/token
  clientId: robot
  iamUrl: %[3]s
  iamTimeout: 10m
`

// iam is an https API under a CA of its own, which takes only a live token that was issued for it.
type iam struct {
	*httptest.Server
	issuer *system.Issuer
	// A grant of cluster-admin says that it has begun, and then waits for proceed.
	begun, proceed chan struct{}

	mu    sync.Mutex
	calls map[string][]iamCall
}

type iamCall struct {
	Method, Person, Role string
	ExpiresAt, At        time.Time
}

func newIAM(t *testing.T, issuer *system.Issuer) *iam {
	s := &iam{issuer: issuer, begun: make(chan struct{}), proceed: make(chan struct{}), calls: map[string][]iamCall{}}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // A client that does not trust it is no news.
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *iam) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if lacks(introspect(s.issuer, token), `"active":true`, `"scope":"grants"`, `"aud":"https://`+r.Host) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	call := iamCall{Method: r.Method}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &call) // A revoke has none.
	answer := `{"signInUrl": "https://db.example.com"}`
	switch call.Role {
	case "orders-db-write":
		answer = `{"renamed": true}`
	case "cluster-admin":
		close(s.begun)
		select {
		case <-s.proceed:
		case <-r.Context().Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	run := path.Base(r.URL.Path)
	call.At = time.Now()
	s.calls[run] = append(s.calls[run], call)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, answer)
}

// callsOf lists a run's calls in the order in which they took effect.
func (s *iam) callsOf(run string) []iamCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls[run])
}

// revoked fails unless the run's one grant was followed by its one revoke.
func (s *iam) revoked(t *testing.T, run string) (grant, revoke iamCall) {
	t.Helper()
	calls := s.callsOf(run)
	if len(calls) != 2 || calls[0].Method != http.MethodPut || calls[1].Method != http.MethodDelete {
		t.Fatalf("the IAM service had the calls %+v, want a grant and then a revoke", calls)
	}
	return calls[0], calls[1]
}

func TestProductionAccessIsApprovedTwiceAndAlwaysRevoked(t *testing.T) {
	t.Parallel()
	w := copyOf(t, inRepository(t, "examples/production-access"))
	issuer, err := system.NewIssuer(map[string]system.Account{})
	check(t, err)
	t.Cleanup(func() { check(t, issuer.Close()) })
	iam := newIAM(t, issuer)
	check(t, w.Write("jr2.test.yaml", fmt.Sprintf(accessOverlay, w.target.URL, issuer.URL, iam.URL)))
	check(t, w.Write(".env.test", "IAM_CLIENT_SECRET="+robotSecret+"\n"))
	check(t, w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: iam.Certificate().Raw}))))
	w.Environment = "test"
	w.up()

	// lead-1 asks, and is an approver too. The others approve, each in a different way.
	lead1, lead2, lead3 := w.holder(issuer, "u-201", time.Hour), w.holder(issuer, "u-202", time.Hour), w.holder(issuer, "u-203", time.Hour)
	ask := func(w *world, text string) string { return w.slash("/access", "U0LEAD1", text).Run }
	click := func(w *world, user, run string) api.Outcome { return w.slackOutcome(w.click(user, run)) }
	approved := func(w *world, text string) string {
		run := ask(w, text)
		equal(w.t, "clicks taken", len(click(w, "U0LEAD2", run).Delivered), 1)
		w.answer(lead3, run, "approval", "approve")
		return run
	}
	cancel := func(w *world, run string) {
		equal(w.t, "status of the cancel", w.do(lead2, "POST", api.CancelRun.URL(run), `{"type": "CANCEL"}`).Status, http.StatusOK)
	}

	t.Run("without the caBundle no grant is sent", func(t *testing.T) {
		w := w.in(t)
		run := approved(w, "orders-db-read 8 too early")
		contains(t, string(w.endedAs(run, api.StatusFailed).Output), "the grant was not sent", "certificate")
		equal(t, "calls", len(iam.callsOf(run)), 0)
	})

	w.edit("jr2.test.yaml", "vars:", "caBundle: ca.pem\nvars:")
	check(t, w.dev.AwaitRecovery(t.Context(), nil))

	t.Run("two others approve after a reminder, and the hours run out", func(t *testing.T) {
		w := w.in(t)
		run := ask(w, "orders-db-read 0.0005 a stuck refund")
		w.awaitInSlack(run, "lead-1 asks for orders-db-read for 0.0005 h: a stuck refund")
		w.awaitInSlack(run, "Reminder: ", "has 0 of 2 approvals")

		refusedJWT := func(who string, c system.Client, want int) {
			t.Helper()
			equal(t, "status for "+who, w.do(c, "POST", api.AnswerGate.URL(run, "approval"), `{"type": "approve"}`).Status, want)
		}
		equal(t, "refused clicks of the requester", len(click(w, "U0LEAD1", run).Refused), 1)
		refusedJWT("the requester", lead1, http.StatusConflict)
		equal(t, "refused clicks of someone who is no approver", len(click(w, "U0ENGINEER1", run).Refused), 1)
		refusedJWT("an account that is not listed", w.holder(issuer, "u-999", time.Hour, "approvers"), http.StatusForbidden)
		equal(t, "clicks taken", len(click(w, "U0LEAD2", run).Delivered), 1)
		refusedJWT("whoever has approved in Slack", lead2, http.StatusConflict)
		equal(t, "open Gates after one approval", len(w.status(run).Gates), 1)

		before := time.Now()
		w.answer(lead3, run, "approval", "approve")
		contains(t, string(w.done(run).Output), `["lead-2","lead-3"]`)
		grant, revoke := iam.revoked(t, run)
		equal(t, "the grant", grant.Person+" "+grant.Role, "lead-1 orders-db-read")
		if !grant.ExpiresAt.After(before.Add(900*time.Millisecond)) || revoke.At.Before(grant.ExpiresAt.Add(-10*time.Millisecond)) {
			t.Errorf("a second's access was approved at %s, granted until %s and revoked at %s", before, grant.ExpiresAt, revoke.At)
		}
		w.awaitInSlack("is closed: the role is revoked")
	})

	t.Run("a cancel revokes", func(t *testing.T) {
		w := w.in(t)
		run := approved(w, "orders-db-read 8 a long night")
		w.await(func() error { return lacks(string(w.status(run).Value), "held") })
		w.awaitInSlack("is granted until "+decode[struct{ Until string }](t, string(w.status(run).Context)).Until, "https://db.example.com")
		equal(t, "calls while the role is held", len(iam.callsOf(run)), 1)
		cancel(w, run)
		w.endedAs(run, api.StatusCancelled)
		iam.revoked(t, run)
	})

	t.Run("a cancel during the grant revokes after it", func(t *testing.T) {
		w := w.in(t)
		run := approved(w, "cluster-admin 8 a slow grant")
		select {
		case <-iam.begun:
		case <-patient(t).Done():
			t.Fatal("the grant did not begin")
		}
		cancel(w, run)
		equal(t, "ending", w.status(run).Ending, api.StatusCancelled)
		close(iam.proceed)
		w.endedAs(run, api.StatusCancelled)
		iam.revoked(t, run)
	})

	t.Run("a defect revokes", func(t *testing.T) {
		w := w.in(t)
		run := approved(w, "orders-db-write 8 an answer with no signInUrl")
		contains(t, w.endedAs(run, api.StatusError).Fault, "access.yaml", "json")
		iam.revoked(t, run)
	})

	t.Run("a request expires", func(t *testing.T) {
		w := w.in(t)
		w.edit("jr2.test.yaml", "expireAfter: 24h", "expireAfter: 1ms")
		run := ask(w, "orders-db-read 8 nobody is awake")
		contains(t, string(w.endedAs(run, api.StatusFailed).Output), "it expired")
		w.awaitInSlack("is closed: it expired")
		equal(t, "late clicks taken", len(click(w, "U0LEAD2", run).Delivered), 0)
		equal(t, "calls", len(iam.callsOf(run)), 0)
	})
}

// awaitInSlack waits until one message has been posted that holds all the parts.
func (w *world) awaitInSlack(parts ...string) {
	w.t.Helper()
	w.await(func() error {
		messages := w.target.Requests("/api/chat.postMessage")
		if !slices.ContainsFunc(messages, func(r system.Request) bool { return lacks(r.Body, parts...) == nil }) {
			return fmt.Errorf("no message holds %q: %v", parts, messages)
		}
		return nil
	})
}
