package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	"jr2.local/kit/api"
)

const (
	workflowLock = "lock"
	slotRelease  = "release"
	// storiesPerKey counts stories of every kind, so a key gets a few runs.
	storiesPerKey = 30
)

// lock starts a run that shares its concurrency key with its neighbours, and may cancel it. A slot
// that leaks leaves the later ones queued, which [runsEnd] reports.
func (s *story) lock(ctx context.Context) {
	sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // Neighbours start at one moment.
	run := s.start(ctx, workflowLock, map[string]any{"key": fmt.Sprint("key-", s.number/storiesPerKey)})
	if run != "" && s.chance(40) {
		s.after(ctx, s.upTo(slowCall), s.cancel(run))
	}
}

// release returns how the run's last step settled its release, if it did.
func (r Told) release() (api.EffectMark, bool) {
	for _, mark := range r.Steps[len(r.Steps)-1].Effects {
		if mark.Slot == slotRelease && mark.Stage == api.StageSettled {
			return mark, true
		}
	}
	return api.EffectMark{}, false
}

func (r Told) began() bool {
	return slices.ContainsFunc(r.Steps, func(step api.Step) bool { return step.Status == api.StatusActive })
}

func (x index) locks() []Told {
	return slices.DeleteFunc(slices.Clone(x.Runs), func(run Told) bool { return run.Workflow != workflowLock || !run.began() })
}

// limitsHold goes by the target's clock. A run certainly held its slot from its first call until a
// release whose response it took.
func limitsHold(x index, broken report) {
	type hold struct {
		run      string
		from, to time.Time
	}
	arrived := map[string]time.Time{}
	for _, arrival := range x.Arrivals {
		arrived[arrival.Effect] = arrival.At
	}
	holds := map[string][]hold{}
	for _, run := range x.locks() {
		release, _ := run.release()
		if release.Outcome != outcomeResponse {
			continue
		}
		held := hold{run.ID, arrived[release.Effect], arrived[release.Effect]}
		for _, step := range run.Steps {
			for _, mark := range step.Effects {
				if at, ok := arrived[mark.Effect]; ok && at.Before(held.from) {
					held.from = at
				}
			}
		}
		key := eventOf(run.Steps[0]).Input.Key
		for _, other := range holds[key] {
			if held.from.Before(other.to) && other.from.Before(held.to) {
				broken("runs %s and %s held %s at once", held.run, other.run, key)
			}
		}
		holds[key] = append(holds[key], held)
	}
}

func cancelsCleanUp(x index, broken report) {
	for _, run := range x.locks() {
		if _, released := run.release(); !released && api.Ended(run.Status) {
			broken("run %s is %s, and did not release", run.ID, run.Status)
		}
	}
}

func (x index) weighLocks() []Count {
	return []Count{
		{"runs that waited for a slot", count(x.locks(), func(run Told) bool { return run.Steps[0].Status == api.StatusQueued }), 10},
		{"cancels that were cleaned up", count(x.locks(), func(run Told) bool { return run.Status == api.StatusCancelled }), 3},
	}
}
