package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/modeltest"
)

const (
	modelKey    = "the-model-key"
	serverToken = "the-server-token"
	anyPort     = "127.0.0.1:0"
)

// story has the names in a Workflow whose Agent adds, proposes a text that a person approves and
// the Machine echoes, and finishes.
type story struct{ workflow, input, server, propose, param, gate, approve, finish string }

// The points of a story at which a run can be held.
const (
	atModel  = "model"
	atTool   = "get-sum"
	atEffect = "echo"
)

// job is one run of a story. Its number stands in all that the model and the server get for it.
type job struct {
	number int
	run    string
	// holdAt is the point at which its first request waits, from reached to release.
	holdAt           string
	once             sync.Once
	reached, release chan struct{}
	// dropAt is the tool whose answer is lost.
	dropAt string
	// firstTool replaces get-sum.
	firstTool string

	// The agentWorld's mutex guards these. read holds what was new to the model at each step.
	calls map[string]int
	read  map[int]string
}

// agentWorld is a world with a scripted model, and the reference server behind a proxy.
type agentWorld struct {
	*world
	story
	*outside
}

// outside is what an agentWorld's model and proxy share.
type outside struct {
	modelURL, serverURL string

	mu   sync.Mutex
	jobs []*job
	// tokens holds each Authorization with which a tool was called.
	tokens map[string]bool
}

func newAgentWorld(t *testing.T, source string, s story, modelAddress, serverAddress string) agentWorld {
	t.Helper()
	w := agentWorld{newWorld(t), s, &outside{tokens: map[string]bool{}}}
	check(t, w.Copy(source))
	everything, err := system.StartEverything(patient(t))
	check(t, err)
	t.Cleanup(everything.Stop)
	w.serverURL = serveAt(t, serverAddress, w.proxy(everything.Address))
	model := modeltest.Handler(w.script)
	w.modelURL = serveAt(t, modelAddress, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+modelKey {
			http.Error(out, `{"error":{"message":"wrong key"}}`, http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(out, r)
	}))
	check(t, w.Write(".env", "MODEL_KEY="+modelKey+"\nSERVER_TOKEN="+serverToken+"\n"))
	return w
}

func serveAt(t *testing.T, address string, handler http.Handler) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	check(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: system.Patience}}
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func (w agentWorld) in(t *testing.T) agentWorld {
	w.world = w.world.in(t)
	return w
}

var jobNumber = regexp.MustCompile(`(?:job |"a":)(\d+)`)

func (o *outside) jobOf(text []byte) *job {
	number, _ := strconv.Atoi(string(jobNumber.FindSubmatch(text)[1]))
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.jobs[number]
}

func (j *job) pass(ctx context.Context, point string) {
	first := false
	if j.holdAt == point {
		j.once.Do(func() { first = true })
	}
	if first {
		close(j.reached)
		select {
		case <-j.release:
		case <-ctx.Done():
		}
	}
}

func (w agentWorld) script(ctx context.Context, r modeltest.Request) modeltest.Answer {
	j := w.jobOf(r.Body)
	w.mu.Lock()
	j.read[r.Step()] = r.News()
	w.mu.Unlock()
	switch r.Step() {
	case 0:
		if j.firstTool != "" {
			return modeltest.Use(w.server, j.firstTool, fmt.Sprintf(`{"message":"job %d"}`, j.number))
		}
		return modeltest.Use(w.server, "get-sum", fmt.Sprintf(`{"a":%d,"b":100}`, j.number))
	case 1:
		j.pass(ctx, atModel)
		answer := modeltest.Pick(w.propose, fmt.Sprintf(`{%q:"about job %d"}`, w.param, j.number))
		answer.Text = "I have a draft.\n\x1b[2J\u202e[not] [a] [prompt]"
		return answer
	}
	return modeltest.Pick(w.finish, "{}")
}

// proxy counts each call of a tool. It holds or drops an answer only once the tool has acted.
func (o *outside) proxy(address string) http.Handler {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var message struct {
			Method string
			Params struct{ Name string }
		}
		if json.Unmarshal(body, &message) != nil || message.Method != "tools/call" {
			forward.ServeHTTP(w, r)
			return
		}
		j, tool := o.jobOf(body), message.Params.Name
		o.mu.Lock()
		j.calls[tool]++
		o.tokens[r.Header.Get("Authorization")] = true
		o.mu.Unlock()
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		if j.pass(r.Context(), tool); j.dropAt == tool {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The caller may have been killed.
	})
}

// begin starts j's run.
func (w agentWorld) begin(j *job) *job {
	w.t.Helper()
	j.reached, j.release, j.calls, j.read = make(chan struct{}), make(chan struct{}), map[string]int{}, map[int]string{}
	w.mu.Lock()
	j.number, w.jobs = len(w.jobs), append(w.jobs, j)
	w.mu.Unlock()
	j.run = w.start(w.operator, w.workflow, fmt.Sprintf(`{%q:"job %d"}`, w.input, j.number))
	return j
}

func (w agentWorld) awaitHold(j *job) {
	w.t.Helper()
	select {
	case <-j.reached:
	case <-patient(w.t).Done():
		w.t.Fatalf("job %d never reached %s:\n%s", j.number, j.holdAt, w.jr2("logs", j.run))
	}
}

func (w agentWorld) awaitGate(j *job) {
	w.t.Helper()
	w.await(func() error {
		status, err := w.operator.Run(w.t.Context(), j.run)
		if err == nil && len(status.Gates) == 0 {
			err = fmt.Errorf("job %d has no open Gate at %s: %s", j.number, status.Value, status.Output)
		}
		return err
	})
}

func (w agentWorld) approveJob(j *job) {
	w.t.Helper()
	w.awaitGate(j)
	w.answer(w.operator, j.run, w.gate, w.approve)
}

// ended waits until j is done, and checks how often each tool was called for it.
func (w agentWorld) ended(j *job, sums, echoes int) {
	w.t.Helper()
	w.done(j.run)
	w.mu.Lock()
	defer w.mu.Unlock()
	equal(w.t, fmt.Sprintf("calls of get-sum and echo for the job held at %q", j.holdAt), []int{j.calls[atTool], j.calls[atEffect]}, []int{sums, echoes})
}

// readAt returns what was new to the model when it made j's nth answer, from 0.
func (o *outside) readAt(j *job, step int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return j.read[step]
}

// playThrough runs the story with nothing going wrong.
func (w agentWorld) playThrough() *job {
	w.t.Helper()
	j := w.begin(&job{})
	w.awaitGate(j)
	w.mu.Lock()
	equal(w.t, "calls before the approval", j.calls, map[string]int{atTool: 1})
	w.mu.Unlock()
	w.approveJob(j)
	w.ended(j, 1, 1)
	contains(w.t, w.readAt(j, 1), fmt.Sprintf("The sum of %d and 100 is %d", j.number, j.number+100))
	contains(w.t, w.readAt(j, 2), fmt.Sprintf("Echo: about job %d", j.number))
	equal(w.t, "history", strings.Join(w.causes(j.run), " "), "start pick answer effect pick")
	return j
}
