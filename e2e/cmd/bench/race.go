package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"jr2.local/e2e/system"
)

var fullLoad = flag.Int("callers", 32, "how many callers make a full load")

// ours names jr2's side.
const ours = "jr2"

// side is one way to do a workload's run.
type side struct {
	name string
	// system has the Postgres that it uses.
	system *system.System
	once   func(context.Context) error
}

// race measures the sides in turns, so that whatever else the machine does falls on all alike. It
// prints the results, and returns them by side. The first side is the one to profile.
func race(ctx context.Context, name string, sides []side, callers int, duration time.Duration) (map[string]result, error) {
	results := make([]result, len(sides))
	for round := range *rounds {
		for turn := range sides {
			i := (round + turn) % len(sides) // Each round begins with another side.
			saved := func() error { return nil }
			if i == 0 {
				saved = profile(ctx, sides[i].system, fmt.Sprint(name, "-", callers), duration)
			}
			r, err := measure(ctx, sides[i].system, sides[i].once, callers, duration)
			if err := errors.Join(err, saved()); err != nil {
				return nil, fmt.Errorf("%s: %w", sides[i].name, err)
			}
			results[i].add(r)
		}
	}
	bySide := map[string]result{}
	for i, side := range sides {
		results[i].label = side.name
		bySide[side.name] = results[i]
	}
	defer fmt.Println()
	return bySide, report(os.Stdout, results)
}

// add takes in one more round.
func (r *result) add(round result) {
	r.callers = round.callers
	r.elapsed += round.elapsed
	r.rates = append(r.rates, round.rate())
	r.latencies = append(r.latencies, round.latencies...)
	slices.Sort(r.rates)
	slices.Sort(r.latencies)
	if r.cpu == nil {
		r.cpu = map[string]float64{}
	}
	for name, seconds := range round.cpu {
		r.cpu[name] += seconds
	}
}
