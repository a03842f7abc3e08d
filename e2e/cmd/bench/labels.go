package main

import (
	"context"
	"fmt"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var labels = workload{
	name:    "labels",
	summary: "find one run by a label that all runs have and one that only it has",
	compare: compareLookUps,
}

var labelFiles = map[string]string{
	"jr2.yaml": "name: labels\n",
	"workflows/review.yaml": `
input: { type: object, required: [pr], properties: { pr: { type: integer } } }
labels: { pr: "{{ input.pr }}", team: payments }
events: { reviewed: {} }
invoke: { src: gate }
on: { reviewed: {} }
`,
}

// cloneLabelled copies one run and its labels under new ids and numbers.
const cloneLabelled = `
	WITH ids AS (SELECT n, gen_random_uuid() AS id, now() - n * interval '1 second' AS at FROM generate_series($1::int, $2::int - 1) n),
	new_labels AS (
		INSERT INTO labels (run_id, label, workflow, status, started_at)
		SELECT id, label::bytea, 'review', 'active', at FROM ids, unnest(ARRAY['pr=' || n, 'team=payments']) label
	)
	INSERT INTO runs SELECT clone.* FROM ids, (SELECT runs FROM runs LIMIT 1) one,
	jsonb_populate_record(one.runs, jsonb_build_object('id', ids.id, 'started_at', ids.at)) clone`

func compareLookUps(ctx context.Context, duration time.Duration) error {
	return withSystem(ctx, labelFiles, func(s *system.System) error {
		once, err := startLabelled(ctx, s)
		if err != nil {
			return err
		}
		return compareSizes(ctx, s, once, duration, "runs", cloneLabelled)
	})
}

// startLabelled starts the first runs, and returns a function that looks the next of them up.
func startLabelled(ctx context.Context, s *system.System) (func(context.Context) error, error) {
	operator, err := s.As(ctx, "instance")
	runs := make([]string, fewRuns)
	for pr := 0; pr < fewRuns && err == nil; pr++ {
		runs[pr], err = operator.Start(ctx, "review", fmt.Sprintf(`{"pr": %d}`, pr))
	}
	pr := 0
	return func(ctx context.Context) error {
		pr = (pr + 1) % fewRuns
		list, err := system.Call[api.RunList](ctx, operator, "GET", fmt.Sprint("/runs?label=team=payments&label=pr=", pr), "")
		if err == nil && (len(list.Runs) != 1 || list.Runs[0].RunID != runs[pr]) {
			return fmt.Errorf("the look-up of pr=%d gave %+v", pr, list)
		}
		return err
	}, err
}
