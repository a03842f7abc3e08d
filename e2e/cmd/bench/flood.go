package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	floodRate    = 1000
	floodCallers = 50
	// stampede is more callers than one token may have under way.
	stampede = 1500
)

var flood = workload{
	name:    "flood",
	summary: fmt.Sprintf("one caller's approvals, while another token tries to start %d runs a second; then an overload", floodRate),
	compare: compareFloods,
}

func compareFloods(ctx context.Context, duration time.Duration) error {
	files := map[string]string{
		"workflows/approval.yaml": approval.files["workflows/approval.yaml"],
		"jr2.yaml": approval.files["jr2.yaml"] + `    held: { may: { start: all } }
    free: { may: { start: all } }
rateLimit: { callers: { held: 20 } }
`,
	}
	return withSystem(ctx, files, func(s *system.System) error {
		once, err := approval.prepare(ctx, s)
		if err != nil {
			return err
		}
		quiet, err := measure(ctx, s, once, 1, duration)
		if err != nil {
			return err
		}
		quiet.label = "no flood"
		results := []result{quiet}
		for _, level := range []struct{ token, label string }{{"held", "limit of 20"}, {"free", "default limit"}} {
			flooder, err := s.As(ctx, level.token)
			if err != nil {
				return err
			}
			stop := startFlood(ctx, flooder)
			r, err := measure(ctx, s, once, 1, duration)
			sent, refused, floodErr := stop()
			if err := errors.Join(err, floodErr); err != nil {
				return err
			}
			fmt.Printf("Under the %s, %d of the flood's %d requests got 429 or 503.\n", level.label, refused, sent)
			r.label = level.label
			results = append(results, r)
		}
		fmt.Println()
		if err := reportAdded(results); err != nil {
			return err
		}
		return overload(ctx, s, once, duration)
	})
}

// overload measures a full load before a stampede, the stampede's own runs, and a full load after it.
func overload(ctx context.Context, s *system.System, once func(context.Context) error, duration time.Duration) error {
	var results []result
	for _, phase := range []result{{label: "before", callers: *fullLoad}, {label: "overload", callers: stampede}, {label: "after", callers: *fullLoad}} {
		// No warm-up, which would hide a slow recovery.
		r, err := observe(s, func() ([]time.Duration, error) { return load(ctx, once, phase.callers, duration) })
		if err != nil {
			return fmt.Errorf("%s: %w", phase.label, err)
		}
		r.label, r.callers = phase.label, phase.callers
		results = append(results, r)
	}
	fmt.Println()
	atLeast("after an overload: rate, over that before it", results[2].rate()/results[0].rate(), 0.8)
	runhosts, err := s.Processes(string(api.Runhost))
	if err := errors.Join(err, report(os.Stdout, results)); err != nil {
		return err
	}
	if status, err := memory(runhosts[0]); err == nil { // There may be no /proc.
		fmt.Printf("\nrunhost's peak memory was %.0f MiB.\n", mib(status.VmHWM))
	}
	return nil
}

// startFlood starts runs at floodRate, whatever the answers, until stop is called.
func startFlood(ctx context.Context, flooder system.Client) (stop func() (sent, refused int64, err error)) {
	var (
		callers       sync.WaitGroup
		sent, refused atomic.Int64
		stopped       atomic.Bool
	)
	failures := make([]error, floodCallers)
	for i := range floodCallers {
		callers.Go(func() {
			time.Sleep(time.Duration(i) * time.Second / floodRate) // Spreads the callers evenly.
			for turns := time.Tick(floodCallers * time.Second / floodRate); !stopped.Load() && failures[i] == nil; <-turns {
				_, err := flooder.Start(ctx, "approval", `{"amount":1}`)
				sent.Add(1)
				if turnedAway(err) {
					refused.Add(1)
				} else {
					failures[i] = err
				}
			}
		})
	}
	return func() (int64, int64, error) {
		stopped.Store(true)
		callers.Wait()
		return sent.Load(), refused.Load(), errors.Join(failures...)
	}
}
