package chaos

import (
	"context"
	"crypto/rand"
	"encoding/json"
	mathrand "math/rand/v2"
	"net/http"
	"sync"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	// firstWait is how long a client waits for its first reply. It is shorter than a freeze, so a
	// repeat can overtake the request that it repeats. Each further try waits longer.
	firstWait  = 1500 * time.Millisecond
	retryPause = 200 * time.Millisecond
)

// story is the life of one run, as its clients play it.
type story struct {
	*session
	number  uint64
	name    string
	rolling bool
	// cycle is how many stories are played before they repeat.
	cycle int
	// random, and the count of its lists, are for the story's own goroutine only.
	random *mathrand.Rand
	lists  int
	// acts are the requests that are sent beside that goroutine.
	acts sync.WaitGroup
}

// request is an Op that is ready to be sent.
type request struct {
	Op
	send func(context.Context) (system.Reply, error)
}

func (s *story) chance(percent int) bool { return s.random.IntN(100) < percent }

func (s *story) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

func (s *story) op(kind, name, caller string) Op {
	return Op{ID: s.name + "/" + name, Kind: kind, Story: s.name, Caller: caller, Rolling: s.rolling}
}

// post carries an Idempotency-Key, unless the Op is sent only once.
func (s *story) post(op Op, path string, body map[string]any) request {
	client, text := s.client(op.Caller), encode(body)
	if !op.Once {
		client = client.With(api.HeaderIdempotencyKey, op.ID)
	}
	return request{op, func(ctx context.Context) (system.Reply, error) { return client.Do(ctx, http.MethodPost, path, text) }}
}

// start returns the id of the story's run, or "" if it was told none.
func (s *story) start(ctx context.Context, workflow string, input map[string]any) string {
	op := s.op(opStart, "start", callerOperator)
	op.Once, input["story"] = s.chance(10), s.name
	r := s.post(op, api.StartRun.URL(workflow), input)
	if !op.Once && s.chance(20) {
		s.after(ctx, s.upTo(10*time.Millisecond), r)
	}
	return s.do(ctx, r).Run
}

func (s *story) answer(op Op, run, gate, event string) request {
	return s.post(op, api.AnswerGate.URL(run, gate), map[string]any{"type": event, "op": op.ID})
}

func (s *story) cancel(run string) request {
	return s.post(s.op(opCancel, "cancel", callerOperator), api.CancelRun.URL(run), map[string]any{"type": api.EventCancel})
}

// delivery goes to the Hook that is the Op's Caller. Each call makes another delivery id for the same signed bytes.
func (s *story) delivery(op Op, action string, payload map[string]any) request {
	payload["story"] = op.Story
	body := encode(map[string]any{"action": action, "client_payload": payload})
	client := system.Client{URL: s.url}.AsGitHub(hookSecret, "repository_dispatch", rand.Text(), body)
	return request{op, func(ctx context.Context) (system.Reply, error) {
		return client.Do(ctx, http.MethodPost, api.PostDelivery.URL(op.Caller), body)
	}}
}

// follow attaches to a run's feed.
func (s *story) follow(run string) request {
	return request{s.op(opFollow, "follow", callerOperator), func(ctx context.Context) (reply system.Reply, err error) {
		reply.Status, err = s.client(callerOperator).Status(ctx, http.MethodGet, api.GetRun.URL(run)+"/events", "")
		return reply, err
	}}
}

// after sends a request after a delay, while the story goes on.
func (s *story) after(ctx context.Context, delay time.Duration, r request) {
	s.acts.Go(func() {
		sleep(ctx, delay)
		s.do(ctx, r)
	})
}

// do sends a request until it is taken or refused, and records it.
func (s *story) do(ctx context.Context, r request) Op {
	op := r.Op
	for wait := firstWait; ; wait += firstWait {
		if s.rolling {
			wait = system.Patience // A slow reply is no failed request.
		}
		try, body := r.try(ctx, wait)
		if op.Tries = append(op.Tries, try); op.acknowledged() {
			var told struct {
				RunID      string
				Workspaces []api.Workspace
			}
			_ = json.Unmarshal([]byte(body), &told) // Most replies have neither.
			op.Run, op.Listed = told.RunID, told.Workspaces
		}
		if !try.failed() || op.Once || !sleep(ctx, retryPause) {
			s.note(func(h *History) { h.Ops = append(h.Ops, op) })
			return op
		}
	}
}

func (r request) try(ctx context.Context, wait time.Duration) (try Try, body string) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	try.Sent = time.Now()
	reply, err := r.send(ctx)
	if try.Ended = time.Now(); err != nil {
		try.Problem = err.Error()
		return try, ""
	}
	if try.Status = reply.Status; try.Status >= http.StatusBadRequest {
		try.Problem = reply.Body
	}
	return try, reply.Body
}

func encode(value map[string]any) string {
	data, _ := json.Marshal(value) // It holds only text and numbers.
	return string(data)
}
