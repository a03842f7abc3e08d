package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var longSteps = flag.Int("steps", 100_000, "how many steps the long run takes")

// A young run is timed for youngSpan steps, which lie around its 100th.
const youngFrom, youngSpan = 75, 50

var long = workload{
	name:    "long",
	summary: "answer the Gate of one run over and over, and time its late steps in turns with a young run's 100th",
	compare: func(ctx context.Context, duration time.Duration) error {
		return withSystem(ctx, longFiles, func(s *system.System) error { return compareAges(ctx, s, duration) })
	},
}

var longFiles = map[string]string{
	"jr2.yaml": "callers: { tokens: { counter: { may: { start: [count], read: [count], answer: [count] } } } }",
	"workflows/count.yaml": `
context: { count: 0 }
events: { more: {} }
initial: waiting
states:
  waiting:
    invoke: { src: gate }
    on: { more: { target: waiting, reenter: true, actions: { assign: { count: "{{ context.count + 1 }}" } } } }
`,
}

func compareAges(ctx context.Context, s *system.System, duration time.Duration) error {
	counter, err := s.As(ctx, "counter")
	if err != nil {
		return err
	}
	run, stepOld, err := age(ctx, counter, *longSteps)
	if err != nil {
		return err
	}
	young, old := result{label: "step 100"}, result{label: fmt.Sprint("step ", *longSteps)}
	for end := time.Now().Add(duration); len(young.latencies) == 0 || time.Now().Before(end); {
		_, stepYoung, err := age(ctx, counter, youngFrom)
		for i := 0; i < youngSpan && err == nil; i++ {
			if err = young.time(ctx, stepYoung); err == nil {
				err = old.time(ctx, stepOld)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := verifyCount(ctx, counter, run, *longSteps+len(old.latencies)); err != nil {
		return err
	}
	slices.Sort(young.latencies)
	slices.Sort(old.latencies)
	atMost(fmt.Sprintf("a run's step %d: median, over step 100's", *longSteps), old.percentile(50)/young.percentile(50), 1.2)
	return reportAdded([]result{young, old})
}

// age starts a run and takes it through so many steps. It returns a function that takes one more.
func age(ctx context.Context, counter system.Client, steps int) (run string, step func(context.Context) error, _ error) {
	if err := persist(ctx, func(ctx context.Context) (err error) {
		run, err = counter.Start(ctx, "count", "{}")
		return err
	}); err != nil {
		return "", nil, err
	}
	step = func(ctx context.Context) error {
		_, err := counter.Answer(ctx, run, "waiting", "more")
		return err
	}
	// The steps of a run are serial, but a few callers keep the next answer waiting.
	return run, step, repeat(ctx, step, 4, steps)
}

func (r *result) time(ctx context.Context, once func(context.Context) error) error {
	began := time.Now()
	err := persist(ctx, once)
	r.latencies = append(r.latencies, time.Since(began))
	return err
}

// verifyCount allows for answers that got 503 and yet were taken.
func verifyCount(ctx context.Context, counter system.Client, run string, answers int) error {
	return persist(ctx, func(ctx context.Context) error {
		status, err := system.Call[struct{ Context struct{ Count int } }](ctx, counter, http.MethodGet, api.GetRun.URL(run), "")
		if count := status.Context.Count; err == nil && (count < answers || count > answers+int(shed.Load())) {
			return fmt.Errorf("the run counted %d of %d answers", count, answers)
		}
		return err
	})
}
