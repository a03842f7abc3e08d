// Package modeltest is a scripted model server for tests. It speaks both openai-completions and
// anthropic-messages, and refuses a conversation that the real providers would refuse.
package modeltest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"jr2.local/kit/config"
)

// Script answers one request. It may block; ctx ends when the client has gone.
type Script func(ctx context.Context, r Request) Answer

// Answer is what the model says.
type Answer struct {
	Thinking, Text string
	// A Call with no ID is given one.
	Calls []Call
	// The tokens to report. Input includes Cached. They default to 10 in and 5 out.
	Input, Output, Cached int64

	// Error is sent with Status or, if that is 0, in the middle of the stream.
	Error  string
	Status int
	// Raw, if set, writes the whole answer itself.
	Raw http.HandlerFunc
}

// Call is a call of a tool. Arguments is sent as it is, JSON or not.
type Call struct{ ID, Name, Arguments string }

// Say is an answer with no call.
func Say(text string) Answer { return Answer{Text: text} }

// Use is an answer that calls a tool of an MCP server.
func Use(server, tool, arguments string) Answer {
	return Answer{Calls: []Call{{Name: "mcp__" + server + "__" + tool, Arguments: arguments}}}
}

// Work is an answer that calls a Working tool.
func Work(tool, arguments string) Answer {
	return Answer{Calls: []Call{{Name: tool, Arguments: arguments}}}
}

// Pick is an answer that picks an event of the Menu.
func Pick(event, arguments string) Answer { return Use("jr2", event, arguments) }

// Steps gives the nth answer to a conversation that has had n, and then the last for ever. It keeps
// no count, so it serves many conversations at once, and repeats itself to a repeated request.
func Steps(answers ...Answer) Script {
	return func(_ context.Context, r Request) Answer { return answers[min(r.Step(), len(answers)-1)] }
}

// Handler serves script under any base URL. Its model list has the one model "default".
func Handler(script Script) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/chat/completions"):
			chat(w, r, config.OpenAICompletions, script)
		case strings.HasSuffix(path, "/v1/messages"):
			chat(w, r, config.AnthropicMessages, script)
		case strings.HasSuffix(path, "/models"):
			writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "default"}}})
		default:
			http.NotFound(w, r)
		}
	})
}

func chat(w http.ResponseWriter, r *http.Request, api string, script Script) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	request, err := parse(api, r.Header, body)
	if err != nil {
		writeJSON(w, http.StatusBadRequest, failure(err.Error()))
		return
	}
	switch answer := script(r.Context(), request); {
	case answer.Raw != nil:
		answer.Raw(w, r)
	case answer.Status != 0:
		writeJSON(w, answer.Status, failure(answer.Error))
	default:
		stream(w, request, answer)
	}
}

type object = map[string]any

func failure(message string) object {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

// Server runs a Script on loopback, and remembers what it was asked.
type Server struct {
	// URL is a provider's baseUrl, for either API.
	URL string

	mu       sync.Mutex
	requests []Request
}

// Start serves script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{}
	server := httptest.NewServer(Handler(func(ctx context.Context, r Request) Answer {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		return script(ctx, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns the requests that reached the Script, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
