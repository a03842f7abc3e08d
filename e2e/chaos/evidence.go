package chaos

import (
	"net/http"
	"slices"
	"time"

	"jr2.local/kit/api"
)

const (
	// near is how close to a deadline a request must be under way to race it.
	near = 100 * time.Millisecond
	// longRun is how many faults make a run long.
	longRun = 1000
)

// Count is how often something happened, and the least that a proof needs.
type Count struct {
	What        string
	Seen, Least int
}

// Weigh counts what happened in a History. Where one falls short, [Check] had too little to check.
func Weigh(h *History) []Count {
	x := newIndex(h)
	acknowledged := func(kind string) int {
		return count(x.Ops, func(op Op) bool { return op.Kind == kind && op.acknowledged() && !op.Intruder })
	}
	outcomes := func(outcome string) int {
		return x.countMarks(func(_ Told, mark api.EffectMark) bool { return mark.Outcome == outcome })
	}
	counts := []Count{
		{"starts acknowledged", acknowledged(opStart), 100},
		{"answers acknowledged", acknowledged(opAnswer), 30},
		{"deliveries acknowledged", acknowledged(opDelivery), 30},
		{"requests acknowledged after doubt", count(x.Ops, func(op Op) bool { return len(op.Tries) > 1 && op.acknowledged() }), 10},
		{"repeats of a request", x.repeats(), 20},
		{"answers refused for their scope", count(x.Ops, func(op Op) bool { return op.Intruder && op.last().Status == http.StatusForbidden }), 10},
		{"deliveries without the scope", count(x.Ops, func(op Op) bool { return op.Intruder && op.Kind == opDelivery && op.acknowledged() }), 5},
		{"races won by an answer", x.racesWon(api.CauseAnswer), 3},
		{"races won by a timeout", x.racesWon(api.CauseTimer), 3},
		{"races won by a cancel", x.racesWon(api.CauseCancel), 3},
		{"Effects with a response", outcomes(outcomeResponse), 50},
		{"Effects unreachable", outcomes(outcomeUnreachable), 3},
		{"Effects refused", outcomes(outcomeRefused), 3},
		{"Effects unknown", outcomes(outcomeUnknown), 3},
		{"Effects stopped under way", x.countMarks(func(_ Told, mark api.EffectMark) bool { return mark.Stage == api.StageAborted }), 3},
		{"idempotent Effects sent again", x.countMarks(func(_ Told, mark api.EffectMark) bool {
			return mark.Stage == api.StageStarted && x.arrivals[mark.Effect] > 1
		}), 1},
	}
	counts = slices.Concat(counts, x.weighLocks(), x.weighPools(), x.weighErrands(), x.weighRolling())
	if x.Confines {
		counts = slices.Concat(counts, x.weighCodings(), x.weighSandboxes())
	}
	for _, kind := range kindsFor(x.Confines) {
		counts = append(counts, Count{"fault: " + kind.name, x.faults(kind.name), 1})
	}
	return counts
}

// inLongRun is the minimum of something that a minute cannot be sure to reach.
func (x index) inLongRun(least int) int {
	if count(x.Faults, func(f Fault) bool { return f.Hits > 0 }) < longRun {
		return 0
	}
	return least
}

func (x index) weighRolling() []Count {
	return []Count{
		{"requests in the rolling restart", count(x.Ops, func(op Op) bool { return op.Rolling }), 30},
		{"Effects in the rolling restart", x.countMarks(func(run Told, mark api.EffectMark) bool { return mark.Outcome != "" && x.rolling(run) }), 5},
		{"remote tool calls in the rolling restart", count(x.of(workflowErrand), func(run Told) bool { return run.read(readNoted) && x.rolling(run) }), 1},
		{"fault: " + faultRolling, x.faults(faultRolling), 2 * replicas},
	}
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

func (x index) countMarks(match func(Told, api.EffectMark) bool) (n int) {
	for run, mark := range x.marks {
		if match(run, mark) {
			n++
		}
	}
	return n
}

func (x index) faults(kind string) int {
	return count(x.Faults, func(f Fault) bool { return f.Kind == kind && f.Hits > 0 })
}

func (x index) repeats() int {
	ids := map[string]bool{}
	for _, op := range x.Ops {
		ids[op.ID] = true
	}
	return len(x.Ops) - len(ids)
}

// racesWon counts the runs that cause ended, where two contenders were under way at once.
func (x index) racesWon(cause string) int {
	return count(x.Runs, func(run Told) bool {
		if run.Workflow != workflowRace || len(run.Steps) != 2 || run.Steps[1].Cause != cause {
			return false
		}
		contenders := []Try{{Sent: run.deadline().Add(-near), Ended: run.deadline().Add(near)}}
		for _, op := range x.ops[run.story()] {
			if op.Intruder || op.Kind != opAnswer && op.Kind != opCancel {
				continue
			}
			span := Try{Sent: op.Tries[0].Sent, Ended: op.last().Ended}
			if slices.ContainsFunc(contenders, func(other Try) bool { return span.Sent.Before(other.Ended) && other.Sent.Before(span.Ended) }) {
				return true
			}
			contenders = append(contenders, span)
		}
		return false
	})
}
