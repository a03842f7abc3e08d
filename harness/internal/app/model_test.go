package app_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/modeltest"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func endless(status int, head, piece string) modeltest.Answer {
	return modeltest.Answer{Raw: func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		for _, err := fmt.Fprint(w, head); err == nil; {
			_, err = fmt.Fprint(w, piece)
		}
	}}
}

func TestAProvidersFailureNamesItsCause(t *testing.T) {
	words := strings.Repeat("x", 64<<10)
	cases := map[string]struct {
		answer   modeltest.Answer
		requests int
		reason   string
	}{
		"401":        {modeltest.Answer{Status: 401, Error: "bad key " + key}, 1, "HTTP 401: bad key"},
		"529":        {modeltest.Answer{Status: 529, Error: "Overloaded"}, 6, "failed 6 times: HTTP 529: Overloaded"},
		"mid-stream": {modeltest.Answer{Text: "So", Calls: sum.Calls, Error: "Overloaded " + key}, 6, "an error in its stream: Overloaded"},
		"broken off": {raw("", ""), 6, "ended before its answer did"},
		"429": {modeltest.Answer{Raw: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "86400")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		}}, 6, "HTTP 429: slow down"},
		"redirect": {modeltest.Answer{Raw: func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		}}, 1, "redirect is not followed"},
		"endless line":  {endless(200, "data: ", words), 1, "longer than 2 MiB"},
		"endless error": {endless(400, "", words), 1, "HTTP 400: xxx"},
		"endless text": {endless(200, "event: content_block_start\n"+`data: {"type":"content_block_start","content_block":{"type":"text"}}`+"\n\n",
			"event: content_block_delta\n"+`data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"`+words+
				`"},"choices":[{"delta":{"content":"`+words+`"}}]}`+"\n\n"), 1, "longer than 2 MiB"},
	}
	both(t, func(t *testing.T, dialect string) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, dialect, modeltest.Steps(c.answer))
				reason := w.run("fault").reason
				w.has(reason, "local/default", c.reason)
				w.lacks(reason, key)
				w.equal("requests and calls", []int{len(w.model.Requests()), len(w.broker.ran())}, []int{c.requests, 0})
			})
		}
	})
}

func TestASilentModelFaultsTheTurn(t *testing.T) {
	both(t, func(t *testing.T, dialect string) {
		w := newWorld(t, dialect, modeltest.Steps(modeltest.Answer{Raw: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}))
		w.options.Silence = 100 * time.Millisecond
		w.has(w.run("fault").reason, "sent nothing for 100ms")
	})
}

func TestAPassingFailureIsRetried(t *testing.T) {
	both(t, func(t *testing.T, dialect string) {
		var tries atomic.Int64
		answers := []modeltest.Answer{{Status: 529}, {Text: "lost", Error: "Overloaded"}, finish}
		w := newWorld(t, dialect, func(context.Context, modeltest.Request) modeltest.Answer { return answers[tries.Add(1)-1] })
		w.lacks(w.run("over").lines(), "lost")
	})
}

func TestCompatibleServersNeedNotBeExact(t *testing.T) {
	call := func(arguments string) string {
		return `{"function":{"name":"mcp__calc__sum","arguments":` + arguments + `}}`
	}
	w := scripted(t,
		raw("", `data: {"error":null,"choices":[{"delta":{"reasoning":"hm","tool_calls":[`+call(`"{\"a\":1}"`)+","+call(`"{\"a\":2}"`)+"]}}]}\n\ndata: [DONE]\n\n"),
		raw("application/json; charset=utf-8", `{"choices":[{"message":{"content":null,"tool_calls":[`+call(`{"a":3}`)+`]}}]}`),
		finish)
	w.provider.MaxTokens = 777
	turn := w.run("over")
	w.equal("calls", w.broker.ran(), []string{`sum{"a":1}`, `sum{"a":2}`, `sum{"a":3}`})
	w.has(string(w.model.Requests()[2].Body), `"max_tokens":777`, `"reasoning":"hm"`)
	if turn.surface.Used.Input < 300 {
		t.Errorf("the uncounted requests were estimated at %d tokens", turn.surface.Used.Input)
	}
}

// picky refuses each request that has a key of complaints.
func picky(complaints map[string]string) modeltest.Script {
	return func(ctx context.Context, r modeltest.Request) modeltest.Answer {
		for field, complaint := range complaints {
			if strings.Contains(string(r.Body), field) {
				return modeltest.Answer{Status: 400, Error: complaint}
			}
		}
		return modeltest.Steps(sum, finish)(ctx, r)
	}
}

func TestWhatAModelLacksIsLeftOut(t *testing.T) {
	both(t, func(t *testing.T, dialect string) {
		w := newWorld(t, dialect, picky(map[string]string{
			`"reasoning_effort":"high"`: "Unsupported parameter: 'reasoning_effort'", `"stream_options"`: "unknown field stream_options",
			`aW1hZ2U=`:        "this model reads no image",
			`"effort":"high"`: "adaptive thinking is not supported", `"budget_tokens":6750`: "thinking is not supported",
		}))
		w.offer.ThinkingLevel, w.provider.MaxTokens = "high", 9000
		w.broker.result = `{"content":[{"type":"image","mimeType":"image/png","data":"aW1hZ2U="},{"type":"audio"}],"structuredContent":{"n":1}}`
		w.equal("remarks", strings.Count(w.run("over").lines(), "[thinking level] local/default does not take the level high"), 1)
		w.has(w.news(len(w.model.Requests())-1), "left out an image", `kind "audio"`, `{"n":1}`)
		if dialect == config.AnthropicMessages {
			w.has(string(w.model.Requests()[1].Body), "budget_tokens")
		}
	})
}

func TestOpenAIGetsItsNewerNameForMaxTokens(t *testing.T) {
	t.Parallel()
	w := newWorld(t, config.OpenAICompletions, picky(map[string]string{`"max_tokens"`: "Use 'max_completion_tokens' instead"}))
	w.provider.MaxTokens = 9000
	w.run("over")
	w.equal("requests", len(w.model.Requests()), 3)
	w.has(string(w.model.Requests()[2].Body), `"max_completion_tokens":9000`)
}

func TestTheEnvironmentGivesNoKeyOrHost(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "from-the-environment")
	}
	for _, name := range []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"} {
		t.Setenv(name, "http://"+deadAddress(t))
	}
	for _, dialect := range []string{config.OpenAICompletions, config.AnthropicMessages} {
		w := newWorld(t, dialect, modeltest.Steps(finish))
		w.provider.Secret = ""
		w.run("over")
		w.lacks(fmt.Sprint(w.model.Requests()[0].Header), "from-the-environment", "Authorization")
	}
}

func TestAPrivateCAIsTrustedOnlyFromTheBundle(t *testing.T) {
	w := scripted(t, finish)
	server := httptest.NewTLSServer(modeltest.Handler(modeltest.Steps(finish)))
	t.Cleanup(server.Close)
	w.provider.BaseURL = server.URL
	w.has(w.run("fault").reason, "certificate")
	w.caBundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.replica.Reconfigure(t, w.files())
	w.await(w.begin(w.offer, nil, nil), "over")
}

// Load calls nobody.
func TestAnUnsafeProviderIsRefused(t *testing.T) {
	w := scripted(t, finish)
	for baseURL, want := range map[string]string{"": "not an http", "http://models.invalid/v1": "only over https or to loopback"} {
		w.provider.BaseURL = baseURL
		_, err := model.Load(w.files())
		w.has(fmt.Sprint(err), "provider local", want)
	}
}

func TestAProbeRefusesOnlyOnAClearNo(t *testing.T) {
	type reply struct {
		status  int
		message string
	}
	cases := map[string]struct {
		model           string
		list, lookUp    reply
		refused, silent string
	}{
		"listed":        {model: "local/default", list: reply{status: 200}},
		"an alias":      {model: "local/alias", list: reply{status: 200}, lookUp: reply{status: 200}},
		"no provider":   {model: "other/default", refused: "not declared"},
		"a wrong key":   {model: "local/default", list: reply{401, "bad key " + key}, refused: "refused its key"},
		"a narrow key":  {model: "local/default", list: reply{401, "Missing scopes: api.model.read"}, silent: "gave no list"},
		"no list":       {model: "local/default", list: reply{404, "Not Found"}, silent: "gave no list"},
		"no such model": {model: "local/typo", list: reply{status: 200}, lookUp: reply{404, "model: typo"}, refused: "has no model typo"},
		"no lookup":     {model: "local/any", list: reply{status: 200}, lookUp: reply{404, "Cannot GET /v1/models/any"}, silent: "it lists: default"},
	}
	both(t, func(t *testing.T, dialect string) {
		for name, c := range cases {
			w := newWorld(t, dialect, nil)
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				w.equal("method", r.Method, http.MethodGet)
				reply := c.lookUp
				if r.URL.Path == "/v1/models" {
					reply = c.list
				}
				out.Header().Set("Content-Type", "application/json")
				out.WriteHeader(reply.status)
				_, _ = fmt.Fprintf(out, `{"data":[{"id":"default"}],"error":{"message":%q}}`, reply.message)
			}))
			t.Cleanup(server.Close)
			w.provider.BaseURL = server.URL + "/v1"
			converge := servicetest.Client(api.Converge, w.start().replica.InternalAddress())
			got, err := wire.Call(t.Context(), converge, api.ProbeModel, api.ModelQuery{Model: c.model})
			w.replica.Stop()
			w.equal(name, []any{err, got.Refused == "", got.Silent == ""}, []any{nil, c.refused == "", c.silent == ""})
			w.has(got.Refused+got.Silent, c.refused+c.silent)
			w.lacks(got.Refused, key)
		}
	})
}
