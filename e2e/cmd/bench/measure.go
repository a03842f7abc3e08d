package main

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// result is one level of concurrency.
type result struct {
	// label names a result that is compared with others.
	label   string
	callers int
	elapsed time.Duration
	// latencies has one entry for each run, in rising order.
	latencies []time.Duration
	// rates has the runs a second of each round, in rising order, if there were rounds.
	rates []float64
	// cpu is the seconds that each program spent. It is empty where there is no /proc.
	cpu map[string]float64
}

// measure warms up connections and caches, and then keeps callers busy for duration.
func measure(ctx context.Context, s *system.System, once func(context.Context) error, callers int, duration time.Duration) (result, error) {
	if _, err := load(ctx, once, callers, duration/5); err != nil {
		return result{}, err
	}
	r, err := observe(s, func() ([]time.Duration, error) { return load(ctx, once, callers, duration) })
	r.callers = callers
	return r, err
}

// observe times work, which returns the latency of each of its runs.
func observe(s *system.System, work func() ([]time.Duration, error)) (r result, _ error) {
	before, err := cpuSeconds(s)
	if err != nil {
		return r, err
	}
	began := time.Now()
	if r.latencies, err = work(); err != nil {
		return r, err
	}
	r.elapsed = time.Since(began)
	slices.Sort(r.latencies)
	r.cpu, err = cpuSeconds(s)
	for name := range r.cpu {
		r.cpu[name] -= before[name]
	}
	return r, err
}

// load has each caller do one run after another, and at least one. A failed run fails it.
func load(ctx context.Context, once func(context.Context) error, callers int, duration time.Duration) ([]time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(duration)
	latencies := make([][]time.Duration, callers)
	for i := range callers {
		group.Go(func() error {
			for {
				began := time.Now()
				err := persist(ctx, once)
				latencies[i] = append(latencies[i], time.Since(began))
				if err != nil || time.Now().After(end) {
					return err
				}
			}
		})
	}
	err := group.Wait()
	return slices.Concat(latencies...), err
}

// repeat has callers share n runs.
func repeat(ctx context.Context, once func(context.Context) error, callers, n int) error {
	group, ctx := errgroup.WithContext(ctx)
	var begun atomic.Int64
	for range callers {
		group.Go(func() (err error) {
			for err == nil && begun.Add(1) <= int64(n) {
				err = persist(ctx, once)
			}
			return err
		})
	}
	return group.Wait()
}

// shed counts the requests that an overloaded System has turned away.
var shed atomic.Int64

// persist begins a run anew for as long as overload turns it away.
func persist(ctx context.Context, once func(context.Context) error) error {
	for giveUp := time.Now().Add(system.Patience); ; time.Sleep(100 * time.Millisecond) {
		err := once(ctx)
		if !turnedAway(err) || time.Now().After(giveUp) {
			return err
		}
		shed.Add(1)
	}
}

func turnedAway(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && (refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusTooManyRequests)
}

// ticksPerSecond is Linux's USER_HZ.
const ticksPerSecond = 100

// cpuSeconds adds up each program's time so far with that of its children, as Postgres has one for
// each connection.
func cpuSeconds(s *system.System) (map[string]float64, error) {
	all, err := procfs.AllProcs()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	processes, listErr := s.Processes()
	names := map[int]string{}
	for _, p := range processes {
		names[p.PID] = p.Name
	}
	seconds := map[string]float64{}
	for _, p := range all {
		stat, err := p.Stat()
		switch {
		case err != nil: // It has ended.
		case p.PID == os.Getpid():
			seconds["load generator"] = stat.CPUTime()
		case names[p.PID] != "":
			seconds[names[p.PID]] += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		case names[stat.PPID] != "":
			seconds[names[stat.PPID]] += stat.CPUTime()
		case stat.PPID == os.Getpid() && stat.Comm != "jr2": // A peer.
			seconds[stat.Comm] += stat.CPUTime()
		}
	}
	return seconds, errors.Join(err, listErr)
}
