package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const stepsPerRun = 10

var steps10 = workload{
	name:    "steps10",
	summary: "start a run of ten durable steps, each an HTTP call to a local target, and see it end",
	compare: compareSteps,
}

func compareSteps(ctx context.Context, duration time.Duration) error {
	target := newCounter()
	defer target.Close()
	return withSystem(ctx, stepsFiles(target.URL), func(s *system.System) error {
		starter, err := s.As(ctx, "starter")
		if err != nil {
			return err
		}
		once := target.runSteps(starter)
		err = withPeers(ctx, s, "steps10", target, func(peers []side) error {
			results, err := race(ctx, "steps10", append([]side{{ours, s, once}}, peers...), *fullLoad, duration)
			if dbos, raced := results["DBOS"]; raced {
				atLeast(fmt.Sprintf("steps10, %d callers: rate, over DBOS's", *fullLoad), results[ours].rate()/dbos.rate(), 2)
			}
			return err
		})
		if err == nil {
			err = reportSizing(ctx, s, once, 1+stepsPerRun, duration)
		}
		return errors.Join(err, target.fault())
	})
}

func stepsFiles(url string) map[string]string {
	var text strings.Builder
	fmt.Fprintf(&text, `
actors:
  call:
    http:
      method: POST
      url: %s
      input: { type: object, required: [step], properties: { step: { type: string } } }
      request: { path: ["{{ run.id }}", "{{ input.step }}"] }
guards:
  ok: event.output.outcome == 'response' && event.output.status < 300
initial: step1
states:
  step%d: { type: final }
  broken: { invoke: { src: fail, input: { reason: a call failed } } }
`, url, stepsPerRun+1)
	for n := 1; n <= stepsPerRun; n++ {
		fmt.Fprintf(&text, "  step%d: { invoke: { src: call, input: { step: '%[1]d' }, onDone: [{ guard: ok, target: step%d }, broken] } }\n", n, n+1)
	}
	return map[string]string{
		"jr2.yaml":               "callers: { tokens: { starter: { may: { start: [steps10], read: [steps10] } } } }",
		"workflows/steps10.yaml": text.String(),
	}
}

// awaitDone waits for a run's end.
func awaitDone(ctx context.Context, c system.Client, run string) error {
	var last api.Observation
	err := system.Await(ctx, func() (err error) {
		last, err = system.Call[api.Observation](ctx, c, http.MethodGet, api.GetRun.URL(run)+"?wait=25", "")
		if err == nil && last.Status == api.StatusActive {
			err = fmt.Errorf("run %s is still at %s", run, last.Value)
		}
		return err
	})
	if err == nil && last.Status != api.StatusDone {
		return fmt.Errorf("run %s ended as %s", run, last.Status)
	}
	return err
}

// counter is the target of every side. It takes POST /<run>/<step>, and wants each step once and in order.
type counter struct {
	*httptest.Server

	mu    sync.Mutex
	calls map[string]int
	wrong error
}

func newCounter() *counter {
	c := &counter{calls: map[string]int{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		run, step, _ := strings.Cut(r.URL.Path[1:], "/")
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.calls[run]++; step != strconv.Itoa(c.calls[run]) {
			c.wrong = fmt.Errorf("call %d of run %s was for step %s", c.calls[run], run, step)
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	return c
}

// runSteps returns a function that does one run of ours.
func (c *counter) runSteps(starter system.Client) func(context.Context) error {
	return func(ctx context.Context) error {
		run, err := starter.Start(ctx, "steps10", "{}")
		if err == nil {
			err = awaitDone(ctx, starter, run)
		}
		if err != nil {
			return err
		}
		return c.verify(run)
	}
}

// verify fails unless a run that has ended made all its calls.
func (c *counter) verify(run string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls[run] != stepsPerRun {
		return fmt.Errorf("run %s made %d calls", run, c.calls[run])
	}
	return nil
}

// fault reports a call that came twice or out of order.
func (c *counter) fault() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wrong
}
