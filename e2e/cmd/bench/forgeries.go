package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	forgers       = 50
	forgedSize    = 24 << 20
	genuineSecret = "the-hook-secret"
)

// memoryBounds are the MiB that docs/hooks.md promises.
var memoryBounds = []struct {
	name string
	mib  uint64
}{{"hookdoor", 400}, {"effector", 100}}

var forgeries = workload{
	name:    "forgeries",
	summary: "send fifty badly signed bodies of 24 MiB at once, while runs take a real delivery and make an Effect",
	compare: func(ctx context.Context, _ time.Duration) error {
		target := system.NewTarget()
		defer target.Close()
		files := map[string]string{
			"jr2.yaml":            "secrets: [{ name: HOOK, value: " + genuineSecret + " }]\nhooks: { github: { kind: github, secret: HOOK } }",
			"workflows/push.yaml": fmt.Sprintf(pushWorkflow, target.URL),
		}
		return withSystem(ctx, files, func(s *system.System) error { return measureForgeries(ctx, s, target) })
	},
}

const pushWorkflow = `
events: { pushed: {} }
actors:
  push: { gate: { hooks: { github: { push: { send: { type: pushed } } } } } }
  deploy: { http: { method: POST, url: "%s/deploy" } }
initial: waiting
states:
  waiting: { invoke: { src: push }, on: { pushed: deploying }, after: { 1h: done } }
  deploying: { invoke: { src: deploy, onDone: done } }
  done: { type: final }
`

func measureForgeries(ctx context.Context, s *system.System, target *system.Target) error {
	operator, err := s.As(ctx, "instance")
	if err != nil {
		return err
	}
	body := strings.Repeat(" ", forgedSize)
	forger := system.Client{URL: s.URL}.AsGitHub("not the secret", "push", "forged", body)
	var senders errgroup.Group
	began := time.Now()
	for range forgers {
		senders.Go(func() error {
			reply, err := forger.Do(ctx, http.MethodPost, api.PostDelivery.URL("github"), body)
			if err == nil && reply.Status != http.StatusUnauthorized && reply.Status != http.StatusServiceUnavailable {
				return fmt.Errorf("a forged body got %d", reply.Status)
			}
			return err
		})
	}
	over := make(chan error, 1)
	go func() { over <- senders.Wait() }()

	runs, slowest := 0, time.Duration(0)
	for ; len(over) == 0 && err == nil; runs++ {
		started := time.Now()
		err = realRun(ctx, operator, runs)
		slowest = max(slowest, time.Since(started))
	}
	if err := errors.Join(err, <-over); err != nil {
		return err
	}
	if calls := len(target.Requests("/deploy")); calls != runs {
		return fmt.Errorf("%d runs made %d calls", runs, calls)
	}
	fmt.Printf("The flood took %.1f s. %d runs went through meanwhile, the slowest in %d ms.\n", time.Since(began).Seconds(), runs, slowest.Milliseconds())
	return reportPeaks(s)
}

func realRun(ctx context.Context, c system.Client, n int) error {
	run, err := c.Start(ctx, "push", "{}")
	if err != nil {
		return err
	}
	outcome, err := c.Deliver(ctx, system.GitHub{Hook: "github", Secret: genuineSecret, Event: "push", ID: fmt.Sprint(n), Payload: fmt.Sprintf(`{"ref":"%d"}`, n)})
	if err == nil && len(outcome.Delivered) != 1 && !outcome.Pending {
		err = fmt.Errorf("a real delivery had the outcome %+v", outcome)
	}
	if err == nil {
		_, err = c.AwaitEnd(ctx, run)
	}
	return err
}

func reportPeaks(s *system.System) (failed error) {
	for _, bound := range memoryBounds {
		failed = errors.Join(failed, reportPeak(s, bound.name, bound.mib))
	}
	return failed
}

// reportPeak prints a service's peak memory, and fails if that is above a bound other than zero.
func reportPeak(s *system.System, service string, boundMiB uint64) error {
	replicas, err := s.Processes(service)
	if err != nil {
		return err
	}
	status, err := memory(replicas[0])
	if err != nil {
		fmt.Println("Peak memory is measured only where there is a /proc.")
		return nil //nolint:nilerr // The rest has been measured.
	}
	fmt.Printf("%s: peak %d MiB\n", service, status.VmHWM>>20)
	if boundMiB > 0 && status.VmHWM>>20 > boundMiB {
		return fmt.Errorf("%s passed its bound of %d MiB", service, boundMiB)
	}
	return nil
}
