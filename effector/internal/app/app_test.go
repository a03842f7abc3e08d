package app_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/effector/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

const token = "deploy-token-1"

var spans = tracetest.NewSpanRecorder()

func init() {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
}

// effector is a running effector whose fence admits one origin.
type effector struct {
	*testing.T
	*service.Service
	dir               string
	origin            string
	runhost, hookdoor *wire.Client
}

func files(t *testing.T, origin, caBundle string) config.Files {
	return servicetest.Files(t, api.Effector, config.Effector{
		Common:     config.Common{CABundle: caBundle},
		Fence:      []config.Target{{Origin: origin, Secrets: []string{"TOKEN"}}},
		MacSecrets: []string{"GITHUB", "JEFE"},
	}, config.Files{
		config.SecretFile("TOKEN"):  []byte(token + "\n"),
		config.SecretFile("GITHUB"): []byte("It's a Secret to Everybody"),
		config.SecretFile("JEFE"):   []byte("Jefe"),
	})
}

// startEffector ends its effector with no drain to speak of, unless drain gives it time.
func startEffector(t *testing.T, origin string, drain time.Duration) *effector {
	t.Helper()
	dir := t.TempDir()
	if err := files(t, origin, "").Write(dir); err != nil {
		t.Fatal(err)
	}
	s, err := service.Start(api.Effector, service.Options{Config: dir, Internal: "127.0.0.1:0", DrainTimeout: drain}, app.Setup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	address := s.InternalAddress()
	return &effector{t, s, dir, origin, servicetest.Client(api.Runhost, address), servicetest.Client(api.Hookdoor, address)}
}

func newTarget(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func (e *effector) poll(confirm ...string) api.Boot {
	e.Helper()
	boot, err := wire.Call(e.Context(), e.runhost, api.PollBoot, api.BootQuery{Confirm: confirm})
	if err != nil {
		e.Fatal(err)
	}
	return boot
}

func (e *effector) deploy(id string) api.EffectStart {
	boot := e.poll()
	return api.EffectStart{
		ID: id, Boot: boot.ID, NotAfter: boot.Uptime + 60_000, Run: "run-1", Slot: "deploy", Kind: "http", Timeout: 60_000,
		Request: fmt.Appendf(nil, `{"method":"POST","origin":%q,"path":[{"text":"/d/"},{"secret":"TOKEN"}],"segments":["private"],
			"query":{"q":["private"]},"headers":{"authorization":[{"text":"Bearer "},{"secret":"TOKEN"}]}}`, e.origin),
	}
}

func (e *effector) start(ctx context.Context, start api.EffectStart, want string) string {
	e.Helper()
	got, err := wire.Call(ctx, e.runhost, api.StartEffect, start)
	if err != nil || got.State != want {
		e.Errorf("start %s = %s, %v, want %s", start.ID, got.State, err, want)
	}
	return string(got.Output)
}

func (e *effector) stop(start api.EffectStart, want string) {
	e.Helper()
	got, err := wire.Call(e.Context(), e.runhost, api.StopEffect, api.EffectStop{ID: start.ID, Boot: start.Boot, NotAfter: start.NotAfter})
	if err != nil || got.State != want {
		e.Errorf("stop %s = %s, %v, want %s", start.ID, got.State, err, want)
	}
}

func (e *effector) write(files config.Files) {
	e.Helper()
	if err := files.Write(e.dir); err != nil {
		e.Fatal(err)
	}
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func TestAnEffectRunsOnceWhoeverAsks(t *testing.T) {
	var calls atomic.Int32
	arrived, release := make(chan struct{}, 100), make(chan struct{})
	e := startEffector(t, newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		arrived <- struct{}{}
		<-release
		_ = json.NewEncoder(w).Encode(map[string]bool{r.Header.Get("Authorization"): r.URL.Path == "/d/"+token+"/private"})
	}), 0)
	start := e.deploy("1")

	// The runhost that sent the first start dies while the call is under way.
	first, die := context.WithCancel(t.Context())
	go func() { <-arrived; die() }()
	if _, err := wire.Call(first, e.runhost, api.StartEffect, start); !errors.Is(err, context.Canceled) {
		t.Errorf("the first start ended with %v", err)
	}
	e.stop(start, api.EffectRunning)
	close(release)
	var others sync.WaitGroup
	for range 20 {
		others.Go(func() {
			if output := e.start(t.Context(), start, api.EffectSettled); !strings.Contains(output, `"json":{"Bearer [secret]":true}`) {
				t.Errorf("output = %s", output)
			}
		})
	}
	others.Wait()

	barred, late, foreign := e.deploy("2"), e.deploy("3"), e.deploy("4")
	late.NotAfter, foreign.Boot = -1, "another"
	e.stop(barred, api.EffectNever)
	e.start(t.Context(), barred, api.EffectNever)
	e.start(t.Context(), late, api.EffectNever)
	e.start(t.Context(), foreign, api.EffectOtherBoot)
	if got := calls.Load(); got != 1 {
		t.Errorf("the target got %d calls, want 1", got)
	}
}

func TestADrainHandsOverTheCallUnderWay(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	e := startEffector(t, newTarget(t, func(http.ResponseWriter, *http.Request) { close(arrived); <-release }), time.Minute)
	start := e.deploy("1")
	var wait sync.WaitGroup
	wait.Go(func() { _, _ = wire.Call(t.Context(), e.runhost, api.StartEffect, start) })
	<-arrived
	wait.Go(e.Stop)
	servicetest.Eventually(t, "the boot drains", func() bool { return e.poll().Draining })
	e.start(t.Context(), e.deploy("2"), api.EffectNever)
	close(release)

	// That takes longer than the start window and its margin, so only this outcome keeps the boot up.
	servicetest.Eventually(t, "the outcome is overdue", func() bool { return len(e.poll().Unconfirmed) == 1 })
	if output := e.start(t.Context(), start, api.EffectSettled); !strings.Contains(output, `"outcome":"response"`) {
		t.Errorf("output = %s", output)
	}
	e.poll("1")
	wait.Wait()
}

func TestSpansAndLogsShowOnlyTheTemplate(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	parents := make(chan string, 1)
	e := startEffector(t, newTarget(t, func(_ http.ResponseWriter, r *http.Request) {
		parents <- r.Header.Get("Traceparent")
		panic(http.ErrAbortHandler)
	}), 0)

	ctx, root := otel.Tracer("test").Start(t.Context(), "step")
	shown := map[string]string{"the output": e.start(ctx, e.deploy("1"), api.EffectSettled)}
	logged, _ := os.ReadFile(log.Name())
	shown["the log"] = string(logged)
	var client trace.SpanContext
	for _, span := range spans.Ended() {
		if span.SpanContext().TraceID() == root.SpanContext().TraceID() {
			text, _ := json.Marshal([]any{span.Name(), span.Attributes(), span.Status(), span.Events()})
			shown["the trace"] += string(text)
			if span.Name() == http.MethodPost {
				client = span.SpanContext()
			}
		}
	}
	for place, text := range shown {
		if !strings.Contains(text, e.origin+"/d/{TOKEN}/{segment}") || strings.Contains(text, token) || strings.Contains(text, "private") {
			t.Errorf("%s shows %s", place, text)
		}
	}
	if got, want := <-parents, fmt.Sprintf("00-%s-%s-01", root.SpanContext().TraceID(), client.SpanID()); got != want {
		t.Errorf("traceparent = %q, want %q", got, want)
	}
}

func TestEachCallUsesTheLastGoodConfig(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	e := startEffector(t, server.URL, 0)
	wantOutcome := func(id, want string) {
		t.Helper()
		if output := e.start(t.Context(), e.deploy(id), api.EffectSettled); !strings.Contains(output, `"outcome":"`+want) {
			t.Errorf("output = %s, want %s", output, want)
		}
	}
	wantOutcome("1", "unreachable")

	trusting := files(t, server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	e.write(trusting)
	servicetest.Eventually(t, "the caBundle is in use", func() bool { return e.ConfigState().Digest == trusting.Digest() })
	wantOutcome("2", "response")

	for _, name := range []string{"TOKEN", "GITHUB"} {
		delete(trusting, config.SecretFile(name))
		e.write(trusting)
		servicetest.Eventually(t, "the config is refused", func() bool { return strings.Contains(e.ConfigState().Problem, name) })
		wantOutcome(name, "response")
	}
}

func TestCheckMac(t *testing.T) {
	e := startEffector(t, newTarget(t, func(http.ResponseWriter, *http.Request) {}), 0)
	const github = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	const jefe, large = "what do ya want for nothing?", 8 << 20
	for name, c := range map[string]struct {
		secret, algorithm, body, signatures string
		match                               bool
		status                              int
	}{
		"GitHub's vector": {"GITHUB", "sha256", "Hello, World!", github, true, 0},
		"RFC 2202":        {"JEFE", "sha1", jefe, "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79", true, 0},
		"RFC 4231": {"JEFE", "sha512", jefe, "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea250554" +
			"9758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737", true, 0},
		"one of several":     {"GITHUB", "sha256", "Hello, World!", "00 " + github + " 11", true, 0},
		"another body":       {"GITHUB", "sha256", strings.Repeat("x", large), github, false, 0},
		"half a signature":   {"GITHUB", "sha256", "Hello, World!", github[:32], false, 0},
		"no signature":       {"GITHUB", "sha256", "Hello, World!", "", false, 0},
		"an Effect's secret": {"TOKEN", "sha256", strings.Repeat("x", large), github, false, http.StatusBadRequest},
		"another algorithm":  {"GITHUB", "md5", "Hello, World!", github, false, http.StatusBadRequest},
	} {
		query := api.MacQuery{Secrets: []string{c.secret}, SecretForm: api.SecretText, Algorithm: c.algorithm}
		for text := range strings.FieldsSeq(c.signatures) {
			signature, _ := hex.DecodeString(text)
			query.Signatures = append(query.Signatures, signature)
		}
		got, err := wire.Stream(t.Context(), e.hookdoor, api.CheckMac, query, []byte(c.body[:5]), []byte(c.body[5:]))
		if got.Match != c.match || statusOf(err) != c.status || c.status == 0 && err != nil {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestEachKeyOpensOnlyItsOwnRoutes(t *testing.T) {
	e := startEffector(t, newTarget(t, func(http.ResponseWriter, *http.Request) { t.Error("the target was called") }), 0)
	start := e.deploy("1")
	_, startErr := wire.Call(t.Context(), e.hookdoor, api.StartEffect, start)
	_, stopErr := wire.Call(t.Context(), e.hookdoor, api.StopEffect, api.EffectStop{ID: start.ID, Boot: start.Boot})
	_, pollErr := wire.Call(t.Context(), e.hookdoor, api.PollBoot, api.BootQuery{})
	_, macErr := wire.Stream(t.Context(), e.runhost, api.CheckMac, api.MacQuery{Secrets: []string{"GITHUB"}, Algorithm: "sha256"}, []byte("x"))
	for what, err := range map[string]error{"hookdoor's start": startErr, "hookdoor's stop": stopErr, "hookdoor's poll": pollErr, "runhost's mac": macErr} {
		if statusOf(err) != http.StatusForbidden {
			t.Errorf("%s: %v, want 403", what, err)
		}
	}
}

func TestMetricsCountOutcomes(t *testing.T) {
	e := startEffector(t, newTarget(t, func(http.ResponseWriter, *http.Request) {}), 0)
	e.start(t.Context(), e.deploy("1"), api.EffectSettled)
	response, err := http.Get("http://" + e.InternalAddress() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	if want := `jr2_effector_effect_duration_seconds_count{kind="http",outcome="response"}`; !bytes.Contains(metrics, []byte(want)) {
		t.Errorf("the metrics lack %s", want)
	}
}
