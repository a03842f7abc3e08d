// Package app joins runhost's parts into a service.
package app

import (
	"context"
	"errors"
	"time"

	"jr2.local/kit/cache"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/assembly"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/boot"
	"jr2.local/runhost/internal/delivery"
	"jr2.local/runhost/internal/dispatch"
	"jr2.local/runhost/internal/effect"
	"jr2.local/runhost/internal/epoch"
	"jr2.local/runhost/internal/feed"
	"jr2.local/runhost/internal/gate"
	"jr2.local/runhost/internal/line"
	"jr2.local/runhost/internal/look"
	"jr2.local/runhost/internal/pool"
	"jr2.local/runhost/internal/purge"
	"jr2.local/runhost/internal/repair"
	"jr2.local/runhost/internal/run"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/schedule"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/turn"
	"jr2.local/runhost/internal/work"
)

// How many rows of each queue a replica works on at once. An Effect holds its place until it ends.
var (
	timersAtOnce     = work.Size{All: 1024, Lane: 256}
	effectsAtOnce    = work.Size{All: 10_000, Lane: 1000}
	deliveriesAtOnce = work.Size{All: 256, Lane: 64}
	linesAtOnce      = work.Size{All: 128, Lane: 32}
	dispatchesAtOnce = work.Size{All: 1024, Lane: 128}
	poolsAtOnce      = work.Size{All: 256, Lane: 32}
	schedulesAtOnce  = work.Size{All: 128, Lane: 64}
	sandboxesAtOnce  = work.Size{All: 2048, Lane: 512}
	looksAtOnce      = work.Size{All: 512, Lane: 128}
)

// Options are runhost's own flags.
type Options struct {
	// BootLostAfter is how long an effector may stay silent before its Effects are given up.
	BootLostAfter time.Duration
	// Epoch names an epoch to begin before any work is taken, unless it has been begun before.
	Epoch string
}

// Setup is runhost's [service.Setup].
func (o *Options) Setup(ctx context.Context, s *service.Service) error {
	settings, err := service.Configure(s, readSettings)
	if err != nil {
		return err
	}
	redis, err := cache.Open(s)
	if err != nil {
		return err
	}
	st, err := store.Open(ctx, s)
	if err != nil {
		return err
	}
	if err := epoch.Mount(ctx, s, st, o.Epoch); err != nil {
		return err
	}

	log := audit.Mount(s, st, settings)
	writer := &step.Writer{
		Store: st, Settings: settings, Catalog: assembly.Mount(s, st, log), Boots: boot.Track(s, st),
		Timers:     work.NewQueue(st, "timer", timersAtOnce),
		Effects:    work.NewQueue(st, "effect", effectsAtOnce),
		Looks:      work.NewQueue(st, "look", looksAtOnce),
		Lines:      work.NewQueue(st, "line", linesAtOnce),
		Turns:      work.NewQueue(st, "turn", work.Size{}), // Harnesses work on these.
		Dispatches: work.NewQueue(st, "dispatch", dispatchesAtOnce),
		Pools:      work.NewQueue(st, "pool", poolsAtOnce),
		Sandboxes:  work.NewQueue(st, "sandbox", sandboxesAtOnce),
		Locks:      step.NewLocks(),
		Recent:     step.NewRecent(s),
		Wake:       feed.NewWaker(s, redis).Wake,
	}
	sandboxes := sandbox.Keeper{Writer: writer, Wire: s.Wire()}
	ledger := &effect.Ledger{Writer: writer, Wire: s.Wire(), Keeper: sandboxes, LostAfter: o.BootLostAfter}
	door := delivery.Door{Writer: writer, Audit: log, Pending: work.NewQueue(st, "delivery", deliveriesAtOnce)}
	writer.Send, writer.Opened = ledger.SendNew, door.CatchUp
	clock := schedule.Clock{Writer: writer, Audit: log, Queue: work.NewQueue(st, "schedule", schedulesAtOnce)}
	work.Watch(s, writer.Timers, writer.Effects, writer.Looks, writer.Lines, writer.Turns, writer.Dispatches, writer.Pools, writer.Sandboxes, door.Pending, clock.Queue)

	gate.Mount(s, writer)
	runs := run.Mount(s, writer)
	feed.Mount(s, runs)
	purge.Mount(s, runs)
	door.Mount(s)
	repair.Mount(s, writer)
	turn.Mount(s, writer, log, sandboxes)
	sandboxes.Mount(s)

	// Last, since these step runs at once, and the parts above have hooks in the writer.
	writer.Timers.Serve(s, writer.FireTimers)
	writer.Effects.Serve(s, ledger.TakeOver)
	writer.Lines.Serve(s, line.Usher{Writer: writer}.Advance)
	writer.Looks.Serve(s, look.Looker{Ledger: ledger}.Look)
	writer.Dispatches.Serve(s, dispatch.Dispatcher{Ledger: ledger}.Advance)
	writer.Pools.Serve(s, pool.Keeper{Writer: writer}.Tend)
	writer.Sandboxes.Serve(s, sandboxes.Tend)
	clock.Queue.Serve(s, clock.Tick)
	return nil
}

func readSettings(files config.Files) (*config.Runhost, error) {
	var settings config.Runhost
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return nil, err
	}
	// Left at zero, it would delete every ended run.
	if settings.Retain() < time.Hour {
		return nil, errors.New("retainSeconds must be at least 3600")
	}
	return &settings, nil
}
