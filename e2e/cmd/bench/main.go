// Bench measures workloads through Envoy, on a `jr2 dev` with default settings.
//
// Its arguments name the workloads; with none it runs them all. A new one is a file beside
// approval.go, and an entry in workloads.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"jr2.local/e2e/system"
)

// workload is one kind of run, and the Instance that serves it.
type workload struct {
	name, summary string
	// files are the Instance's, by path.
	files map[string]string
	// callers lists the levels of concurrency to measure.
	callers []int
	// prepare returns a function that does one run and checks its result.
	prepare func(context.Context, *system.System) (func(context.Context) error, error)
	// compare, if set, measures and reports in place of the three above.
	compare func(context.Context, time.Duration) error
}

var workloads = []workload{approval, check, delivery, flood, forgeries, broker, turns}

func main() {
	duration := flag.Duration("duration", 10*time.Second, "how long to measure each level of concurrency")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args(), *duration)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string, duration time.Duration) error {
	if duration <= 0 {
		return errors.New("-duration must be above zero")
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	for _, w := range chosen {
		fmt.Printf("\n%s: %s\n%s at each level, with everything on this machine's %d cores.\n\n", w.name, w.summary, duration, runtime.NumCPU())
		if err := w.bench(ctx, duration); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func choose(names []string) (chosen []workload, _ error) {
	if len(names) == 0 {
		return workloads, nil
	}
	var known []string
	for _, w := range workloads {
		known = append(known, w.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; choose from %q", name, known)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// bench measures w on a System of its own, and prints the results.
func (w workload) bench(ctx context.Context, duration time.Duration) error {
	if w.compare != nil {
		return w.compare(ctx, duration)
	}
	return withSystem(ctx, w.files, func(s *system.System) error {
		once, err := w.prepare(ctx, s)
		if err != nil {
			return err
		}
		var results []result
		for _, callers := range w.callers {
			r, err := measure(ctx, s, once, callers, duration)
			if err != nil {
				return err
			}
			results = append(results, r)
		}
		return report(os.Stdout, results)
	})
}

// withSystem runs an Instance of these files for as long as use takes.
func withSystem(ctx context.Context, files map[string]string, use func(*system.System) error) error {
	s, stop, err := launch(ctx, files)
	if err != nil {
		return err
	}
	return errors.Join(use(s), stop())
}

// launch runs an Instance of these files until stop, which also removes it.
func launch(ctx context.Context, files map[string]string) (s *system.System, stop func() error, _ error) {
	in, err := system.NewInstance()
	if err != nil {
		return nil, nil, err
	}
	for name, text := range files {
		err = errors.Join(err, in.Write(name, text))
	}
	if err == nil {
		s, err = in.Dev(ctx)
	}
	if err != nil {
		return nil, nil, errors.Join(err, in.Remove())
	}
	return s, func() error { return errors.Join(s.Stop(), in.Remove()) }, nil
}
