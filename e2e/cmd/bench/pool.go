package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var itemCount = flag.Int("items", 10_000, "how many items the large Pool has")

var pool = workload{
	name:    "pool",
	summary: "drain a finite Pool and one of ten times the items, twenty at a time, where each worker waits for a timer",
	compare: func(ctx context.Context, _ time.Duration) error {
		return withSystem(ctx, poolFiles, func(s *system.System) error { return comparePools(ctx, s) })
	},
}

var poolFiles = map[string]string{
	"workflows/each.yaml": `
actors: { one: { machine: { file: _one.yaml } } }
pool: { worker: one, cap: 20, source: { items: "{{ input }}" }, onDrained: "{{ size(items) }}" }
`,
	"workflows/_one.yaml": "initial: waiting\nstates: { waiting: { after: { 1ms: over } }, over: { type: final } }",
}

func comparePools(ctx context.Context, s *system.System) error {
	operator, err := s.As(ctx, "instance")
	if err != nil {
		return err
	}
	var results []result
	for _, size := range []int{*itemCount / 100, *itemCount / 10, *itemCount} {
		r, err := observe(s, func() ([]time.Duration, error) {
			began := time.Now()
			err := drain(ctx, operator, size)
			return []time.Duration{time.Since(began)}, err
		})
		if err != nil {
			return err
		}
		r.label, r.callers = fmt.Sprint(size, " items"), 1
		results = append(results, r)
	}
	small, large := results[1], results[2] // The first only warms up.
	programs := slices.Collect(maps.Keys(small.cpu))
	atMost(fmt.Sprintf("a Pool of %d items: time, over a tenth's", *itemCount), large.percentile(50)/small.percentile(50), 12)
	atMost(fmt.Sprintf("a Pool of %d items: CPU, over a tenth's", *itemCount), large.cpuPerRun(programs...)/small.cpuPerRun(programs...), 12)
	return report(os.Stdout, results[1:])
}

func drain(ctx context.Context, operator system.Client, size int) error {
	items := make([]int, size)
	for i := range items {
		items[i] = i
	}
	input, _ := json.Marshal(items) // It holds only numbers.
	run, err := operator.Start(ctx, "each", string(input))
	status := api.RunStatus{Observation: api.Observation{Status: api.StatusActive}}
	for err == nil && !api.Ended(status.Status) {
		status, err = system.Call[api.RunStatus](ctx, operator, http.MethodGet, api.GetRun.URL(run)+"?wait=25", "")
	}
	if err == nil && string(status.Output) != strconv.Itoa(size) {
		return fmt.Errorf("a Pool of %d items is %s, with %s %s", size, status.Status, status.Output, status.Fault)
	}
	return err
}
