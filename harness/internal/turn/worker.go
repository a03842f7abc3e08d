// Package turn leases Turns from runhost and runs them. Each step is stored before it is acted on,
// so a Turn can stop anywhere and go on in another replica.
package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"jr2.local/harness/internal/broker"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

const (
	// maxBatch is the most Turns that one poll asks for, so that replicas share a burst.
	maxBatch = 64
	// pollPause follows a poll that failed or had no room.
	pollPause = 200 * time.Millisecond
	leaseTime = 4 * api.TurnRenewPeriod
)

var (
	// errLost ends the work on a Turn that is over or has another holder.
	errLost = errors.New("the lease is lost")
	// errTaken is the second of those.
	errTaken = fmt.Errorf("%w: %s", errLost, api.TurnTaken)
)

// Options are a Worker's flags.
type Options struct {
	// Turns is how many it runs at once.
	Turns int
	model.Patience
}

// Worker runs one replica's Turns.
type Worker struct {
	service   *service.Service
	options   Options
	providers func() *model.Providers
	broker    *broker.Client

	// serving ends when the drain begins, and drained is closed when no Turn is left.
	serving context.Context
	drain   context.CancelFunc
	drained chan struct{}
	work    sync.WaitGroup

	mu   sync.Mutex
	held map[api.TurnLease]context.CancelCauseFunc
	// of counts those of each Workflow.
	of map[string]int
}

// Start runs Turns until the service has drained.
func Start(ctx context.Context, s *service.Service, providers func() *model.Providers, options Options) {
	w := &Worker{
		service: s, options: options, providers: providers,
		broker:  broker.NewClient(func() []string { return s.Peers(api.Mcpbroker) }),
		drained: make(chan struct{}), held: map[api.TurnLease]context.CancelCauseFunc{}, of: map[string]int{},
	}
	w.serving, w.drain = context.WithCancel(ctx)
	s.Go(w.run)
	s.Go(w.renewEach)
	s.OnDrain(func(ctx context.Context) {
		w.drain()
		select {
		case <-w.drained:
		case <-ctx.Done():
		}
	})
}

// run keeps a poll open at every runhost, since the one that begins a Turn offers it first.
func (w *Worker) run(ctx context.Context) {
	polls := map[string]context.CancelFunc{}
	service.Every(w.serving, pollPause, func() {
		addresses := w.service.Peers(api.Runhost)
		for address, stop := range polls {
			if !slices.Contains(addresses, address) {
				stop()
				delete(polls, address)
			}
		}
		for _, address := range addresses {
			if polls[address] == nil {
				polling, stop := context.WithCancel(w.serving)
				polls[address] = stop
				w.work.Go(func() { w.poll(ctx, polling, address) })
			}
		}
	})
	w.work.Wait()
	close(w.drained)
}

// poll takes Turns until polling ends. They run until ctx does.
func (w *Worker) poll(ctx, polling context.Context, address string) {
	service.Every(polling, pollPause, func() {
		for query := w.query(); query.Room > 0 && polling.Err() == nil; query = w.query() {
			wait, cancel := context.WithTimeout(polling, api.TurnLeaseWait+opTime)
			offer, err := wire.CallAt(wait, w.service.Wire(), address, api.LeaseTurns, query)
			cancel()
			if err != nil {
				slog.Debug("cannot lease Turns", "error", err)
			}
			if len(offer.Turns) == 0 {
				return
			}
			for _, offered := range offer.Turns {
				w.begin(ctx, offered)
			}
		}
	})
}

// query asks for one poll's share of the free places, rounded up. A Workflow gets nine tenths of the
// places that the others leave, so that one with a slow model keeps no other waiting.
func (w *Worker) query() api.TurnQuery {
	polls := max(len(w.service.Peers(api.Runhost)), 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	free := w.options.Turns - len(w.held)
	room := func(held int) int {
		places := (9*(free+held)+9)/10 - held
		return min(maxBatch, (max(places, 0)+polls-1)/polls)
	}
	query := api.TurnQuery{Room: room(0), Less: map[string]int{}}
	for workflow, held := range w.of {
		if room(held) < query.Room {
			query.Less[workflow] = room(held)
		}
	}
	return query
}

func (w *Worker) begin(ctx context.Context, offered api.Turn) {
	ctx, cancel := context.WithCancelCause(ctx)
	w.mu.Lock()
	w.held[offered.Lease] = cancel
	w.of[offered.Workflow]++
	w.mu.Unlock()
	turnsRunning.Inc()
	w.work.Go(func() {
		w.runTurn(ctx, offered)
		cancel(nil)
		turnsRunning.Dec()
		w.mu.Lock()
		delete(w.held, offered.Lease)
		if w.of[offered.Workflow]--; w.of[offered.Workflow] == 0 {
			delete(w.of, offered.Workflow)
		}
		w.mu.Unlock()
	})
}

// renewEach lets renewals overlap, so that one slow runhost costs no lease.
func (w *Worker) renewEach(ctx context.Context) {
	var renewals sync.WaitGroup
	defer renewals.Wait()
	service.Every(ctx, api.TurnRenewPeriod, func() { renewals.Go(func() { w.renew(ctx) }) })
}

// renew stops each Turn whose lease runhost says is lost. With no answer the work goes on: it
// cannot act without a sync under the lease.
func (w *Worker) renew(ctx context.Context) {
	w.mu.Lock()
	lost := maps.Clone(w.held)
	w.mu.Unlock()
	if len(lost) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	kept, err := wire.Call(ctx, w.service.Wire(), api.RenewTurns, api.TurnLeases{Leases: slices.Collect(maps.Keys(lost))})
	if err != nil {
		slog.Warn("cannot renew leases", "error", err)
		return
	}
	for _, lease := range kept.Leases {
		delete(lost, lease)
	}
	for _, stop := range lost {
		stop(errLost)
	}
}
