package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// alwaysRunning lists the services of an Instance with no Agent.
var alwaysRunning = []api.Service{api.Authn, api.Hookdoor, api.Runhost, api.Effector, api.ConsoleAPI}

func serviceNames() (names []string) {
	for _, service := range api.Services {
		names = append(names, string(service))
	}
	return names
}

// traceOf returns the trace id in a request's traceparent.
func traceOf(r system.Request) string {
	_, rest, _ := strings.Cut(r.Header.Get("Traceparent"), "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}

// inNewTrace returns a Client whose requests are part of a trace, and that trace's id.
func inNewTrace(c system.Client) (system.Client, string) {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // It never fails.
	return c.With("Traceparent", fmt.Sprintf("00-%x-00000000000000a1-01", id)), hex.EncodeToString(id)
}

// awaitSpan waits for a span of the trace that matches.
func (w *world) awaitSpan(trace, what string, matches func(system.Span) bool) {
	w.t.Helper()
	w.await(func() error {
		if !slices.ContainsFunc(w.collector.Trace(trace), matches) {
			return fmt.Errorf("trace %q has no span %s", trace, what)
		}
		return nil
	})
}

func (w *world) awaitSpans(trace string, services ...string) {
	w.t.Helper()
	for _, service := range services {
		w.awaitSpan(trace, "from "+service, func(s system.Span) bool { return s.Service == service })
	}
}

func TestOneTraceRunsFromEnvoyToTheOutsideCall(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) *world{
		"over HTTP": common,
		"over gRPC": func(t *testing.T) *world { return copyOf(t, basic).traced("grpc").up() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, path := prepare(t), rand.Text()
			run := w.call(path)
			w.done(run)
			trace := traceOf(w.onlyRequest("/" + path))

			w.awaitSpans(trace, "envoy", "authn", "runhost", "effector")
			w.awaitSpan(trace, "of a SQL statement", func(s system.Span) bool {
				return s.Service == "runhost" && s.Attribute("db.query.text") != ""
			})
			w.awaitSpan(trace, "that names the run", func(s system.Span) bool { return s.Attribute("jr2.run.id") == run })
			w.awaitOneTree(trace)
		})
	}
}

// awaitOneTree waits until a span of Envoy's is the only one whose parent is not in the trace.
func (w *world) awaitOneTree(trace string) {
	w.t.Helper()
	w.await(func() error {
		spans := w.collector.Trace(trace)
		var roots []string
		for _, span := range spans {
			if !slices.ContainsFunc(spans, func(s system.Span) bool { return bytes.Equal(s.SpanId, span.ParentSpanId) }) {
				roots = append(roots, span.Service+" "+span.Name)
			}
		}
		if len(roots) != 1 || !strings.HasPrefix(roots[0], "envoy ") {
			return fmt.Errorf("the trace's roots are %q, want one from envoy", roots)
		}
		return nil
	})
}

func TestALaterStepLinksToItsRunsStart(t *testing.T) {
	t.Parallel()
	w := common(t)
	starter, began := inNewTrace(w.operator)
	approver, later := inNewTrace(w.operator)
	w.answer(approver, w.start(starter, "approval", ""), "review", "approve")

	w.awaitSpans(began, "envoy", "runhost")
	w.awaitSpan(later, "that links to the start", func(s system.Span) bool {
		return len(s.Links) > 0 && hex.EncodeToString(s.Links[0].TraceId) == began
	})
}

func TestADeliveryIsOneTrace(t *testing.T) {
	t.Parallel()
	w := common(t)
	github, trace := inNewTrace(system.Client{URL: w.dev.URL})
	_, delivery := w.awaitingReview("traced")
	_, err := github.Deliver(t.Context(), delivery)
	check(t, err)
	w.awaitSpans(trace, "envoy", "hookdoor", "effector", "runhost")
}

func TestALogLineNamesItsTraceAndRun(t *testing.T) {
	t.Parallel()
	w := common(t)
	starter, trace := inNewTrace(w.operator)
	run := w.start(starter, "call", `{"path": "hang-up"}`)
	equal(t, "outcome of a call that got no answer", w.outcome(run), "unknown")

	w.await(func() error {
		logs, err := w.dev.Logs()
		check(t, err)
		for line := range strings.Lines(logs["effector-1"]) {
			if strings.Contains(line, run) && strings.HasSuffix(line, "\n") {
				fields := decode[map[string]any](t, line)
				equal(t, "trace_id and run_id", []any{fields["trace_id"], fields["run_id"]}, []any{trace, run})
				return nil
			}
		}
		return fmt.Errorf("the effector has logged nothing of run %s", run)
	})
}

func TestEachServiceHasHealthReadinessAndMetrics(t *testing.T) {
	t.Parallel()
	w := common(t)
	w.done(w.call(rand.Text()))
	_, delivery := w.awaitingReview("counted")
	w.deliver(delivery)

	metrics := map[api.Service]string{
		api.Authn: "jr2_authn_check_duration_seconds", api.Hookdoor: "jr2_hookdoor_deliveries_total", api.Runhost: "jr2_steps_total",
		api.Effector: "jr2_effector_effect_duration_seconds", api.ConsoleAPI: "jr2_feeds_open",
	}
	for _, service := range alwaysRunning {
		client := system.Client{URL: "http://" + w.processes(string(service))[0].Internal}
		equal(t, string(service)+" is healthy", decode[api.Health](t, w.do(client, "GET", "/healthz", "").Body).OK, true)
		equal(t, string(service)+" is ready", decode[api.Readiness](t, w.do(client, "GET", "/readyz", "").Body).Ready, true)
		contains(t, w.do(client, "GET", "/metrics", "").Body, "# TYPE "+metrics[service]+" ", "go_goroutines")
	}

	stranger := system.Client{URL: w.dev.URL}
	equal(t, "hash in /healthz", decode[api.Health](t, w.do(stranger, "GET", "/healthz", "").Body).Hash, w.assembly())
	equal(t, "status of /readyz", w.do(stranger, "GET", "/readyz", "").Status, http.StatusOK)
	equal(t, "status of /metrics through Envoy", w.do(w.operator, "GET", "/metrics", "").Status, http.StatusNotFound)
}
