package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"jr2.local/e2e/system"
)

var delivery = workload{
	name:    "delivery",
	summary: "send a signed review to one of the open keyed Gates, and see it taken",
	compare: compareDeliveries,
}

var deliveryFiles = map[string]string{
	"jr2.yaml": `
secrets: [{ name: HOOK_SECRET, value: the-hook-secret }]
hooks: { github: { kind: github, secret: HOOK_SECRET } }
`,
	"workflows/review.yaml": `
input: &pr { type: object, required: [pr], properties: { pr: { type: integer } } }
events: { reviewed: {} }
actors:
  review:
    gate:
      meta: *pr
      key: "{{ meta.pr }}"
      since: run
      hooks:
        github:
          pull_request_review.submitted: { key: "{{ payload.pull_request.number }}", send: { type: reviewed } }
invoke: { src: review, input: { meta: "{{ input }}" } }
on: { reviewed: {} }
`,
}

func compareDeliveries(ctx context.Context, duration time.Duration) error {
	return withSystem(ctx, deliveryFiles, func(s *system.System) error {
		once, err := openGates(ctx, s)
		if err != nil {
			return err
		}
		return errors.Join(compareSizes(ctx, s, once, duration, "open Gates", cloneGates), measureLists(ctx, s, duration))
	})
}

// openGates starts the first runs, and returns a function that sends the next of them a review.
func openGates(ctx context.Context, s *system.System) (func(context.Context) error, error) {
	operator, err := s.As(ctx, "instance")
	for pr := 0; pr < fewRuns && err == nil; pr++ {
		_, err = operator.Start(ctx, "review", fmt.Sprintf(`{"pr": %d}`, pr))
	}
	sent := 0
	return func(ctx context.Context) error {
		sent++
		outcome, err := system.Client{URL: s.URL}.Deliver(ctx, system.GitHub{
			Hook: "github", Secret: "the-hook-secret", Event: "pull_request_review", ID: fmt.Sprint(sent),
			Payload: fmt.Sprintf(`{"action": "submitted", "review": {"id": %d}, "pull_request": {"number": %d}}`, sent, sent%fewRuns),
		})
		if err == nil && len(outcome.Delivered) != 1 {
			return fmt.Errorf("a review had the outcome %+v", outcome)
		}
		return err
	}, err
}

// cloneGates copies one run and its Gate under new ids and keys.
const cloneGates = `
	WITH ids AS (SELECT n, gen_random_uuid() AS id FROM generate_series($1::int, $2::int - 1) n),
	new_runs AS (
		INSERT INTO runs SELECT clone.* FROM ids, (SELECT runs FROM runs LIMIT 1) one,
		jsonb_populate_record(one.runs, jsonb_build_object('id', ids.id)) clone
	)
	INSERT INTO gates SELECT clone.* FROM ids, (SELECT gates FROM gates LIMIT 1) one,
	jsonb_populate_record(one.gates, jsonb_build_object('run_id', ids.id, 'opening', ids.id || '.1', 'key', sha256(n::text::bytea))) clone`
