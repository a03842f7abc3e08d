package step

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/service"
)

const (
	// recentFor is how long each of the two generations is filled.
	recentFor = time.Second
	// recentBytes bounds one generation's snapshots, each counted with recentOverhead.
	recentBytes    = 2 << 20
	recentOverhead = 512
)

// Recent holds the runs that this replica stepped in the last second or two, since a run that is
// moving usually steps again at once. It is never the truth: a commit checks the version.
type Recent struct {
	mu sync.Mutex
	// A nil run is one that another replica is stepping too.
	young, old map[uuid.UUID]*Run
	bytes      int
}

// NewRecent returns a Recent that forgets until the service ends.
func NewRecent(s *service.Service) *Recent {
	r := &Recent{young: map[uuid.UUID]*Run{}}
	s.Go(func(ctx context.Context) { service.Every(ctx, recentFor, r.age) })
	return r
}

func (r *Recent) age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.young, r.old, r.bytes = map[uuid.UUID]*Run{}, r.young, 0
}

// keep notes a run as it has just been committed.
func (r *Recent) keep(committed *Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.takeLocked(committed.ID); !committed.Active() || r.contendedLocked(committed.ID) {
		return
	}
	if r.bytes+len(committed.Snapshot)+recentOverhead <= recentBytes {
		run := *committed
		r.young[run.ID] = &run
		r.bytes += len(run.Snapshot) + recentOverhead
	}
}

// take hands a run over to be stepped, or returns nil.
func (r *Recent) take(id uuid.UUID) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.takeLocked(id)
}

func (r *Recent) takeLocked(id uuid.UUID) *Run {
	if run := r.young[id]; run != nil {
		delete(r.young, id)
		r.bytes -= len(run.Snapshot) + recentOverhead
		return run
	}
	run := r.old[id]
	if run != nil {
		delete(r.old, id)
	}
	return run
}

// contend notes that another commit beat one of this run's. For a while its steps are read afresh
// and commit alone, so that they spoil no group.
func (r *Recent) contend(id uuid.UUID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.takeLocked(id)
	r.young[id] = nil
}

func (r *Recent) contended(id uuid.UUID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.contendedLocked(id)
}

func (r *Recent) contendedLocked(id uuid.UUID) bool {
	young, isYoung := r.young[id]
	old, isOld := r.old[id]
	return isYoung && young == nil || isOld && old == nil
}
