package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	floodRate    = 1000
	floodCallers = 50
)

var flood = workload{
	name:    "flood",
	summary: fmt.Sprintf("one caller's approvals, while another token tries to start %d runs a second", floodRate),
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
			fmt.Printf("Under the %s, %d of the flood's %d requests got 429.\n", level.label, refused, sent)
			r.label = level.label
			results = append(results, r)
		}
		fmt.Println()
		return reportAdded(results)
	})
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
				if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusTooManyRequests {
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
