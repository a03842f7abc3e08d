package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var timerCount = flag.Int("timers", 100_000, "how many timers fall due at once")

var timers = workload{
	name:    "timers",
	summary: "how late a lone timer ends its run, and how fast many that fall due at once are drained",
	compare: compareTimers,
}

var timerFiles = map[string]string{
	"jr2.yaml": "callers: { tokens: { starter: { may: { start: [timer], read: [timer] } } } }",
	"workflows/timer.yaml": `
input: { type: object, required: [at], properties: { at: { type: string } } }
delays: { due: "{{ timestamp(input.at) - now }}" }
initial: waiting
states:
  waiting: { after: { due: fired } }
  fired: { type: final }
`,
}

func compareTimers(ctx context.Context, duration time.Duration) error {
	return withSystem(ctx, timerFiles, func(s *system.System) error {
		starter, err := s.As(ctx, "starter")
		if err != nil {
			return err
		}
		lone, err := loneTimers(ctx, starter, duration)
		if err != nil {
			return err
		}
		fmt.Printf("Of %.0f lone timers, a waiting read showed the median %.1f ms after its deadline, and the latest %.1f ms.\n", lone.runs(), lone.percentile(50), lone.percentile(100))
		atMost("a lone timer: the most that one was late, ms", lone.percentile(100), 100)

		return withFloor(ctx, s, func(floor side) error { return compareDrain(ctx, s, starter, floor, duration) })
	})
}

// compareDrain measures the floor before the drain and after it.
func compareDrain(ctx context.Context, s *system.System, starter system.Client, floor side, duration time.Duration) error {
	before, err := measure(ctx, s, floor.once, *fullLoad, duration)
	if err != nil {
		return err
	}
	due, err := setTimers(ctx, starter)
	if err != nil {
		return err
	}
	drained, err := drainTimers(ctx, s, starter, due)
	if err != nil {
		return err
	}
	after, err := measure(ctx, s, floor.once, *fullLoad, duration)
	if err != nil {
		return err
	}
	fmt.Printf("%d timers were drained in %.2f s: %.0f a second.\n", *timerCount, drained.elapsed.Seconds(), drained.rate())
	fmt.Printf("The floor was %.0f a second before, and %.0f after.\n\n", before.rate(), after.rate())
	atLeast(fmt.Sprint(*timerCount, " timers at once: rate, over the floor's"), 2*drained.rate()/(before.rate()+after.rate()), 0.25)
	return reportCPU("timer", 1, drained)
}

func startTimer(ctx context.Context, starter system.Client, due time.Time) (string, error) {
	return starter.Start(ctx, "timer", `{"at":"`+due.Format(time.RFC3339Nano)+`"}`)
}

// loneTimers sets one timer at a time, some at shorter notice than runhost's polls and some at longer.
func loneTimers(ctx context.Context, starter system.Client, duration time.Duration) (r result, _ error) {
	_, err := load(ctx, func(ctx context.Context) error {
		due := time.Now().Add(time.Duration(50+len(r.latencies)*137%400) * time.Millisecond)
		run, err := startTimer(ctx, starter, due)
		if err == nil {
			err = awaitDone(ctx, starter, run)
			r.latencies = append(r.latencies, time.Since(due))
		}
		return err
	}, 1, 2*duration)
	slices.Sort(r.latencies)
	return r, err
}

// setTimers starts the runs through the API, and returns their one deadline. That must be chosen
// first, so a trial tells how long the starts will take.
func setTimers(ctx context.Context, starter system.Client) (due time.Time, _ error) {
	startAll := func(n int) (time.Duration, error) {
		began := time.Now()
		err := repeat(ctx, func(ctx context.Context) error {
			_, err := startTimer(ctx, starter, due)
			return err
		}, *fullLoad, n)
		return time.Since(began), err
	}
	const trialShare = 20
	due = time.Now().Add(time.Second)
	took, err := startAll(*timerCount / trialShare)
	for took *= trialShare; err == nil; {
		if err := awaitNoLiveRun(ctx, starter); err != nil {
			return due, err
		}
		due = time.Now().Add(took*5/4 + time.Second).Truncate(time.Millisecond)
		if took, err = startAll(*timerCount); time.Now().Before(due) {
			break
		}
	}
	return due, err
}

func drainTimers(ctx context.Context, s *system.System, starter system.Client, due time.Time) (result, error) {
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	saved := profile(ctx, s, "timers", time.Duration(*timerCount)*time.Second/5000)
	r, err := observe(s, func() ([]time.Duration, error) {
		return make([]time.Duration, *timerCount), awaitNoLiveRun(ctx, starter)
	})
	if err := errors.Join(err, saved()); err != nil {
		return r, err
	}
	fired, err := ask[int](ctx, s, `SELECT count(*) FROM runs WHERE status = 'done' AND ended_at >= $1`, due)
	if err == nil && fired < *timerCount {
		err = fmt.Errorf("only %d runs were done at or after their deadline", fired)
	}
	return r, err
}

// awaitNoLiveRun waits until every timer has ended its run.
func awaitNoLiveRun(ctx context.Context, c system.Client) error {
	ctx, cancel := context.WithTimeout(ctx, system.Patience+time.Duration(*timerCount)*2*time.Millisecond)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		var live struct{ Runs []struct{} }
		err := persist(ctx, func(ctx context.Context) (err error) {
			live, err = system.Call[struct{ Runs []struct{} }](ctx, c, http.MethodGet, api.ListRuns.Path+"?limit=1", "")
			return err
		})
		if err != nil || len(live.Runs) == 0 {
			return err
		}
	}
}
