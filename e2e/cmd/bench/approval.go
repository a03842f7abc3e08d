package main

import (
	"context"
	"fmt"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var approval = workload{
	name:    "approval",
	summary: "start a run, answer its Gate, and see it end, with a scoped token",
	files:   approvalFiles,
	prepare: prepareApproval,
	compare: func(ctx context.Context, duration time.Duration) error {
		return withSystem(ctx, approvalFiles, func(s *system.System) error { return compareApprovals(ctx, s, duration) })
	},
}

const expense = `{"amount":120}`

var approvalFiles = map[string]string{
	"jr2.yaml": `
callers:
  tokens:
    approver:
      may: { start: [approval], answer: [{ workflow: approval, gates: [review] }] }
`,
	"workflows/approval.yaml": `
input: { type: object, required: [amount], properties: { amount: { type: integer } } }
events: { approve: {} }
initial: review
states:
  review:
    invoke: { src: gate }
    on: { approve: approved }
  approved: { type: final }
`,
}

func compareApprovals(ctx context.Context, s *system.System, duration time.Duration) error {
	once, err := prepareApproval(ctx, s)
	if err != nil {
		return err
	}
	err = withFloor(ctx, s, func(floor side) error {
		return withPeers(ctx, s, "approval", nil, func(peers []side) error {
			sides := append([]side{{ours, s, once}, floor}, peers...)
			many, err := race(ctx, "approval", sides, *fullLoad, duration)
			if err != nil {
				return err
			}
			lone, err := race(ctx, "approval", sides, 1, duration)
			if dbos, raced := lone["DBOS"]; raced {
				atLeast(fmt.Sprintf("approval, %d callers: rate, over DBOS's", *fullLoad), many[ours].rate()/many["DBOS"].rate(), 3)
				atMost("approval, 1 caller: median, over DBOS's", lone[ours].percentile(50)/dbos.percentile(50), 0.5)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return reportSizing(ctx, s, once, 2, duration)
}

func prepareApproval(ctx context.Context, s *system.System) (func(context.Context) error, error) {
	approver, err := s.As(ctx, "approver")
	return approve(approver), err
}

// approve returns a function that does one run.
func approve(approver system.Client) func(context.Context) error {
	return func(ctx context.Context) error {
		run, err := approver.Start(ctx, "approval", expense)
		if err != nil {
			return err
		}
		return answer(ctx, approver, run)
	}
}

// answer ends a run. Its reply says so, which is the quickest way to see the end.
func answer(ctx context.Context, approver system.Client, run string) error {
	moved, err := approver.Answer(ctx, run, "review", "approve")
	if err == nil && moved.Status != api.StatusDone {
		return fmt.Errorf("run %s is %s after its answer", run, moved.Status)
	}
	return err
}
