package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var killed = workload{
	name:    "killed",
	summary: "kill one of two runhosts while runs wait on their calls, and time the last of them to make its next",
	compare: func(ctx context.Context, _ time.Duration) error {
		target := system.NewTarget()
		defer target.Close()
		return withSystem(ctx, stepsFiles(target.URL), func(s *system.System) error {
			var slowest time.Duration
			for range *rounds {
				took, err := takeOver(ctx, s, target)
				if err != nil {
					return err
				}
				fmt.Printf("Each of %d runs had gone on %.2f s after the kill, and made its ten calls once.\n", *fullLoad, took.Seconds())
				slowest = max(slowest, took)
			}
			atMost("a killed runhost: until all its work goes on, s", slowest.Seconds(), 5)
			return nil
		}, "--replicas", "2")
	},
}

// takeOver kills a runhost whose leases are new, which is the worst case.
func takeOver(ctx context.Context, s *system.System, target *system.Target) (took time.Duration, _ error) {
	starter, err := s.As(ctx, "starter")
	runhosts, listErr := s.Processes(string(api.Runhost))
	if err := errors.Join(err, listErr); err != nil {
		return 0, err
	}
	release := target.Hold()
	defer release()
	var runs sync.Map
	if err := repeat(ctx, func(ctx context.Context) error {
		run, err := starter.Start(ctx, "steps10", "{}")
		if err == nil {
			runs.Store(run, nil)
		}
		return err
	}, *fullLoad, *fullLoad); err != nil {
		return 0, err
	}
	each := func(check func(run string) error) (err error) {
		for run := range runs.Range {
			if err = check(fmt.Sprint(run)); err != nil {
				break
			}
		}
		return err
	}
	if err := each(func(run string) error { return target.AwaitRequest(ctx, "/"+run+"/1") }); err != nil {
		return 0, err
	}

	began := time.Now()
	if err := syscall.Kill(runhosts[0].PID, syscall.SIGKILL); err != nil {
		return 0, err
	}
	release()
	if err := each(func(run string) error { return target.AwaitRequest(ctx, "/"+run+"/2") }); err != nil {
		return 0, err
	}
	took = time.Since(began)
	return took, errors.Join(s.AwaitRecovery(ctx, runhosts[:1]), each(func(run string) error {
		err := awaitDone(ctx, starter, run)
		if calls := len(target.Requests("/" + run)); err == nil && calls != stepsPerRun {
			return fmt.Errorf("run %s made %d calls", run, calls)
		}
		return err
	}))
}
