package chaos

import (
	"context"
	"fmt"
	"iter"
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

// hold is a time, by the target's clock, in which a run certainly had its slot: from its first call
// until a release whose response it took.
type hold struct {
	run, key string
	from, to time.Time
}

// holds yields those of a Workflow's runs, each with how many others had its key as it began.
func (x index) holds(workflow string) iter.Seq2[hold, int] {
	arrived := map[string]time.Time{}
	for _, arrival := range x.Arrivals {
		arrived[arrival.Effect] = arrival.At
	}
	var all []hold
	for _, run := range x.Runs {
		if run.Workflow != workflow || !run.began() {
			continue
		}
		if release, _ := run.release(); release.Outcome == outcomeResponse {
			held := hold{run.ID, eventOf(run.Steps[0]).Input.Key, arrived[release.Effect], arrived[release.Effect]}
			for _, step := range run.Steps {
				for _, mark := range step.Effects {
					if at, ok := arrived[mark.Effect]; ok && at.Before(held.from) {
						held.from = at
					}
				}
			}
			all = append(all, held)
		}
	}
	slices.SortFunc(all, func(a, b hold) int { return a.from.Compare(b.from) })
	return func(yield func(hold, int) bool) {
		open := map[string][]hold{}
		for _, held := range all {
			others := slices.DeleteFunc(open[held.key], func(other hold) bool { return !other.to.After(held.from) })
			if open[held.key] = append(others, held); !yield(held, len(others)) {
				return
			}
		}
	}
}

func limitsHold(x index, broken report) {
	for held, beside := range x.holds(workflowLock) {
		if beside > 0 {
			broken("run %s held %s beside another", held.run, held.key)
		}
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
