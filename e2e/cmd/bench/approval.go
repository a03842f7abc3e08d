package main

import (
	"context"
	"fmt"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var approval = workload{
	name:    "approval",
	summary: "start a run, answer its Gate, and see it end, with a scoped token",
	callers: []int{1, 32},
	files: map[string]string{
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
	},
	prepare: func(ctx context.Context, s *system.System) (func(context.Context) error, error) {
		approver, err := s.As(ctx, "approver")
		return func(ctx context.Context) error {
			run, err := approver.Start(ctx, "approval", `{"amount":120}`)
			if err != nil {
				return err
			}
			moved, err := approver.Answer(ctx, run, "review", "approve")
			if err == nil && moved.Status != api.StatusDone {
				return fmt.Errorf("run %s is %s after its answer", run, moved.Status)
			}
			return err
		}, err
	},
}
