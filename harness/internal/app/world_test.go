package app_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"jr2.local/harness/internal/app"
	"jr2.local/harness/internal/model"
	harness "jr2.local/harness/internal/turn"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/modeltest"
	"jr2.local/kit/servicetest"
)

const key = "model-key-0123456789"

var (
	spans      = tracetest.NewSpanRecorder()
	everything = []string{"finish", "note", "propose"}

	finish  = modeltest.Pick("finish", "")
	propose = modeltest.Pick("propose", `{"message":"hi"}`)
	sum     = modeltest.Use("calc", "sum", `{"a":1}`)
)

func init() {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	slog.SetDefault(slog.New(slog.DiscardHandler))
}

// broker is a scripted mcpbroker, whose grants are the ids of its boots.
type broker struct {
	mu   sync.Mutex
	boot int
	// calls lists those that ran, and traces their traceparents.
	calls, traces []string
	lists         int
	// listed answers tools/list, and result tools/call. during runs within a call.
	listed, result string
	during         func()
	// restarts is how many of the next calls find a new boot.
	restarts int
}

func (b *broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	b.mu.Lock()
	defer b.mu.Unlock()
	if request.Method == "tools/call" && b.restarts > 0 {
		b.restarts--
		b.boot++
	}
	switch {
	case r.URL.Path == "/boot":
		_, _ = fmt.Fprintf(w, `{"boot":"%d"}`, b.boot)
	case request.Method == "tools/list":
		b.lists++
		_, _ = fmt.Fprint(w, b.listed)
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", b.boot):
		w.WriteHeader(http.StatusConflict)
	default:
		b.calls, b.traces = append(b.calls, request.Params.Name+string(request.Params.Arguments)), append(b.traces, r.Header.Get("traceparent"))
		if b.during != nil {
			b.during()
		}
		_, _ = fmt.Fprintf(w, `{"result":%s}`, b.result)
	}
}

func (b *broker) ran() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}

// world is a harness and all that it calls. Set its fields, and then start it.
type world struct {
	*testing.T
	*runhost
	broker   *broker
	model    *modeltest.Server
	provider config.Provider
	caBundle string
	options  harness.Options
	offer    api.Turn
	replica  servicetest.Replica
	brokerAt string
}

func newWorld(t *testing.T, dialect string, script modeltest.Script) *world {
	w := &world{T: t, runhost: startRunhost(t), model: modeltest.Start(t, script), broker: &broker{
		listed: `{"result":{"tools":[{"name":"sum","inputSchema":{"type":"object","required":["a"],"properties":{"z":{},"a":{"type":"number"}}}},{"name":"files.read"}]}}`,
		result: `{"content":[{"type":"text","text":"the sum is 42"}]}`,
	}}
	server := httptest.NewServer(w.broker)
	t.Cleanup(server.Close)
	w.brokerAt = server.Listener.Addr().String()
	w.provider = config.Provider{API: dialect, BaseURL: w.model.URL, Secret: "KEY"}
	w.options = harness.Options{Turns: 2000, Patience: model.Patience{Silence: time.Minute, Pause: time.Millisecond}}
	w.offer = api.Turn{
		Run: "run-1", Workflow: "triage", Agent: "triager", Conversation: "c-1", Prompt: "Triage this.", Model: "local/default",
		Instructions: "You triage.", Grants: []api.ServerGrant{{Server: "calc", Grant: "list"}},
		Menu: []api.Accept{{Name: "finish"}, {Name: "note"}, {Name: "propose", Input: json.RawMessage(`{"type":"object","required":["message"]}`)}},
	}
	return w
}

// both runs a test once for each API.
func both(t *testing.T, test func(t *testing.T, dialect string)) {
	t.Parallel()
	for _, dialect := range []string{config.OpenAICompletions, config.AnthropicMessages} {
		t.Run(dialect, func(t *testing.T) { test(t, dialect) })
	}
}

func scripted(t *testing.T, answers ...modeltest.Answer) *world {
	t.Parallel()
	return newWorld(t, config.OpenAICompletions, modeltest.Steps(answers...))
}

func (w *world) files() config.Files {
	peers := map[api.Service][]string{api.Runhost: w.addresses, api.Mcpbroker: {w.brokerAt, deadAddress(w)}}
	return servicetest.Files(w, api.Harness, config.Harness{
		Common: config.Common{Peers: peers, CABundle: w.caBundle}, Providers: map[string]config.Provider{"local": w.provider},
	}, config.Files{config.SecretFile("KEY"): []byte(key)})
}

func (w *world) start() *world {
	w.replica = servicetest.Start(w, api.Harness, w.files(), app.Setup(&w.options))
	return w
}

// run starts the harness and a Turn, and waits for the Turn to rest in a state.
func (w *world) run(state string) *turn {
	w.Helper()
	return w.start().await(w.begin(w.offer, nil, nil), state)
}

func (w *world) rest(t *turn) (state string) {
	w.Helper()
	servicetest.Eventually(w, "the Turn rests", func() bool {
		w.do(func() { state = t.state })
		return state != "ready" && state != "leased"
	})
	return state
}

func (w *world) await(t *turn, state string) *turn {
	w.Helper()
	if got := w.rest(t); got != state {
		w.Fatalf("the Turn is %s (%s), want %s; its log:\n%s", got, t.reason, state, t.lines())
	}
	return t
}

// news is what the model read before its nth request.
func (w *world) news(n int) string {
	w.Helper()
	requests := w.model.Requests()
	if n >= len(requests) {
		w.Fatalf("the model had %d requests, want over %d", len(requests), n)
	}
	return requests[n].News()
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (t *turn) lines() string {
	var lines strings.Builder
	for _, entry := range t.entries {
		if entry.Kind != "" {
			fmt.Fprintf(&lines, "[%s] %s\n", entry.Kind, entry.Text)
		}
	}
	return lines.String()
}

func (t *turn) picks() (picks []string) {
	for _, seq := range slices.Sorted(maps.Keys(t.taken)) {
		picks = append(picks, t.taken[seq])
	}
	return picks
}

func calls(answers ...modeltest.Answer) (all modeltest.Answer) {
	for _, answer := range answers {
		all.Calls = append(all.Calls, answer.Calls...)
	}
	return all
}

func raw(contentType, body string) modeltest.Answer {
	return modeltest.Answer{Raw: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", cmp.Or(contentType, "text/event-stream"))
		_, _ = fmt.Fprint(w, body)
	}}
}
