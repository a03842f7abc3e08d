package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"jr2.local/e2e/system"
)

// storage is the bytes of each of jr2's tables with its indexes, and of all the WAL so far.
type storage map[string]float64

const wal = "(WAL)"

func readStorage(ctx context.Context, s *system.System) (storage, error) {
	return ask[storage](ctx, s, `
		SELECT jsonb_object_agg(relname, pg_total_relation_size(relid)) || jsonb_build_object($1::text, pg_current_wal_lsn() - '0/0')
		FROM pg_stat_user_tables WHERE schemaname = 'public'`, wal)
}

// interval is a stretch of full load.
type interval struct {
	result
	// growth is in bytes for each run.
	growth storage
}

// sustain keeps a System that is warm at full load.
func sustain(ctx context.Context, s *system.System, once func(context.Context) error, duration time.Duration) (in interval, _ error) {
	before, err := readStorage(ctx, s)
	if err != nil {
		return in, err
	}
	if in.result, err = observe(s, func() ([]time.Duration, error) { return load(ctx, once, *fullLoad, duration) }); err != nil {
		return in, err
	}
	in.growth, err = readStorage(ctx, s)
	for table, size := range in.growth {
		in.growth[table] = (size - before[table]) / in.runs()
	}
	return in, err
}

// reportSizing prints what a step costs each program, and what a run leaves in each table.
func reportSizing(ctx context.Context, s *system.System, once func(context.Context) error, steps float64, duration time.Duration) error {
	in, err := sustain(ctx, s, once, duration)
	if err != nil {
		return err
	}
	fmt.Printf("For sizing: a run is %.0f steps.\n", steps)
	table := tabwriter.NewWriter(os.Stdout, 12, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%-26s\t\t\n", "bytes per run")
	for _, name := range slices.Sorted(maps.Keys(in.growth)) {
		if in.growth[name] != 0 {
			fmt.Fprintf(table, "  %-24s\t%.0f\t\n", name, in.growth[name])
		}
	}
	return errors.Join(reportCPU("step", steps, in.result), table.Flush())
}

// memory is what /proc says of a process.
func memory(p system.Process) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(p.PID)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

func mib(bytes uint64) float64 { return float64(bytes) / (1 << 20) }
