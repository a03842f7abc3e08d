// Package boot keeps track of the effector's boots: which are ready for an Effect, and which
// outcomes they may forget.
package boot

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

const (
	pollPeriod  = 500 * time.Millisecond
	pollTimeout = time.Second
	// fresh is how long a poll's answer shows a boot to be ready. A draining boot stays up for a
	// StartWindow after its last such answer, so this must be well below that.
	fresh = 1500 * time.Millisecond
	// maxConfirm keeps a poll within its size limit.
	maxConfirm = 10_000
)

// Tracker polls the effector's replicas.
type Tracker struct {
	service *service.Service
	store   *store.Store

	mu sync.Mutex
	// Both are by address.
	ready   map[string]sighting
	confirm map[string][]string
}

type sighting struct {
	api.Boot
	at time.Time
}

// Track polls until the service ends.
func Track(s *service.Service, st *store.Store) *Tracker {
	t := &Tracker{service: s, store: st, ready: map[string]sighting{}, confirm: map[string][]string{}}
	s.Go(func(ctx context.Context) {
		service.Every(ctx, pollPeriod, func() { t.pollAll(ctx) })
		t.pollAll(context.WithoutCancel(ctx)) // The last confirmations let an effector finish its own drain.
	})
	return t
}

// Place names a ready boot in e, and reports false if there is none.
func (t *Tracker) Place(e *db.Effect) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.ready, func(_ string, seen sighting) bool { return time.Since(seen.at) > fresh })
	if len(t.ready) == 0 {
		return false
	}
	e.Address = slices.Collect(maps.Keys(t.ready))[rand.IntN(len(t.ready))]
	seen := t.ready[e.Address]
	e.Boot, e.NotAfter = seen.ID, seen.Uptime+(time.Since(seen.at)+api.StartWindow).Milliseconds()
	return true
}

// Avoid places nothing more on e's boot until a poll shows it ready again.
func (t *Tracker) Avoid(e db.Effect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ready[e.Address].ID == e.Boot {
		delete(t.ready, e.Address)
	}
}

// Confirm tells e's boot, with the next poll, that nobody will ask about this attempt again.
func (t *Tracker) Confirm(e db.Effect) { t.queue(e.Address, AttemptID(e.ID, e.Attempt)) }

// AttemptID is what a boot calls an Effect. It changes when the Effect moves, so a boot that has
// promised never to run one attempt can still be given the next.
func AttemptID(effect string, attempt int64) string {
	return effect + "/" + strconv.FormatInt(attempt, 10)
}

func (t *Tracker) queue(address string, ids ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A confirmation that is dropped here, or lost in a poll, comes back as Unconfirmed.
	if len(t.confirm[address]) < maxConfirm {
		t.confirm[address] = append(t.confirm[address], ids...)
	}
}

func (t *Tracker) pollAll(ctx context.Context) {
	t.mu.Lock()
	confirm := t.confirm
	t.confirm = map[string][]string{}
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var polls sync.WaitGroup
	for _, address := range t.service.Peers(api.Effector) {
		polls.Go(func() { t.poll(ctx, address, confirm[address]) })
	}
	polls.Wait()
}

func (t *Tracker) poll(ctx context.Context, address string, confirm []string) {
	boot, err := wire.CallAt(ctx, t.service.Wire(), address, api.PollBoot, api.BootQuery{Confirm: confirm})
	t.mu.Lock()
	delete(t.ready, address)
	if err == nil && !boot.Draining {
		t.ready[address] = sighting{boot, time.Now()}
	}
	t.mu.Unlock()
	if err != nil {
		slog.DebugContext(ctx, "an effector did not answer", "error", err)
	}
	if len(boot.Unconfirmed) > 0 {
		t.queue(address, t.closedAmong(ctx, boot.Unconfirmed)...)
	}
}

// closedAmong returns the attempts that the ledger no longer waits for.
func (t *Tracker) closedAmong(ctx context.Context, attempts []string) []string {
	effects := make([]string, len(attempts))
	for i, attempt := range attempts {
		effects[i], _, _ = strings.Cut(attempt, "/")
	}
	rows, err := t.store.OpenEffects(ctx, effects)
	if err != nil {
		return nil // The boot lists them again.
	}
	open := map[string]bool{}
	for _, row := range rows {
		open[AttemptID(row.ID, row.Attempt)] = true
	}
	return slices.DeleteFunc(slices.Clone(attempts), func(attempt string) bool { return open[attempt] })
}
