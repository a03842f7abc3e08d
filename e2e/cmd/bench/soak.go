package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"jr2.local/e2e/system"
)

var soakLength = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")

// Of the intervals, the first warms up. The next three are early, and the last three late.
const soakIntervals = 10

var soak = workload{
	name:    "soak",
	summary: "full load for a long time, of which one run in five is `steps10` and the rest `approval`",
	compare: func(ctx context.Context, _ time.Duration) error {
		target := newCounter()
		defer target.Close()
		files := stepsFiles(target.URL)
		files["workflows/approval.yaml"] = approvalFiles["workflows/approval.yaml"]
		files["jr2.yaml"] = "callers: { tokens: { starter: { may: { start: all, read: all, answer: [approval] } } } }"
		return withSystem(ctx, files, func(s *system.System) error { return errors.Join(runSoak(ctx, s, target), target.fault()) })
	},
}

// trend is one figure over the intervals.
type trend []float64

func (t trend) early() float64 { return (t[1] + t[2] + t[3]) / 3 }
func (t trend) late() float64  { return (t[len(t)-3] + t[len(t)-2] + t[len(t)-1]) / 3 }

func runSoak(ctx context.Context, s *system.System, target *counter) error {
	starter, err := s.As(ctx, "starter")
	processes, listErr := s.Processes()
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	var begun atomic.Int64
	short, tenSteps := approve(starter), target.runSteps(starter)
	once := func(ctx context.Context) error {
		if begun.Add(1)%5 == 0 {
			return tenSteps(ctx)
		}
		return short(ctx)
	}
	var rate, p99 trend
	resident, growth := map[string]trend{}, map[string]trend{}
	for range soakIntervals {
		saved := profile(ctx, s, "soak", *soakLength/soakIntervals)
		in, err := sustain(ctx, s, once, *soakLength/soakIntervals)
		if err := errors.Join(err, saved()); err != nil {
			return err
		}
		rate, p99 = append(rate, in.rate()), append(p99, in.percentile(99))
		for table, bytes := range in.growth {
			growth[table] = append(growth[table], bytes)
		}
		for _, p := range processes {
			// A Postgres is many processes that share their memory.
			if status, err := memory(p); err == nil && p.Name != "postgres" {
				resident[p.Name] = append(resident[p.Name], mib(status.VmRSS))
			}
		}
	}
	if err := judgeSoak(rate, resident, growth); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 8, 0, 2, ' ', tabwriter.AlignRight)
	rows := func(unit string, trends map[string]trend) {
		for _, name := range slices.Sorted(maps.Keys(trends)) {
			if slices.Max(trends[name]) == 0 {
				continue
			}
			fmt.Fprintf(table, "%-28s\t", name+unit)
			for _, figure := range trends[name] {
				fmt.Fprintf(table, "%.0f\t", figure)
			}
			fmt.Fprintln(table)
		}
	}
	fmt.Printf("A column is %s.\n", *soakLength/soakIntervals)
	rows("", map[string]trend{"runs/s": rate, "p99, ms": p99})
	rows(", MiB", resident)
	rows(", bytes per run", growth)
	return table.Flush()
}

// judgeSoak sets late against early, and allows a tenth for noise.
func judgeSoak(rate trend, resident, growth map[string]trend) error {
	// A table that grows by less than this for each run only takes pages as they come.
	const negligible = 32
	var memoryRise, tableRise float64
	for name, t := range resident {
		if len(t) < soakIntervals {
			return fmt.Errorf("%s ended during the soak", name)
		}
		memoryRise = max(memoryRise, t.late()/t.early())
	}
	for table, t := range growth {
		if table != "steps" && table != "audit" && table != wal {
			tableRise = max(tableRise, t.late()/max(t.early(), negligible))
		}
	}
	label := fmt.Sprint(*soakLength, " at full load, late over early: ")
	atLeast(label+"rate", rate.late()/rate.early(), 0.9)
	if len(resident) > 0 {
		atMost(label+"memory, at worst", memoryRise, 1.1)
	}
	atMost(label+"a table's growth per run, at worst", tableRise, 1.1)
	return nil
}
