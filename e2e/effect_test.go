package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// call starts a run that calls the Target under /path/.
func (w *world) call(path string) string {
	w.t.Helper()
	return w.start(w.operator, "call", `{"path": "`+path+`"}`)
}

// callInFlight is call for a Target that has the request, and waits for answer.
func (w *world) callInFlight(path string) (run string, answer func()) {
	w.t.Helper()
	answer = w.target.Hold()
	w.t.Cleanup(answer)
	run = w.call(path)
	check(w.t, w.target.AwaitRequest(w.t.Context(), "/"+path+"/"))
	return run, answer
}

// outcome waits for the end of a call.
func (w *world) outcome(run string) string {
	w.t.Helper()
	return decode[string](w.t, string(w.done(run).Output))
}

func TestAnEffectGoesOutOnceWhateverEnds(t *testing.T) {
	t.Parallel()
	w := copyOf(t, basic).up("--replicas", "2")

	t.Run("an effector drains on SIGTERM", func(t *testing.T) {
		w := w.in(t)
		run, answer := w.callInFlight("drained")
		effectors, err := w.dev.Signal("effector", syscall.SIGTERM)
		check(t, err)
		w.awaitDraining(effectors)
		answer()
		equal(t, "outcome", w.outcome(run), "response")
		check(t, w.dev.AwaitRecovery(t.Context(), effectors))
	})
	t.Run("a killed effector leaves it unknown", func(t *testing.T) {
		w := w.in(t)
		run, _ := w.callInFlight("killed")
		w.kill("effector")
		equal(t, "outcome", w.outcome(run), "unknown")
	})
	t.Run("Postgres is killed", func(t *testing.T) {
		w := w.in(t)
		parked := w.start(w.operator, "approval", "")
		run, answer := w.callInFlight("stored")
		postgres, err := w.dev.Signal("postgres", syscall.SIGKILL)
		check(t, err)
		answer()
		check(t, w.dev.AwaitRecovery(t.Context(), postgres))
		equal(t, "outcome", w.outcome(run), "response")

		// A pooled connection may still be a dead one, and a 503 asks for the same request again.
		approver := w.operator.With(api.HeaderIdempotencyKey, "after-the-crash")
		w.await(func() error {
			_, err := approver.Answer(t.Context(), parked, "review", "approve")
			if refusal(err) != http.StatusServiceUnavailable {
				check(t, err)
			}
			return err
		})
		w.done(parked)
	})

	check(t, w.dev.Stop())
	for _, path := range []string{"/drained/", "/killed/", "/stored/"} {
		if requests := w.target.Requests(path); len(requests) > 1 {
			t.Errorf("the target got %d requests under %s, want 1", len(requests), path)
		}
	}
}

// awaitDraining waits until each process has turned unready or has been replaced.
func (w *world) awaitDraining(processes []system.Process) {
	w.t.Helper()
	for _, p := range processes {
		w.await(func() error {
			reply, _ := system.Client{URL: "http://" + p.Internal}.Do(w.t.Context(), "GET", api.GetReadiness.Path, "")
			if reply.Status != http.StatusServiceUnavailable && syscall.Kill(p.PID, 0) == nil {
				return fmt.Errorf("%s is not draining", p.Name)
			}
			return nil
		})
	}
}

func TestCABundleLetsACallTrustAPrivateCA(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check(t, w.Copy(basic))
	w.aim(system.NewTLSTarget()).up()
	equal(t, "outcome with no caBundle", w.outcome(w.call("untrusted")), "unreachable")
	equal(t, "requests with no caBundle", len(w.target.Requests("/")), 0)

	check(t, w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.target.Certificate().Raw}))))
	w.edit("jr2.yaml", "name: basic", "name: basic\ncaBundle: ca.pem")
	check(t, w.dev.AwaitRecovery(t.Context(), nil))
	equal(t, "outcome with the caBundle", w.outcome(w.call("trusted")), "response")
	equal(t, "Authorization", w.onlyRequest("/").Header.Get("Authorization"), "Bearer the-api-token")
}
