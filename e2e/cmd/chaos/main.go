// Chaos runs jr2 under load and real faults, and fails if it breaks a promise.
//
// With -planted it plants bugs in the services instead, and fails unless the checker catches each.
// Its arguments then name the bugs; with none it plants them all.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"jr2.local/e2e/chaos"
	"jr2.local/e2e/system"
)

func main() {
	options := chaos.Options{Patience: system.Patience, Log: os.Stdout}
	flag.Uint64Var(&options.Seed, "seed", uint64(rand.Uint32()), "decides the schedule of faults; the default is new each time")
	flag.IntVar(&options.Faults, "faults", 1000, "how many faults must happen")
	flag.DurationVar(&options.Gap, "gap", 450*time.Millisecond, "the mean time from one fault to the next")
	flag.IntVar(&options.Rate, "rate", 40, "how many runs start each second")
	planted := flag.Bool("planted", false, "show that the checker catches bugs that are planted in the services")
	saved := flag.String("check", "", "only check the history in this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *planted:
		err = hunt(ctx, options, flag.Args())
	case flag.NArg() > 0:
		err = errors.New("only -planted takes arguments")
	case *saved != "":
		err = check(*saved)
	default:
		err = chaos.Run(ctx, options)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func hunt(ctx context.Context, options chaos.Options, names []string) error {
	var known []string
	for _, bug := range chaos.Bugs {
		known = append(known, bug.Name)
	}
	if len(names) == 0 {
		names = known
	}
	// Some bugs leave runs standing, which nobody need wait long for.
	options.Faults, options.Duration, options.Patience = 0, 15*time.Second, 10*time.Second
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return fmt.Errorf("there is no bug %q; choose from %q", name, known)
		}
		fmt.Printf("\nseed %d: planting %s\n", options.Seed, name)
		if err := chaos.Bugs[i].Hunt(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

func check(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var history chaos.History
	if err := json.Unmarshal(data, &history); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return chaos.Judge(os.Stdout, &history)
}
