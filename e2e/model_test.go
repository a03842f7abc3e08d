package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const moodWorkflow = `
context: { mood: "" }
events:
  rate:
    description: Rate the review.
    input: { type: object, required: [mood], additionalProperties: false, properties: { mood: { type: string, enum: [happy, sad] } } }
actors:
  reader: { agent: { model: llama/small, workspace: none, instructions: You rate reviews. } }
initial: reading
states:
  reading:
    invoke: { src: reader, input: { prompt: "Rate this review: I love it!" } }
    on:
      rate: { target: rated, actions: { assign: { mood: "{{ event.mood }}" } } }
      agent.fault: faulted
  rated: { type: final }
  faulted: { invoke: { src: fail, input: { reason: "{{ event.reason }}" } } }
output: "{{ context.mood }}"
`

// forceCall makes a chat request require a call, which a model this small never makes unasked.
// llama.cpp lets any amount of prose come first, so the model is also shown two answers with none.
func forceCall(request []byte) []byte {
	example := func(review, mood string) string {
		return fmt.Sprintf(`{"role":"user","content":"Rate this review: %s\n\nAllowed now: rate"},{"role":"assistant","content":"","tool_calls":[`+
			`{"id":"example","type":"function","function":{"name":"mcp__jr2__rate","arguments":"{\"mood\":\"%s\"}"}}]},`, review, mood)
	}
	var fields map[string]json.RawMessage
	var messages []json.RawMessage
	if json.Unmarshal(request, &fields) != nil || json.Unmarshal(fields["messages"], &messages) != nil {
		return request
	}
	rest, _ := json.Marshal(messages[1:]) // The first is the system prompt.
	fields["messages"] = fmt.Appendf(nil, "[%s,%s%s%s", messages[0], example("It broke.", "sad"), example("Works well.", "happy"), rest[1:])
	fields["tool_choice"], fields["parallel_tool_calls"] = []byte(`"required"`), []byte("false")
	forced, _ := json.Marshal(fields) // It was JSON.
	return forced
}

func TestARealModelMakesAPick(t *testing.T) {
	model := os.Getenv("JR2_TEST_MODEL")
	if model == "" {
		t.Skip("`make test-model` runs this, with a GGUF file in JR2_TEST_MODEL")
	}
	llama, err := system.StartLlama(patient(t),
		"--model", model, "--alias", "small", "--jinja", "--chat-template-file", "testdata/tools.jinja",
		"--temp", "0", "--threads", "1")
	check(t, err)
	t.Cleanup(llama.Stop)
	w := newWorld(t)
	w.await(func() error {
		_, err := system.Call[any](t.Context(), system.Client{URL: "http://" + llama.Address}, "GET", "/health", "")
		return err
	})

	forced := serveAt(t, anyPort, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: llama.Address})
		if body, _ := io.ReadAll(r.In.Body); len(body) > 0 {
			body = forceCall(body)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
	}})
	check(t, w.Write("jr2.yaml", fmt.Sprintf("providers: {llama: {api: openai-completions, baseUrl: %q, maxTokens: 60}}", forced+"/v1")))
	check(t, w.Write("workflows/mood.yaml", moodWorkflow))
	w.up()
	run := w.start(w.operator, "mood", "")
	status, err := w.operator.AwaitEnd(t.Context(), run)
	t.Logf("the conversation:\n%s", w.jr2("logs", run))
	check(t, err)

	equal(t, "history", w.causes(run), []string{api.CauseStart, api.CausePick})
	if mood := string(status.Output); mood != `"happy"` && mood != `"sad"` {
		t.Fatalf("the run's output is %s, want a mood; llama.cpp printed:\n%s", mood, llama.Log())
	}
	if status.Spend.Input == 0 || status.Spend.Output == 0 {
		t.Errorf("the run spent %+v", status.Spend)
	}
}
