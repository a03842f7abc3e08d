// Bench measures workloads through Envoy, on a `jr2 dev` with default settings.
//
// Its arguments name the workloads; with none it runs all but the soak. A new one is a file beside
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

var workloads = []workload{approval, steps10, timers, parked, long, killed, soak, pool, check, delivery, labels, flood, forgeries, broker, turns, feeds, sandbox}

var (
	rounds     = flag.Int("rounds", 3, "how many turns each side of a comparison gets")
	profileDir = flag.String("profile", "", "save each service's CPU profile of each measurement in this `folder`")
)

func main() {
	duration := flag.Duration("duration", 4*time.Second, "how long each measurement lasts")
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
	if duration <= 0 || *soakLength <= 0 || min(*rounds, *fullLoad, *timerCount, *longSteps, *itemCount, *parkedCount-1) <= 0 {
		return errors.New("durations and sizes must be above zero, and -parked above one")
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	fmt.Printf("Each measurement lasts %s, with everything on this machine's %d cores.\n", duration, runtime.NumCPU())
	defer reportTargets()
	for _, w := range chosen {
		fmt.Printf("\n%s: %s\n\n", w.name, w.summary)
		if err := w.bench(ctx, duration); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if n := shed.Swap(0); n > 0 {
			fmt.Printf("%d requests got 429 or 503. Each such run was begun anew, and timed from its first try.\n", n)
		}
	}
	return nil
}

func choose(names []string) (chosen []workload, _ error) {
	if len(names) == 0 {
		return slices.DeleteFunc(workloads, func(w workload) bool { return w.name == soak.name }), nil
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
			saved := profile(ctx, s, fmt.Sprint(w.name, "-", callers), duration)
			r, err := measure(ctx, s, once, callers, duration)
			if err := errors.Join(err, saved()); err != nil {
				return err
			}
			results = append(results, r)
		}
		return report(os.Stdout, results)
	})
}

// withSystem runs an Instance of these files for as long as use takes.
func withSystem(ctx context.Context, files map[string]string, use func(*system.System) error, flags ...string) error {
	s, stop, err := launch(ctx, files, flags...)
	if err != nil {
		return err
	}
	if err = assertDurable(ctx, s); err == nil {
		err = use(s)
	}
	return errors.Join(err, stop())
}

// launch runs an Instance of these files until stop, which also removes it.
func launch(ctx context.Context, files map[string]string, flags ...string) (s *system.System, stop func() error, _ error) {
	in, err := system.NewInstance()
	if err != nil {
		return nil, nil, err
	}
	for name, text := range files {
		err = errors.Join(err, in.Write(name, text))
	}
	if *profileDir != "" {
		in.Env["JR2_PROFILE"] = "1"
	}
	if err == nil {
		s, err = in.Dev(ctx, flags...)
	}
	if err != nil {
		return nil, nil, errors.Join(err, in.Remove())
	}
	return s, func() error { return errors.Join(s.Stop(), in.Remove()) }, nil
}
