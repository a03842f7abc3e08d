package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

var turns = workload{
	name:    "turns",
	summary: "one harness holds 1,000 Turns, each with a 16 KiB prompt, while a slow model keeps them all waiting",
	compare: benchTurns,
}

const (
	concurrentTurns = 1000
	turnsWorkflow   = `
input: { type: object, required: [text], properties: { text: { type: string } } }
events: { finish: {} }
actors:
  reader: { agent: { model: slow/default, workspace: none, instructions: Read the text and finish. } }
initial: reading
states:
  reading:
    invoke: { src: reader, input: { prompt: "{{ input.text }}" } }
    on: { finish: read, agent.fault: faulted }
  read: { type: final }
  faulted: { invoke: { src: fail, input: { reason: "{{ event.reason }}" } } }
`
)

func benchTurns(ctx context.Context, duration time.Duration) (err error) {
	// The model answers nobody until every Turn has waited for duration.
	var waiting atomic.Int64
	release := make(chan struct{})
	model := httptest.NewServer(modeltest.Handler(func(ctx context.Context, _ modeltest.Request) modeltest.Answer {
		waiting.Add(1)
		defer waiting.Add(-1)
		select {
		case <-release:
		case <-ctx.Done():
		}
		answer := modeltest.Pick("finish", "{}")
		answer.Text = strings.Repeat("Some remark. ", 150)
		return answer
	}))
	defer model.Close()
	s, stop, err := launch(ctx, map[string]string{
		"jr2.yaml":            fmt.Sprintf("providers: {slow: {api: openai-completions, baseUrl: %q}}", model.URL+"/v1"),
		"workflows/read.yaml": turnsWorkflow,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	operator, err := s.As(ctx, "instance")
	if err != nil {
		return err
	}

	runs, err := startTurns(ctx, operator)
	if err != nil {
		return err
	}
	allWait := func() error {
		if n := waiting.Load(); n != concurrentTurns {
			return fmt.Errorf("%d Turns wait for the model", n)
		}
		return nil
	}
	if err := system.Await(ctx, allWait); err != nil {
		return err
	}
	time.Sleep(duration)
	if err := allWait(); err != nil {
		return err
	}
	released := time.Now()
	close(release)
	for _, run := range runs {
		if status, err := operator.AwaitEnd(ctx, run); err != nil || status.Status != api.StatusDone {
			return errors.Join(err, fmt.Errorf("run %s is %s", run, status.Status))
		}
	}
	fmt.Printf("%-32s%8d\n%-32s%8.1f\n", "Turns at once", len(runs), "from answers to all ends, s", time.Since(released).Seconds())
	return reportPeak(s, string(api.Harness), 0)
}

func startTurns(ctx context.Context, operator system.Client) ([]string, error) {
	input := fmt.Sprintf(`{"text": %q}`, strings.Repeat("Words of a text.", 1024))
	runs := make([]string, concurrentTurns)
	var starts errgroup.Group
	starts.SetLimit(16)
	for i := range runs {
		starts.Go(func() (err error) {
			runs[i], err = operator.Start(ctx, "read", input)
			return err
		})
	}
	return runs, starts.Wait()
}
